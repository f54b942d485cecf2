"""Properties that every public function and class must have."""

import dataclasses
import inspect
import logging
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from leadline import ModelError, fleets, landings, otoliths, review
from leadline.cli.api_reference import PACKAGES, iter_public_objects, render_api_reference
from leadline.cli.app import app
from leadline.cli.config import list_commands

ROOT = Path(__file__).parents[1]
WORKFLOWS = {"landings": landings, "fleets": fleets, "otoliths": otoliths}
JOB_FUNCTIONS = {"run": review.run, "imports": review.list_imports}
JOB_FUNCTIONS |= {"undo": review.undo_imports, "redo": review.redo_imports}
COMMANDS = {
    (group, name): JOB_FUNCTIONS.get(name) or getattr(workflow, name)
    for group, workflow in WORKFLOWS.items()
    for name in list_commands(app[group])
}
COMMANDS |= {("serve",): review.serve, ("backup",): review.backup}
COMMANDS |= {("user", "add"): review.add_user, ("user", "password"): review.set_password}
PUBLIC_FUNCTIONS = {
    f"{package}.{name}": function
    for package in PACKAGES
    for name in import_module(package).__all__
    if inspect.isfunction(function := getattr(sys.modules[package], name))
}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_function_declares_and_documents_every_option_with_same_default(command):
    subcommand, function = app[command[0]][command[1]] if len(command) > 1 else app[command[0]], COMMANDS[command]
    defaults = inspect.signature(subcommand.default_command).parameters["options"].default
    parameters = inspect.signature(function).parameters
    for option in dataclasses.fields(defaults):
        assert parameters[option.name].kind is inspect.Parameter.KEYWORD_ONLY
        default = getattr(defaults, option.name)
        assert parameters[option.name].default in ([None, default] if default in ((), {}) else [default]), option.name
        assert function.__doc__.splitlines().count(option.name) == 1, option.name


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_public_function_has_typed_and_documented_parameters(name):
    function = PUBLIC_FUNCTIONS[name]
    docstring, signature = inspect.getdoc(function), inspect.signature(function)
    assert signature.return_annotation is not signature.empty
    assert {"Parameters", "Returns", "Raises"} <= set(docstring.splitlines())
    for parameter in signature.parameters.values():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"(?m)^(\w+, )*{parameter.name}\b.*\n    \S", docstring), parameter.name


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_public_model_has_save_and_predict(workflow):
    names = dict(iter_public_objects(f"leadline.{workflow}"))
    assert {f"{workflow}.Model.save", f"{workflow}.Model.predict"} <= names.keys()


def test_render_api_reference_matches_docs():
    expected = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert render_api_reference() == expected, "run: python -m leadline.cli.api_reference docs/api.md"


def test_mypy_misspelt_option_and_summary_key_are_errors(tmp_path):
    lines = [
        "from leadline import fleets, landings, otoliths",
        "print(landings.train('tickets.csv', false_flag_rate=0.01).summary['test'])",
        "landings.train('tickets.csv', false_flag_rat=0.01)",
        "fleets.train('vessel_years.csv', seed='one')",
        "otoliths.train('fish.csv').summary['no_such_key']",
    ]
    (script := tmp_path / "script.py").write_text("\n".join(lines), encoding="utf-8")
    output = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True).stdout
    errors = re.findall(r"script\.py:(\d+): error: .*\[([\w-]+)\]", output)
    assert errors == [("3", "call-arg"), ("4", "arg-type"), ("5", "typeddict-item")], output


def test_public_function_reports_progress_and_logs_notes(fishery, caplog, capsys):
    events = []
    with caplog.at_level(logging.INFO, "leadline"):
        scored = landings.score(fishery / "model", fishery / "new_tickets.csv", progress=events.append)
    assert events and events[-1].finished
    assert set(scored.notes) <= set(caplog.messages)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("function", [landings.score, fleets.score, otoliths.predict])
def test_public_function_model_of_wrong_type_raises_model_error(function):
    with pytest.raises(ModelError, match="model or its directory"):
        function(object(), ROOT / "tests" / "landings" / "format_1" / "simulated_lines.csv")

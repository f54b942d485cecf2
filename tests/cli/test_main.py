import random
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from damage import FUZZ_ROUND_COUNT

from leadline.cli import main, reference
from leadline.cli.app import app

LINES = "No,date,species,Net wt,gear\n1,03/04/2024,cod,100,NET\n1,03/04/2024,ling,2,NET\n"


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_failing_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([*map(str, arguments)])
    error = capsys.readouterr().err
    assert error.startswith("Error: ") and "Traceback" not in error
    return exit_info.value.code, error


def test_main_score_in_subprocess_equals_function(fishery, scored):
    command = ["landings", "score", fishery / "model", fishery / "new_tickets.csv", "--out", "scored.parquet"]
    process = subprocess.run([sys.executable, "-m", "leadline", *command], capture_output=True, text=True, check=True)
    assert "weight = LANDED_WEIGHT_LBS in lb" in process.stdout and "flags to be false" in process.stdout
    assert process.stderr == ""
    assert pl.read_parquet("scored.parquet").equals(scored.table)


def test_main_help_imports_no_heavy_library():
    code = "import sys; from leadline.cli import main, reference\n"
    code += "main(['landings', 'train', '--help']); print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "--false-flag-rate" in module_names
    assert not {"numpy", "polars", "pydantic"} & set(module_names)


def test_main_command_line_options_are_applied(write):
    options = [
        "--columns.ticket",
        "No",
        "--gears",
        "NET",
        "--gears",
        "HKL",
        "--date-order",
        "day-first",
        "--out",
        "p.csv",
    ]
    main(["landings", "prepare", str(write(LINES)), "--columns.weight_kg", "Net wt", *options])
    assert pl.read_csv("p.csv").select("month", "cod").rows() == [(4, 100)]
    assert Path("p.csv.recipe.json").is_file()


def test_main_command_line_overrides_project_config(write):
    settings = """
        [landings]
        gears = ['NET']
        date-order = 'day-first'
        seed = 3
        [landings.columns]
        ticket = 'No'
        weight_kg = 'Net wt'
        [landings.prepare]
        min_species_kg = 5
        out = 'p.csv'
    """
    write(settings, "leadline.toml", "utf-8-sig")
    main(["landings", "prepare", str(write(LINES)), "--date-order", "month-first"])
    assert pl.read_csv("p.csv").select("month", "cod", "^ling$").rows() == [(3, 100)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[landings]\nfalse_flag_rat = 1", "'false-flag-rat' is not an option"),
        ("[landings.prepare]\nseed = 1", "'seed' is not an option"),
        ('[landings]\nhauls = "C:\\Users\\me"', "single quotes"),
        ("landings = 1", "must be a table"),
        ("[landings]\nmin_species_kg = 'ten'", "ten"),
    ],
)
def test_main_invalid_project_config_reports_cause(capsys, write, settings, message):
    write(settings, "leadline.toml")
    assert message in run_failing_command(capsys, "landings", "prepare", write(LINES), "--out", "p.csv")[1]


def test_project_config_option_named_like_command_is_applied(write):
    write("[fleets]\nidentity = ['records.csv']\n[fleets.ports]\nfleets = 'fleets.csv'", "leadline.toml")
    arguments = app.parse_args(["fleets", "ports", "visits.csv", "--out", "ports"])[1].kwargs
    assert (arguments["ratings"], arguments["options"].identity) == (Path("fleets.csv"), (Path("records.csv"),))


def test_main_train_into_other_workflow_model_fails(capsys, fishery, write):
    for workflow in ("fleets", "otoliths"):
        error = run_failing_command(capsys, workflow, "train", write(LINES), "--out", fishery / "model")[1]
        assert "contains a model of another workflow" in error


def test_main_bad_input_and_usage_exit_with_1_and_2(capsys, tmp_path):
    assert run_failing_command(capsys, "landings", "prepare", "none.csv", "--out", "p.csv")[0] == 1
    assert run_failing_command(capsys, "landings", "score", "none", "none.csv", "--out", "p.csv")[0] == 1
    assert run_failing_command(capsys, "landings", "prepare", "none.csv")[0] == 2
    assert not list(tmp_path.iterdir())


def test_init_writes_valid_templates_and_overwrites_nothing(capsys):
    main(["init", "landings"])
    main(["landings", "prepare", "tickets.csv", "--out", "p.csv"])
    assert pl.read_csv("p.csv")["sablefish"].to_list() == [412.5]
    assert "already exists" in run_failing_command(capsys, "init", "landings")[1]


def test_init_commented_settings_are_valid_options():
    main(["init", "landings"])
    settings = Path("leadline.toml")
    settings.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", settings.read_text()))
    train = app.parse_args(["landings", "train", "tickets.csv"])[1].kwargs["options"]
    assert (train.columns["weight_lb"], len(train.state_waters)) == ("Net wt", 2)
    assert app.parse_args(["landings", "score", "m", "t.csv"])[1].kwargs["options"].port_weights == {"MOS": 481}


def test_render_command_reference_matches_docs_and_describes_every_option():
    docs = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    assert docs == reference.render_command_reference(), "run: python -m leadline.cli.reference docs/commands.md"
    assert not re.findall(r"(?m)^\| (`.*`) \|.*\|  \|$", docs)


def test_project_config_random_values_are_applied_or_rejected(write, capsys):
    keys = ["landings", "prepare", "out", "gears", "columns", "date_order", "decimal", "min_species_kg"]
    keys += ["sheet", "merge_species", "set_aside", "species_group", "isobath", "database", '""', "'a.b'"]
    values = ["1", "-1", "nan", "inf", "true", "''", "'x'", "'x.csv'", '"\\u0000.csv"', "2024-01-01", "[]"]
    values += ["[1]", "[[]]", "['NET', 2]", "{}", "{a = 1}", "{ticket = {a = 'b'}}", "[" * 2000 + "]" * 2000]
    rng, lines = random.Random(0), write("ticket,date,species,weight_kg\n1,2024-03-31,cod,100\n")
    rejected_count = 0
    for _ in range(150 * FUZZ_ROUND_COUNT):
        table = rng.choice(["", "[landings]", "[landings.prepare]", "[[landings]]", "[landings.columns]"])
        write(f"{table}\n{rng.choice(keys)} = {rng.choice(values)}\n", "leadline.toml")
        try:
            main(["landings", "prepare", str(lines), "--out", "p.csv"])
            assert pl.read_csv("p.csv")["total_kg"].to_list() == [100]
        except SystemExit as exit_info:
            rejected_count += 1
            assert exit_info.code in (1, 2) and capsys.readouterr().err.startswith("Error: ")
    assert 75 * FUZZ_ROUND_COUNT < rejected_count < 150 * FUZZ_ROUND_COUNT


@pytest.mark.parametrize(("flags", "config"), [(["--jobs", "1"], ""), ([], "jobs = 1")])
def test_main_jobs_option_bounds_polars_pool(write, flags, config):
    write(config, "leadline.toml")
    lines = write("ticket,date,species,weight_kg\n1,2024-03-31,cod,100\n")
    code = "from leadline.cli import main; main(); import polars; print(polars.thread_pool_size())"
    command = [sys.executable, "-c", code, "landings", "prepare", lines, "--out", "p.csv", *flags]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1] == "1"

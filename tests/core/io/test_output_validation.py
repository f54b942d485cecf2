"""An unwritable output is rejected before any input is read: the inputs of these tests do not exist."""

import os
from functools import partial

import filelock  # noqa: F401  # an unprivileged child may be unable to import it
import pytest
from kill_injection import call_unprivileged, list_tree, requires_posix

from leadline import OutputError, fleets, landings, otoliths, review
from leadline.core.io.output_validation import validate_writable_paths

COMMANDS = {
    "landings prepare": (partial(landings.prepare, "none.csv"), ["out", "set_aside"]),
    "landings train": (partial(landings.train, "none.csv"), ["out", "set_aside"]),
    "landings score": (partial(landings.score, "none", "none.csv"), ["out", "set_aside"]),
    "landings group": (partial(landings.group, "none.csv"), ["out", "set_aside"]),
    "fleets features": (partial(fleets.features, "none.csv"), ["out", "events", "scratch"]),
    "fleets pull": (partial(fleets.pull, years="2020", vessels="none.csv"), ["out", "events", "cache"]),
    "fleets identity": (partial(fleets.identity, "none.csv"), ["out"]),
    "fleets train": (partial(fleets.train, "none.csv"), ["out", "set_aside"]),
    "fleets score": (partial(fleets.score, "none", "none.csv"), ["out", "set_aside", "vessel_scores"]),
    "fleets audit": (partial(fleets.audit, "none.csv", cases="none.csv"), ["out", "set_aside"]),
    "fleets ports": (partial(fleets.ports, "none.csv"), ["out"]),
    "fleets plan": (partial(fleets.plan, "none.csv", "none.csv", inspections=1), ["out", "record", "allocation"]),
    "otoliths read": (partial(otoliths.read, "none.csv"), ["out", "set_aside"]),
    "otoliths train": (partial(otoliths.train, "none.csv"), ["out", "set_aside"]),
    "otoliths predict": (partial(otoliths.predict, "none", "none.csv"), ["out", "set_aside", "report"]),
    "otoliths agree": (partial(otoliths.agree, "none.csv", reads=["a", "b"]), ["out"]),
    "otoliths error": (partial(otoliths.error, "none.csv", reads=["a", "b"]), ["out"]),
    "backup": (partial(review.backup, database="file"), ["out"]),
    "init": (fleets.init, ["folder"]),
}


@pytest.mark.parametrize(
    "path", ["file/out.csv", "file/a/out.csv", f"{'x' * 300}.csv", f"a/{'x' * 300}/out.csv"], ids=len
)
@pytest.mark.parametrize("command", COMMANDS)
def test_command_unwritable_output_raises_before_reading(tmp_path, monkeypatch, command, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("content")
    function, option_names = COMMANDS[command]
    for name in option_names:
        with pytest.raises(OutputError, match="cannot write here"):
            function(**{name: path})
    assert list_tree(tmp_path) == ["file"]


@requires_posix
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pipe.csv", "pipe"),
        ("loop/a.csv", "not a directory"),
        ("dangling/a.csv", "not a directory"),
        (".", "directory"),
    ],
)
def test_validate_writable_paths_special_path_raises(tmp_path, name, message):
    os.mkfifo(tmp_path / "pipe.csv"), (tmp_path / "loop").symlink_to("loop"), (tmp_path / "dangling").symlink_to("none")
    with pytest.raises(OutputError, match=message):
        validate_writable_paths([tmp_path / name])


def test_validate_writable_paths_output_inside_another_output_raises(tmp_path):
    with pytest.raises(OutputError, match="cannot write here"):
        validate_writable_paths([tmp_path / "a.csv", tmp_path / "a.csv" / "b.csv"])


@requires_posix
def test_validate_writable_paths_read_only_directory_raises(public_directory):
    def check_rejection():
        with pytest.raises(OutputError, match="Permission denied"):
            validate_writable_paths([public_directory / "new" / "a.csv"])

    public_directory.chmod(0o555)
    call_unprivileged(check_rejection, public_directory)


def test_validate_writable_paths_writable_paths_leave_nothing(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    validate_writable_paths([tmp_path / "old.csv", tmp_path / "a" / "b" / "new.csv"], [tmp_path / "cache"])
    assert list_tree(tmp_path) == ["old.csv"] and (tmp_path / "old.csv").read_text() == "old"

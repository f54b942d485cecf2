"""SIGKILL at any step of a commit, or of its recovery, leaves all old outputs or all new ones."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import filelock  # noqa: F401  # imported before the forks, to keep it out of each child
import pytest
from kill_injection import call_unprivileged, call_with_kill, list_tree, requires_posix, start_child, wait_for_child

from leadline import OutputError, fleets, landings, otoliths
from leadline.core.io.atomic import commit_outputs_atomically, read_committed_files, recover_inputs, stage_directory
from leadline.core.io.temporary import recover_directories
from leadline.core.parallel.external_sort import create_scratch_directory

pytestmark = requires_posix

TESTS_DIRECTORY = Path(__file__).parents[2]
NAMES = ("a/added", "a/first", "a/second", "b/third")
OLD, NEW = (None, "old", "old", "old"), ("new",) * 4
RENAME_COUNT = 7


def write_outputs(directory, content="new", names=NAMES):
    with commit_outputs_atomically():
        for parent, paths in itertools.groupby(map(directory.joinpath, names), lambda path: path.parent):
            with stage_directory(parent) as staging_directory:
                for path in paths:
                    (staging_directory / path.name).write_text(content)


def create_old_outputs(directory):
    for name in (*NAMES[1:], "a/notes"):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("old")
    return directory


def kill_at_rename(directory, rename_index):
    assert call_with_kill(partial(write_outputs, create_old_outputs(directory)), rename_index, ["os.rename"])
    return directory


def read_outputs(directory, names=NAMES):
    contents = read_committed_files([directory / name for name in names])
    return tuple(content.decode() if isinstance(content, bytes) else None for content in contents)


def assert_no_leftovers(directory):
    assert set(list_tree(directory)) - {"a/added"} == {"a", "b", "a/notes", *NAMES[1:]}


def test_commit_killed_at_any_step_leaves_old_or_new_outputs(tmp_path):
    states = []
    for step_index in itertools.count():
        directory = create_old_outputs(tmp_path / str(step_index))
        if not call_with_kill(partial(write_outputs, directory), step_index):
            break
        recover_directories([directory / "ab"[step_index % 2]])  # either directory may be opened first
        states.append(read_outputs(directory))
        assert_no_leftovers(directory)
    assert [state for state, _ in itertools.groupby(states)] == [OLD, NEW]


def test_recovery_killed_at_any_step_still_restores_old_outputs(tmp_path):
    killed_directory = kill_at_rename(tmp_path / "killed", RENAME_COUNT - 1)
    for step_index in itertools.count():
        directory = shutil.copytree(killed_directory, tmp_path / str(step_index))
        is_killed = call_with_kill(partial(recover_directories, [directory / "a"]), step_index)
        assert read_outputs(directory) == OLD
        assert_no_leftovers(directory)
        if not is_killed:
            break
    assert step_index > RENAME_COUNT


@pytest.mark.parametrize("rename_index", range(RENAME_COUNT))
def test_commit_after_kill_replaces_outputs_and_deletes_leftovers(tmp_path, rename_index):
    write_outputs(kill_at_rename(tmp_path, rename_index), "newer", ["a/first"])
    assert [(tmp_path / name).read_text() for name in NAMES[1:]] == ["newer", "old", "old"]
    assert_no_leftovers(tmp_path)


@pytest.mark.parametrize("rename_index", range(RENAME_COUNT))
def test_read_committed_files_read_only_copy_after_kill_gives_old_outputs(tmp_path, public_directory, rename_index):
    copy = shutil.copytree(kill_at_rename(tmp_path, rename_index) / "a", public_directory / "copy")
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o555)

    def check_outputs():
        assert read_outputs(copy, ["added", "first", "second"]) in (OLD[:3], NEW[:3])
        if rename_index < 5:
            with pytest.raises(OutputError, match="was being replaced"):
                recover_inputs([copy / "first"])

    call_unprivileged(check_outputs, copy)


def test_recover_directories_copy_beside_original_leaves_original_recoverable(tmp_path):
    copy = shutil.copytree(kill_at_rename(tmp_path, RENAME_COUNT - 1) / "b", tmp_path / "copy")
    assert read_outputs(copy, ["third"]) == ("old",)
    assert (tmp_path / "a" / "first").read_text() == "new" and read_outputs(tmp_path) == OLD


@pytest.mark.parametrize("rename_index", [2, 3])
def test_recover_directories_file_written_by_user_after_kill_is_kept(tmp_path, rename_index):
    (kill_at_rename(tmp_path, rename_index) / "a" / "first").write_text("own")
    assert read_outputs(tmp_path) == (None, "own", "old", "old")


@pytest.mark.parametrize("name", ["../../../outside/file", "../outside/file", "link/file", "file"])
def test_recover_directories_journal_naming_outside_path_moves_nothing(tmp_path, name):
    root, outside = tmp_path / "model" / ".leadline-0123456789ab", tmp_path / "outside"
    (root / "new").mkdir(parents=True), outside.mkdir()
    (outside / "file").touch(), (root / "new" / "pending").touch()
    (root / "old").symlink_to(outside), (root.parent / "link").symlink_to(outside)
    files = {name: "0-00000000", "pending": "0-00000000"}
    (root / "journal.json").write_text(json.dumps({"roots": [root.name, "../outside"], "files": files}))
    recover_directories([root.parent])
    assert list_tree(outside) == ["file"]


def test_commit_concurrent_writers_and_reader_never_mix_outputs(tmp_path):
    def write_repeatedly(content, names):
        for _ in range(15):
            write_outputs(tmp_path, content, names)

    def read_repeatedly():
        for _ in range(300):
            assert len(set(read_outputs(tmp_path))) == 1

    write_outputs(create_old_outputs(tmp_path))
    tasks = [partial(write_repeatedly, "x", NAMES), partial(write_repeatedly, "y", NAMES[::-1]), read_repeatedly]
    assert list(map(wait_for_child, list(map(start_child, tasks)))) == [0, 0, 0]
    assert_no_leftovers(tmp_path)


def test_create_scratch_directory_deletes_abandoned_but_not_live_directories(tmp_path):
    def write_scratch_file():
        with create_scratch_directory(tmp_path) as directory:
            (directory / "a.run").touch(), (directory / "a.run").rename(directory / "b.run")

    (tmp_path / ".leadline-notes").mkdir()
    with create_scratch_directory(tmp_path) as live_directory:
        assert call_with_kill(write_scratch_file, 0, ["os.rename"]) and len(list(tmp_path.iterdir())) == 3
        write_scratch_file()
        assert {path.name for path in tmp_path.iterdir()} == {".leadline-notes", live_directory.name}


@pytest.mark.parametrize("workflow", [landings, fleets, otoliths], ids=lambda module: module.__name__)
def test_save_killed_at_any_rename_or_deletion_loads_old_or_new_model(tmp_path, workflow):
    name = workflow.__name__.removeprefix("leadline.")
    sources = TESTS_DIRECTORY / name / "format_1", TESTS_DIRECTORY / "compatibility" / "release_0_1_0" / name / "model"
    old_model, new_model = map(workflow.load_model, sources)
    old_model.save(tmp_path / "old" / "model")
    (tmp_path / "old" / "model" / "notes.txt").write_text("notes")
    provenances = []
    for step_index in itertools.count():
        directory = shutil.copytree(tmp_path / "old", tmp_path / str(step_index))
        if not call_with_kill(partial(new_model.save, directory / "model"), step_index, ["os.rename", "os.remove"]):
            break
        provenances.append(workflow.load_model(directory / "model").provenance)
        assert list_tree(directory) == list_tree(tmp_path / "old")
    assert [key for key, _ in itertools.groupby(provenances)] == [old_model.provenance, new_model.provenance]


@pytest.mark.parametrize("rename_index", [1, 3])
def test_plan_killed_between_plan_and_record_keeps_earlier_decisions(tmp_path, rename_index):
    ratings, arrivals, out = tmp_path / "fleets.csv", tmp_path / "arrivals.csv", tmp_path / "out" / "plan.csv"
    ratings.write_text("flag,gear,high_risk_share\nESP,trawlers,0.5\n")
    lines = ["mmsi,port,date,flag,gear", *(f"{224000100 + i},Vigo,2025-01-{i + 1:02},ESP,trawlers" for i in range(20))]
    arrivals.write_text("\n".join(lines[:11]))
    fleets.plan(ratings, arrivals, inspections=6, expected_arrivals=20, out=out)
    record_path = out.with_name("plan.csv.record.json")
    previous_plan, previous_record = out.read_bytes(), json.loads(record_path.read_bytes())
    (more_arrivals := tmp_path / "more.csv").write_text("\n".join(lines))
    script = (
        "import sys, kill_injection; from leadline.fleets import plan; sys.dont_write_bytecode = True;"
        f"kill_injection.inject_kill({rename_index}, ['os.rename']);"
        "plan(*sys.argv[1:3], inspections=6, out=sys.argv[3])"
    )
    command = [sys.executable, "-c", script, ratings, more_arrivals, out]
    assert subprocess.run(command, cwd=TESTS_DIRECTORY).returncode == -signal.SIGKILL
    assert fleets.plan(ratings, arrivals, inspections=6, out=out).summary["new"] == 0
    assert (out.read_bytes(), json.loads(record_path.read_bytes())) == (previous_plan, previous_record)
    assert list_tree(out.parent) == [out.name, record_path.name]

import errno
import itertools
from pathlib import Path

import polars as pl
import pytest

from leadline import OutputError
from leadline.core.io.atomic import commit_outputs_atomically, stage_directory
from leadline.core.tables import write_table

FRAME = pl.DataFrame({"id": ["001"]})


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_stage_directory_existing_directory_replaces_only_staged_files(write_file, tmp_path):
    write_file("old", "a"), write_file("unrelated", "notes")
    with stage_directory(tmp_path) as staging_directory:
        (staging_directory / "a").write_text("new")
    assert read_directory(tmp_path) == {"a": "new", "notes": "unrelated"}


def test_stage_directory_interrupted_leaves_no_files(tmp_path):
    with pytest.raises(KeyboardInterrupt), stage_directory(tmp_path / "model") as staging_directory:
        (staging_directory / "a").write_text("new")
        raise KeyboardInterrupt
    assert read_directory(tmp_path) == {}


def test_stage_directory_locked_target_restores_previous_files(write_file, tmp_path, monkeypatch):
    write_file("old", "a")
    locked_path = write_file("old", "b")
    original_replace = Path.replace

    def replace_or_fail(source, target):
        if source == locked_path:
            raise PermissionError(13, "in use")
        return original_replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises(OutputError, match="in use"), stage_directory(tmp_path) as staging_directory:
        (staging_directory / "a").write_text("new"), (staging_directory / "b").write_text("new")
    assert read_directory(tmp_path) == {"a": "old", "b": "old"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("fails_after_move", [False, True])
@pytest.mark.parametrize("failing_move_index", range(5))
def test_commit_outputs_atomically_failure_at_any_move_restores_all_outputs(
    write_file, tmp_path, monkeypatch, failing_move_index, fails_after_move, failure
):
    write_file("old", "a.csv"), write_file("old", "b.csv")
    original_replace, move_indices = Path.replace, itertools.count()

    def replace_or_fail(source, target):
        if next(move_indices) != failing_move_index:
            return original_replace(source, target)
        if fails_after_move:
            original_replace(source, target)
        raise failure

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises((KeyboardInterrupt, OutputError)), commit_outputs_atomically():
        for name in ("a.csv", "b.csv", "c.csv"):
            write_table(FRAME, tmp_path / name)
    assert read_directory(tmp_path) == {"a.csv": "old", "b.csv": "old"}


def test_commit_outputs_atomically_later_failure_removes_new_directories(tmp_path):
    with pytest.raises(OutputError), commit_outputs_atomically():
        write_table(FRAME, tmp_path / "new" / "deeper" / "a.csv")
        write_table(FRAME, tmp_path / "a.docx")
    assert read_directory(tmp_path) == {}

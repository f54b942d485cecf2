"""A full disk or Ctrl-C, at any write, leaves the previous outputs intact and no temporary files."""

import errno
import itertools
import shutil
from datetime import date, datetime
from pathlib import Path

import pytest

from leadline import OutputError, fleets
from leadline.core.parallel import external_sort
from leadline.fleets.simulation import vessels as simulation
from leadline.fleets.simulation.tracks import simulate_track_vessels, write_tracks

DISK_FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(scope="module")
def commands(training_run, tmp_path_factory):
    """Commands that write to a directory, with different results for run index 0 and 1."""
    track_directory = tmp_path_factory.mktemp("sea")
    write_tracks(track_directory, simulate_track_vessels(2), start=datetime(2023, 1, 1), days=3, minutes=60)
    ratings = fleets.score(training_run.trained.model, training_run.table).table
    arrivals = simulation.simulate_arrivals(training_run.vessels, 40, date(2024, 1, 1), 30)

    def run_features(out, run_index):
        ports = [track_directory / "ports.csv"] * run_index
        fleets.features(
            track_directory / "positions", ports=ports, events=out / "events", out=out / "table.csv", jobs=1
        )

    def run_score(out, run_index):
        table = training_run.table.filter(year=2021 + run_index)
        fleets.score(
            training_run.trained.model, table, out=out / "fleets.csv", vessel_scores=out / "more" / "scores.csv"
        )

    def run_plan(out, run_index):
        options = {"allocation": out / "more" / "shares.csv", "expected_arrivals": 40}
        fleets.plan(ratings, arrivals.head(20 + 20 * run_index), inspections=8, out=out / "plan.csv", **options)

    return {"features": run_features, "score": run_score, "plan": run_plan}


def read_contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*") if path.suffix != ".lock"}


@pytest.mark.parametrize(
    ("error", "expected_error"), [(DISK_FULL, OutputError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
@pytest.mark.parametrize("name", ["features", "score", "plan"])
def test_command_interrupted_at_any_write_keeps_previous_outputs(
    commands, name, error, expected_error, tmp_path, monkeypatch
):
    commands[name](tmp_path, 0)
    previous_contents, original_open, remaining_writes = read_contents(tmp_path), open, [0]

    def open_or_fail(file, mode="r", *args, **kwargs):
        if "w" in mode:
            remaining_writes[0] -= 1
            if remaining_writes[0] < 0:
                raise error
        return original_open(file, mode, *args, **kwargs)

    for target in ("builtins.open", "io.open"):
        monkeypatch.setattr(target, open_or_fail)
    for write_count in itertools.count(0, 3 if name == "features" else 1):
        remaining_writes[0] = write_count
        try:
            commands[name](tmp_path, 1)
        except expected_error:
            assert read_contents(tmp_path) == previous_contents
        else:
            break
    assert write_count >= 2 and read_contents(tmp_path) != previous_contents


def test_create_scratch_directory_briefly_locked_file_is_removed(tmp_path, monkeypatch):
    remove, failures = shutil.rmtree, iter([True] * 4)
    monkeypatch.setattr(shutil, "rmtree", lambda *args, **kwargs: next(failures, False) or remove(*args, **kwargs))
    with external_sort.create_scratch_directory(tmp_path) as directory:
        Path(directory, "held.run").touch()
    assert not any(tmp_path.iterdir())

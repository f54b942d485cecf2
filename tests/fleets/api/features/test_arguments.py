"""Frames and results as table arguments, the `jobs` limit and progress events."""

import threading

import polars as pl
import pytest
from fleets.api.features.scenarios import CHINESE_MMSI, HOME_PORT, MAURITIAN_MMSI, OPEN_SEA, Ship, offset_location

from leadline import fleets
from leadline.fleets.io import ais as ais_reader
from leadline.fleets.pipeline import ais_partition

POSITIONS = pl.concat(
    [
        Ship(location=HOME_PORT).hold_position(2).sail_to(OPEN_SEA, 9).hold_position(4).frame,
        Ship(CHINESE_MMSI, offset_location(OPEN_SEA, 0.2)).hold_position(15).frame,
    ]
)
TABLES = {
    "ports": {"port": ["HOME"], "country": ["MUS"], "lat": [0], "lon": [11]},
    "psma": {"iso3": ["FRA"], "date": ["2016-06-05"]},
    "vessels": {"mmsi": [MAURITIAN_MMSI], "gear": ["trawlers"], "length_m": [30]},
    "identity": {"mmsi": [MAURITIAN_MMSI, CHINESE_MMSI], "imo": [9074729, 9076260], "first_seen": ["2020-01-01"] * 2},
    "iuu": {"imo": [9076260]},
    "cases": {"mmsi": [MAURITIAN_MMSI]},
}


@pytest.mark.parametrize("library", ["polars", "pandas"])
@pytest.mark.parametrize("option", TABLES)
def test_features_frame_option_gives_same_table_as_file(run_features, tmp_path, option, library):
    paths = {name: tmp_path / f"{name}.csv" for name in TABLES}
    for name, columns in TABLES.items():
        pl.DataFrame(columns).write_csv(paths[name])
    expected = run_features(POSITIONS, **paths)
    result = run_features(POSITIONS, **paths | {option: pytest.importorskip(library).DataFrame(TABLES[option])})
    assert result.table.equals(expected.table) and result.definitions == expected.definitions
    assert not run_features(POSITIONS, **paths | {option: None}).table.equals(expected.table)


def test_features_identity_result_gives_same_table_as_its_directory(run_features, tmp_path):
    identified = fleets.identity(pl.DataFrame(TABLES["identity"]), out=tmp_path)
    table = run_features(POSITIONS, identity=identified).table
    assert table.equals(run_features(POSITIONS, identity=tmp_path).table)
    assert table["hull"].to_list() == ["imo-9076260", "imo-9074729"]


def test_features_result_as_vessel_list_gives_same_table(run_features):
    result = run_features(POSITIONS, vessels=pl.DataFrame(TABLES["vessels"]))
    assert run_features(POSITIONS, vessels=result).table.equals(result.table)


@pytest.mark.parametrize(("jobs", "chunk_count", "prefetch_count"), [(1, 1, 0), (2, 1, 1), (2, 2, 0), (4, 2, 2)])
def test_features_jobs_limits_prefetch_threads(run_features, monkeypatch, jobs, chunk_count, prefetch_count):
    calls = []
    monkeypatch.setattr(ais_reader, "_prefetch_tables", lambda tables: calls.append(tables) or tables)
    run_features(*[POSITIONS] * chunk_count, jobs=jobs)
    assert len(calls) == prefetch_count


def test_features_one_job_starts_no_thread(run_features, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail(f"started {thread.name}"))
    assert len(run_features(POSITIONS, jobs=1).table) == 2


def test_features_jobs_sets_record_limit(run_features, monkeypatch):
    limits, semaphore_class = [], ais_partition.RecordCountSemaphore
    monkeypatch.setattr(
        ais_partition, "RecordCountSemaphore", lambda size: limits.append(size) or semaphore_class(size)
    )
    for jobs in (1, 3):
        run_features(POSITIONS, jobs=jobs)
    assert limits == [2_000_000, 6_000_000]
    assert ais_partition.get_record_semaphore(3) is ais_partition.get_record_semaphore(3)


def test_features_progress_callback_receives_each_pass(run_features):
    events = []
    run_features(POSITIONS, progress=events.append)
    finished = {event.description for event in events if event.finished}
    assert {"Reading positions", "Processing tracks", "Finding encounters"} <= finished

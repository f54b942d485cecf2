"""The outputs do not depend on row order, duplicate rows, file boundaries or task size."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets.api.features.scenarios import HOME_PORT, OPEN_SEA, REUNION_PORT, Ship, offset_location
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.core.parallel import external_sort
from leadline.core.tables import chunked_reader
from leadline.fleets.io import ais as ais_reader
from leadline.fleets.pipeline import ais as ais_pipeline
from leadline.fleets.preprocessing.ais import encounters

EVENT_KINDS = ("port_visits", "voyages", "loitering", "encounters", "gaps")


def compute_outputs(run_features, inputs, **options):
    with tempfile.TemporaryDirectory() as directory:
        result = run_features(*inputs, events=directory, **options)
        return result.table.rows(), {name: (Path(directory) / f"{name}.csv").read_text() for name in EVENT_KINDS}


def shuffle_into_frames(frame, seed, frame_count):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.append(np.arange(len(frame)), rng.integers(0, len(frame), len(frame) // 3)))
    return [frame[part] for part in np.split(rows, np.sort(rng.integers(0, len(rows), frame_count - 1)))]


LOCATIONS = st.sampled_from([HOME_PORT, REUNION_PORT, OPEN_SEA, offset_location(OPEN_SEA, 0.3), (179.99, 65.0)])
ACTIONS = st.tuples(
    st.sampled_from(["hold_position", "sail_to", "disable_ais"]), st.sampled_from([1, 3, 12, 30]), LOCATIONS
)
SHIPS = st.tuples(
    st.sampled_from([645000001, 645000002, 226000001]),
    LOCATIONS,
    st.sampled_from([20, 60]),
    st.lists(ACTIONS, max_size=5),
)


@settings(max_examples=25)
@given(st.lists(SHIPS, min_size=1, max_size=4), st.integers(0, 99), st.integers(1, 4))
def test_features_shuffled_arbitrary_tracks_give_same_outputs(run_features, ships, seed, frame_count):
    frames = []
    for index, (mmsi, location, minutes, actions) in enumerate(ships):
        ship = Ship(mmsi, location, "2023-12-31", minutes)
        for action, hours, destination in actions:
            getattr(ship, action)(hours=hours, **({} if action == "hold_position" else {"destination": destination}))
        frames.append(ship.frame.with_columns(fishing_score=index % 2))
    frame = pl.concat(frames)
    expected = compute_outputs(run_features, [frame])
    assert compute_outputs(run_features, shuffle_into_frames(frame, seed, frame_count)) == expected


@pytest.fixture(scope="module")
def expected_outputs(run_features, simulated_fleet):
    frame, options = simulated_fleet
    table, events = compute_outputs(run_features, [frame], **options, land=None)
    assert all(text.count("\n") > 1 for text in events.values())
    return table, events


@pytest.mark.parametrize(("seed", "partition_size"), [(0, 700), (1, 4000)])
def test_features_small_files_blocks_and_partitions_give_same_outputs(
    run_features, simulated_fleet, expected_outputs, monkeypatch, tmp_path, seed, partition_size
):
    monkeypatch.setattr(chunked_reader, "CHARACTERS_PER_BLOCK", 50_000)
    monkeypatch.setattr(chunked_reader, "ROWS_PER_BLOCK", 3000)
    monkeypatch.setattr(external_sort, "MAX_RUN_COUNT", 5)
    monkeypatch.setattr(ais_pipeline, "MAX_PARTITION_SIZE", partition_size)
    monkeypatch.setattr(encounters, "WINDOWS_PER_BATCH", 200)
    monkeypatch.setattr(ais_reader, "RECORDS_PER_RUN", 2000)
    frame, options = simulated_fleet
    for index, part in enumerate(shuffle_into_frames(frame, seed, 6)):
        part.write_csv(tmp_path / f"{index}.csv") if index % 2 else part.write_parquet(tmp_path / f"{index}.parquet")
    assert compute_outputs(run_features, [tmp_path], **options, land=None, jobs=2) == expected_outputs


def test_features_encounter_across_partitions_counts_once(run_features, monkeypatch):
    monkeypatch.setattr(ais_pipeline, "MAX_PARTITION_SIZE", 2)
    table = run_features(
        Ship(226000001).hold_position(9), Ship(location=offset_location(OPEN_SEA, 0.2)).hold_position(9)
    ).table
    assert table.select("number_encounters", "average_encounter_duration_hours").rows() == [(1, 9)] * 2

from datetime import datetime

import polars as pl
import pytest
from fleets.api.features.scenarios import write_geography

from leadline.fleets.api.features import features
from leadline.fleets.simulation.tracks import simulate_track_vessels, write_tracks


@pytest.fixture(scope="session")
def geography_options(tmp_path_factory):
    return write_geography(tmp_path_factory.mktemp("sea"))


@pytest.fixture(scope="session")
def run_features(geography_options):
    """Run `features` on ships, frames or files, in the synthetic geography."""

    def run_features(*inputs, **options):
        return features(
            [getattr(source, "frame", source) for source in inputs], **geography_options | {"jobs": 1} | options
        )

    return run_features


@pytest.fixture
def compute_first_row(run_features):
    """Run `features`, and return the first vessel-year as a dict."""
    return lambda *inputs, **options: run_features(*inputs, **options).table.row(0, named=True)


@pytest.fixture
def compute_events(run_features, tmp_path):
    def compute_events(kind, *inputs, **options):
        run_features(*inputs, events=tmp_path / "events", **options)
        return pl.read_csv(tmp_path / "events" / f"{kind}.csv")

    return compute_events


@pytest.fixture(scope="session")
def simulated_fleet(tmp_path_factory):
    """Simulated positions across a year boundary, with every kind of event and fault, and their options."""
    directory = tmp_path_factory.mktemp("simulated")
    vessels = simulate_track_vessels(12, seed=1).with_columns(port=pl.lit("SUVA"), range_km=500.0, trip_days=2.0)
    write_tracks(directory, vessels, start=datetime(2023, 12, 10), days=45, minutes=40, seed=1)
    file_names = {"ports": "ports.csv", "eez": "eez.gpkg", "vessels": "vessels.csv"}
    return pl.read_parquet(directory / "positions"), {option: directory / name for option, name in file_names.items()}

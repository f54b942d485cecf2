"""Simulated inputs for the fleets benchmarks."""

import json
import os
import shutil
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.measure import DATA_DIRECTORY
from leadline.fleets.io.ports import read_ports
from leadline.fleets.simulation import vessels as simulation
from leadline.fleets.simulation.tracks import PORTS, simulate_track_vessels, write_tracks
from tests.fleets.api.pull.stand_in import TOKEN, StandIn

ROW_COUNT, CASE_COUNT, YEARS = 66_368, 21, range(2012, 2019)  # as in the paper
_EVENTS_PER_YEAR = {"fishing": 100, "loitering": 20, "port-visits": 6, "encounters": 2, "gaps": 2}


def simulate_paper_sized_data(scale=1):
    """Return vessels, vessel-years and cases, with `scale` times the paper's row count."""
    vessels = simulation.simulate_vessels(int(ROW_COUNT * scale) // len(YEARS) + 1)
    table = simulation.simulate_vessel_years(vessels, YEARS).head(int(ROW_COUNT * scale))
    return vessels, table, simulation.simulate_cases(vessels, CASE_COUNT, YEARS.stop)


def write_tables(directory, scale):
    """Write each table as NAME.csv, and return their row counts."""
    vessels, table, cases = simulate_paper_sized_data(scale)
    visits = simulation.simulate_arrivals(vessels, int(50_000 * scale), date(2024, 1, 1), 365, seed=1)
    tables = {
        "table": table,
        "cases": cases,
        "later": simulation.simulate_cases(vessels, 36, 2021),
        "records": simulation.simulate_identities(vessels, date(2020, 6, 1)),
        "arrivals": simulation.simulate_arrivals(vessels, int(5000 * scale), date(2024, 1, 1), 365),
        "visits": visits.join(PORTS.select("port", "country"), on="port"),
        "port_positions": PORTS,
    }
    for name, frame in tables.items():
        frame.write_csv(directory / f"{name}.csv")
    return {name: len(frame) for name, frame in tables.items()}


def write_positions(directory, vessel_count, days=90, minutes=5):
    """Write positions/, and return its row count and options with real ports, zones and treaty dates."""
    shutil.rmtree(directory / "positions", ignore_errors=True)
    fleet = simulate_track_vessels(vessel_count, seed=vessel_count)
    write_tracks(directory, fleet, start=datetime(2023, 11, 15), days=days, minutes=minutes)
    data_directory = DATA_DIRECTORY / "fleets"
    pl.concat([PORTS, read_ports(data_directory / "ports" / "WPI_ports.csv").frame]).write_csv(directory / "ports.csv")
    options = {
        "vessels": directory / "vessels.csv",
        "ports": directory / "ports.csv",
        "eez": data_directory / "geo" / "land_and_eez.geojson",
        "psma": data_directory / "ports" / "psma_ratifier_full.csv",
        "out": directory / "vessel_years.csv",
    }
    return pl.scan_parquet(directory / "positions").select(pl.len()).collect().item(), options


class _CachingStandIn(StandIn):
    """The mock GFW server of the tests, with full pages and cached responses, so that it adds no time."""

    def __init__(self):
        super().__init__()
        self.responses = {}

    def answer(self, path, params, body):
        self.page = int(params.get("limit", 0))
        if path.endswith("events"):
            body = body | {"vessels": dict.fromkeys(body["vessels"])}  # for constant-time lookup
        query = [params.get(name) for name in ("since", "offset", "filters[0]")]
        key = json.dumps([path, query, *((body or {}).get(name) for name in ("datasets", "vessels", "endDate"))])
        if key not in self.responses:
            self.responses[key] = json.dumps(super().answer(path, params, body))
        return self.responses[key]


@contextmanager
def serve_simulated_fleet(vessel_count, year):
    """Direct `pull` to a local mock server with a simulated fleet. Yields the event count."""
    rng, year_start = np.random.default_rng(vessel_count), datetime(year, 1, 1)
    with closing(_CachingStandIn()) as stand_in:
        for number in range(vessel_count):
            name = f"simulated-{number:06}"
            stand_in.add_vessel((name, 412_900_000 + number, "CHN", "2012-01-01", f"{year}-12-31"))
            for kind, count in _EVENTS_PER_YEAR.items():
                for hour in rng.integers(8600, size=count).tolist():
                    start = (year_start + timedelta(hours=hour)).isoformat()
                    if kind == "port-visits":
                        stand_in.add_visit(name, start, 30, "PORT LOUIS", "MUS")
                    else:
                        stand_in.add_event(kind, name, start, 2 + hour % 40, eez=[1] * (hour % 2), shore=hour)
            days = (year_start.date() + timedelta(day) for day in range(0, 360, 3))
            stand_in.effort += [(name, str(day), round(24 * rng.random(), 2)) for day in days]
        os.environ.update(GFW_API_BASE_URL=stand_in.address, GFW_API_ACCESS_TOKEN=TOKEN)
        yield vessel_count * sum(_EVENTS_PER_YEAR.values())

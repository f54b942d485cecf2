"""Simulated AIS tracks for the demo, tests and benchmarks. No vessel is real.

An offset is a position relative to a port, as a complex number: km north + km east * 1j.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyogrio
import shapely
from numpy.random import Generator
from pyproj import Geod

from leadline.core.geo.distance import KM_PER_NAUTICAL_MILE
from leadline.core.geo.land import load_world_land
from leadline.core.geo.polygon_index import PolygonIndex
from leadline.core.tables import write_table
from leadline.core.typing import Floats
from leadline.fleets.domain.identifiers import get_first_mmsi

_PORT_ROWS = [
    ("PORT LOUIS", "MUS", -20.15, 57.49),
    ("SUVA", "FJI", -18.14, 178.42),
    ("MONTEVIDEO", "URY", -34.91, -56.21),
    ("CAPE TOWN", "ZAF", -33.90, 18.43),
    ("MINDELO", "CPV", 16.89, -25.00),
    ("CALLAO", "PER", -12.05, -77.15),
    ("DAKAR", "SEN", 14.67, -17.43),
    ("KAOHSIUNG", "TWN", 22.61, 120.27),
    ("VIGO", "ESP", 42.24, -8.74),
    ("TROMSO", "NOR", 69.65, 18.96),
]
PORTS = pl.DataFrame(_PORT_ROWS, schema=["port", "country", "lat", "lon"], orient="row")
_FISHING_KNOTS = {"trawlers": 3.5, "drifting_longlines": 5.0, "squid_jigger": 0.8}
_TRANSIT_KNOTS, _DRIFT_KNOTS, _DEFAULT_FISHING_KNOTS = 10.0, 0.9, 2.2
_ZONE_RADIUS_KM, _RAY_STEP_KM, _RAY_STEP_COUNT = 370, 50, 80
_FIRST_CARRIER_MMSI = 700_999_000  # not allocated to any state
_ROWS_PER_FILE = 5_000_000
_WGS84 = Geod(ellps="WGS84")
_Waypoints = list[tuple[float, complex]]  # the hour of arrival and the offset


@dataclass(frozen=True)
class _Harbour:
    """A port, with the distance of open water on each of several equally spaced bearings."""

    lon: float
    lat: float
    open_water_km: Floats

    def sample_fishing_ground(self, distance_km: float, rng: Generator) -> complex:
        distance_km = min(distance_km, 0.9 * self.open_water_km.max())
        bearing_index = rng.choice(np.flatnonzero(self.open_water_km >= distance_km / 0.9)) + rng.uniform(-0.3, 0.3)
        return complex(distance_km * np.exp(2j * np.pi * bearing_index / len(self.open_water_km)))

    @property
    def carrier_offset(self) -> complex:
        distance_km = min(500, 0.8 * self.open_water_km.max())
        return complex(distance_km * np.exp(2j * np.pi * self.open_water_km.argmax() / len(self.open_water_km)))

    def to_lon_lat(self, offsets: Any) -> tuple[Floats, Floats]:
        """Convert offsets to degrees. Longitudes are continuous across the antimeridian."""
        origin = np.full(len(offsets), self.lon), np.full(len(offsets), self.lat)
        lon, lat, _ = _WGS84.fwd(*origin, np.degrees(np.angle(offsets)), np.abs(offsets) * 1000)
        return (lon - self.lon + 180) % 360 - 180 + self.lon, lat


def simulate_track_vessels(count: int, seed: int = 0) -> pl.DataFrame:
    """Return `count` random vessels with the columns that `write_tracks` requires."""
    rng = np.random.default_rng(seed)
    range_km = np.exp(rng.uniform(np.log(40), np.log(3000), count))
    columns = {
        "flag": rng.choice(["CHN", "TWN", "KOR", "ESP", "NOR", "FJI", "VUT", "NAM"], count),
        "gear": rng.choice(list(_FISHING_KNOTS), count),
        "port": rng.choice(PORTS["port"].to_numpy(), count).tolist(),
    }
    derived_columns = {"range_km": range_km, "trip_days": 2 + range_km / 60, "length_m": 15 + range_km**0.5}
    return pl.DataFrame(columns | derived_columns)


def write_tracks(
    directory: Path,
    vessels: pl.DataFrame,
    ports: pl.DataFrame = PORTS,
    *,
    start: datetime = datetime(2024, 1, 1),
    days: float = 90,
    minutes: float = 30,
    seed: int = 0,
) -> pl.DataFrame:
    """Write positions/, ports.csv, eez.gpkg and vessels.csv in `directory`, and return the vessels with their MMSIs.

    `vessels` has `flag`, `gear`, the home `port`, the distance to the fishing ground (`range_km`) and `trip_days`.
    If it has no `mmsi`, each vessel gets one that matches its flag. Each port has a stationary carrier offshore
    and a circular zone. Positions are `minutes` apart, and include duplicates, outliers, unknown values and gaps.
    """
    if "mmsi" not in vessels:
        mmsis = [get_first_mmsi(flag) + 900_000 + i % 100_000 for i, flag in enumerate(vessels["flag"])]
        vessels = vessels.with_columns(mmsi=pl.Series(mmsis))
    vessels = vessels.with_columns(pl.col("mmsi").cast(pl.Int64), simulated=True)
    write_table(vessels.drop("port", "range_km", "trip_days"), directory / "vessels.csv")
    write_table(ports, directory / "ports.csv")
    harbours = _build_harbours(ports)
    circle = _ZONE_RADIUS_KM * np.exp(2j * np.pi * np.arange(72) / 72)
    zones = [shapely.Polygon(np.column_stack(harbours[name].to_lon_lat(circle))) for name in ports["port"]]
    zones_path, fields = directory / "eez.gpkg", [ports["country"].to_numpy()]
    zones_path.unlink(missing_ok=True)
    pyogrio.raw.write(zones_path, shapely.to_wkb(zones), fields, ["iso3"], geometry_type="Polygon", crs="EPSG:4326")
    (directory / "positions").mkdir(exist_ok=True)
    for stale_path in (directory / "positions").glob("simulated-*.parquet"):
        stale_path.unlink()
    for index, batch in enumerate(
        _group_into_batches(_simulate_tracks(vessels, harbours, days * 24, minutes / 60, seed))
    ):
        timestamp = pl.lit(start) + pl.duration(seconds=(pl.col("hour") * 3600).cast(pl.Int64))
        positions = batch.sort("hour").select("mmsi", timestamp.alias("timestamp"), "lat", "lon", "speed")
        positions.write_parquet(directory / "positions" / f"simulated-{index:03}.parquet", compression="lz4")
    return vessels.with_columns(pl.col("mmsi").cast(pl.String))


def _group_into_batches(tracks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    batch, row_count = [], 0
    for track in tracks:
        batch.append(track)
        if (row_count := row_count + len(track)) >= _ROWS_PER_FILE:
            yield pl.concat(batch)
            batch, row_count = [], 0
    if batch:
        yield pl.concat(batch)


def _build_harbours(ports: pl.DataFrame) -> dict[str, _Harbour]:
    land, harbours = PolygonIndex(load_world_land()), {}
    rays = np.outer(np.exp(2j * np.pi * np.arange(36) / 36), _RAY_STEP_KM * np.arange(2, _RAY_STEP_COUNT))
    for name, lon, lat in ports.select("port", "lon", "lat").iter_rows():
        ray_lon, ray_lat = _Harbour(lon, lat, np.zeros(0)).to_lon_lat(rays.ravel())
        is_water = land.find_containing((ray_lon + 180) % 360 - 180, ray_lat)[:, 0].reshape(rays.shape) < 0
        harbours[name] = _Harbour(lon, lat, _RAY_STEP_KM * (1.0 + is_water.cumprod(axis=1).sum(axis=1)))
    return harbours


def _simulate_tracks(
    vessels: pl.DataFrame, harbours: dict[str, _Harbour], total_hours: float, step_hours: float, seed: int
) -> Iterator[pl.DataFrame]:
    rng = np.random.default_rng(seed)

    def sample_positions(mmsi: int, waypoints: _Waypoints, harbour: _Harbour, gap_count: int) -> pl.DataFrame:
        arrivals, offsets = map(np.array, zip(*waypoints, strict=True))
        step_count = int(total_hours / step_hours)
        hour = (np.arange(step_count) + rng.uniform(0, 0.5, step_count)) * step_hours
        for gap_start in rng.uniform(0, total_hours, gap_count):
            hour = hour[(hour < gap_start) | (hour > gap_start + rng.uniform(26, 72))]
        knots = np.abs(np.diff(offsets)) / np.diff(arrivals) / KM_PER_NAUTICAL_MILE
        route = harbour.to_lon_lat(offsets)
        lon, lat = (np.interp(hour, arrivals, degrees) + rng.normal(0, 3e-5, len(hour)) for degrees in route)
        speed = np.abs(knots[np.searchsorted(arrivals, hour, "right") - 1] + rng.normal(0, 0.1, len(hour))).round(1)
        fault_draw = rng.random(len(hour))  # disjoint ranges select outliers, unknown values and duplicates
        lon = (lon + 180 + 40 * (fault_draw < 0.0003)) % 360 - 180
        lat[fault_draw > 0.999], speed[(fault_draw > 0.5) & (fault_draw < 0.502)] = 91, 102.3
        positions = pl.DataFrame({"mmsi": mmsi, "hour": hour, "lat": lat.round(6), "lon": lon.round(6), "speed": speed})
        return pl.concat([positions, positions.filter((fault_draw > 0.2) & (fault_draw < 0.22))])

    for mmsi, harbour in enumerate(harbours.values(), _FIRST_CARRIER_MMSI):
        yield sample_positions(mmsi, [(0.0, harbour.carrier_offset), (total_hours, harbour.carrier_offset)], harbour, 0)
    for vessel in vessels.iter_rows(named=True):
        harbour = harbours[vessel["port"]]
        gap_count = rng.poisson(total_hours / 24 * min(vessel["range_km"], 2000) / 60_000)
        yield sample_positions(vessel["mmsi"], _simulate_trips(vessel, harbour, total_hours, rng), harbour, gap_count)


def _simulate_trips(vessel: dict[str, Any], harbour: _Harbour, total_hours: float, rng: Generator) -> _Waypoints:
    waypoints: _Waypoints = [(0.0, 0j)]

    def sail_to(destination: complex, knots: float) -> None:
        hour, offset = waypoints[-1]
        waypoints.append((hour + abs(destination - offset) / KM_PER_NAUTICAL_MILE / knots + 1e-3, destination))

    def hold_position(hours: float) -> None:
        waypoints.append((waypoints[-1][0] + hours, waypoints[-1][1]))

    fishing_knots = _FISHING_KNOTS.get(vessel["gear"], _DEFAULT_FISHING_KNOTS)
    while waypoints[-1][0] < total_hours:
        hold_position(rng.uniform(12, 96))
        ground = harbour.sample_fishing_ground(vessel["range_km"] * rng.uniform(0.8, 1.1), rng)
        sail_to(ground, _TRANSIT_KNOTS)
        return_hour = min(waypoints[-1][0] + 24 * vessel["trip_days"] * rng.uniform(0.7, 1.3), total_hours)
        while waypoints[-1][0] < return_hour:
            for knots, hours in ((fishing_knots, 5), (fishing_knots, 5), (_DRIFT_KNOTS, 3), (_TRANSIT_KNOTS, 2)):
                heading = np.angle(ground - waypoints[-1][1]) + rng.uniform(-1.5, 1.5)
                distance_km = knots * KM_PER_NAUTICAL_MILE * hours * rng.uniform(0.5, 1.5)
                sail_to(waypoints[-1][1] + distance_km * np.exp(1j * heading), knots)
        if abs(ground) > _ZONE_RADIUS_KM and rng.random() < 0.5:
            sail_to(harbour.carrier_offset + 0.15 * np.exp(2j * np.pi * rng.random()), _TRANSIT_KNOTS)
            hold_position(rng.uniform(3, 12))
        sail_to(0j, _TRANSIT_KNOTS)
    return waypoints

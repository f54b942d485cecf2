"""Simulated fishing fleets for the demo, the tests and the benchmarks. No vessel here is real.

The flags are ISO 3166 private-use codes, so that no state is associated with a simulated risk.
"""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike


class Fleet(NamedTuple):
    flag: str
    gear: str
    relative_size: int
    range_km: float  # the typical distance from port
    risk: float  # the relative probability that one of its vessels is reported
    ports: tuple[str, ...]


FLEETS = (
    Fleet("XAA", "squid_jigger", 12, 1900, 10, ("MONTEVIDEO", "CALLAO")),
    Fleet("XAA", "drifting_longlines", 8, 1500, 5, ("SUVA", "PORT LOUIS")),
    Fleet("XAA", "trawlers", 14, 150, 0.1, ("DAKAR", "KAOHSIUNG")),
    Fleet("XBB", "drifting_longlines", 12, 2100, 10, ("PORT LOUIS", "CAPE TOWN", "PORT LOUIS")),
    Fleet("XCC", "drifting_longlines", 9, 500, 0.3, ("MINDELO", "VIGO")),
    Fleet("XCC", "trawlers", 16, 120, 0, ("VIGO", "DAKAR")),
    Fleet("XDD", "trawlers", 18, 90, 0, ("TROMSO",)),
    Fleet("XEE", "purse_seines", 8, 900, 2, ("SUVA", "MINDELO")),
    Fleet("XFF", "trawlers", 3, 200, 0, ("CAPE TOWN",)),
)
_FIRST_MMSI = 700_100_001  # the MID 700 is unassigned
NEW_FLAG = "XGG"  # the flag that a group from the first fleet moves to


def simulate_vessels(count: int, seed: int = 0) -> pl.DataFrame:
    """Simulate vessels and their characteristics. Within a fleet, no variable distinguishes a future case."""
    rng = np.random.default_rng(seed)
    sizes = np.array([fleet.relative_size for fleet in FLEETS])
    fleet_indices = np.searchsorted(sizes.cumsum(), (np.arange(count) + 0.5) / count * sizes.sum())
    fleets = [FLEETS[index] for index in fleet_indices]
    range_km = np.array([fleet.range_km for fleet in fleets]) * rng.lognormal(0, 0.3, count)
    length = (14 + range_km**0.5) * rng.lognormal(0, 0.2, count)
    return pl.DataFrame(
        {
            "mmsi": (_FIRST_MMSI + np.arange(count)).astype(str),
            "flag": [fleet.flag for fleet in fleets],
            "gear": [fleet.gear for fleet in fleets],
            "risk": [float(fleet.risk) for fleet in fleets],
            "port": [str(rng.choice(fleet.ports)) for fleet in fleets],
            "range_km": range_km,
            "trip_days": 2 + range_km / 90,
            "length_m": length.round(1),
            "engine_power_kw": (length**1.7 * rng.lognormal(0, 0.5, count)).round(),
            "tonnage_gt": (length**2.2 / 9 * rng.lognormal(0, 0.5, count)).round(),
        }
    )


def simulate_vessel_years(vessels: pl.DataFrame, years: range, seed: int = 0) -> pl.DataFrame:
    """Simulate McDonald's variables for each vessel and year directly, without tracks."""
    rng = np.random.default_rng([seed, 1])
    rows = vessels.join(pl.DataFrame({"year": years}), how="cross")
    range_km = rows["range_km"].to_numpy()

    def sample_lognormal(median: ArrayLike, sigma: float = 0.6) -> pl.Series:
        return pl.Series(np.asarray(median) * rng.lognormal(0, sigma, len(rows))).round(1)

    def sample_count(median: ArrayLike) -> pl.Series:
        return pl.Series(rng.poisson(sample_lognormal(median)))

    return rows.select(
        *("mmsi", "year", "flag", "gear", "length_m", "engine_power_kw", "tonnage_gt"),
        ais_type=pl.Series(rng.choice(["A", "B"], len(rows), p=[0.7, 0.3])),
        positions=sample_count(20_000),
        hours=sample_lognormal(4000, 0.4),
        fishing_hours=sample_lognormal(1200 + range_km / 2),
        average_daily_fishing_hours=sample_lognormal(6 + range_km / 400, 0.3).clip(0, 24),
        fishing_hours_foreign_eez=sample_lognormal(np.minimum(range_km, 500), 1),
        fishing_hours_high_seas=sample_lognormal((range_km - 370).clip(0)),
        distance_traveled_km=sample_lognormal(15_000 + 8 * range_km),
        max_distance_from_shore_km=sample_lognormal(0.7 * range_km),
        max_distance_from_port_km=sample_lognormal(range_km, 0.3),
        number_encounters=sample_count(range_km / 1000),
        average_encounter_duration_hours=sample_lognormal(range_km / 300, 1),
        gaps_24_hours=sample_count(0.5 + range_km / 500),
        number_voyages=sample_count(3000 / range_km**0.9),
        number_foreign_port_visits=sample_count(0.2 + range_km / 800),
        number_poc_port_visits=sample_count(1),
        average_voyage_duration_hours=sample_lognormal(48 + range_km),
        number_loitering_events=sample_count(20 + range_km / 30),
        average_loitering_duration_hours=sample_lognormal(4),
        simulated=True,
    )


def simulate_cases(vessels: pl.DataFrame, count: int, reported: int, seed: int = 0) -> pl.DataFrame:
    """Simulate cases reported in the year `reported`, two per source. The probability depends only on the fleet."""
    rng = np.random.default_rng([seed, 2, reported])
    risk = vessels["risk"].to_numpy()
    sample = vessels[np.sort(rng.choice(len(vessels), count, replace=False, p=risk / risk.sum()))]
    return sample.select(
        "mmsi",
        reported=pl.date(reported, 6, 1),
        source=pl.format("Simulated report {}-{}", reported, pl.int_range(count) // 2 + 1),
        tag=pl.Series(np.where(rng.random(count) < 0.25, "AIS gaps", "")).replace("", None),
    )


def simulate_identities(vessels: pl.DataFrame, move_date: date, count: int = 5) -> pl.DataFrame:
    """Simulate identity records in which `count` vessels of the first fleet take `NEW_FLAG` a few days apart."""
    digits = (300_000 + np.arange(len(vessels)))[:, None] // 10 ** np.arange(5, -1, -1) % 10
    imos = ["".join(map(str, [*row, row @ np.arange(7, 1, -1) % 10])) for row in digits]
    records = vessels.select(
        "mmsi",
        imo=pl.Series(imos),
        name=pl.format("SIMULATED {}", pl.int_range(1, pl.len() + 1)),
        flag="flag",
        gear="gear",
        first_seen=date(2012, 1, 1),
        last_seen=move_date + timedelta(365),
        simulated=True,
    )
    day = pl.lit(move_date) + pl.duration(days=4 * pl.int_range(pl.len()))
    group = records.head(count)
    reflagged = group.with_columns(
        mmsi=(_FIRST_MMSI - 1 - pl.int_range(pl.len())).cast(pl.String),
        name=pl.format("RENAMED {}", pl.int_range(1, pl.len() + 1)),
        flag=pl.lit(NEW_FLAG),
        first_seen=day,
    )
    return pl.concat([group.with_columns(last_seen=day), records.slice(count), reflagged])


def simulate_arrivals(vessels: pl.DataFrame, count: int, start: date, day_count: int, seed: int = 0) -> pl.DataFrame:
    """Simulate arrival notices, sorted by date."""
    rng = np.random.default_rng([seed, 3])
    sample = vessels[rng.integers(len(vessels), size=count)]
    day = pl.lit(start) + pl.duration(days=pl.lit(pl.Series(np.sort(rng.integers(day_count, size=count)))))
    return sample.select("mmsi", "port", day.alias("date"), "flag", "gear").unique(maintain_order=True)

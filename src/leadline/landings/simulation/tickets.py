"""A simulated West Coast fixed-gear fishery, in PacFIN's and WCGOP's layouts.

Nearshore trips land rockfish and offshore trips land sablefish, except that at the canyon port sablefish
also come from state waters. Some deliveries are split between dealers. A few vessels that may fish only in
state waters go offshore when no observer is aboard.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from leadline.core.units import KG_PER_UNIT, METRES_PER_UNIT
from leadline.landings.domain.pacfin_codes import NOMINAL_SPECIES
from leadline.landings.simulation.coast import CANYON_PORT_INDEX, PORTS, build_west_coast

OBSERVED_YEARS, NEW_YEARS = (2018, 2023), (2024, 2024)
_NO_VESSEL = "UNKNOWN"
_NEARSHORE, _CANYON, _SHELF, _SLOPE, _CRAB = range(5)
_HAUL_DEPTH_M = np.array([30, 330, 110, 420, 40])
_MEDIAN_SIZE_FACTOR = np.array([0.6, 0.3, 1.0, 1.2, 1.0])
# Code, name, median kg, and the probability of occurring on a nearshore, canyon, shelf, slope or crab trip.
_SPECIES = (
    ("SABL", "SABLEFISH", 420, (0, 0.97, 0.12, 0.98, 0)),
    ("SSPN", "SHORTSPINE THORNYHEAD", 30, (0, 0.35, 0.02, 0.5, 0)),
    ("BLGL", "BLACKGILL ROCKFISH", 25, (0, 0.05, 0.02, 0.25, 0)),
    ("LSKT", "LONGNOSE SKATE", 20, (0, 0.04, 0.08, 0.2, 0)),
    ("LCOD", "LINGCOD", 45, (0.55, 0.05, 0.9, 0.1, 0.1)),
    ("YTRK", "YELLOWTAIL ROCKFISH", 30, (0.08, 0, 0.55, 0.02, 0)),
    ("VRML", "VERMILION ROCKFISH", 18, (0.2, 0.03, 0.45, 0.01, 0)),
    ("BLCK", "BLACK ROCKFISH", 70, (0.75, 0.02, 0.06, 0, 0.05)),
    ("CBZN", "CABEZON", 22, (0.45, 0, 0.01, 0, 0.05)),
    ("KLPG", "KELP GREENLING", 9, (0.35, 0, 0.01, 0, 0)),
    ("GPHR", "GOPHER ROCKFISH", 12, (0.3, 0, 0.01, 0, 0)),
    ("DCRB", "DUNGENESS CRAB", 500, (0, 0, 0, 0, 1)),
)


@dataclass(frozen=True)
class SimulatedTrips:
    lines: pl.DataFrame
    truth: pl.DataFrame  # ticket, vessel, zone
    trips: pl.DataFrame  # ticket, FTID, trip, vessel, port, date, licensed, federal, kind


def simulate_trips(
    count: int, *, observed: bool, seed: int = 0, years: tuple[int, int] | None = None
) -> SimulatedTrips:
    """Simulate `count` trips, with an observer aboard if `observed`."""
    rng = np.random.default_rng([seed, observed])
    trips = _draw_trips(count, observed, years or (OBSERVED_YEARS if observed else NEW_YEARS), rng)
    lines = _draw_lines(trips, rng)
    zone = pl.when("federal").then(pl.lit("federal")).otherwise(pl.lit("state"))
    truth = lines.select(ticket="FISH_TICKET_ID", vessel="VESSEL_NUM", zone=zone, simulated=True)
    tickets = lines.select(
        *("FTID", "trip", "port", "licensed", "federal", "kind"),
        ticket="FISH_TICKET_ID",
        vessel=pl.col("VESSEL_NUM").replace(_NO_VESSEL, None),
        date="LANDING_DATE",
    )
    lines = lines.select("^[A-Z_]+$")  # the PacFIN columns
    return SimulatedTrips(lines, truth.unique(maintain_order=True), tickets.unique(maintain_order=True))


def _draw_trips(count: int, observed: bool, years: tuple[int, int], rng: np.random.Generator) -> pl.DataFrame:
    traffic = np.array([port.traffic for port in PORTS])
    port = rng.choice(len(PORTS), count, p=traffic / traffic.sum())
    vessel_index = rng.integers(max(25, count // 400), size=count)  # the vessel's index within its port
    licensed = vessel_index % 5 < (2 if observed else 1)  # observer coverage is higher on federal vessels
    is_violator = (vessel_index == 7) & (port % 3 == 0) & (not observed)
    federal = rng.random(count) < np.select([licensed, is_violator], [0.9, 0.6], 0)
    in_canyon = (port == CANYON_PORT_INDEX) & (rng.random(count) < 0.4)
    offshore_kind = np.where(rng.random(count) < 0.85, _SLOPE, _SHELF)
    kind = np.select([rng.random(count) < 0.03, federal, in_canyon], [_CRAB, offshore_kind, _CANYON], _NEARSHORE)
    first_year, last_year = years
    days = (date(first_year, 1, 1) - date(1970, 1, 1)).days + (365 * rng.beta(2.2, 1.8, count)).astype(int)
    return pl.DataFrame(
        {
            "trip": np.arange(count) + (0 if observed else 1_000_000),
            "port": port,
            "vessel": port * 10_000 + vessel_index,
            "licensed": licensed,
            "federal": federal,
            "kind": kind,
            "size": _MEDIAN_SIZE_FACTOR[kind] * rng.lognormal(0, 0.7, count),
            "day": days + 365 * rng.integers(last_year - first_year + 1, size=count),
            "split": rng.random(count) < np.where(federal, 0.2, 0.04),
            "gear": np.where(kind == _CRAB, "POT", rng.choice(["HKL", "POT", "TWL"], count, p=[0.8, 0.18, 0.02])),
            "tribal": rng.random(count) < 0.01,
        }
    )


def _draw_lines(trips: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    codes, names, medians, probabilities = zip(*_SPECIES, strict=True)
    trip_probabilities = np.array(probabilities).T[trips["kind"].to_numpy()]
    is_caught = rng.random(trip_probabilities.shape) < trip_probabilities
    is_caught[~is_caught.any(axis=1), codes.index("LCOD")] = True
    trip, species = np.nonzero(is_caught)
    grade_counts = rng.integers(1, 3, len(trip))
    trip, species, grade_counts = (np.repeat(values, grade_counts) for values in (trip, species, grade_counts))
    size = len(trip)
    lines = trips[trip].with_columns(code=pl.Series(codes).gather(species), draw=pl.Series(rng.random(size)))
    species_kg = np.array(medians)[species] * lines["size"].to_numpy() * rng.lognormal(0, 0.6, size)
    pounds = np.ceil(species_kg / grade_counts / KG_PER_UNIT["lb"])
    dealer_offset = (pl.col("split") & (pl.col("draw") < 0.4)).cast(pl.Int64)  # 1 for a line sold to another dealer
    ticket = 100_000 + 2 * pl.col("trip") + dealer_offset
    nominal_by_actual = {actual: code for code, actual in NOMINAL_SPECIES.items()}
    ports = pl.DataFrame(PORTS)[lines["port"]]
    return lines.with_columns(
        FISH_TICKET_ID=ticket,
        FTID=pl.format("X{}", ticket),
        AGENCY_CODE=ports["agency"],
        LANDING_DATE=pl.col("day").cast(pl.Date),
        VESSEL_NUM=pl.when(pl.col("trip") % 250 == 17)
        .then(pl.lit(_NO_VESSEL))
        .otherwise(pl.format("SIM{}", pl.col("vessel").cast(pl.String).str.zfill(6))),
        DEALER_ID=10 * (pl.col("port") + 1) + (pl.col("vessel") + dealer_offset) % 4,
        PACFIN_PORT_CODE=ports["code"],
        PACFIN_SPECIES_CODE=pl.when(pl.col("trip") % 4 == 0)
        .then(pl.col("code").replace(nominal_by_actual))
        .otherwise("code"),
        PACFIN_SPECIES_COMMON_NAME=pl.Series(names).gather(species),
        MANAGEMENT_GROUP_CODE=pl.col("code").replace_strict({"DCRB": "CRAB"}, default="GRND"),
        PACFIN_GROUP_GEAR_CODE="gear",
        FLEET_CODE=pl.when("tribal").then(pl.lit("TI")).when("licensed").then(pl.lit("LE")).otherwise(pl.lit("OA")),
        LANDED_WEIGHT_LBS=pl.Series(pounds),
        EXVESSEL_REVENUE=pl.Series((pounds * rng.uniform(1.5, 4, size)).round(2)),
        SIMULATED=True,
    )


def simulate_hauls(tickets: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Simulate the observer hauls for `tickets`, which are rows of `SimulatedTrips.trips`."""
    rng, coast = np.random.default_rng([seed, 2]), build_west_coast()
    areas = (coast.state, coast.federal)
    grounds = np.array([[coast.sample_grounds(port, area, rng) for area in areas] for port in PORTS])
    trip_columns = pl.col("port", "federal", "kind").first()
    trips = tickets.group_by("trip", maintain_order=True).agg(trip_columns, pl.col("FTID").sort().str.join(";"))
    hauls = trips[np.repeat(np.arange(len(trips)), rng.integers(1, 5, len(trips)))]
    size = len(hauls)
    is_crossing = rng.random(size) < 0.01  # hauls in the other zone, which make mixed trips
    zone = (hauls["federal"].to_numpy() ^ is_crossing).astype(int)
    start = grounds[hauls["port"].to_numpy(), zone, rng.integers(grounds.shape[2], size=size)]
    end = start + rng.uniform(-0.003, 0.003, (size, 2))
    (set_lon, set_lat), (up_lon, up_lat) = start.round(5).T, end.round(5).T
    depth_m = _HAUL_DEPTH_M[hauls["kind"].to_numpy()] * rng.lognormal(0, 0.4, size)
    hauls = hauls.select("FTID", TRIP_ID=pl.col("trip") + 1, HAUL_ID=np.arange(size) + 1)
    hauls = hauls.with_columns(SET_LAT=set_lat, SET_LONG=set_lon, UP_LAT=up_lat, UP_LONG=up_lon)
    return hauls.select(pl.exclude("FTID"), AVG_DEPTH=(depth_m / METRES_PER_UNIT["fm"]).round(), FISH_TICKETS="FTID")

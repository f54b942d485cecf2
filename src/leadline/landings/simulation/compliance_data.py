"""Simulated pings, permits, exemptions and vessels, which include a case of each finding.

Every trip lasts one Pacific day and crosses midnight in UTC. The VMS feed has a three-day outage in August.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from leadline.landings.analysis.compliance.trips import compute_day_start
from leadline.landings.domain.pings import SECONDS_PER_DAY, SECONDS_PER_HOUR, expand_ranges
from leadline.landings.simulation.coast import CANYON_PORT_INDEX, PORTS, build_west_coast

# The behaviours of the first licensed vessels in each cycle of `_CYCLE_LENGTH`. The others are compliant.
_BEHAVIOURS = ("lapsed", "silent", "slow", "dark", "exempt", "evening", "lapsed", "silent", "unfitted")
_CYCLE_LENGTH = 18
_VMS_FAULTS = ("silent", "slow", "dark")
_OUTAGE_DATES = (date(2024, 8, 5), date(2024, 8, 7))  # in UTC
_TIME_ZONE = "America/Los_Angeles"


@dataclass(frozen=True)
class SimulatedFeeds:
    pings: pl.DataFrame
    permits: pl.DataFrame
    exemptions: pl.DataFrame
    vessels: pl.DataFrame
    expected_findings: pl.DataFrame  # each ticket's `case`, and its `finding` if it is likely federal


def simulate_feeds(
    tickets: pl.DataFrame, *, seed: int = 0, in_port_minutes: int = 240, in_port_from: date | None = None
) -> SimulatedFeeds:
    """Simulate the feeds for `SimulatedTrips.trips`. Before `in_port_from`, units are off between trips."""
    rng = np.random.default_rng([seed, 3])
    vessels = _draw_vessels(tickets, rng)
    days = _draw_vessel_days(tickets, vessels, rng)
    years = tickets.select(year=pl.int_range(pl.min("date").dt.year(), pl.max("date").dt.year() + 1))
    start, end = pl.date("year", 1, 1), pl.min_horizontal(pl.date("year", 12, 31), "last_permit_day")
    permits = vessels.filter("licensed").join(years, how="cross").filter(start <= end)
    permits = permits.select("vessel", kind=pl.lit("limited entry"), start=start, end=end)
    exempt_days = days.filter(case="exempt").group_by("vessel", maintain_order=True)
    exemptions = exempt_days.agg(kind=pl.lit("VMS repair"), start=pl.min("date"), end=pl.max("date"))
    pings = pl.concat([_draw_sea_pings(days, rng), _build_port_pings(days, in_port_minutes, in_port_from)])
    time, lat, lon = (pl.col("time") * 1000).cast(pl.Datetime("ms")), pl.col("lat"), pl.col("lon")
    pings = pings.filter(~time.dt.date().is_between(*_OUTAGE_DATES)).sort("time", "docnum")
    pings = pings.select(DOCNUM="docnum", UTCDATETIME=time.dt.strftime("%F %T"), LAT=lat.round(4), LON=lon.round(4))
    register = vessels.select("vessel", "name", "length_m", DOCNUM="docnum")
    return SimulatedFeeds(pings, permits, exemptions, register, _build_expected_findings(tickets, days))


def _draw_vessels(tickets: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    lapse_date = pl.col("date").sort().get(pl.len() * 3 // 4).alias("lapse_date")
    vessels = tickets.drop_nulls("vessel").group_by("vessel").agg(pl.col("port", "licensed").first(), lapse_date)
    vessels = vessels.sort("vessel").with_row_index()
    cycle_index = (pl.col("licensed").cum_sum() - 1) % _CYCLE_LENGTH
    behaviour = pl.when("licensed").then(cycle_index.replace_strict(dict(enumerate(_BEHAVIOURS)), default=None))
    has_optional_vms = (pl.col("port") == CANYON_PORT_INDEX) & (pl.col("index") % 2 == 0)
    length_m = pl.Series(rng.lognormal(2.1, 0.3, len(vessels))) * pl.when("licensed").then(1.5).otherwise(1)
    return vessels.with_columns(behaviour=behaviour).with_columns(
        has_vms=pl.when("licensed").then(pl.col("behaviour").ne_missing("unfitted")).otherwise(has_optional_vms),
        last_permit_day=pl.when(behaviour="lapsed").then("lapse_date"),
        docnum=(9_000_000 + pl.col("index")).cast(pl.String),
        name=pl.format("Simulated {}", pl.col("index") + 1),
        length_m=length_m.round(1),
    )


def _draw_vessel_days(tickets: pl.DataFrame, vessels: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Return a row per vessel and landing date, with its `case` and its `departure` and `arrival` timestamps."""
    days = tickets.group_by("vessel", "date").agg(pl.col("federal").any()).join(vessels, on="vessel")
    days = days.sort("vessel", "date")
    behaviour, progress = pl.col("behaviour"), (pl.int_range(pl.len()) / pl.len()).over("vessel")
    has_fault = pl.Series(rng.random(len(days)) < 0.2) & pl.col("federal")
    case = pl.coalesce(
        pl.when(~pl.col("has_vms")).then(pl.lit("unfitted")),
        pl.when(behaviour == "exempt", progress.is_between(0.15, 0.3)).then(behaviour),
        pl.when(~pl.col("federal")).then(pl.lit("inside")),
        pl.when(behaviour.is_in(_VMS_FAULTS) & has_fault | (behaviour == "evening")).then(behaviour),
        pl.when(pl.col("date") == pl.col("last_permit_day")).then(pl.lit("last day")),
        pl.when(pl.col("date") > pl.col("last_permit_day")).then(pl.lit("lapsed")),
        pl.lit("lawful"),
    )
    midnight, is_evening = compute_day_start(pl.col("date"), _TIME_ZONE), pl.col("case") == "evening"
    previous_date = pl.col("date").shift().over("vessel")
    return days.with_columns(case=case).with_columns(
        first_day=pl.max_horizontal(previous_date, pl.col("date") - pl.duration(days=7)) + pl.duration(days=1),
        departure=midnight + SECONDS_PER_HOUR * pl.when(is_evening).then(17).otherwise(6),
        arrival=midnight + SECONDS_PER_HOUR * pl.when(is_evening).then(22).otherwise(19),
    )


def _draw_sea_pings(days: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    days, coast = days.filter(~pl.col("case").is_in(["unfitted", "silent", "exempt"])), build_west_coast()
    grounds = np.array([[coast.sample_reachable_grounds(port, zone, rng) for zone in (False, True)] for port in PORTS])
    port_index, is_federal = days["port"].to_numpy(), days["federal"].to_numpy()
    origins = np.array([(port.lon, port.lat) for port in PORTS])[port_index]
    destinations = grounds[port_index, is_federal.astype(int), rng.integers(grounds.shape[2], size=len(days))]
    intervals = np.where((days["case"] == "slow").to_numpy(), SECONDS_PER_HOUR, SECONDS_PER_HOUR // 4)
    counts = (days["arrival"] - days["departure"]).to_numpy() // intervals + 1
    day, ping_index = np.repeat(np.arange(len(days)), counts), expand_ranges(np.zeros_like(counts), counts)
    progress = ping_index / (counts[day] - 1)
    course_fraction = (np.minimum(progress, 1 - progress) / 0.3).clip(0, 1)[:, None]  # outbound, fishing, inbound
    angle = 2 * np.pi * ((progress - 0.3) / 0.4).clip(0, 1)
    drift = np.column_stack([np.cos(angle) - 1, np.sin(angle)]) * np.where(is_federal[day], 0.02, 0.001)[:, None]
    lon, lat = (origins[day] + course_fraction * (destinations - origins)[day] + drift).T
    time = days["departure"].to_numpy()[day] + ping_index * intervals[day]
    pings = pl.DataFrame({"docnum": days["docnum"].gather(day), "time": time, "lat": lat, "lon": lon})
    return pings.filter(~((days["case"] == "dark").to_numpy()[day] & (progress > 0.25) & (progress < 0.85)))


def _build_port_pings(days: pl.DataFrame, interval_minutes: int, start_date: date | None) -> pl.DataFrame:
    """Return pings in port, from `start_date` or ten days before the first trip, to a day after the last trip."""
    first, last = days.select(pl.min("departure"), pl.max("arrival")).row(0)
    start = (start_date - date(1970, 1, 1)).days * SECONDS_PER_DAY if start_date else first - 10 * SECONDS_PER_DAY
    times = pl.DataFrame({"time": np.arange(start, last + SECONDS_PER_DAY, 60 * interval_minutes)})
    vessels = days.filter("has_vms").unique("vessel", maintain_order=True)
    positions = pl.DataFrame(PORTS)[vessels["port"]]["lat", "lon"]
    pings = vessels["docnum", "index"].hstack(positions).join(times, how="cross")
    pings = pings.with_columns(pl.col("time") + pl.col("index").cast(pl.Int64) * 617 % (60 * interval_minutes))
    when_off, next_day = pl.when(pl.col("case").is_in(["silent", "exempt"])), pl.col("date") + pl.duration(days=1)
    gap_start = when_off.then(compute_day_start(pl.col("first_day"), _TIME_ZONE)).otherwise("departure")
    gap_end = when_off.then(compute_day_start(next_day, _TIME_ZONE)).otherwise("arrival")
    gaps = days.select("docnum", time=gap_start, gap_end=gap_end).sort("time")
    pings = pings.sort("time").join_asof(gaps, on="time", by="docnum", check_sortedness=False)
    return pings.filter((pl.col("time") > pl.col("gap_end")).fill_null(True))["docnum", "time", "lat", "lon"]


def _build_expected_findings(tickets: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    findings = {"unfitted": "no_vms", "lapsed": "no_permit", "exempt": "exempt", "inside": "stayed_inside"}
    findings |= dict.fromkeys(_VMS_FAULTS, "vms_fault") | dict.fromkeys(("no vessel", "outage"), "unknown")
    rows, (first, last) = tickets.join(days, ["vessel", "date"], "left", maintain_order="left"), _OUTAGE_DATES
    overlaps_outage = (pl.col("date") >= pl.lit(first) - pl.duration(days=1)) & (pl.col("first_day") <= last)
    is_in_outage = pl.col("date").is_between(first, last, closed="left") & pl.col("behaviour").ne_missing("lapsed")
    case = pl.coalesce(
        pl.when(pl.col("vessel").is_null()).then(pl.lit("no vessel")),
        pl.when(is_in_outage & (pl.col("case") != "exempt")).then(pl.lit("outage")),
        pl.when(~overlaps_outage).then("case"),  # a partly covered trip has no expected finding
    )
    finding = pl.col("case").replace_strict(findings, default=pl.when(case.is_not_null()).then(pl.lit("compliant")))
    return rows.with_columns(case=case).select("ticket", "case", finding=finding)

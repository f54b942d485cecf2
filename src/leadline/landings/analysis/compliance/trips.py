"""The time window of each ticket's trip."""

import polars as pl

from leadline.core.errors import SettingError
from leadline.landings.analysis.compliance.vessel_ids import normalise_vessel_ids, resolve_vessels
from leadline.landings.options import ComplianceRules


def infer_trips(tickets: pl.DataFrame, register: pl.DataFrame | None, rules: ComplianceRules) -> pl.DataFrame:
    """Return a row per ticket, in order, with the columns of `resolve_vessels`, `previous` and `first_day`.

    `tickets` has `vessel`, `date` and `fleet`. It must include other fisheries, since any landing ends a trip.
    `previous` is the date of the vessel's previous landing.
    """
    trips = tickets.select("date", "fleet", id=normalise_vessel_ids(tickets["vessel"]))
    vessel_days = resolve_vessels(trips.select("id", "date").drop_nulls().unique(), register)
    landings = vessel_days.select("vessel", "date").unique().sort("vessel", "date")
    previous = pl.when(pl.col("vessel") == pl.col("vessel").shift()).then(pl.col("date").shift())
    vessel_days = vessel_days.join(landings.with_columns(previous=previous), on=["vessel", "date"])
    trips = trips.join(vessel_days, ["id", "date"], "left", maintain_order="left")
    day_before_trip = pl.max_horizontal("previous", pl.col("date") - pl.duration(days=rules.trip_days))
    return trips.with_columns(first_day=day_before_trip + pl.duration(days=1))


def compute_day_start(day: pl.Expr, time_zone: str) -> pl.Expr:
    """Return the Unix timestamp at which `day` begins in `time_zone`."""
    midnight = day.cast(pl.Datetime("ms"))
    return pl.coalesce(
        time.dt.replace_time_zone(time_zone, ambiguous="earliest", non_existent="null").dt.epoch("s")
        for time in (midnight, midnight + pl.duration(hours=1))  # daylight saving skips midnight in some zones
    )


def validate_time_zone(rules: ComplianceRules) -> None:
    try:
        pl.select(compute_day_start(pl.date(2000, 1, 1), rules.time_zone or "?"))
    except pl.exceptions.PolarsError:
        remedy = "Give an IANA name, such as America/Anchorage"
        raise SettingError(f"--time-zone is {rules.time_zone!r}, which is not a time zone", remedy) from None

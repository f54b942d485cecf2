"""Aggregation of events to vessel-year variables, shared by `features` and `pull`.

Events have the columns `vessel`, `start` and `end`. Each counts entirely in the year in which it starts.
"""

import polars as pl

from leadline.fleets.domain.countries import get_sovereign_state, is_treaty_in_force
from leadline.fleets.preprocessing.registry import ATTRIBUTE_TYPES, Registry

VESSEL_YEAR_KEY = ["vessel", "year"]
ANTARCTICA = "ATA"  # zone layers include Antarctica, but its waters are high seas
_SECONDS = (pl.col("end") - pl.col("start")).dt.total_seconds()  # integers, so sums do not depend on row order
_MEAN_HOURS = pl.when(_SECONDS.count() > 0).then(_SECONDS.sum() / 3600 / _SECONDS.count())


def build_vessel_years(periods: pl.DataFrame) -> pl.DataFrame:
    """Return one row per vessel and year, with the MMSI and flag of its last period, and all its MMSIs in `mmsis`."""
    return periods.group_by(VESSEL_YEAR_KEY, maintain_order=True).agg(
        pl.last("mmsi", "hull"), pl.col(ATTRIBUTE_TYPES).drop_nulls().last(), mmsis=pl.col("mmsi").unique().sort()
    )


def list_identifiers(table: pl.DataFrame) -> pl.DataFrame:
    """Return `vessel`, `imo` and `mmsi` for each MMSI of each vessel-year."""
    return table.select("vessel", "imo", mmsi="mmsis").explode("mmsi")


def add_year_and_duration(events: pl.DataFrame) -> pl.DataFrame:
    return events.with_columns(year=pl.col("start").dt.year(), duration_hours=_SECONDS / 3600)


def classify_visits(visits: pl.DataFrame, treaty_dates: pl.DataFrame | None) -> pl.DataFrame:
    """Add `foreign`, and `outside_psma` as of the day on which the visit began."""
    country, is_outside = pl.col("country"), pl.lit(None, pl.Boolean)
    if treaty_dates is not None:
        is_before_treaty = pl.col("start").dt.date() < is_treaty_in_force(treaty_dates, country)
        is_outside = pl.when(country.is_not_null()).then(is_before_treaty.fill_null(True))
    is_foreign = get_sovereign_state(country) != get_sovereign_state(pl.col("flag"))
    return visits.with_columns(foreign=is_foreign, outside_psma=is_outside)


def mask_columns(table: pl.DataFrame, is_valid: pl.Expr | bool, *names: str) -> pl.DataFrame:
    """Set the named columns to null where `is_valid` is not true."""
    return table.with_columns(pl.when(is_valid).then(pl.col(name)) for name in names)


def _count_true(name: str) -> pl.Expr:
    """Count the true values of a column. The result is null if any value is null."""
    return pl.when(pl.col(name).null_count() == 0).then(pl.col(name).sum())


def _join_aggregates(table: pl.DataFrame, events: pl.DataFrame, **variables: pl.Expr) -> pl.DataFrame:
    """Add aggregates of `events`, which are zero for a vessel-year without events."""
    aggregates = events.group_by(VESSEL_YEAR_KEY).agg(**variables).with_columns(_has_events=True)
    table = table.join(aggregates, on=VESSEL_YEAR_KEY, how="left", maintain_order="left")
    return table.with_columns(pl.when("_has_events").then(name).otherwise(0) for name in variables).drop("_has_events")


def add_port_variables(table: pl.DataFrame, visits: pl.DataFrame, voyages: pl.DataFrame) -> pl.DataFrame:
    table = _join_aggregates(
        table,
        visits,
        number_port_visits=pl.len(),
        number_foreign_port_visits=_count_true("foreign"),
        number_poc_port_visits=_count_true("outside_psma"),
    )
    table = _join_aggregates(table, voyages, number_voyages=pl.len(), average_voyage_duration_hours=_MEAN_HOURS)
    # Without a complete voyage the mean duration is unknown, not zero: the ship may have been at sea all year.
    return mask_columns(table, pl.col("number_voyages") > 0, "average_voyage_duration_hours")


def add_loitering_variables(table: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    variables = {"number_loitering_events": pl.len(), "average_loitering_duration_hours": _MEAN_HOURS}
    return _join_aggregates(table, events, **variables)


def add_gap_counts(table: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    return _join_aggregates(table, gaps, gaps_24_hours=pl.len())


def add_encounter_variables(
    table: pl.DataFrame, encounters: pl.DataFrame, registry: Registry, identifiers: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return `table` with `iuu` and the encounter variables, and `encounters` with `other_iuu` and `other_reported`.

    `identifiers` has the `mmsi` and `imo` of each `vessel`, for matching against the IUU and case lists.
    """
    null = pl.lit(None, pl.Boolean)
    table, encounters = table.with_columns(iuu=null), encounters.with_columns(other_iuu=null, other_reported=null)
    if registry.iuu is not None:
        listings = registry.match_listings(registry.iuu, identifiers)
        encounters = encounters.with_columns(other_iuu=_is_partner_listed(encounters, listings))
        is_listed = pl.col("year").is_between(pl.col("listed").dt.year(), pl.col("delisted").dt.year())
        listed_keys = table.join(listings, on="vessel").filter(is_listed).select(VESSEL_YEAR_KEY).to_struct()
        table = table.with_columns(iuu=pl.struct(VESSEL_YEAR_KEY).is_in(listed_keys.implode()))
    if registry.cases is not None:
        listings = registry.match_listings(registry.cases, identifiers)
        encounters = encounters.with_columns(other_reported=_is_partner_listed(encounters, listings))
    table = _join_aggregates(
        table,
        encounters,
        number_encounters=pl.len(),
        number_iuu_encounters=_count_true("other_iuu"),
        number_forced_labor_encounters=_count_true("other_reported"),
        average_encounter_duration_hours=_MEAN_HOURS,
    )
    table = mask_columns(table, registry.iuu is not None, "number_iuu_encounters")
    return mask_columns(table, registry.cases is not None, "number_forced_labor_encounters"), encounters


def _is_partner_listed(encounters: pl.DataFrame, listings: pl.DataFrame) -> pl.Series:
    """Return whether the `other` vessel was listed on the day of each encounter."""
    matches = encounters.with_row_index().join(listings, left_on="other", right_on="vessel")
    indices = matches.filter(pl.col("start").dt.date().is_between("listed", "delisted"))["index"]
    return pl.int_range(len(encounters), dtype=pl.UInt32, eager=True).is_in(indices.implode())

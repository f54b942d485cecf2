"""The join of observed trips to their tickets."""

import polars as pl

from leadline.core.errors import InputError
from leadline.landings.domain.codes import ExclusionReason, LabelIssue
from leadline.landings.domain.schemas import LABELS
from leadline.landings.preprocessing.areas import aggregate_zone
from leadline.landings.preprocessing.ticket_aggregation import SET_ASIDE

LABEL_ISSUE = "_label_issue"
_MAX_DAYS_APART = 45  # between a trip's last haul and its landing


class NoMatchError(InputError):
    """No observed trip matches a ticket."""


def label_tickets(tickets: pl.DataFrame, hauls: pl.DataFrame, zones: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Return `tickets` with `label`, `trip` and `LABEL_ISSUE` columns, and a note with the join statistics."""
    links = _list_trip_tickets(hauls)
    if links.is_empty():
        raise NoMatchError("The hauls contain no ticket number", "Fill in their ticket column")
    rows = tickets.with_row_index("row").filter(pl.col(SET_ASIDE).ne_missing(ExclusionReason.REPLACED.value))
    shared_columns = [name for name in ("date", "vessel") if name in links.columns and name in rows.columns]
    joins = (
        rows.select("row", *shared_columns, number=_normalise_id(name)).join(links, on="number", suffix="_trip")
        for name in ("_number", "ticket")
    )
    pairs = max(joins, key=lambda pairs: pairs["number"].n_unique())
    if "date" in shared_columns:
        days_apart = (pl.col("date") - pl.col("date_trip")).dt.total_days().abs()
        pairs = pairs.filter((days_apart <= _MAX_DAYS_APART).fill_null(True))
    if "vessel" in shared_columns:  # the two systems may use different vessel ids, so this only breaks ties
        is_same_vessel = (_normalise_id("vessel") == _normalise_id("vessel_trip")).fill_null(False)
        pairs = pairs.filter(is_same_vessel | ~is_same_vessel.any().over("trip", "number"))
    if pairs.is_empty():
        haul_numbers, numbers = links["number"].head(3).to_list(), rows["_number"].head(3).to_list()
        problem = f"No ticket of the hauls, such as {haul_numbers}, matches a ticket of its period, such as {numbers}"
        raise NoMatchError(problem, "Check that both files use the same ticket numbers and cover the same years")

    zone = pl.when(pl.len().over("trip", "number") > 1).then(pl.lit(LabelIssue.AMBIGUOUS_NUMBER.value))
    pairs = pairs.join(zones, on="trip").with_columns(zone=zone.otherwise("zone"))
    matches = pairs.group_by("row").agg(aggregate_zone(), pl.col("trip").unique().sort().str.join(";"))
    is_label = pl.col("zone").is_in(LABELS)
    tickets = (
        tickets.drop("label", "trip", strict=False)
        .with_row_index("row")
        .join(matches, on="row", how="left", maintain_order="left")
        .with_columns(pl.when(is_label).then("zone").alias("label"), pl.when(~is_label).then("zone").alias(LABEL_ISSUE))
    )
    note = f"{pairs['trip'].n_unique():,} of {hauls['trip'].n_unique():,} observed trips matched a ticket."
    return tickets.drop("row", "zone"), note


def list_ticket_numbers(hauls: pl.DataFrame) -> pl.Series:
    """Return the distinct ticket numbers of `hauls`, in upper case."""
    return _list_trip_tickets(hauls.select("ticket", trip="ticket"))["number"].unique()


def _normalise_id(column: str) -> pl.Expr:
    return pl.col(column).str.strip_chars().str.to_uppercase()


def _list_trip_tickets(hauls: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each `trip` and ticket `number`, with the trip's last date and its vessel if known."""
    trip_columns = [pl.col(name).max() for name in ("date", "vessel") if name in hauls.columns]
    numbers = pl.col("ticket").drop_nulls().unique().str.join(";").str.extract_all("[^;,|]+").alias("number")
    links = hauls.group_by("trip", maintain_order=True).agg(numbers, *trip_columns).explode("number")
    return links.with_columns(_normalise_id("number")).filter(pl.col("number") != "").unique(maintain_order=True)

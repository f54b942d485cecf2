"""The tables of the overview.

In each table the first column has the row labels, and a `%` in a column's name marks a percentage.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import TypedDict

import numpy as np
import polars as pl

from leadline.landings.options import ClassificationOptions
from leadline.landings.services import FINDINGS, VIOLATIONS
from leadline.review.landings.forms import STATUSES
from leadline.review.landings.queries import TicketQuery

TOP_VESSEL_COUNT = 3
_WITHOUT_TOP_LABEL = f"Without top {TOP_VESSEL_COUNT}"
_DISTANCE_EDGES_KM, _LENGTH_EDGES_M, _FLAG_COUNT_EDGES = (10, 20, 30, 50), (8, 10, 12, 15, 20), (2, 3, 6, 11, 21)
_MAX_SPECIES_COUNT = 8
_GROUP_LABELS = ("Flagged", "Other likely federal", "All other trips")
_OVERVIEW_COLUMNS = (
    *("id", "vessel", "port", "month", "length_m", "port_distance_km", "revenue", "total_kg", "p_forest"),
    *("p_boosting", "p_difference", "is_classified", "likely_federal", "paper_rule", "finding", "flag", "status"),
    *("date", "violation"),
)


class OverviewTotals(TypedDict):
    first_day: date | None
    last_day: date | None
    tickets: int
    flags: int
    open: int
    vessels: int  # with a flag
    revenue: float | None  # of the flags
    without_revenue: int  # flags
    expected: float  # false flags


def compute_overview(query: TicketQuery) -> tuple[OverviewTotals, dict[str, pl.DataFrame]]:
    """Return the totals, and the tables by title."""
    tickets = query.tickets.select(_OVERVIEW_COLUMNS).collect()
    flags = tickets.filter("flag")
    vessels = flags.group_by("vessel").len().sort("len", "vessel", descending=[True, False])
    tickets = tickets.with_columns(
        is_top_vessel=pl.col("vessel").is_in(vessels["vessel"].head(TOP_VESSEL_COUNT).to_list()).fill_null(False),
        group=pl.when("flag").then(0).when("likely_federal").then(1).otherwise(2).cast(pl.UInt8),
    )
    totals: OverviewTotals = {
        "first_day": query.filters.get("from") or tickets.select(pl.col("date").min()).item(),
        "last_day": query.filters.get("to") or tickets.select(pl.col("date").max()).item(),
        "tickets": len(tickets),
        "flags": len(flags),
        "open": int((tickets["status"] == "open").sum()),
        "vessels": len(vessels),
        "revenue": flags.select(_sum_revenue()).item(),
        "without_revenue": flags["revenue"].null_count(),
        "expected": sum(port["expected"] for port in query.count_flags_by_port(flags.lazy())),
    }
    by_port = _compute_flag_rates(tickets, pl.col("port"), "Port")
    by_distance = _compute_binned_rates(tickets, "port_distance_km", _DISTANCE_EDGES_KM, "km", "Port to deep water")
    return totals, {
        "Flags by month": _count_flags_by_month(tickets, flags),
        "Findings": _count_categories(tickets["finding"], FINDINGS, "Finding"),
        "Review outcomes": _count_categories(tickets["status"], STATUSES, "Status"),
        "Flags by port": by_port.sort("Flags", "Port", descending=[True, False]),
        "Flags by vessel length": _compute_binned_rates(tickets, "length_m", _LENGTH_EDGES_M, "m", "Length"),
        "Flags by distance to deep water": by_distance,
        "Flags per vessel": _describe_flag_counts(vessels["len"]),
        "Revenue": _summarise_revenue(tickets),
        "Species": _compute_species_shares(tickets, query.run_data.catch, query.run_data.species_names),
        "Model agreement": _count_model_agreement(tickets),
    }


def stack_tables(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Return all `tables` in long format: `table`, `row`, `measure` and `value`."""
    return pl.concat(
        table.select(pl.nth(0).cast(pl.String).alias("row"), pl.exclude(table.columns[0]).cast(pl.Float64))
        .unpivot(index="row", variable_name="measure")
        .select(pl.lit(title).alias("table"), "row", "measure", pl.col("value").round(4))
        for title, table in tables.items()
    )


def _count_flags_by_month(tickets: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
    counts = flags.group_by("month").agg((pl.col("finding") == name).sum().alias(FINDINGS[name]) for name in VIOLATIONS)
    months = tickets["month"].unique().drop_nulls().sort().to_frame()
    counts = months.join(counts, "month", "left", maintain_order="left")
    return counts.select(pl.col("month").dt.strftime("%Y-%m").alias("Month"), pl.exclude("month").fill_null(0))


def _count_categories(values: pl.Series, labels: Mapping[str, str], title: str) -> pl.DataFrame:
    counts = dict(values.drop_nulls().value_counts().iter_rows())
    return pl.DataFrame({title: list(labels.values()), "Tickets": [counts.get(name, 0) for name in labels]})


def _compute_flag_rates(tickets: pl.DataFrame, key: pl.Expr, title: str) -> pl.DataFrame:
    flag, is_other_vessel = pl.col("flag"), ~pl.col("is_top_vessel")
    counts = tickets.group_by(key.alias(title)).agg(
        Tickets=pl.len(),
        Flags=flag.sum(),
        Cleared=(flag & (pl.col("status") == "cleared")).sum(),
        other_tickets=is_other_vessel.sum(),
        other_flags=(flag & is_other_vessel).sum(),
    )
    return counts.sort(title, nulls_last=True).select(
        pl.col(title).cast(pl.String).fill_null("Not known"),
        pl.col("Tickets", "Flags", "Cleared"),
        (100 * pl.col("Flags") / pl.col("Tickets")).alias("Flagged, %"),
        (100 * pl.col("other_flags") / pl.col("other_tickets")).fill_nan(None).alias(f"{_WITHOUT_TOP_LABEL}, %"),
    )


def _compute_binned_rates(rows: pl.DataFrame, column: str, edges: Sequence[int], unit: str, title: str) -> pl.DataFrame:
    inner_labels = (f"{low} to {high} {unit}" for low, high in pairwise(edges))
    labels = [f"Under {edges[0]} {unit}", *inner_labels, f"From {edges[-1]} {unit}"]
    bin_index = sum(((pl.col(column) >= edge).cast(pl.UInt8) for edge in edges), pl.lit(0, pl.UInt8))
    rates = _compute_flag_rates(rows, bin_index, title)
    return rates.with_columns(pl.col(title).replace({str(index): label for index, label in enumerate(labels)}))


def _describe_flag_counts(flag_counts: pl.Series) -> pl.DataFrame:
    """Return summary statistics and a histogram of `flag_counts`, which has one per vessel in descending order."""
    bins = [str(low) if high == low + 1 else f"{low} to {high - 1}" for low, high in pairwise((1, *_FLAG_COUNT_EDGES))]
    bins.append(f"{_FLAG_COUNT_EDGES[-1]} or more")
    labels = ["Vessels flagged", "Flags", "Mean", "Standard deviation", "Median", "Most"]
    columns = [pl.Series("Figure", [*labels, *(f"Vessels with {label}" for label in bins)])]
    for name, counts in (("All", flag_counts), (_WITHOUT_TOP_LABEL, flag_counts[TOP_VESSEL_COUNT:])):
        histogram = np.bincount(np.searchsorted(_FLAG_COUNT_EDGES, counts.to_numpy(), "right"), minlength=len(bins))
        statistics = [len(counts), counts.sum(), counts.mean(), counts.std(), counts.median(), counts.max()]
        columns.append(pl.Series(name, [*statistics, *histogram.tolist()], dtype=pl.Float64, strict=False))
    return pl.DataFrame(columns)


def _sum_revenue() -> pl.Expr:
    """The sum is null if there are tickets and none of them has a revenue."""
    return pl.when((pl.col("revenue").count() > 0) | (pl.len() == 0)).then(pl.col("revenue").sum())


def _summarise_revenue(tickets: pl.DataFrame) -> pl.DataFrame:
    totals = tickets.group_by("group").agg(
        pl.len().alias("Tickets"),
        pl.col("revenue").null_count().alias("Revenue missing"),
        _sum_revenue().round().alias("Revenue"),
        pl.col("revenue").mean().round().alias("Per ticket"),
        pl.col("total_kg").mean().round().alias("kg per ticket"),
    )
    label = pl.col("group").replace_strict(dict(enumerate(_GROUP_LABELS)), return_dtype=pl.String)
    return totals.sort("group").select(label.alias("Trips"), pl.exclude("group"))


def _compute_species_shares(tickets: pl.DataFrame, catch: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    catch_ids, ticket_ids, no_group = catch["id"].to_numpy(), tickets["id"].to_numpy(), len(_GROUP_LABELS)
    group_by_id = np.full(max(catch_ids.max(initial=0), ticket_ids.max(initial=0)) + 1, no_group, dtype=np.uint8)
    group_by_id[ticket_ids] = tickets["group"].to_numpy()
    kg, share_columns = pl.col("kg"), [f"{label}, %" for label in _GROUP_LABELS]
    totals = catch.with_columns(group=group_by_id[catch_ids]).group_by("species", "group").agg(kg.sum())
    shares = totals.filter(pl.col("group") < no_group).with_columns(kg=100 * kg / kg.sum().over("group"))
    table = shares.group_by(pl.col("species").cast(pl.String).replace(names).alias("Species")).agg(
        kg.filter(group=index).sum().alias(name) for index, name in enumerate(share_columns)
    )
    return table.top_k(_MAX_SPECIES_COUNT, by=pl.max_horizontal(share_columns)).sort(share_columns, descending=True)


def _count_model_agreement(tickets: pl.DataFrame) -> pl.DataFrame:
    max_difference = ClassificationOptions.max_difference
    conditions = {
        "Both models on the same side of 0.5": (pl.col("p_forest") >= 0.5) == (pl.col("p_boosting") >= 0.5),
        f"The two within {max_difference} of each other": pl.col("p_difference") < max_difference,
        "Likely federal": pl.col("likely_federal"),
        "Flagged by the paper's rule on the catch": pl.col("paper_rule"),
        "Both of those": pl.col("likely_federal") & pl.col("paper_rule"),
        "Could not be judged": ~pl.col("is_classified"),
    }
    counts = pl.Series(tickets.select(condition.sum().alias(label) for label, condition in conditions.items()).row(0))
    percentages = 100 * counts / max(len(tickets), 1)
    return pl.DataFrame({"Tickets where": list(conditions), "Tickets": counts, "Of all, %": percentages})

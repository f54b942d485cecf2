"""Aggregation of ticket lines to one row per ticket."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from leadline.core.tables import ROW, Table
from leadline.core.typing import Ints
from leadline.landings.domain.codes import ExclusionReason
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Fishery
from leadline.landings.domain.schemas import DAY_TOTAL, MEASURES, MONTH, PREPARED, TOTAL
from leadline.landings.preprocessing import ticket_lines
from leadline.landings.preprocessing.species import index_species
from leadline.landings.preprocessing.ticket_lines import (
    OTHER_FISHERY_CODES,
    REVISION_COLUMNS,
    TICKET_COLUMNS,
    has_unique_ids,
)

FILE, SET_ASIDE = "_file", "_set_aside"  # a ticket's file index, and its `ExclusionReason` if any
_TIE_TOLERANCE_KG = 1e-4  # equal sums of pounds can differ by this after each line is converted to kilograms
_MATCHED_COLUMNS = ("date", "label", "vessel", "port")  # equal on all lines of a ticket
_BOUNDARY_MARKS = {  # the first and the last of a file's several tickets
    "_is_first": (pl.int_range(pl.len()) == 0) & (pl.len() > 1),
    "_is_last": (pl.int_range(pl.len()) == pl.len() - 1) & (pl.len() > 1),
}


def aggregate_tickets(tables: Sequence[Table], fishery: Fishery) -> tuple[Landings, dict[str, str], list[str]]:
    """Sum the lines of each copy of a ticket. Those outside `fishery` remain, with their reason in `SET_ASIDE`.

    Also return the display name of each species, and a note for each skipped filter.
    """
    frames, notes = zip(*(ticket_lines.add_filter_columns(table, fishery) for table in tables), strict=True)
    local_indices, keys = zip(*map(ticket_lines.index_copies, tables), strict=True)
    offsets = accumulate(map(len, keys), initial=0)
    ticket_index = pl.concat(indices + next(offsets) for indices in local_indices).to_numpy()
    lines, names = index_species(pl.concat(frames, how="diagonal", rechunk=True), fishery)
    tickets = pl.concat(
        keys[index].with_columns(pl.lit(index).alias(FILE), _unique=has_unique_ids(table), **_BOUNDARY_MARKS)
        for index, table in enumerate(tables)
    )
    tickets = tickets.hstack(_aggregate_lines(lines, _LineGroups(ticket_index.astype(np.intp), len(tickets))))
    tickets = _select_ticket_columns(tickets, _find_exclusion_reason(fishery))
    cells = lines.select("weight", "_species", _ticket=ticket_index).filter(pl.col("weight") > 0).drop_nulls()
    weights, columns, rows = (column.to_numpy() for column in cells)
    catch = csr_array((weights, (rows, columns)), (len(tickets), len(names)))  # sums the lines of each species
    catch.data = catch.data.round(6)
    return Landings(tickets, catch, tuple(names)), names, list(chain(*notes))


def sum_ticket_parts(parts: pl.DataFrame, key: str, fishery: Fishery) -> pl.DataFrame:
    """Combine the rows of `aggregate_tickets` with the same `key`, and classify the sums as it does."""
    reason, present = pl.col(SET_ASIDE), set(parts.columns)
    compared = [pl.col(name).cast(pl.String).str.to_uppercase() for name in _MATCHED_COLUMNS if name in present]
    is_inconsistent = pl.any_horizontal(column.drop_nulls().n_unique() > 1 for column in compared)
    fishery_indices = {str(code): index for index, code in enumerate(OTHER_FISHERY_CODES)}
    revenue = pl.when(pl.col("revenue").count() > 0).then(pl.col("revenue").sum().round(2))
    copied_names = [name for name in (*TICKET_COLUMNS, "_fleet", "year", MONTH) if name in present]
    parts = parts.with_columns(pl.col("_other_group_kg").sum().over(key, "_other_group"))
    sums = parts.group_by(key).agg(
        pl.col(copied_names).drop_nulls().first(),
        pl.col(TOTAL, "_gear_kg", "_group_kg").sum().round(6),
        pl.col("_other_group_kg").max(),
        *([revenue] if "revenue" in present else []),
        _other_fishery=reason.replace_strict(fishery_indices, default=None, return_dtype=pl.UInt8).min(),
        _is_incomplete=(reason == ExclusionReason.INCOMPLETE_LINE.value).any(),
        _is_inconsistent=is_inconsistent | (reason == ExclusionReason.INCONSISTENT_LINES.value).any(),
    )
    sums = sums.with_columns(_find_exclusion_reason(fishery).alias(SET_ASIDE))
    return sums.drop("_other_fishery", "_is_incomplete", "_is_inconsistent")


def add_ticket_names(tickets: pl.DataFrame) -> pl.DataFrame:
    """Set `ticket` to the given number or, if different tickets share that number, to their full key."""
    key_hash = pl.col("_key").hash()
    is_shared = False if tickets["_unique"].all() else key_hash.min().over("_given") != key_hash.max().over("_given")
    return tickets.with_columns(ticket=pl.when(is_shared).then("_key").otherwise("_given"))


def add_day_totals(tickets: pl.DataFrame) -> pl.DataFrame:
    """Add `DAY_TOTAL`, the sum of `TOTAL` by vessel and date. A ticket with no vessel forms its own group."""
    if "vessel" not in tickets.columns:
        return tickets.with_columns(pl.col(TOTAL).alias(DAY_TOTAL))
    vessel_total = pl.col(TOTAL).sum().over(pl.col("vessel").str.to_uppercase(), "date")
    day_total = pl.when(pl.col("vessel").is_null()).then(TOTAL).otherwise(vessel_total)
    return tickets.with_columns(day_total.round(6).alias(DAY_TOTAL))


def select_carried_columns(landings: Landings) -> pl.DataFrame:
    """Return the ticket columns that are copied to outputs and never modelled, with the schema's columns first."""
    schema_names = [column.name for column in PREPARED.columns if column.name in landings.tickets.columns]
    names = dict.fromkeys([*schema_names, *landings.tickets.columns])
    return landings.tickets[[name for name in names if name not in MEASURES and name[0] != "_"]]


def to_prepared_table(landings: Landings) -> pl.DataFrame:
    table = select_carried_columns(landings)
    if "label" not in table.columns:
        table = table.insert_column(1, landings.get_column("label"))
    measures = [landings.tickets[name] for name in MEASURES if landings.has_variable(name)]
    return table.hstack([*measures, *map(pl.Series, landings.species, landings.catch.toarray(order="F").T)])


@dataclass(frozen=True)
class _LineGroups:
    """Aggregations of lines by ticket. They use the dense `ticket_index`, and so avoid the hashing of `group_by`."""

    ticket_index: Ints
    ticket_count: int

    def sum_values(self, values: pl.Series) -> pl.Series:
        return pl.Series(np.bincount(self.ticket_index, values.fill_null(0).to_numpy(), self.ticket_count))

    def contains_any(self, line_indices: pl.Series) -> pl.Series:
        """Return whether each ticket has one of `line_indices`."""
        return pl.Series(np.bincount(self.ticket_index[line_indices.to_numpy()], minlength=self.ticket_count) > 0)

    def get_first_values(self, values: pl.Series) -> pl.Series:
        """Return the first non-null value of each ticket."""
        if not values.has_nulls():
            return values.gather(self._first_lines)
        return values.gather(self._find_first_lines(values.is_not_null().arg_true().to_numpy()))

    def find_mismatches(self, values: pl.Series, ticket_values: pl.Series) -> pl.Series:
        """Return the indices of the lines whose value differs from their ticket's, ignoring letter case."""
        indices = (values != ticket_values.gather(self._ticket_series)).arg_true()
        if values.dtype != pl.String:
            return indices
        actual, expected = values.gather(indices), ticket_values.gather(self._ticket_series.gather(indices))
        return indices.filter(actual.str.to_uppercase() != expected.str.to_uppercase())

    @cached_property
    def _ticket_series(self) -> pl.Series:
        return pl.Series(self.ticket_index, dtype=pl.UInt32)

    @cached_property
    def _first_lines(self) -> pl.Series:
        return self._find_first_lines(np.arange(len(self.ticket_index)))

    def _find_first_lines(self, line_indices: Ints) -> pl.Series:
        first_lines = np.full(self.ticket_count, sentinel := len(self.ticket_index), line_indices.dtype)
        np.minimum.at(first_lines, self.ticket_index[line_indices], line_indices)
        return pl.Series(first_lines, dtype=pl.UInt32).replace(sentinel, None)


def _aggregate_lines(lines: pl.DataFrame, groups: _LineGroups) -> pl.DataFrame:
    weight = lines["weight"]
    names = [name for name in (ROW, "ticket", *TICKET_COLUMNS, "_other_fishery") if name in lines.columns]
    columns = {name: groups.get_first_values(lines[name]) for name in names}
    compared_names = [name for name in _MATCHED_COLUMNS if name in columns]
    mismatches = pl.concat(groups.find_mismatches(lines[name], columns[name]) for name in compared_names)
    columns |= {
        TOTAL: groups.sum_values(weight).round(6),
        "_gear_kg": groups.sum_values(weight * lines["_in_gears"]),
        "_group_kg": groups.sum_values(weight * lines["_in_group"]),
        **_find_largest_other_group(lines, groups),
        "_is_incomplete": groups.contains_any((weight.is_null() | lines["_species"].is_null()).arg_true()),
        "_is_inconsistent": groups.contains_any(mismatches),
    }
    if "revenue" in lines.columns:
        has_revenue = groups.contains_any(lines["revenue"].is_not_null().arg_true())
        columns["revenue"] = groups.sum_values(lines["revenue"]).round(2).set(~has_revenue, None)
    return pl.DataFrame(columns)


def _find_largest_other_group(lines: pl.DataFrame, groups: _LineGroups) -> dict[str, pl.Series]:
    """Return the name and the weight of each ticket's largest management group other than the fishery's."""
    names, weights = pl.repeat(None, groups.ticket_count, dtype=pl.String, eager=True), np.zeros(groups.ticket_count)
    if len(indices := (~lines["_in_group"]).arg_true()):
        totals = lines.select("species_group", "weight")[indices].with_columns(_ticket=groups.ticket_index[indices])
        totals = totals.group_by("_ticket", pl.col("species_group").str.to_uppercase()).agg(pl.col("weight").sum())
        tickets, total_kg = totals["_ticket"].to_numpy(), totals["weight"].to_numpy()
        np.maximum.at(weights, tickets, total_kg)
        largest = totals.filter(total_kg == weights[tickets]).group_by("_ticket").agg(pl.col("species_group").min())
        names = largest["species_group"].gather(names.cast(pl.UInt32).scatter(largest["_ticket"], range(len(largest))))
    return {"_other_group": names, "_other_group_kg": pl.Series(weights).round(6)}


def _find_exclusion_reason(fishery: Fishery) -> pl.Expr:
    """Return the first `ExclusionReason` that applies to each aggregated ticket, or null."""
    other_gear = ExclusionReason.OTHER_GEAR.format(" or ".join(fishery.gears))
    other_group = ExclusionReason.OTHER_SPECIES_GROUP.format(fishery.species_group)
    conditions: dict[str, pl.Expr] = {
        **{reason: pl.col("_other_fishery") == index for index, reason in enumerate(OTHER_FISHERY_CODES)},
        ExclusionReason.NO_DATE: pl.col("date").is_null(),
        ExclusionReason.INCOMPLETE_LINE: pl.col("_is_incomplete"),
        ExclusionReason.INCONSISTENT_LINES: pl.col("_is_inconsistent"),
        ExclusionReason.ZERO_WEIGHT: pl.col(TOTAL) == 0,
        other_gear: pl.col("_gear_kg") + _TIE_TOLERANCE_KG < pl.col(TOTAL) / 2,
        other_group: pl.col("_group_kg") + _TIE_TOLERANCE_KG < pl.col("_other_group_kg"),
    }
    indices = (pl.when(condition).then(pl.lit(index, pl.UInt8)) for index, condition in enumerate(conditions.values()))
    return pl.lit(pl.Series(list(map(str, conditions)))).gather(pl.coalesce(indices))


def _select_ticket_columns(tickets: pl.DataFrame, exclusion_reason: pl.Expr) -> pl.DataFrame:
    """Return the columns of `Landings.tickets`, and those that `resolve_copies` needs."""
    names = [name for name in TICKET_COLUMNS if name in tickets.columns]
    return tickets.select(
        FILE,
        ROW,
        "ticket",
        pl.coalesce(name for name in ("ftid", "ticket") if name in tickets.columns).alias("_number"),
        pl.col("ticket").alias("_given"),
        *(pl.col(name).alias(f"_{name}") for name in names if name in ("agency", "fleet")),
        *(name for name in names if name not in ("ftid", "agency", "fleet")),
        pl.col("date").dt.year().alias("year"),
        *(["revenue"] if "revenue" in tickets.columns else []),
        TOTAL,
        pl.col("date").dt.month().alias(MONTH),
        exclusion_reason.alias(SET_ASIDE),
        *("_unique", "_key", *REVISION_COLUMNS, *_BOUNDARY_MARKS),
        *("_gear_kg", "_group_kg", "_other_group", "_other_group_kg"),
    )

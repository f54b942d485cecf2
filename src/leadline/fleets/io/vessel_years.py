"""Reading vessel-year tables, which have any subset of McDonald's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import count_values, format_counts
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, Column, Table, TableSource
from leadline.fleets.domain.schemas import VESSEL_YEARS
from leadline.fleets.io.standardisation import append_notes, read_all_known


def read_vessel_years(source: TableSource, options: ReadOptions, extra_variables: Sequence[str] = ()) -> Table:
    """Read McDonald's columns, and the numeric columns in `extra_variables`."""
    extra = [Column(name, "number", required=True) for name in extra_variables if not VESSEL_YEARS.resolve_column(name)]
    table = read_all_known(source, replace(VESSEL_YEARS, columns=(*VESSEL_YEARS.columns, *extra)), options)
    ais_type = pl.col("^ais_type$").str.to_uppercase().str.replace(r"^CLASS\W*", "")  # a pattern, as it may be absent
    return replace(table, frame=table.frame.with_columns(ais_type))


def exclude_unusable_rows(table: Table, extra_conditions: Mapping[str, pl.Expr]) -> tuple[Table, pl.DataFrame]:
    """Return the usable rows in a canonical order, and the file, row and reason of each excluded row.

    A row is excluded if it has no flag or gear, is a duplicate, or meets any of `extra_conditions`, keyed by reason.
    """
    keys = pl.col("^(mmsi|year|hull)$")
    has_repeated_keys = table.frame.select(keys).n_unique() < len(table.frame)
    conditions = {
        "no flag": pl.col("flag").is_null(),
        "no gear": pl.col("gear").is_null(),
        "repeats an earlier row": ~pl.struct(pl.exclude(ROW) if has_repeated_keys else ROW).is_first_distinct(),
        **extra_conditions,
    }
    reasons = (pl.when(condition).then(pl.lit(reason)) for reason, condition in conditions.items())
    frame = table.frame.with_columns(_reason=pl.coalesce(reasons))
    excluded = frame.drop_nulls("_reason").select(file=pl.lit(table.file), row=ROW, reason="_reason")
    usable = frame.filter(pl.col("_reason").is_null()).drop("_reason")
    reason_counts = format_counts(count_values(excluded["reason"]))
    if usable.is_empty():
        raise InputError(f"has no usable row ({reason_counts})", "Check flag and gear", file=table.file)
    notes = [f"set aside {len(excluded):,} rows ({reason_counts})"] if len(excluded) else []
    if has_repeated_keys and (repeat_count := len(usable) - usable.select(keys).n_unique()):
        notes.append(f"{repeat_count:,} rows repeat an MMSI and year with other values; they count as one vessel")
    return append_notes(table, usable.sort(usable.drop(ROW).columns), *notes), excluded

"""Reading a table with its countries, gears, years and identifiers in canonical form."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import polars as pl

from leadline.core import tables
from leadline.core.errors import InputError
from leadline.core.formatting import format_truncated_list
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, Column, Schema, Table, TableSource
from leadline.core.tables.cells import Cells
from leadline.fleets.domain.countries import get_country_names, to_country_codes
from leadline.fleets.domain.gears import to_gear_classes
from leadline.fleets.domain.variables import POOLED

T = TypeVar("T")


def read_standardised_table(source: TableSource, schema: Schema, options: ReadOptions | None = None) -> Table:
    """Read a table, with flags and countries as ISO codes, gears as classes and years as integers."""
    return standardise_table(tables.read_table(source, schema, options))


def read_all_known(source: TableSource, schema: Schema, options: ReadOptions) -> Table:
    """Like `read_standardised_table`, but note the unused columns, so that no variable is dropped silently."""
    raw_table = tables.open_table(source, [schema], options)
    table = standardise_table(tables.convert_table(raw_table, schema, options))
    unused = [name for name in raw_table.header if tables.normalise_header(name) and name not in table.headers.values()]
    return append_notes(table, table.frame, f"did not use {format_truncated_list(unused)}") if unused else table


def read_list(reader: Callable[[T, ReadOptions], Table], source: T, options: ReadOptions) -> Table:
    """Read a reference table, applying `date_order` and `decimal` only if they cannot be inferred from it.

    Those options describe the position files, which seldom have the same locale.
    """
    if options.date_order is None and options.decimal is None:
        return reader(source, options)
    try:
        return reader(source, replace(options, date_order=None, decimal=None))
    except InputError:
        return reader(source, options)


def standardise_table(table: Table) -> Table:
    frame, notes = table.frame, []
    for name in frame.columns:
        if name in ("flag", "pair_flag", "country"):
            frame = frame.with_columns(to_country_codes(frame[name]))
            if null_count := ((table.frame[name] == "NA") & frame[name].is_null()).sum():
                notes.append(f"read {null_count:,} NA values in {name} as missing; write Namibia as NAM")
            if unknown_codes := sorted(filter(_is_unknown_country, frame[name].drop_nulls().unique())):
                notes.append(f"kept these unrecognised countries as written: {format_truncated_list(unknown_codes)}")
        elif name in ("gear", "pair_gear"):
            frame = frame.with_columns(to_gear_classes(frame[name]))
        elif name == "year":
            reject_values(table, name, frame[name] % 1 != 0, "is not a year")
            frame = frame.with_columns(pl.col(name).cast(pl.Int32))
        elif name in ("mmsi", "pair_mmsi", "imo", "pair_imo") and frame[name].str.contains("[^0-9]").any():
            frame = frame.with_columns(_strip_number_formatting(pl.col(name)))
    return append_notes(table, frame, *notes)


def _strip_number_formatting(identifier: pl.Expr) -> pl.Expr:
    """Remove thousands separators, and the zero decimals that a conversion to float adds."""
    text = identifier.str.normalize("NFKC").str.replace(r"^(\d+)[.,]0{1,2}$", "${1}")
    return pl.when(text.str.contains(r"^\d{1,3}(\W\d{3})+$")).then(text.str.replace_all(r"\D", "")).otherwise(text)


def _is_unknown_country(code: str) -> bool:
    """Return whether `code` is not a country, the pooled flag, or one of ISO's private-use codes XAA to XZZ."""
    return not (code in get_country_names() or code == POOLED.upper() or re.fullmatch("X[A-Z]{2}", code))


def reject_values(table: Table, column: str, is_invalid: pl.Series, problem: str, remedy: str = "Correct it") -> None:
    """Raise InputError for the first invalid value of `column`, with its file, row and header."""
    cells = Cells(Column(column), table.frame[column], table.frame[ROW], table.file, table.headers[column])
    cells.raise_for_invalid_values(is_invalid, problem, remedy)


def require_any_column(table: Table, *names: str) -> None:
    if not table.headers.keys() & names:
        remedy = f'Rename one of its columns, or map it with --columns.{names[0]} "YOUR HEADER"'
        raise InputError(f"has no {', '.join(map(repr, names[:-1]))} or {names[-1]!r} column", remedy, file=table.file)


def append_notes(table: Table, frame: pl.DataFrame, *notes: str) -> Table:
    """Return `table` with `frame` as its frame, and with `notes` appended after its file name."""
    return replace(table, frame=frame, notes=(*table.notes, *(f"{table.file}: {note}." for note in notes)))

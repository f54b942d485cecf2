"""Conversion of a `RawTable` to a typed, validated table, according to a schema."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import polars as pl

from leadline.core.errors import InputError, NoRowsError
from leadline.core.options import ReadOptions
from leadline.core.tables.cells import Cells
from leadline.core.tables.parsers.fast_path import parse_canonical_columns
from leadline.core.tables.parsers.numbers import can_assume_decimal_point, parse_numbers
from leadline.core.tables.parsers.timestamps import parse_temporal_columns
from leadline.core.tables.raw_table import RawTable, TableSource, open_table
from leadline.core.tables.row_filter import ROW, drop_non_data_rows, list_label_positions
from leadline.core.tables.schema import Column, ColumnMatch, Schema, normalise_header
from leadline.core.tables.text_cleaning import clean_columns, reject_error_values
from leadline.core.tables.writer import FORMULA_PREFIX_PATTERN

_TEMPORAL_KINDS = ("date", "time")
_THOUSANDS_PATTERN = r"^[1-9]\d{0,2}(([,\s']\d{3})+|(\.\d{3}){2,})$"
_TRUE_VALUES = ("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero")
_FALSE_VALUES = ("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso")


@dataclass(frozen=True)
class Table:
    """The schema columns that a file contains, with the source row numbers in the column `ROW`."""

    frame: pl.DataFrame
    file: str
    headers: Mapping[str, str]  # the file's header for each column name
    notes: tuple[str, ...]
    skipped_row_count: int = 0  # summary, heading and footnote rows
    column_summary: str = ""  # the matched columns and units, as in the first note


def read_table(source: TableSource, schema: Schema, options: ReadOptions | None = None) -> Table:
    """Read a data frame, or a plain or compressed CSV, TSV, XLSX, Parquet or JSON Lines file."""
    options = options or ReadOptions()
    return convert_table(open_table(source, [schema], options), schema, options)


def convert_table(
    raw_table: RawTable, schema: Schema, options: ReadOptions, extra_columns: Mapping[int, Column] = {}
) -> Table:
    """Convert the columns of `schema`, and `extra_columns` by position. Raises NoRowsError if there is no data row."""
    table = convert_possibly_empty_table(raw_table, schema, options, extra_columns)
    if table.frame.is_empty():
        raise NoRowsError(f"contains no {schema.description} under its header", "Check the export", file=table.file)
    return table


def convert_possibly_empty_table(
    raw_table: RawTable, schema: Schema, options: ReadOptions, extra_columns: Mapping[int, Column] = {}
) -> Table:
    """Like `convert_table`, but a table with no data row gives a frame with no columns."""
    file, header = raw_table.name, raw_table.header
    schema_matches = schema.match_header(header, options.columns)
    matches = schema_matches | {column.name: ColumnMatch(column, i, None) for i, column in extra_columns.items()}
    _validate_header(raw_table, schema, matches)
    positions = {0, *(match.position for match in matches.values())}
    label_only_positions = set(list_label_positions(schema, len(header))) - positions
    frame = raw_table.load_columns(sorted(positions | label_only_positions))
    columns = {str(match.position): match.column for match in matches.values()}
    _reject_rounded_ids(frame, columns, raw_table)
    assume_point = can_assume_decimal_point(options.decimal, raw_table.separator)
    frame, texts = clean_columns(parse_canonical_columns(frame, columns, assume_point), columns, raw_table)
    frame = frame.with_row_index(ROW, raw_table.first_row)
    frame, skipped_rows = drop_non_data_rows(frame, header, schema_matches, texts, list(map(str, label_only_positions)))
    headers = {name: header[match.position] for name, match in matches.items()}
    if frame.is_empty():
        return Table(pl.DataFrame(), file, headers, (), len(skipped_rows))

    all_cells = [Cells(column, frame[str(i)], frame[ROW], file, header[i]) for column, i, _ in matches.values()]
    for cells in all_cells:
        is_passed_through = cells.column.name not in schema_matches and cells.column.kind == "text"
        if cells.values.name in texts and not is_passed_through:
            reject_error_values(cells, texts[cells.values.name])
    parsed = _parse_numbers_and_dates(all_cells, options, raw_table.separator)
    converted = {ROW: frame[ROW]}
    for cells, (column, position, unit) in zip(all_cells, matches.values(), strict=True):
        if column.non_null:
            cells.raise_for_missing_values()
        if column.kind == "number":
            converted[column.name] = _convert_units(cells, parsed[column.name], column.units[unit] if unit else 1)
        elif column.kind in _TEMPORAL_KINDS:
            converted[column.name] = parsed[column.name]
        else:
            parse_column = _parse_booleans if column.kind == "boolean" else _parse_text
            converted[column.name] = parse_column(cells, texts[str(position)])

    column_summary = ", ".join(
        name + (f" = {header[i]}" if header[i] != name else "") + (f" in {unit}" if unit else "")
        for name, (_, i, unit) in schema_matches.items()
    )
    notes = [f"{file}: {len(frame):,} {schema.description}; columns: {column_summary}.", *raw_table.notes]
    if skipped_rows:
        row_list = ", ".join(map(str, skipped_rows[:10])) + (", ..." if len(skipped_rows) > 10 else "")
        notes.append(f"{file}: skipped {len(skipped_rows):,} total, heading or footnote rows ({row_list}).")
    return Table(pl.DataFrame(converted), file, headers, tuple(notes), len(skipped_rows), column_summary)


def _validate_header(raw_table: RawTable, schema: Schema, matches: Mapping[str, ColumnMatch]) -> None:
    file, header = raw_table.name, raw_table.header
    if not any(header):
        raise InputError("is empty", f"Provide a table of {schema.description}", file=file)
    title_counts = Counter(map(normalise_header, header))
    for match in matches.values():
        if title_counts[normalise_header(title := header[match.position])] > 1:
            raise InputError("appears twice in the header", "Rename one", file=file, column=title)
    for column in schema.columns:
        if not column.required or column.name in matches:
            continue
        names = column.list_canonical_headers()
        unitless_names = {normalise_header(name) for name in (column.name, *column.aliases)}
        title = next((text for text in header if normalise_header(text) in unitless_names), "")
        flags = " or ".join(f'--columns.{name} "{title or "YOUR HEADER"}"' for name in names[:2])
        if title and column.units:
            raise InputError("does not specify its unit", f"Specify it with {flags}", file=file, column=title)
        header_text = ", ".join(text[:30] for text in header[:15]) + (", ..." if len(header) > 15 else "")
        problem = f"has no {names[0]!r} column, which {schema.description} need; its header is: {header_text}"
        raise InputError(problem, f"Rename the column, or map it with {flags}", file=file)


def _reject_rounded_ids(frame: pl.DataFrame, columns: Mapping[str, Column], raw_table: RawTable) -> None:
    for name, column in columns.items():
        if column.kind == "id" and frame.schema[name] == pl.Float32 and (frame[name].abs() > 2**24).any():
            problem = "contains ids that 32-bit floats have rounded, so distinct ids may have become equal"
            remedy = "Export it again as text or as integers"
            raise InputError(problem, remedy, file=raw_table.name, column=raw_table.header[int(name)])


def _parse_numbers_and_dates(columns: list[Cells], options: ReadOptions, separator: str | None) -> dict[str, pl.Series]:
    """Parse these columns together, because the decimal separator and the date order are inferred across columns."""
    numeric = [cells for cells in columns if cells.column.kind == "number"]
    temporal = [cells for cells in columns if cells.column.kind in _TEMPORAL_KINDS]
    numbers = zip(numeric, parse_numbers(numeric, options.decimal, separator), strict=True)
    parsed = {cells.column.name: values for cells, values in numbers}
    return parsed | parse_temporal_columns(temporal, options.date_order)


def _convert_units(cells: Cells, numbers: pl.Series, factor: float) -> pl.Series:
    """Check the column's limits, and multiply by `factor`."""
    low, high = (limit / factor for limit in cells.column.limits)
    minimum, maximum, total = (cast(float, value or 0) for value in (numbers.min(), numbers.max(), numbers.sum()))
    if minimum < max(low, -1e29) or maximum > min(high, 1e29) or math.isnan(total):
        cells.raise_for_invalid_values(~(numbers.abs() < 1e30), "is not a usable number")
        cells.raise_for_invalid_values(numbers < low, f"is below {low:,.0f}")
        cells.raise_for_invalid_values(numbers > high, f"is above {high:,.0f}")
    return numbers if factor == 1 else numbers * factor


def _parse_booleans(cells: Cells, texts: pl.Series) -> pl.Series:
    spellings = texts.unique().drop_nulls()
    lowercase = spellings.str.to_lowercase()
    if len(invalid := spellings.filter(~lowercase.is_in([*_TRUE_VALUES, *_FALSE_VALUES]))):
        cells.raise_for_invalid_values(cells.values.is_in(invalid.implode()), "is neither true nor false")
    return cells.values.is_in(spellings.filter(lowercase.is_in(_TRUE_VALUES)).implode())


def _restore_scientific_ids(values: pl.Series) -> pl.Series:
    """Convert an id such as 7.00100202E+08, in which no digit is lost, to its digits. A last 0 can be padding."""
    parts = values.str.extract_groups(r"^([1-9][.,][0-9]+)[eE]\+([0-9]{1,2})$").struct
    digits = parts[0].str.replace("[.,]", "")
    is_exact = (digits.str.len_chars() == parts[1].cast(pl.UInt32) + 1) & ~digits.str.ends_with("0")
    return pl.select(pl.when(is_exact).then(digits).otherwise(values).alias(values.name)).to_series()


def _parse_text(cells: Cells, texts: pl.Series) -> pl.Series:
    values, is_id = cells.values, cells.column.kind == "id"
    if texts.str.starts_with("'").any():  # undo the writer's formula escaping
        values = values.str.replace(f"^'({FORMULA_PREFIX_PATTERN})", "${1}")
    if is_id and texts.str.contains("+", literal=True).any():
        values = _restore_scientific_ids(values)
        is_scientific = values.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$")
        remedy = "Export the file again with this column as text"
        cells.raise_for_invalid_values(is_scientific, "is an id that a spreadsheet rounded", remedy)
    if (values[0] or ".0").endswith(".0") and values.str.contains(r"^\d+\.0$").all():
        values = values.str.strip_suffix(".0")  # integers that were stored as floats
    if is_id and re.match(_THOUSANDS_PATTERN, values[0] or "") and values.str.contains(_THOUSANDS_PATTERN).all():
        values = values.str.replace_all(r"\D", "")  # ids that a spreadsheet formatted with thousands separators
    if choices := cells.column.choices:
        values = values.str.to_lowercase()
        cells.raise_for_invalid_values(~values.is_in(choices), f"is not {' or '.join(map(repr, choices))}")
    return values

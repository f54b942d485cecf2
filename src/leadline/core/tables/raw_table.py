"""Format detection and header detection. Cell values are not parsed here."""

import csv
import io
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import InMemoryTable, ReadOptions
from leadline.core.tables.compression import read_decompressed, translate_read_errors
from leadline.core.tables.decoding import decode_blocks
from leadline.core.tables.header import HeaderScorer, build_header_scorer, find_header
from leadline.core.tables.limits import check_json_lines, check_shape
from leadline.core.tables.pandas_adapter import PandasFrame, from_pandas
from leadline.core.tables.schema import Schema
from leadline.core.tables.workbooks.loading import load_sheets
from leadline.core.tables.workbooks.selection import select_sheet


@runtime_checkable
class TableResult(Protocol):
    """The result of a command. As the input of another command, it is equivalent to its `table`."""

    @property
    def table(self) -> pl.DataFrame: ...


TableSource = str | os.PathLike[str] | pl.DataFrame | PandasFrame | TableResult | InMemoryTable

PARQUET_SUFFIXES, JSON_LINES_SUFFIXES = (".parquet", ".pq"), (".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_UNCHECKED_COLUMNS = 32  # up to this width, the byte limit is a sufficient bound on memory


@dataclass(frozen=True)
class RawTable:
    """A header and its unparsed cells. `load_columns(positions)` returns those columns, named by position."""

    name: str
    header: list[str]
    first_row: int  # one-based, as in a spreadsheet
    load_columns: Callable[[list[int]], pl.DataFrame]
    separator: str | None = None  # set only for delimited text
    notes: tuple[str, ...] = ()


def open_table(source: TableSource, schemas: Sequence[Schema], options: ReadOptions) -> RawTable:
    """Open a table. A file's header is the row, among the first 50, that matches most columns of one of `schemas`."""
    if isinstance(source, InMemoryTable):
        return replace(open_table(source.source, schemas, options), name=str(source))
    if isinstance(source, pl.DataFrame):
        return _wrap_frame("data frame", source.columns, source)
    if isinstance(source, PandasFrame):
        return _wrap_frame("data frame", *from_pandas(source))
    if isinstance(source, TableResult):
        return open_table(source.table, schemas, options)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A {type(source).__name__} is not a table", "Provide a path, or a polars or pandas frame")
    data, suffix = read_decompressed(Path(source))
    return open_bytes(data, suffix, str(source), schemas, options)


def open_bytes(data: bytes, suffix: str, name: str, schemas: Sequence[Schema], options: ReadOptions) -> RawTable:
    with translate_read_errors(name):
        if suffix in PARQUET_SUFFIXES:
            scan = pl.scan_parquet(data)
            check_shape(name, scan.select(pl.len()).collect().item(), len(header := scan.collect_schema().names()))
            return _wrap_frame(name, header, scan.collect())
        if suffix in WORKBOOK_SUFFIXES:
            sheet, notes = select_sheet(load_sheets(data, name, options), name, schemas, options)
            return replace(_wrap_frame(name, sheet.header.cells, sheet.rows, sheet.header.row_index + 2), notes=notes)
        if options.encoding or not data.isascii() or b"\0" in data[:2]:  # ASCII needs no copy
            data = b"".join(decode_blocks(io.BytesIO(data), name, options.encoding))
        if is_json_lines(data, suffix, name):
            return open_json_lines(data, name)
        return open_delimited(data, name, build_header_scorer(schemas, options))


def is_json_lines(text_start: bytes, suffix: str, name: str) -> bool:
    """Identify JSON Lines by suffix or by content. Raises for any other JSON document."""
    if re.match(rb"\s*(\[\s*\{\s*\"|\{\s*\n)", text_start):
        remedy = "Export it as JSON Lines, with one object on each line, or as CSV"
        raise InputError("is a JSON document, not JSON Lines", remedy, file=name)
    return suffix in JSON_LINES_SUFFIXES or bool(re.match(rb'\s*\{\s*"', text_start))


def open_json_lines(data: bytes, name: str, first_row: int = 1) -> RawTable:
    check_json_lines(name, data)
    frame = pl.read_ndjson(data, infer_schema_length=None)
    return _wrap_frame(name, frame.columns, frame, first_row)


def _wrap_frame(name: str, header: list[str], frame: pl.DataFrame, first_row: int = 1) -> RawTable:
    return RawTable(name, header, first_row, lambda positions: frame.select(pl.nth(i).alias(str(i)) for i in positions))


def open_delimited(data: bytes, name: str, score_header: HeaderScorer) -> RawTable:
    """Open UTF-8 text with the separator that gives the best header."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    sample, headers = data[: 1 << 20], {}
    for separator in ",;\t|":
        if separator == "," or separator.encode() in sample:
            rows = csv.reader(io.TextIOWrapper(io.BytesIO(sample), "utf-8", "ignore"), delimiter=separator)
            headers[separator] = find_header(rows, score_header)
    separator, header = max(headers.items(), key=lambda item: item[1][:2])
    check_shape(name, 1, len(header.cells))
    return open_delimited_rows(data, header.row_index, name, header.cells, header.row_index + 2, separator)


def open_delimited_rows(
    data: bytes, header_index: int, name: str, header: list[str], first_row: int, separator: str
) -> RawTable:
    """Open the rows after row `header_index` of `data`, which must have as many cells as `header`."""
    overflow_column = str(len(header))

    def load_columns(positions: list[int]) -> pl.DataFrame:
        if len(positions) > _MAX_UNCHECKED_COLUMNS:
            check_shape(name, data.count(b"\n"), len(positions))
        with translate_read_errors(name):
            try:
                scan = pl.scan_csv(
                    data,
                    has_header=False,
                    separator=separator,
                    skip_rows=header_index,
                    schema={str(i): pl.String for i in range(len(header) + 1)},
                    missing_columns="insert",
                    truncate_ragged_lines=True,
                )
                frame = scan.select(*map(str, positions), overflow_column).collect().slice(1)
            except pl.exceptions.PolarsError:
                _raise_for_unclosed_quote(data, name, first_row - header_index - 1)
                raise
        overflow = frame[overflow_column]
        if overflow.count() and len(indices := (overflow.str.strip_chars() != "").arg_true()):
            problem = f"has more cells than the header, such as {overflow[indices[0]]!r}"
            remedy = f"Put quotes around any value that contains {separator!r}"
            raise InputError(problem, remedy, file=name, row=first_row + indices[0])
        return frame.drop(overflow_column)

    return RawTable(name, header, first_row, load_columns, separator)


def _raise_for_unclosed_quote(data: bytes, name: str, first_line_number: int) -> None:
    for line_number, line in enumerate(io.BytesIO(data), first_line_number):
        if line.count(b'"') % 2:
            remedy = "Remove it, or save the file again from a spreadsheet"
            raise InputError("a quotation mark is never closed", remedy, file=name, row=line_number) from None

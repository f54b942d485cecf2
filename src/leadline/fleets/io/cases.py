"""Reading lists of reported cases."""

from dataclasses import replace

import polars as pl

from leadline.core.errors import InputError
from leadline.core.frames import add_missing_columns
from leadline.core.options import DateOrder, ReadOptions
from leadline.core.tables import ROW, Column, Table, TableSource
from leadline.core.tables.cells import Cells
from leadline.core.tables.parsers.dates import parse_years
from leadline.fleets.domain.schemas import CASE_DTYPES, CASES
from leadline.fleets.io.standardisation import read_standardised_table, require_any_column


def read_cases(source: TableSource, options: ReadOptions, *, require_dates: bool = True) -> Table:
    """Return every column of `CASE_DTYPES`, with `reported` as a year."""
    table = read_standardised_table(source, CASES, options)
    frame = table.frame
    require_any_column(table, "mmsi", "imo", "call_sign", "name")
    if require_dates and "year" not in frame and "reported" not in frame:
        problem = "has neither 'reported', the date of the report, nor 'year', a year that the case applies to"
        raise InputError(problem, 'Add one, or map it with --columns.reported "YOUR HEADER"', file=table.file)
    if "reported" in frame:
        frame = frame.with_columns(reported=_parse_report_years(table, options.date_order))
    return replace(table, frame=add_missing_columns(frame, **CASE_DTYPES).select(ROW, *CASE_DTYPES))


def _parse_report_years(table: Table, order: DateOrder | None) -> pl.Series:
    """Parse only the year, so that "May 2021" is valid and the order of day and month is irrelevant."""
    years = table.frame["reported"].str.extract(r"(?:^|\D)((?:19|20)\d\d)(?:\D|$)").cast(pl.Int32)
    unparsed = table.frame.select(pl.when(years.is_null()).then("reported")).to_series()
    if not unparsed.count():
        return years
    cells = Cells(Column("reported"), unparsed, table.frame[ROW], table.file, table.headers["reported"])
    return years.fill_null(parse_years(cells, order))

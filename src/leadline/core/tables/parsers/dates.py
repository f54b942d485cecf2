"""Parsing of dates in international formats. An ambiguous order of day, month and year is an error."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import TypeVar

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import DateOrder
from leadline.core.tables.cells import Cells
from leadline.core.tables.parsers.date_order import is_year_first, reject_half_converted_dates
from leadline.core.tables.parsers.fast_path import VALID_YEARS

T = TypeVar("T")

SERIAL_DATE_PATTERN = r"[2-6][0-9]{4}([.,][0-9]+)?"
_YEAR_LAST_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME_SUFFIX_PATTERN = r"(?i)(,?\s+|T)\d{1,2}(:\d\d|\.\d\d\.\d\d).*$"
_SENTINEL_PATTERN = r"\b(9999|2999|4712)(\b|1231)|^2958465$"  # the last is the spreadsheet serial of 9999-12-31
_WEEKDAY_PATTERN = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"


class _AmbiguousDateError(InputError):
    """All dates are valid both day-first and month-first, with different results."""


def resolve_date_order(parse: Callable[[DateOrder | None], T], order: DateOrder | None) -> T:
    """Return `parse(order)`. If one column or block is ambiguous, use the only order that is valid for all of them."""
    try:
        return parse(order)
    except _AmbiguousDateError:
        if order is not None:  # year-first, which another order must not replace
            raise
        results = []
        for candidate_order in _YEAR_LAST_ORDERS:
            with suppress(InputError):
                results.append(parse(candidate_order))
        if len(results) != 1:
            raise
        return results[0]


def parse_dates(columns: Sequence[Cells], order: DateOrder | None) -> list[pl.Series]:
    """Return the calendar dates of a table's date columns as written, ignoring any time of day."""
    columns = [_mask_sentinels(cells) if cells.column.open_ended else cells for cells in columns]
    if all(cells.values.dtype.is_temporal() for cells in columns):
        return [cells.values.dt.date() for cells in columns]
    # Each distinct value is validated once, and an error reports its first row.
    distinct = [_select_distinct(cells) for cells in columns]
    texts = [replace(cells, values=_strip_time_and_weekday(cells.values.cast(pl.String))) for cells in distinct]
    has_year_first = is_year_first(texts, order)
    dates = resolve_date_order(
        lambda candidate: [_parse_column(cells, candidate, has_year_first) for cells in texts],
        order if order in _YEAR_LAST_ORDERS else None,
    )
    pairs = list(zip(texts, dates, strict=True))
    for group in [*([pair] for pair in pairs), pairs]:  # a column of start dates can be converted entirely
        reject_half_converted_dates(group)
    return [
        cells.values.replace_strict(keys.values, values, default=None, return_dtype=pl.Date)
        for cells, keys, values in zip(columns, distinct, dates, strict=True)
    ]


def parse_years(cells: Cells, order: DateOrder | None) -> pl.Series:
    """Return the year of each date, for which the order of day and month does not matter."""
    if is_year_first([replace(cells, values=_strip_time_and_weekday(cells.values))], order):
        return parse_dates([cells], "year-first")[0].dt.year()
    try:
        return parse_dates([cells], "day-first")[0].dt.year()
    except InputError:
        return parse_dates([cells], "month-first")[0].dt.year()


def _mask_sentinels(cells: Cells) -> Cells:
    is_sentinel = cells.values.cast(pl.String).str.contains(_SENTINEL_PATTERN)
    return replace(cells, values=pl.select(pl.when(~is_sentinel).then(cells.values)).to_series())


def _select_distinct(cells: Cells) -> Cells:
    is_first = cells.values.is_first_distinct() & cells.values.is_not_null()
    return replace(cells, values=cells.values.filter(is_first), rows=cells.rows.filter(is_first))


def _strip_time_and_weekday(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace(r"^(\d\d?[A-Za-z]{3}\d+):", "${1} ")  # SAS writes 30NOV2024:13:05:00
    return texts.str.replace(_TIME_SUFFIX_PATTERN, "").str.replace(_WEEKDAY_PATTERN, "")


def _parse_column(cells: Cells, order: DateOrder | None, has_year_first: bool) -> pl.Series:
    unique_texts, dates_by_order = cells.values.unique(), {}
    for candidate in _YEAR_LAST_ORDERS:
        parsed = [_parse_date(text, candidate == "day-first", has_year_first) for text in unique_texts]
        dates = pl.Series(parsed, dtype=pl.Date)
        dates_by_order[candidate] = cells.values.replace_strict(unique_texts, dates, return_dtype=pl.Date).cast(pl.Date)
    day_first, month_first = dates_by_order.values()
    is_invalid = day_first.is_null() & month_first.is_null()
    cells.raise_for_invalid_values(is_invalid, "is not a date", "Write it as 2024-03-31")
    if order is None and not day_first.has_nulls() and not month_first.has_nulls():
        problem, remedy = "could be day first or month first", "Set --date-order day-first or --date-order month-first"
        cells.raise_for_invalid_values(day_first != month_first, problem, remedy, _AmbiguousDateError)
    order = order or min(dates_by_order, key=lambda name: dates_by_order[name].null_count())
    dates = dates_by_order[order]
    cells.raise_for_invalid_values(dates.is_null(), f"is not a {order} date", "Write all the dates in one order")
    return dates


def _parse_date(text: str, is_day_first: bool, has_year_first: bool = False) -> date | None:
    """`has_year_first` applies to a date with a two-digit year, and `is_day_first` to any other.

    >>> {_parse_date(text, True) for text in ["04-NOV-81", "Nov 4th, 1981", "4.11.1981", "19811104", "29894"]}
    {datetime.date(1981, 11, 4)}
    """
    if re.fullmatch(SERIAL_DATE_PATTERN, text):
        return date(1899, 12, 30) + timedelta(int(text[:5]))
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    tokens = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    if len(tokens) != 3:
        return None
    if tokens[0].isdigit() and (len(tokens[0]) == 4 or (has_year_first and len(tokens[2]) <= 2)):
        year, month, day = tokens
    elif tokens[1].isalpha() or (is_day_first and tokens[0].isdigit()):
        day, month, year = tokens
    else:
        month, day, year = tokens
    month_matches = [i for i, name in enumerate(_MONTH_NAMES, 1) if len(month) >= 3 and name.startswith(month)]
    try:
        century = 0 if len(year) != 2 else 1900 if int(year) >= 69 else 2000
        result = date(century + int(year), month_matches[0] if month_matches else int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return result if result.year in VALID_YEARS else None

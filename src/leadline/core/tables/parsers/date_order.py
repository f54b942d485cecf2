"""Checks of the order of a table's dates that no single value can settle: two-digit years, and converted cells."""

from collections.abc import Sequence, Set

import polars as pl

from leadline.core.options import DateOrder
from leadline.core.tables.cells import Cells

_SHORT_DATE_PATTERN = r"^(?<first>[0-9]{1,2})(?<separator>\W+)(?<month>[0-9]{1,2}|\p{L}{3,})\W+(?<last>[0-9]{1,2})\W*$"
_NUMERIC_DATE_PATTERN = r"^[0-9]{1,2}\W+[0-9]{1,2}\W+[0-9]{2,4}\W*$"
_PERIOD_DAYS = frozenset((1, 15, 28, 29, 30, 31))  # monthly and annual records share one of these days
_MIN_DAY_COUNT, _FULL_MONTH_DAY_COUNT = 5, 28
_MIN_UNCONVERTED_DAY_COUNT = 8  # so many different days, none of them up to the 12th, are not a coincidence


def is_year_first(columns: Sequence[Cells], order: DateOrder | None) -> bool:
    """Return whether dates such as 24-07-14 start with the year. Raise InputError if that is uncertain.

    `columns` are distinct date texts. The field with few, close values is the year. Without such evidence, a date
    with slashes, dots or a month name ends with its year, and one with hyphens is ambiguous.
    """
    if not columns:
        return False
    fields = pl.concat(cells.values for cells in columns).str.extract_groups(_SHORT_DATE_PATTERN).struct.unnest()
    fields = fields.drop_nulls()
    first, month, last = (fields[name].cast(pl.Int8, strict=False) for name in ("first", "month", "last"))
    fits_year_first = (fields["first"].str.len_chars() == 2) & (month.fill_null(1) <= 12) & last.is_between(1, 31)
    if fits_year_first.sum() <= 0.9 * len(fields):  # one mistyped date must not change the order of the others
        return False
    firsts, lasts = set(first), set(last)
    starts_with_old_years = len(firsts - set(range(1, 69))) > 1  # such as 98 and 99, which cannot be days
    if _is_year_field(lasts, firsts) and not starts_with_old_years:
        return False
    if order == "year-first":
        return True
    has_hyphens = bool(((fields["separator"] == "-") & month.is_not_null()).all())
    has_evidence = _is_year_field(firsts, lasts) or starts_with_old_years
    # Blocks of one file are checked separately, so a format that defaults to the year last is never inferred otherwise.
    if order is None and has_hyphens and has_evidence:
        return True
    is_suspect = has_hyphens or (_compute_range(lasts) > _compute_range(firsts) and not firsts <= _PERIOD_DAYS)
    if has_evidence or (order is None and is_suspect and (first != last).any()):
        problem = f"seems to start with its year, but --date-order is {order}" if order else "could start with its year"
        remedy = "Write years with four digits, or set --date-order to year-first, day-first or month-first"
        for cells in columns:
            cells.raise_for_invalid_values(cells.values.str.contains(_SHORT_DATE_PATTERN), problem, remedy)
    return False


def _is_year_field(years: Set[int], days: Set[int]) -> bool:
    """Return whether these distinct values are clearly years and days, and not the reverse."""
    if len(days) >= _FULL_MONTH_DAY_COUNT:
        return len(years) < _FULL_MONTH_DAY_COUNT and sum(not 1 <= day <= 31 for day in days) <= 1
    is_narrow = 4 * _compute_range(years) < _compute_range({min(day, 31) for day in days})
    return is_narrow and len(days) >= _MIN_DAY_COUNT and not years <= _PERIOD_DAYS


def _compute_range(values: Set[int]) -> int:
    return max(values) - min(values)


def reject_half_converted_dates(columns: Sequence[tuple[Cells, pl.Series]]) -> None:
    """Raise InputError if a spreadsheet in another locale converted only the dates whose day could be a month.

    It swaps the day and month of those, and leaves the others as text. `columns` pairs values with their dates.
    """
    is_text = [cells.values.cast(pl.String).str.contains(_NUMERIC_DATE_PATTERN) for cells, _ in columns]
    all_is_text, days = pl.concat(is_text), pl.concat(dates.dt.day() for _, dates in columns)
    text_days, converted_days = days.filter(all_is_text), days.filter(~all_is_text)
    if text_days.is_empty() or (text_days <= 12).any():
        return
    if (converted_days > 12).any() and text_days.n_unique() < _MIN_UNCONVERTED_DAY_COUNT:
        return
    example = pl.concat(cells.values.cast(pl.String) for cells, _ in columns).filter(all_is_text)[0]
    problem = f"may have its day and month swapped: a spreadsheet converted such dates, and left {example!r} as text"
    remedy = "Use the original export, or import it into the spreadsheet again with its dates as text"
    for (cells, dates), is_unconverted in zip(columns, is_text, strict=True):
        is_swappable = (dates.dt.day() <= 12) & (dates.dt.day() != dates.dt.month())
        cells.raise_for_invalid_values(is_swappable & ~is_unconverted, problem, remedy)

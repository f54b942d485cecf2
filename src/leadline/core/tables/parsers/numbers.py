"""Parsing of numbers with international decimal and thousands separators."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from leadline.core.tables.cells import Cells
from leadline.core.tables.schema import Column

_AMBIGUOUS_PATTERN = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # in 1,234 and 1.234, the separator's meaning depends on locale
_SAMPLE_ROW_COUNT = 200
_MIN_FRACTION_COUNT, _MIN_HUNDREDS_COUNT = 3, 10
_PATTERN_BY_DECIMAL = {
    "point": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][+-]?\d+)?$",
    "comma": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][+-]?\d+)?$",
}


def can_assume_decimal_point(decimal: str | None, field_separator: str | None) -> bool:
    """Return whether numbers that all parse with a decimal point can be accepted without inference."""
    return decimal == "point" or (decimal is None and field_separator in (",", None))


def may_have_thousands_points(column: Column, values: pl.Series) -> bool:
    """Return whether the text `values` mix whole numbers with ones such as 2.002, and have no other decimals."""
    if column.limits[1] < 1000 or values.dtype != pl.String:
        return False
    for text in (values.head(_SAMPLE_ROW_COUNT), values):  # the first rows rule out most columns
        has_point = text.str.contains(".", literal=True)
        if not text.filter(has_point).str.contains(_AMBIGUOUS_PATTERN).all():
            return False
    return has_point.any() and values.filter(~has_point).str.contains("[1-9]").any()


def parse_numbers(columns: Sequence[Cells], decimal: str | None, field_separator: str | None) -> list[pl.Series]:
    """Parse a file's numeric columns.

    `decimal` applies to the columns that have an ambiguous value, because one setting serves all the files of a run.
    Without it, a column with no evidence of its decimal separator uses that of the other columns.
    """
    floats = [cells.values.cast(pl.Float64, strict=False) for cells in columns]
    is_cast_complete = all(a.null_count() == b.values.null_count() for a, b in zip(floats, columns, strict=True))
    is_suspect = any(may_have_thousands_points(cells.column, cells.values) for cells in columns)
    decimals: dict[int, str | None] = {}
    if is_suspect or not (is_cast_complete and can_assume_decimal_point(decimal, field_separator)):
        texts = {i: _clean_number_text(x.values) for i, x in enumerate(columns) if x.values.dtype == pl.String}
        inferred_decimals = {i: _infer_decimal(columns[i].column, text) for i, text in texts.items()}
        distinct_decimals = set(filter(None, inferred_decimals.values()))
        file_decimal = distinct_decimals.pop() if len(distinct_decimals) == 1 else None
        for i, text in texts.items():
            needs_option = decimal and _find_ambiguous_values(columns[i].column, text).any()
            decimals[i] = decimal if needs_option else inferred_decimals[i] or decimal or file_decimal
            floats[i] = _parse_column(columns[i], text, decimals[i], field_separator)
    for i, cells in enumerate(columns):
        if decimal != "point" and decimals.get(i) != "comma" and cells.column.limits[1] >= 1000:
            _reject_converted_thousands(cells, floats[i])
    return floats


def parse_numbers_leniently(values: pl.Series) -> pl.Series:
    """Parse one column with its most likely decimal separator. An invalid value becomes null."""
    if values.dtype != pl.String:
        return values.cast(pl.Float64)
    text = _clean_number_text(values)
    return _cast_to_float(text, _infer_decimal(Column(values.name), text) or "point")


def _reject_converted_thousands(cells: Cells, numbers: pl.Series) -> None:
    """Raise InputError if another program read thousands points as decimal points, so that 2.300 became 2.3.

    Such a column has whole numbers up to 999, and its fractions are all small and mostly have three decimals.
    """
    if not 100 <= cast(float, numbers.max() or 0) < 1000:
        return
    values = numbers.drop_nulls().to_numpy()
    fractions = values[values != np.floor(values)]
    if len(fractions) < _MIN_FRACTION_COUNT or fractions.min() < 1 or fractions.max() >= 100:
        return
    has_three_decimals = (fractions.round(3) == fractions).all() and (fractions.round(2) != fractions).mean() > 0.5
    if has_three_decimals and len(np.unique(values[values >= 100])) >= _MIN_HUNDREDS_COUNT:
        problem = "seems to have a thousands separator, because all values from 100 to 999 are whole and none is larger"
        remedy = "Export the numbers without thousands separators or, if these are decimals, set --decimal point"
        cells.raise_for_invalid_values(numbers % 1 != 0, problem, remedy)


def _clean_number_text(values: pl.Series) -> pl.Series:
    """Remove currency symbols and space or apostrophe grouping, and convert U+2212 and parentheses to a minus sign."""
    text = values.str.replace_all("[$€£]", "").str.strip_chars().str.replace("\u2212", "-")
    return text.str.replace_all(r"[\s'\u2019](\d{3})", "${1}").str.replace(r"^\((.*)\)$", "-${1}")


def _find_ambiguous_values(column: Column, text: pl.Series) -> pl.Series:
    if column.limits[1] < 1000:
        return pl.repeat(False, len(text), eager=True)
    return text.str.contains(_AMBIGUOUS_PATTERN)


def _infer_decimal(column: Column, text: pl.Series) -> str | None:
    """Return the decimal separator of the majority of unambiguous values, or None for a tie."""
    text = text.filter(~_find_ambiguous_values(column, text))
    fits_point, fits_comma = (text.str.contains(pattern) for pattern in _PATTERN_BY_DECIMAL.values())
    if column.limits[1] < 1000:  # a valid value has no thousands separator
        fits_point, fits_comma = fits_point & ~text.str.contains(","), fits_comma & ~text.str.contains(r"\.")
    margin = int((fits_point & ~fits_comma).sum()) - int((fits_comma & ~fits_point).sum())
    return None if margin == 0 else "point" if margin > 0 else "comma"


def _cast_to_float(text: pl.Series, decimal: str) -> pl.Series:
    ungrouped_text = text.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    return ungrouped_text.str.replace(",", ".").cast(pl.Float64, strict=False)


def _parse_column(cells: Cells, text: pl.Series, decimal: str | None, field_separator: str | None) -> pl.Series:
    if decimal is None:
        is_point_ambiguous = field_separator not in (",", None) or may_have_thousands_points(cells.column, text)
        has_separator = text.str.contains("[.,]" if is_point_ambiguous else ",")
        problem, remedy = "could have a decimal or a thousands separator", "Set --decimal point or --decimal comma"
        cells.raise_for_invalid_values(text.str.contains(_AMBIGUOUS_PATTERN) & has_separator, problem, remedy)
        decimal = "point"
    numbers = _cast_to_float(text, decimal)
    is_invalid = text.is_not_null() & numbers.is_null()
    has_unit_row = is_invalid[0] and not any(map(str.isdigit, text[0])) and is_invalid.sum() == 1
    remedy = "Correct it, or remove a row of units" if has_unit_row else "Correct it"
    cells.raise_for_invalid_values(is_invalid, "is not a number", remedy)
    is_malformed = ~text.str.contains(_PATTERN_BY_DECIMAL[decimal])
    cells.raise_for_invalid_values(is_malformed, f"is not a number with a decimal {decimal}")
    return numbers

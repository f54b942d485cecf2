"""Fast path for columns that are entirely in a canonical format, and so need no cleaning or format inference."""

from collections.abc import Mapping

import polars as pl

from leadline.core.tables.parsers.numbers import may_have_thousands_points
from leadline.core.tables.schema import Column

VALID_YEARS = range(1800, 2201)
_UTC_SUFFIXES = ("", "Z", " UTC")


def parse_canonical_columns(frame: pl.DataFrame, columns: Mapping[str, Column], assume_point: bool) -> pl.DataFrame:
    """Parse the text columns of ISO dates and timestamps and, if `assume_point`, numbers with a decimal point."""
    dtypes, parsed_numbers = frame.schema, []
    kinds = {name: column.kind for name, column in columns.items() if dtypes[name] == pl.String}
    if assume_point and (names := [name for name, kind in kinds.items() if kind == "number"]):
        numbers = frame[names].cast(pl.Float64, strict=False)
        # All columns or none, because a decimal comma in one column changes how the others are parsed.
        is_complete = all(series.null_count() == frame[series.name].null_count() for series in numbers)
        if is_complete and not any(may_have_thousands_points(columns[name], frame[name]) for name in names):
            parsed_numbers = numbers.get_columns()
    parsers = {"date": _parse_iso_dates, "time": parse_iso_timestamps}
    parsed_times = (parsers[kind](frame[name]) for name, kind in kinds.items() if kind in parsers)
    return frame.with_columns(*parsed_numbers, *(series for series in parsed_times if series is not None))


def _parse_iso_dates(texts: pl.Series) -> pl.Series | None:
    first = str(texts.first(ignore_nulls=True) or "")
    return _try_strptime(texts, pl.Date(), "%Y-%m-%d") if len(first) == 10 and first[4] == "-" else None


def parse_iso_timestamps(texts: pl.Series) -> pl.Series | None:
    """Return the timestamps if all have the same ISO format, in UTC and whole seconds, and otherwise None."""
    first = str(texts.first(ignore_nulls=True) or "")
    if len(first) < 19 or first[4] != "-" or first[10] not in "T " or first[19:] not in _UTC_SUFFIXES:
        return None
    return _try_strptime(texts, pl.Datetime("us"), f"%Y-%m-%d{first[10]}%H:%M:%S{first[19:]}")


def _try_strptime(texts: pl.Series, dtype: pl.Date | pl.Datetime, format_string: str) -> pl.Series | None:
    """Return None unless every value parses and lies in `VALID_YEARS`."""
    values = texts.str.strptime(dtype, format_string, strict=False, cache=dtype == pl.Date)
    if values.null_count() > texts.null_count():
        return None
    return values if all(getattr(bound, "year", 0) in VALID_YEARS for bound in (values.min(), values.max())) else None

"""Parsing of timestamps in international formats. A timestamp with no offset is in UTC."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from leadline.core.options import DateOrder
from leadline.core.tables.cells import Cells
from leadline.core.tables.parsers.dates import SERIAL_DATE_PATTERN, parse_dates
from leadline.core.tables.parsers.fast_path import parse_iso_timestamps

UTC_TIME = pl.Datetime("us")  # a naive type whose values are in UTC

_DATE_AND_TIME_PATTERN = r"(?i)^(?<date>.*?)(?:(?:,?\s+|T)(?<time>\d{1,2}(?::\d\d|\.\d\d\.\d\d).*))?$"
_TIME_PATTERN = (
    r"(?i)^(?<hour>\d{1,2})[:.](?<minute>[0-5]\d)(?:[:.](?<second>[0-5]\d(?:[.,]\d+)?))?\s*(?<am_pm>[ap]m)?\s*"
    r"(?:z|utc|gmt)?(?:(?<sign>[+-])(?<offset_hour>[01]\d):?(?<offset_minute>[0-5]\d)?)?$"
)
_REMEDY = "Write it as 2024-03-31 17:45:00, in UTC or with its offset"


def parse_temporal_columns(columns: Sequence[Cells], order: DateOrder | None) -> dict[str, pl.Series]:
    """Return each date column as dates and each time column as `UTC_TIME`, by name. They share one date order."""
    parsed, date_columns, times_of_day = {}, [], {}
    for cells in columns:
        if cells.column.kind == "date":
            date_columns.append(cells)
        elif (timestamps := _parse_uniform_timestamps(cells.values)) is not None:
            parsed[cells.column.name] = timestamps
        else:
            date_texts, times_of_day[cells.column.name] = _split_timestamps(cells)
            date_columns.append(replace(cells, values=date_texts))
    for cells, dates in zip(date_columns, parse_dates(date_columns, order), strict=True):
        parsed[cells.column.name] = dates
    for name, microseconds in times_of_day.items():
        parsed[name] = (parsed[name].cast(UTC_TIME).cast(pl.Int64) + microseconds).cast(UTC_TIME)
    return parsed


def _parse_uniform_timestamps(values: pl.Series) -> pl.Series | None:
    """Return the timestamps if all have one type or format that needs no date order, and otherwise None."""
    if isinstance(values.dtype, pl.Datetime):
        time_zone = values.dtype.time_zone
        return (values.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if time_zone else values).cast(UTC_TIME)
    timestamps = parse_iso_timestamps(values)
    return _parse_numeric_timestamps(values) if timestamps is None else timestamps


def _split_timestamps(cells: Cells) -> tuple[pl.Series, pl.Series]:
    """Return the date texts, and the microseconds since 00:00 UTC of each date."""
    values = cells.values
    date_texts, time_texts = values.str.extract_groups(_DATE_AND_TIME_PATTERN).struct.unnest()
    if time_texts.is_null().all() and cells.column.required:  # an optional column may hold only dates
        remedy = "Put the date and the time in one column"
        cells.raise_for_invalid_values(values.str.contains(_TIME_PATTERN), "has no date", remedy)
        cells.raise_for_invalid_values(values.is_not_null(), "has no time of day", _REMEDY)
    filled_texts = time_texts.fill_null("0:00")  # spreadsheets omit midnight
    unique_texts = filled_texts.unique()
    microseconds = filled_texts.replace_strict(unique_texts, _parse_times_of_day(unique_texts))
    cells.raise_for_invalid_values(microseconds.is_null(), "is not a time", _REMEDY)
    if time_texts.has_nulls():  # the fraction of a serial date among text timestamps is its time of day
        serials = values.str.extract(f"^({SERIAL_DATE_PATTERN})$").str.replace(",", ".").cast(pl.Float64)
        microseconds += (serials.fill_null(0) % 1 * 86_400_000).round().cast(pl.Int64) * 1000
    return date_texts, microseconds


def _parse_numeric_timestamps(values: pl.Series) -> pl.Series | None:
    """Return the timestamps if all are spreadsheet serial dates, Unix seconds or Unix milliseconds, or else None."""
    if not values.drop_nulls().head(1).str.contains(r"^\d+([.,]\d+)?$").all():
        return None
    numbers = values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    for low, high, unix_epoch, unit_s in ((2e4, 7e4, 25_569, 86_400), (3e8, 7e9, 0, 1), (3e11, 7e12, 0, 1e-3)):
        if numbers.is_between(low, high).sum() == values.count():
            return (((numbers - unix_epoch) * unit_s * 1e3).round().cast(pl.Int64) * 1000).cast(UTC_TIME)
    return None


def _parse_times_of_day(texts: pl.Series) -> pl.Series:
    """Return the microseconds since 00:00 UTC of the written date, or null for an invalid time."""

    def parse_field(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    am_pm, hour = pl.col("am_pm").str.to_lowercase(), pl.col("hour").cast(pl.Float64)
    from_24_hour = pl.when(am_pm.is_null() & (hour < 24)).then(hour)
    hours = from_24_hour.when(hour.is_between(1, 12)).then(hour % 12 + 12 * (am_pm == "pm"))
    offset_sign = pl.when(sign="-").then(-1).otherwise(1)
    offset_minutes = (parse_field("offset_hour") * 60 + parse_field("offset_minute")) * offset_sign
    seconds = (hours * 60 + parse_field("minute") - offset_minutes) * 60 + parse_field("second")
    fields = texts.str.extract_groups(_TIME_PATTERN).struct.unnest()
    return fields.select((seconds * 1e6).round().cast(pl.Int64)).to_series()

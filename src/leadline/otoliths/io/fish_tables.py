"""Reading tables of spectra, lab workbooks and survey tables."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_first_values
from leadline.core.tables import ROW, Column, RawTable, Schema, Table, TableSource, convert_table, open_table
from leadline.core.tables.schema import normalise_header
from leadline.core.typing import Floats
from leadline.otoliths.domain.dataset import METADATA_SCHEMA, SourceTable
from leadline.otoliths.domain.measurements import MEASUREMENTS, Measurement, get_canonical_name
from leadline.otoliths.domain.schemas import BASE_SCHEMA
from leadline.otoliths.options import ScanOptions
from leadline.otoliths.preprocessing.quality import detect_defects
from leadline.otoliths.preprocessing.spectra import GRID_STEP, resample_spectra

_HEADER_PATTERN = r"(?i)(?:wn|x|abs|wavenumber)?[ _]?(\d{4,5}(?:[.,]\d+)?)[ _.(]*(?:cm[-.^]*1|cm⁻¹|1/cm)?\)?"
_MIN_POINT_COUNT = 25
_MIN_UNPARSED_HEADER_COUNT = 50  # this many numeric headers indicate a spectrum in an unsupported notation
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SEX_CODES = {"m": "M", "male": "M", "1": "M", "f": "F", "female": "F", "2": "F"}


def read_fish_table(source: TableSource, schema: Schema, grid: Floats, options: ScanOptions) -> SourceTable:
    """Read a table, and resample its spectra to `grid`. Spectra are ignored if `grid` is empty."""
    raw = open_table(source, [schema], options)
    wavenumbers = _find_spectral_columns(raw, grid) if len(grid) else {}
    if any(raw.header) and not wavenumbers and not schema.match_header(raw.header, options.columns):
        problem = f"has no recognised column; its header is: {', '.join(raw.header[:15])[:300]}"
        raise InputError(problem, 'Map the columns, as in --columns.id "YOUR HEADER"', file=raw.name)
    spectral_columns = {index: Column(f"_point{index}", "number", limits=(-20, 20)) for index in wavenumbers}
    table, spectra = convert_table(raw, schema, options, spectral_columns), None
    if wavenumbers:
        absorbance = table.frame.select(column.name for column in spectral_columns.values()).to_numpy()
        spectra = resample_spectra(np.array(list(wavenumbers.values())), absorbance, grid)

    columns = {"file": pl.lit(raw.name), "row": pl.col(ROW).cast(pl.Int64)}
    columns |= {name: pl.col(name) for name in METADATA_SCHEMA if name in table.frame}
    columns |= {name: _parse_years(table, name) for name in ("year", "age") if name in table.frame}
    columns["defect"] = pl.lit(detect_defects(table, options))
    units: dict[str, str | None] = {}
    for name, measurement in MEASUREMENTS.items():
        if converted := _convert_measurement(table, measurement, options):
            columns[name], units[name] = converted
    for column in schema.columns[len(BASE_SCHEMA.columns) :]:  # the user's own measurements
        if column.name in table.frame:
            columns[column.name], units[column.name] = pl.col(column.name), None
    frame = _add_season_columns(table.frame.select(**columns), table)
    units = {name: units.get(name) for name in (*units, "month", "day") if name in frame}
    return SourceTable(raw.name, frame, spectra, units, (*table.notes, *_format_unknown_units(raw, units)))


def parse_wavenumber(header: str) -> float | None:
    """Return the wavenumber in a header such as `wn8000` or `7991,7 cm-1`, or None."""
    return float(match[1].replace(",", ".")) if (match := re.fullmatch(_HEADER_PATTERN, header)) else None


def _find_spectral_columns(raw: RawTable, grid: Floats) -> dict[int, float]:
    """Return the wavenumber of each column that is needed for interpolation to `grid`, by column index."""
    columns = {index: value for index, value in enumerate(map(parse_wavenumber, raw.header)) if value is not None}
    unparsed = [text for index, text in enumerate(raw.header) if index not in columns and re.search(r"\d.?\d{3}", text)]
    if len(unparsed) >= _MIN_UNPARSED_HEADER_COUNT and len(unparsed) > len(columns):
        problem = f"has {len(unparsed):,} columns that may be a spectrum, but their headers are not wavenumbers"
        remedy = "Use headers such as wn8000 or 7991.7, in waves per centimetre"
        raise InputError(f"{problem}: {format_first_values(unparsed, 3)[:100]}", remedy, file=raw.name)
    if len(columns) < _MIN_POINT_COUNT:
        return {}
    first_indices: dict[float, int] = {}
    for index, wavenumber in columns.items():
        if first_indices.setdefault(wavenumber, index) != index:
            problem = f"is the same wavenumber as {raw.header[first_indices[wavenumber]]!r}"
            raise InputError(problem, "Keep one spectrum in each row", file=raw.name, column=raw.header[index])
    low, high = grid[-1] - 8 * GRID_STEP, grid[0] + 8 * GRID_STEP
    if len(in_range := {index: wavenumber for index, wavenumber in columns.items() if low <= wavenumber <= high}) < 2:
        problem = f"has spectra from {max(columns.values()):g} to {min(columns.values()):g}"
        raise InputError(problem, f"The headers must be wavenumbers from {grid[0]:g} to {grid[-1]:g}", file=raw.name)
    return in_range


def _format_unknown_units(raw: RawTable, parsed_names: Collection[str]) -> Iterator[str]:
    """Yield a note for each header such as `Weight (oz)`, so that no measurement is dropped silently."""
    for header in raw.header:
        prefix, bracket, _ = header.replace("[", "(").partition("(")
        if bracket and (name := get_canonical_name(prefix)) in MEASUREMENTS and name not in parsed_names:
            units = " or ".join(MEASUREMENTS[name].units)
            remedy = f"Give it in {units}" if units else f"Rename it to {name}"
            yield f"{raw.name}: ignored {header!r}, because its unit is not recognised. {remedy}."


def _parse_years(table: Table, name: str) -> pl.Expr:
    """Return the column `name` as integers. A negative age or year is a code for "unknown"."""
    if len(fractional := table.frame.filter(pl.col(name) % 1 != 0)):
        problem, row = f"{fractional[name][0]:g} is not a whole number of years", fractional[ROW][0]
        raise InputError(problem, "Correct it", file=table.file, row=row, column=table.headers[name])
    return pl.when(pl.col(name).is_between(0, 9999)).then(pl.col(name)).cast(pl.Int64, strict=False)


def _convert_measurement(
    table: Table, measurement: Measurement, options: ScanOptions
) -> tuple[pl.Expr, str | None] | None:
    """Return the values in the canonical unit, and that unit; or the raw values and None if no unit is stated."""
    unit_by_column = {measurement.list_headers(unit)[0]: unit for unit in (*measurement.units, None)}
    if not (candidates := [name for name in unit_by_column if name in table.frame]):
        return None
    mapped_headers = set(map(normalise_header, options.columns.values()))
    is_unmapped = {name: normalise_header(table.headers[name]) not in mapped_headers for name in candidates}
    name = min(candidates, key=lambda name: (table.frame[name].is_null().all(), is_unmapped[name]))
    values, header = pl.col(name), table.headers[name]
    unit = measurement.parse_unit(header) or unit_by_column[name]
    if unit_by_column[name] not in (None, unit):
        problem = f"is in {unit} by its header, but --columns maps it to {unit_by_column[name]}"
        remedy = f"Map it with --columns.{measurement.name}_{unit}, which converts it; or correct the header"
        raise InputError(problem, remedy, file=table.file, column=header)
    if measurement.name == "sex":
        code = values.str.to_lowercase().str.strip_suffix(".0")
        return pl.when(code != "na").then(code.replace_strict(_SEX_CODES, default="U")), None
    if measurement.name == "month":
        month_numbers = {month: str(number) for number, month in enumerate(_MONTHS, 1)}
        values = values.str.to_lowercase().str.head(3).replace(month_numbers).cast(pl.Float64, strict=False)
    if measurement.name == "depth" and (table.frame[name] <= 0).all():  # recorded as an elevation
        values = -values
    if unit:
        values = (values * measurement.units[unit]).round_sig_figs(10)
    return pl.when(values.is_between(*measurement.valid_range)).then(values), unit and measurement.canonical_unit


def _add_season_columns(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Derive `month` and `day` (the day of the year) from the catch date, or from a month and a day of the month."""
    if "catch_date" in table.frame:
        dates = table.frame["catch_date"].dt
        frame = frame.with_columns(month=dates.month().cast(pl.Float64), day=dates.ordinal_day().cast(pl.Float64))
        return frame if "year" in frame else frame.with_columns(year=dates.year().cast(pl.Int64))
    if "day" in frame and normalise_header(table.headers["day"]) in ("day", "catchday") and (frame["day"] <= 31).all():
        if "month" not in frame:
            return frame.drop("day")
        month_start = pl.date(2001, pl.col("month").cast(pl.Int8), 1).dt.ordinal_day()
        return frame.with_columns(day=month_start - 1 + pl.col("day"))
    return frame

"""Whitespace trimming, Unicode normalisation, conversion of missing-value markers to null, and error values.

Most columns have few distinct values. Those are inspected first, here and in later checks, and the full column is
processed only if one of them changes.
"""

import math
from collections.abc import Mapping
from functools import cache

import polars as pl

from leadline.core.errors import InputError
from leadline.core.tables.cells import Cells
from leadline.core.tables.raw_table import RawTable
from leadline.core.tables.schema import NULL_VALUES, Column

_SAMPLE_ROW_COUNT = 3000
_PADDING_CHARACTERS = " \t\r\n\v\f\0\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
# In any language, an error value ends in ! or ?, except for the forms of #N/A. A narrow column is saved as #####.
_ERROR_VALUE_PATTERN = (
    r"(?i)^(#[¡¿]?\p{L}[\p{L}\d/_. ]*[!?]|#\p{L}[/.]\p{L}\.?|#(NV|NA|YOK|HIÁNYZIK)|#\p{L}+(_\p{L}+)+|#{3,}|Err:\d{3})$"
)


def clean_columns(
    frame: pl.DataFrame, columns: Mapping[str, Column], raw_table: RawTable
) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Convert each column to clean text, unless it already has its target type.

    Also returns, for each text column, a series that contains each of its values at least once.
    """
    nan_columns = (series for series in frame if series.dtype.is_float() and math.isnan(series.sum()))
    frame = frame.with_columns(series.fill_nan(None) for series in nan_columns)
    casts = [_build_cast(name, dtype, columns.get(name), raw_table) for name, dtype in frame.schema.items()]
    if required_casts := [cast for cast in casts if cast is not None]:
        frame = frame.with_columns(required_casts)
    text_names = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    categorical_names, texts = _find_low_cardinality_columns(frame[text_names]), {}
    updates = [_build_cleaner(frame[name], columns.get(name)) for name in text_names if name not in categorical_names]
    if categorical_names:
        unique_lists = frame.select(pl.col(categorical_names).unique().implode())
        for name in categorical_names:
            unique_values = unique_lists[name][0].alias(name)
            cleaner = _build_cleaner(unique_values, columns.get(name))
            texts[name] = unique_values.to_frame().select(cleaner).to_series()
            if not texts[name].equals(unique_values):
                updates.append(cleaner)
    frame = frame.with_columns(updates)
    return frame, {name: texts[name] if name in texts else _drop_adjacent_repeats(frame[name]) for name in text_names}


def _drop_adjacent_repeats(values: pl.Series) -> pl.Series:
    """Shorten a long column such as the ticket ids of ticket lines, unless its first rows show little to gain."""
    if len(values) < 10 * _SAMPLE_ROW_COUNT or 2 * values.head(_SAMPLE_ROW_COUNT).rle().len() > _SAMPLE_ROW_COUNT:
        return values
    return values.filter(values.ne_missing(values.shift()))


def reject_error_values(cells: Cells, texts: pl.Series) -> None:
    """Raise InputError for a spreadsheet's error value, such as #N/A. `texts` contains each value at least once."""
    if texts.str.starts_with("#").any() or texts.str.starts_with("Err:").any():
        remedy = "Correct the cell or its formula, or empty the cell if the value is unknown"
        is_error = cells.values.str.contains(_ERROR_VALUE_PATTERN)
        cells.raise_for_invalid_values(is_error, "is a spreadsheet error", remedy)


def _find_low_cardinality_columns(frame: pl.DataFrame) -> list[str]:
    if len(frame) < 10 * _SAMPLE_ROW_COUNT:
        return []
    counts = frame.gather_every(len(frame) // _SAMPLE_ROW_COUNT).select(pl.all().n_unique()).row(0, named=True)
    return [name for name, count in counts.items() if count < 0.8 * _SAMPLE_ROW_COUNT]


def _build_cast(name: str, dtype: pl.DataType, column: Column | None, raw_table: RawTable) -> pl.Expr | None:
    """Return the cast to text, or None if `dtype` is text or the column's target type."""
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        if column is None:
            return pl.lit(None, pl.String).alias(name)
        title = raw_table.header[int(name)]
        raise InputError("contains lists or records", "Use one value per cell", file=raw_table.name, column=title)
    dtype_fits = {"number": dtype.is_numeric(), "date": dtype in (pl.Date, pl.Datetime), "time": dtype == pl.Datetime}
    return None if dtype == pl.String or (column and dtype_fits.get(column.kind)) else pl.col(name).cast(pl.String)


def _build_cleaner(values: pl.Series, column: Column | None) -> pl.Expr:
    text, null_values = pl.col(values.name).str.strip_chars(_PADDING_CHARACTERS), column.null_values if column else ()
    if column and column.kind not in ("text", "id"):
        null_values = (*NULL_VALUES, *null_values)
    if not values.str.len_bytes().equals(values.str.len_chars()):  # macOS can encode é as e and a combining accent
        text = text.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return pl.when(~text.is_in(_expand_case_variants(null_values)) if null_values else text != "").then(text)


@cache
def _expand_case_variants(null_values: tuple[str, ...]) -> pl.Series:
    variants = {convert(value) for value in null_values for convert in (str.lower, str.upper, str.title)}
    return pl.Series(["", *variants, *(["NaN"] if "nan" in null_values else [])]).implode()

"""Removal of empty rows, summary rows, repeated headers and footnotes."""

from collections.abc import Mapping, Sequence

import polars as pl

from leadline.core.tables.parsers.numbers import parse_numbers_leniently
from leadline.core.tables.schema import Column, ColumnMatch, Schema
from leadline.core.tables.summary_labels import LABEL_PATTERN, Columns, build_label_condition, is_measure
from leadline.core.tables.summary_sums import find_computed_rows

ROW = "_row"
_FOOTNOTE_PATTERN = r"\s|^[-=#*_`~]{2}"
_LABEL_COLUMN_COUNT = 5
_SAMPLE_ROW_COUNT = 10_000


def list_label_positions(schema: Schema, column_count: int) -> range:
    """Return the columns to search for labels, even if they are unused.

    A summary row usually lacks a required value. Where none is required, only its label reveals it.
    """
    has_required_column = any(column.required for column in schema.columns)
    return range(1 if has_required_column else min(column_count, _LABEL_COLUMN_COUNT))


def drop_non_data_rows(
    frame: pl.DataFrame,
    header: Sequence[str],
    matches: Mapping[str, ColumnMatch],
    texts: Mapping[str, pl.Series],
    label_only_names: Sequence[str],
) -> tuple[pl.DataFrame, list[int]]:
    """Return the data rows, and the row numbers of the dropped summary rows, repeated headers and footnotes.

    `texts` contains each value of each text column at least once. The columns `label_only_names` are dropped.
    """
    columns: dict[str, Column | None] = {"0": None, **{str(match.position): match.column for match in matches.values()}}
    label_columns = dict.fromkeys(label_only_names) | columns
    label_names = [name for name in label_columns if name in texts and len(_select_labels(texts[name]))]
    skipped_rows = [_find_labelled_rows(frame, name, label_columns, texts[name]) for name in label_names]
    key_names = [name for name, column in columns.items() if name in texts and (name == "0" or _is_required(column))]
    if key_names and all((texts[name] == header[int(name)]).any() for name in key_names):
        skipped_rows.append(frame.filter(pl.col(name) == header[int(name)] for name in key_names)[ROW])

    frame, empty_rows = frame.drop(label_only_names), frame[ROW].clear()
    if sum(not series.has_nulls() for series in frame) < 3:
        value_count = pl.sum_horizontal(pl.exclude(ROW).is_not_null())
        sparse = frame.filter(value_count <= 1)
        is_footnote = pl.col("0").cast(pl.String).str.contains(_FOOTNOTE_PATTERN) & (frame.width > 2)
        skipped_rows.append(sparse.filter(is_footnote)[ROW])
        empty_rows = sparse.filter(value_count == 0)[ROW]
    frame = _drop_rows(frame, pl.concat([empty_rows, *skipped_rows]))
    skipped_rows.append(_find_computed_totals(frame, columns, [name for name in label_names if name in columns]))
    return _drop_rows(frame, skipped_rows[-1]), sorted({row for rows in skipped_rows for row in rows})


def _select_labels(texts: pl.Series) -> pl.Series:
    if str(texts.first()).isdigit():  # a cast removes numeric ids faster than the pattern
        texts = texts.filter(texts.cast(pl.Int64, strict=False).is_null())
    return texts.filter(texts.str.contains(LABEL_PATTERN))


def _find_labelled_rows(frame: pl.DataFrame, name: str, columns: Columns, texts: pl.Series) -> pl.Series:
    is_candidate = frame[name].is_in(_select_labels(texts).implode()).fill_null(False)
    ordinary_rows = frame[(~is_candidate).arg_true().head(_SAMPLE_ROW_COUNT)]
    return frame.filter(is_candidate).filter(build_label_condition(ordinary_rows, name, columns))[ROW]


def _is_required(column: Column | None) -> bool:
    return column is not None and column.required


def _drop_rows(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    return frame.filter(~pl.col(ROW).is_in(rows.implode())) if len(rows) else frame


def _find_computed_totals(frame: pl.DataFrame, columns: Columns, label_names: Sequence[str]) -> pl.Series:
    """Return the row numbers of the totals that only their numbers reveal."""
    kinds = {name: column.kind if column else "text" for name, column in columns.items()}
    measure_names = [name for name, column in columns.items() if is_measure(column)]
    descriptor_names = [name for name in columns if name not in measure_names and kinds[name] != "boolean"]
    descriptors = frame.select(name for name in descriptor_names if frame[name].count())
    sum_names = [name for name in label_names if name in descriptors]
    has_candidates = sum_names or not descriptors.width or any(series.has_nulls() for series in descriptors)
    # A position report has nothing to add up, and one without a vessel or a time is excluded anyway.
    if not (measure_names and has_candidates and len(frame)) or "time" in kinds.values():
        return frame[ROW].clear()
    measures = pl.DataFrame([parse_numbers_leniently(frame[name]) for name in measure_names])
    return frame[ROW].gather(find_computed_rows(measures, descriptors, sum_names))

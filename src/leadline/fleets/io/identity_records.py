"""Reading identity records: one row per identity of a vessel, or GFW's pairs of old and new identities."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leadline.core.errors import InputError
from leadline.core.frames import add_missing_columns
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, Table, TableSource
from leadline.fleets.domain.schemas import IDENTITY_DTYPES, IDENTITY_RECORDS
from leadline.fleets.io.standardisation import read_standardised_table, reject_values, require_any_column


def read_identity_records(sources: Sequence[TableSource], options: ReadOptions | None = None) -> Table:
    """Return the columns of `IDENTITY_DTYPES`, and `pair`, which is equal for records that one file links.

    For an output directory of `identity`, its hulls.csv is read.
    """
    tables = [read_standardised_table(_resolve_directory(source), IDENTITY_RECORDS, options) for source in sources]
    frame = pl.concat(_extract_records(table, index) for index, table in enumerate(tables))
    files = ", ".join(table.file for table in tables)
    if frame.is_empty():
        raise InputError("has no record that identifies a vessel", "Check the export", file=files)
    return Table(frame, files, {}, tuple(note for table in tables for note in table.notes))


def _resolve_directory(source: TableSource) -> TableSource:
    return Path(source) / "hulls.csv" if isinstance(source, str | os.PathLike) and Path(source).is_dir() else source


def _extract_records(table: Table, table_index: int) -> pl.DataFrame:
    require_any_column(table, "mmsi", "imo", "call_sign")
    frame = add_missing_columns(table.frame, hull=pl.String, simulated=pl.Boolean)
    if "year" in frame and "first_seen" not in frame and "last_seen" not in frame:
        frame = frame.with_columns(first_seen=pl.date("year", 1, 1), last_seen=pl.date("year", 12, 31))
    has_pairs, record_frames = "pair_mmsi" in frame, []
    pair = pl.format("{}/{}", pl.lit(table_index), ROW if has_pairs else "hull")
    for prefix in ("", "pair_") if has_pairs else ("",):
        first, last = f"{prefix}first_seen", f"{prefix}last_seen"
        if first in table.frame and last in table.frame:
            reject_values(table, last, frame[last] < frame[first], "is before the record's first date")
        complete = add_missing_columns(frame, **{prefix + name: dtype for name, dtype in IDENTITY_DTYPES.items()})
        fields = (pl.col(prefix + name).alias(name) for name in IDENTITY_DTYPES)
        record_frames.append(complete.select(*fields, "simulated", pair=pair))
    return pl.concat(record_frames).filter(pl.any_horizontal(pl.col("mmsi", "imo", "call_sign", "name").is_not_null()))

"""Reading a table with several age reads of each fish, in columns that the user names."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.core.formatting import format_first_values
from leadline.core.provenance import SIMULATED_COLUMN, is_simulated
from leadline.core.tables import ROW, Column, Schema, Table, TableSource, convert_table, normalise_header, open_table
from leadline.otoliths.domain.dataset import AgeReads, format_exclusion_notes
from leadline.otoliths.domain.measurements import MAX_AGE
from leadline.otoliths.options import ReadsOptions

MODEL_READS = ("read_age", "predicted_age")  # in the tables of `train` and `predict`
_MAX_READ_COUNT, _MAX_READER_COUNT = 30, 200


def load_reads(source: TableSource, reads: Sequence[str], readers: Sequence[str], options: ReadsOptions) -> AgeReads:
    reads = [reads] if isinstance(reads, str) else list(reads)
    table = _read_columns(source, reads, readers, options)
    frame, notes = table.frame, list(table.notes)
    for name, value in options.where.items():
        text = frame[name].cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
        if not (is_match := text == str(value).strip().lower()).any():
            problem = f"no row has {value!r}, only {format_first_values(frame[name].drop_nulls().unique().sort(), 12)}"
            raise InputError(problem, "Check --where", file=table.file, column=name)
        frame = frame.filter(is_match)
        notes.append(f"Kept the {len(frame):,} rows where {name} is {value}.")

    ages = np.column_stack([frame[name] for name in reads])
    ages = np.where(ages >= 0, ages, np.nan)  # negative codes such as -999 mean unread
    for name in np.array(reads)[(ages % 1 > 0).any(axis=0)]:
        notes.append(f"{name} has fractions of a year, which were rounded.")
    if not (has_two_reads := np.sum(~np.isnan(ages), axis=1) >= 2).any():
        problem = f"no fish has two of the reads {format_first_values(reads)}"
        raise InputError(problem, "Check the columns", file=table.file)
    location = {"file": pl.lit(table.file), "row": pl.col(ROW).cast(pl.Int64), "id": pl.format("row {}", ROW)}
    exclusions = frame.filter(~has_two_reads).select(**location, reason=pl.lit("fewer than two reads"))
    frame = frame.filter(has_two_reads)
    simulated = SIMULATED_COLUMN.name not in (*reads, *readers, *options.where) and is_simulated(frame)
    reader_names = pl.DataFrame([frame[name].str.to_uppercase() for name in readers])
    for column in (column for column in reader_names if column.n_unique() > _MAX_READER_COUNT):
        problem = f"names {column.n_unique():,} readers, which is over the limit of {_MAX_READER_COUNT}"
        raise InputError(problem, "Check --readers", file=table.file, column=column.name)
    notes += format_exclusion_notes(exclusions)
    return AgeReads(reads, np.rint(ages[has_two_reads]), reader_names, simulated, tuple(notes), exclusions)


def _read_columns(source: TableSource, reads: Sequence[str], readers: Sequence[str], options: ReadsOptions) -> Table:
    if not 2 <= len(reads) <= _MAX_READ_COUNT:
        raise SettingError(f"--reads names {len(reads)} columns", f"Name from 2 to {_MAX_READ_COUNT}")
    if readers and len(readers) != len(reads):
        raise SettingError(f"--readers names {len(readers)} columns for {len(reads)} reads", "Name one for each")
    if len({normalise_header(name) for name in (*reads, *readers)}) < len(reads) + len(readers):
        raise SettingError("A column is named twice", "Name a different column for each read and reader")
    columns = {name: Column(name, null_values=("na",)) for name in (*reads, *readers, *options.where)}
    header_schema = Schema("reads", tuple(columns.values()))
    raw = open_table(source, [header_schema], options)
    if not any(raw.header):
        raise InputError("is empty", "Give a table with a row for each fish", file=raw.name)
    matches = header_schema.match_header(raw.header, options.columns)
    for name in (name for name in columns if name not in matches):
        problem = f"has no column called {name!r}; its header is: {format_first_values(raw.header, 25)[:600]}"
        raise InputError(problem, "Check the name", file=raw.name)
    columns |= {name: Column(name, "number", limits=(-9999, MAX_AGE)) for name in reads}
    columns.setdefault(SIMULATED_COLUMN.name, SIMULATED_COLUMN)
    return convert_table(raw, Schema("fish", tuple(columns.values())), options)

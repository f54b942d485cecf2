"""Streaming of AIS position files, in each provider's layout, into sorted runs of binary records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from leadline.core.errors import InputError
from leadline.core.frames import add_missing_columns, wrap_longitude_column
from leadline.core.options import ReadOptions
from leadline.core.parallel import external_sort
from leadline.core.parallel.external_sort import BroadcastValue, Records, SortedRun
from leadline.core.tables import RawTable, Table, normalise_header
from leadline.core.tables.chunked_reader import TableChunk, stream_raw_tables
from leadline.core.tables.reader import convert_possibly_empty_table
from leadline.core.tables.schema import ColumnMatch
from leadline.fleets.domain import exclusions, positions
from leadline.fleets.domain.identifiers import HASHED_ID_BIT, encode_mmsis, is_non_ship_mmsi
from leadline.fleets.domain.positions import CLASS_A, CLASS_B, NON_SHIP_STATION, UNKNOWN_CODE
from leadline.fleets.domain.schemas import POSITIONS

RECORDS_PER_RUN = 1_000_000
_SCORE_BY_BOOLEAN = {"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}
_SATURATED_KNOTS = 102.2  # AIS sends this for any higher speed, and 102.3 for an unknown speed
_STATION_CODES = {
    **{"a": CLASS_A, "classa": CLASS_A, "b": CLASS_B, "classb": CLASS_B},
    **dict.fromkeys(("basestation", "aton", "sarairborne", "searchandrescuetransponder"), NON_SHIP_STATION),
    **dict.fromkeys(("emergencypirb", "manoverboarddevice"), NON_SHIP_STATION),
}


@dataclass
class LoadedPositions:
    """The sorted runs of some position files, and statistics about reading them.

    `column_summaries` says which header was used for each column, by file. `id_labels` has the original text of each
    vessel id that differs from the decimal form of its code.
    """

    runs: list[SortedRun] = field(default_factory=list)
    row_count_by_file: Counter[str] = field(default_factory=Counter)
    column_summaries: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    id_labels: dict[int, str] = field(default_factory=dict)
    skipped_row_count: int = 0
    unknown_speed_count: int = 0
    excluded: exclusions.ExclusionCounter = field(default_factory=exclusions.ExclusionCounter)

    def merge_from(self, other: "LoadedPositions") -> None:
        self.runs += other.runs
        self.notes += other.notes
        self.row_count_by_file.update(other.row_count_by_file)
        self.column_summaries |= other.column_summaries
        self.add_id_labels(other.id_labels.items())
        self.skipped_row_count += other.skipped_row_count
        self.unknown_speed_count += other.unknown_speed_count
        self.excluded.add_counts(other.excluded.to_frame())

    def add_id_labels(self, labels: Iterable[tuple[int, str]]) -> None:
        for code, label in labels:  # the minimum, so that the choice between 01 and 001 does not depend on file order
            self.id_labels[code] = min(label, self.id_labels.get(code, label))


def load_chunk(
    chunk: TableChunk, options: ReadOptions, sort_keys: BroadcastValue[pl.DataFrame], directory: Path, prefetch: bool
) -> LoadedPositions:
    """Write the valid positions of `chunk` to sorted runs in the scratch `directory`.

    `sort_keys` comes from `Registry.build_sort_keys`. With `prefetch`, a second thread reads ahead.
    """
    loaded, pending, tables = LoadedPositions(), [], _stream_tables(chunk, options)
    for table in _prefetch_tables(tables) if prefetch else tables:
        loaded.row_count_by_file[chunk.name] += len(table.frame)
        loaded.skipped_row_count += table.skipped_row_count
        loaded.notes += table.notes
        mappings = (name if header == name else f"{name} = {header}" for name, header in table.headers.items())
        loaded.column_summaries[chunk.name] = ", ".join(mappings)
        if not table.frame.is_empty():
            pending.append(_pack_records(_drop_invalid_rows(table, loaded), sort_keys.value))
        if sum(map(len, pending)) >= RECORDS_PER_RUN:
            loaded.runs += external_sort.write_sorted_run(external_sort.concatenate_records(pending), directory)
            pending = []
    if pending:
        loaded.runs += external_sort.write_sorted_run(external_sort.concatenate_records(pending), directory)
    return loaded


def _prefetch_tables(tables: Iterator[Table]) -> Iterator[Table]:
    """Read each block while the caller sorts the previous one, so that one large file uses two cores."""
    with ThreadPoolExecutor(1) as pool:  # `create_thread_pool` would run inline, because this is inside a task
        future = pool.submit(next, tables, None)
        while table := future.result():
            future = pool.submit(next, tables, None)
            yield table


def _stream_tables(chunk: TableChunk, options: ReadOptions) -> Iterator[Table]:
    for raw_table in stream_raw_tables(chunk, [POSITIONS], options):
        # The Danish Maritime Authority's dates are day-first, which cannot be inferred from a single day's file.
        is_danish = "typeofmobile" in map(normalise_header, raw_table.header) and options.date_order is None
        file_options = replace(options, date_order="day-first") if is_danish else options
        loader = partial(_load_normalised_columns, raw_table, POSITIONS.match_header(raw_table.header, options.columns))
        table = convert_possibly_empty_table(replace(raw_table, load_columns=loader), POSITIONS, file_options)
        for name, header in options.columns.items():
            if (resolved := POSITIONS.resolve_column(name)) and resolved[0].name not in table.headers:
                problem = f"has no column {header!r}, which is mapped to {name}"
                raise InputError(problem, "Correct the mapping or the file", file=table.file)
        yield replace(table, notes=raw_table.notes)  # the other notes describe one block only


def _load_normalised_columns(table: RawTable, matches: Mapping[str, ColumnMatch], indices: list[int]) -> pl.DataFrame:
    """Load columns, prefixing a time-only timestamp with the date, and converting a boolean fishing score to 0 or 1."""
    frame = table.load_columns(indices)
    sample = frame.head(1000).select(cs.string() | cs.boolean() | cs.temporal())
    labels = {name: str(match.position) for name, match in matches.items()}
    text = {name: pl.col(label).cast(pl.String) for name, label in labels.items() if label in sample}
    if "date" in text and "timestamp" in text:
        time = text["timestamp"].str.extract(r"^\s*(?:1899-12-3\d )?(\d{1,2}:\d\d.*)")  # Excel adds a dummy date
        if sample.select(time.count()).item():
            date_and_time = text["date"].str.replace(r"[ T]00:00:00.*", "") + " " + time
            frame = frame.with_columns(pl.when(time.is_null()).then(text["timestamp"]).otherwise(date_and_time))
    if "fishing_score" in text:
        frame = frame.with_columns(text["fishing_score"].str.to_lowercase().replace(_SCORE_BY_BOOLEAN))
    return frame


def _drop_invalid_rows(table: Table, loaded: LoadedPositions) -> pl.DataFrame:
    """Return the rows with a ship's id, a time and a position, and count the other rows in `loaded`."""
    frame = add_missing_columns(table.frame, speed=pl.Float64, fishing_score=pl.Float64, ais_type=pl.String)
    ids = frame["mmsi"]
    frame = frame.with_columns(encode_mmsis(ids), _encode_station_types(frame["ais_type"]), time=pl.col("timestamp"))
    needs_label = (frame["mmsi"] >= HASHED_ID_BIT) | ids.str.starts_with("0")
    loaded.add_id_labels(pl.DataFrame([frame["mmsi"].alias("code"), ids]).filter(needs_label).unique().iter_rows())

    lon, is_non_ship = pl.col("lon"), pl.col("ais_type") == NON_SHIP_STATION
    if normalise_header(table.headers["mmsi"]) in ("mmsi", "ssvid"):  # other kinds of id have no reserved ranges
        is_non_ship |= is_non_ship_mmsi(pl.col("mmsi"))
    checks = {
        exclusions.NO_MMSI: pl.col("mmsi") > 0,
        exclusions.NOT_A_SHIP: ~is_non_ship,
        exclusions.NO_TIME: pl.col("time").is_between(positions.MIN_TIMESTAMP, positions.MAX_TIMESTAMP, "left"),
        exclusions.NO_POSITION: pl.col("lat").is_between(-90, 90) & lon.is_between(-180, 360) & (lon != 181),
    }
    is_valid = frame.select(pl.all_horizontal(checks.values()).fill_null(False)).to_series()
    if not is_valid.all():
        reason = pl.coalesce(pl.when(~check.fill_null(False)).then(pl.lit(label)) for label, check in checks.items())
        invalid_rows = frame.filter(~is_valid).select("mmsi", "time", reason=reason)
        loaded.excluded.add_counts(exclusions.count_exclusions(invalid_rows))
        frame = frame.filter(is_valid)
    frame = frame.with_columns(pl.when(pl.col("speed").is_between(0, _SATURATED_KNOTS - 0.01)).then("speed"))
    if "speed" in table.headers:
        loaded.unknown_speed_count += frame["speed"].null_count()
    return frame


def _encode_station_types(labels: pl.Series) -> pl.Series:
    codes = {label: _STATION_CODES.get(normalise_header(label), UNKNOWN_CODE) for label in labels.unique().drop_nulls()}
    if not codes:
        return pl.repeat(UNKNOWN_CODE, len(labels), dtype=pl.UInt8, eager=True).alias(labels.name)
    return labels.replace_strict(codes, default=UNKNOWN_CODE, return_dtype=pl.UInt8)


def _pack_records(frame: pl.DataFrame, sort_keys: pl.DataFrame) -> Records:
    key, score = pl.col("mmsi"), pl.col("fishing_score")
    if len(sort_keys):
        key = key.replace(sort_keys["mmsi"], sort_keys["key"])
    columns = frame.select(
        "mmsi",
        "ais_type",
        key=key & 0xFFFFFFFF,
        time=pl.col("time").dt.epoch("s"),
        lon=(wrap_longitude_column(pl.col("lon")) * positions.UNITS_PER_DEGREE).round(),
        lat=(pl.col("lat") * positions.UNITS_PER_DEGREE).round(),
        speed=(pl.col("speed") * positions.UNITS_PER_KNOT).round().fill_null(positions.UNKNOWN_SPEED),
        fishing=pl.when(score >= 0).then(score > 0.5).cast(pl.UInt8).fill_null(UNKNOWN_CODE),
    )
    records = np.empty(len(frame), positions.POSITION_DTYPE)
    for column in columns:
        records[column.name] = column.to_numpy()
    return records

"""A block-wise reader of VMS tables of any size, which runs in the background."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import ReadOptions, TableOption
from leadline.core.parallel.executor import create_thread_pool
from leadline.core.tables import RawTable
from leadline.core.tables.chunked_reader import split_source, stream_raw_tables
from leadline.core.tables.discovery import list_inbox_tables
from leadline.core.tables.parsers.dates import resolve_date_order
from leadline.core.tables.reader import convert_possibly_empty_table
from leadline.landings.analysis.compliance.vessel_ids import normalise_vessel_ids
from leadline.landings.domain.pings import MAX_TIMESTAMP, Pings
from leadline.landings.domain.schemas import PINGS

_MAX_THREAD_COUNT = 4  # loading is sequential, so more conversion threads would be idle
PingFile = tuple[Pings, list[str]]  # the valid pings of one table, and notes


class _Block(NamedTuple):
    valid_pings: pl.DataFrame
    row_count: int  # including invalid pings
    skipped_row_count: int
    column_summary: str
    notes: tuple[str, ...]


@contextmanager
def prefetch_pings(sources: Sequence[TableOption], options: ReadOptions) -> Iterator[Iterator[PingFile]]:
    """Read files, directories and frames in a thread that starts immediately and stays one table ahead."""
    paths, notes = list_inbox_tables(source for source in sources if isinstance(source, Path))
    tables: list[TableOption] = [*paths, *(source for source in sources if not isinstance(source, Path))]

    def iterate_results(pending: Future[PingFile] | None) -> Iterator[PingFile]:
        if notes:
            yield Pings.from_parts([]), notes
        while pending:
            current, pending = pending, next(futures, None)
            yield current.result()

    with create_thread_pool(1) as pool:
        cancelled = Event()
        futures = (pool.submit(read_pings, table, options, cancelled) for table in tables)
        try:
            yield iterate_results(next(futures, None))
        finally:
            cancelled.set()


def read_pings(source: TableOption, options: ReadOptions, cancelled: Event | None = None) -> PingFile:
    """Read one table. If `cancelled` is set, raise `CancelledError` after the current block."""
    return resolve_date_order(
        lambda order: _read_ping_table(source, replace(options, date_order=order), cancelled), options.date_order
    )


def _read_ping_table(source: TableOption, options: ReadOptions, cancelled: Event | None) -> PingFile:
    raw_tables = (raw for chunk in split_source(source) for raw in stream_raw_tables(chunk, [PINGS], options))
    if not (blocks := [block for block in _convert_blocks(raw_tables, options, cancelled) if block.row_count]):
        return Pings.from_parts([]), [f"{source}: lists no pings."]
    frame, row_count = pl.concat(block.valid_pings for block in blocks), sum(block.row_count for block in blocks)
    raw_ids = frame["vessel"].unique()
    ids = normalise_vessel_ids(raw_ids.cast(pl.String))
    if ids.has_nulls():
        raw_ids, ids = raw_ids.filter(ids.is_not_null()), ids.drop_nulls()
        frame = frame.filter(pl.col("vessel").is_in(raw_ids.implode()))
    if (invalid_count := row_count - len(frame)) > row_count / 2:
        problem = f"{invalid_count:,} of its {row_count:,} pings have no vessel, time or position"
        raise InputError(problem, "Check its columns, and that latitude and longitude are not swapped", file=source)

    codes = raw_ids.to_physical().to_numpy()
    id_by_code = pl.repeat(ids[0], int(codes.max()) + 1, eager=True).scatter(codes, ids)
    time, lat, lon = (frame[name].to_numpy() for name in ("time", "lat", "lon"))
    notes = [f"{source}: {row_count:,} {PINGS.description}; columns: {blocks[0].column_summary}."]
    notes += [note for block in blocks for note in block.notes]
    if skipped_count := sum(block.skipped_row_count for block in blocks):
        notes.append(f"{source}: skipped {skipped_count:,} total, heading or footnote rows.")
    if invalid_count:
        notes.append(f"{source}: set aside {invalid_count:,} pings with no vessel, time or position.")
    return Pings.from_unsorted(id_by_code, frame["vessel"].to_physical().to_numpy(), time, lat, lon), notes


def _convert_blocks(raw_tables: Iterable[RawTable], options: ReadOptions, cancelled: Event | None) -> list[_Block]:
    """Load the blocks sequentially, which their row numbers require, and convert them concurrently."""
    failed, futures = Event(), list[Future[_Block]]()

    def convert_block(raw: RawTable, loaded: Event) -> _Block:
        def load_columns(indices: list[int]) -> pl.DataFrame:
            columns = raw.load_columns(indices)
            loaded.set()
            return columns

        try:
            table = convert_possibly_empty_table(replace(raw, load_columns=load_columns), PINGS, options)
            pings = _filter_valid_pings(table.frame) if len(table.frame) else table.frame
            return _Block(pings, len(table.frame), table.skipped_row_count, table.column_summary, raw.notes)
        except BaseException:
            failed.set()
            raise
        finally:
            loaded.set()

    with create_thread_pool(_MAX_THREAD_COUNT) as pool:
        for raw in raw_tables:
            futures.append(pool.submit(convert_block, raw, loaded := Event()))
            loaded.wait()
            if cancelled and cancelled.is_set():
                raise CancelledError
            if failed.is_set():
                break
    return [future.result() for future in futures]


def _filter_valid_pings(rows: pl.DataFrame) -> pl.DataFrame:
    lat, lon, time = pl.col("lat"), pl.col("lon"), pl.col("time")
    has_position = lat.is_between(-90, 90) & lon.is_between(-360, 360) & ((lat != 0) | (lon != 0))
    rows = rows.select("vessel", time.dt.epoch("s"), lat, lon)
    rows = rows.filter(has_position, time.is_between(1, MAX_TIMESTAMP - 1), pl.col("vessel").is_not_null())
    if not rows["lon"].is_between(-180, 180).all():
        rows = rows.with_columns(lon=pl.when(lon.abs() > 180).then(lon - 360 * lon.sign()).otherwise(lon))
    return rows.cast({"vessel": pl.Categorical, "lat": pl.Float32, "lon": pl.Float32})

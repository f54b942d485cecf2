"""Streaming of tables of any size, as a sequence of `RawTable` blocks."""

import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import compression, raw_table
from leadline.core.tables.compression import translate_read_errors
from leadline.core.tables.decoding import open_utf8
from leadline.core.tables.discovery import is_table_file
from leadline.core.tables.header import HeaderScorer, build_header_scorer
from leadline.core.tables.raw_table import PARQUET_SUFFIXES, RawTable, TableSource
from leadline.core.tables.schema import Schema

ROWS_PER_BLOCK = 1_000_000  # for Parquet files and data frames
CHARACTERS_PER_BLOCK = 8 * 1024**2  # for text files
_MAX_ROW_LENGTH = 1024**2


@dataclass(frozen=True)
class TableChunk:
    """The input of one task: a file, a member of a zip archive, or a row range of a Parquet file or data frame."""

    name: str
    source: Path | pl.DataFrame
    member: str | None = None
    rows: range | None = None
    header: list[str] | None = None  # set only for a data frame


def split_source(source: TableSource) -> list[TableChunk]:
    """Split a table into chunks that can be read independently."""
    if not isinstance(source, str | os.PathLike):
        table = raw_table.open_table(source, [], ReadOptions())
        frame = table.load_columns(list(range(len(table.header))))
        row_ranges = _split_row_range(len(frame))
        return [TableChunk(table.name, frame[rows.start : rows.stop], None, rows, table.header) for rows in row_ranges]
    compression.require_file(Path(source))
    name, path = str(source), Path(source).absolute()
    with translate_read_errors(name):
        if path.suffix.lower() in PARQUET_SUFFIXES:
            row_count = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
            return [TableChunk(name, path, rows=rows) for rows in _split_row_range(row_count)]
        if path.suffix.lower() != ".zip":
            return [TableChunk(name, path)]
        with zipfile.ZipFile(path) as archive:
            members = compression.list_members(archive)
    if len(members) == 1:
        return [TableChunk(name, path, members[0])]
    if not (table_members := [member for member in members if is_table_file(path, member)]):
        raise InputError("contains no tables", "Check the download", file=name)
    return [TableChunk(f"{name} ({member})", path, member) for member in table_members]


def _split_row_range(row_count: int) -> list[range]:
    return [
        range(start, min(start + ROWS_PER_BLOCK, row_count)) for start in range(0, max(row_count, 1), ROWS_PER_BLOCK)
    ]


def stream_raw_tables(chunk: TableChunk, schemas: Sequence[Schema], options: ReadOptions) -> Iterator[RawTable]:
    """Yield the rows of `chunk` in blocks that share its header and keep their row numbers."""
    if isinstance(chunk.source, Path) and not chunk.source.exists():
        remedy = "On a cluster, every worker needs the file at this path"
        raise InputError("does not exist on the worker that reads it", remedy, file=chunk.source)
    if chunk.rows is not None:
        yield _open_columnar_chunk(chunk, chunk.rows)
        return
    assert isinstance(chunk.source, Path)
    name = chunk.name
    with translate_read_errors(name), compression.open_decompressed(chunk.source, chunk.member) as (stream, suffix):
        if suffix in (*PARQUET_SUFFIXES, *raw_table.WORKBOOK_SUFFIXES):  # these formats need random access
            data = compression.read_stream(stream, chunk.source)
            yield raw_table.open_bytes(data, suffix, name, schemas, options)
            return
        text = open_utf8(stream, name, options.encoding)
        if raw_table.is_json_lines(text.peek(), suffix, name):
            yield from _stream_json_lines(_read_text_blocks(text, name, has_quoting=False), name)
        else:
            blocks = _read_text_blocks(text, name, has_quoting=True)
            yield from _stream_delimited(blocks, name, build_header_scorer(schemas, options))


def _open_columnar_chunk(chunk: TableChunk, rows: range) -> RawTable:
    with translate_read_errors(chunk.name):
        if isinstance(chunk.source, pl.DataFrame):
            frame = chunk.source.lazy()
        else:
            frame = pl.scan_parquet(chunk.source, glob=False).slice(rows.start, len(rows))
        header = chunk.header or frame.collect_schema().names()

    def load_columns(positions: list[int]) -> pl.DataFrame:
        with translate_read_errors(chunk.name):
            return frame.select(pl.nth(i).alias(str(i)) for i in positions).collect()

    return RawTable(chunk.name, header, rows.start + 1, load_columns)


def _read_text_blocks(stream: IO[bytes], name: str, *, has_quoting: bool) -> Iterator[bytes]:
    """Yield blocks of complete rows of a UTF-8 stream."""
    with io.TextIOWrapper(stream, "utf-8") as text:
        while block := text.read(CHARACTERS_PER_BLOCK):
            tail = text.readline(_MAX_ROW_LENGTH)
            in_quotes = has_quoting and '"' in block + tail and (block.count('"') + tail.count('"')) % 2
            while in_quotes and len(tail) < _MAX_ROW_LENGTH and (line := text.readline(_MAX_ROW_LENGTH)):
                tail, in_quotes = tail + line, line.count('"') % 2 == 0
            if len(tail) >= _MAX_ROW_LENGTH and not in_quotes:
                raise InputError("has a row of over a million characters", "Check its format", file=name)
            yield (block + tail).encode()


def _stream_json_lines(blocks: Iterator[bytes], name: str) -> Iterator[RawTable]:
    first_row = 1
    for block in blocks:
        if not block.isspace():
            yield raw_table.open_json_lines(block, name, first_row)
        first_row += block.count(b"\n")


def _stream_delimited(blocks: Iterator[bytes], name: str, score_header: HeaderScorer) -> Iterator[RawTable]:
    """The caller must load each block before requesting the next, whose row numbers continue from it."""
    first_table = raw_table.open_delimited(next(blocks, b""), name, score_header)
    header, separator, next_row = first_table.header, first_table.separator or ",", first_table.first_row

    def add_row_counter(table: RawTable) -> RawTable:
        def load_columns(positions: list[int]) -> pl.DataFrame:
            nonlocal next_row
            frame = table.load_columns(positions)
            next_row = table.first_row + len(frame)
            return frame

        return replace(table, load_columns=load_columns)

    yield add_row_counter(first_table)
    del first_table  # releases the first block's bytes
    blank_header = (separator * (len(header) - 1) + "\n").encode()
    for block in blocks:
        yield add_row_counter(raw_table.open_delimited_rows(blank_header + block, 0, name, header, next_row, separator))

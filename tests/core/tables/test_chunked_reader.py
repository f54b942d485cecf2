import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import Column, Schema, chunked_reader, read_table
from leadline.core.tables.reader import convert_possibly_empty_table

SCHEMA = Schema("rows", (Column("id", "id", required=True), Column("name"), Column("kg", "number")))


def read_streamed(path):
    tables = (
        table
        for chunk in chunked_reader.split_source(path)
        for table in chunked_reader.stream_raw_tables(chunk, [SCHEMA], ReadOptions())
    )
    frames = [convert_possibly_empty_table(table, SCHEMA, ReadOptions()).frame for table in tables]
    return pl.concat(frame for frame in frames if len(frame))


LINES = st.lists(
    st.sampled_from(["7,Åsa,1.5", '8,"two\nlines, ""quoted""",2', "", "9", ",,", "id,name,kg", "Total,,3.5"])
)


@given(
    LINES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(25, 90),
)
def test_stream_raw_tables_any_block_size_equals_read_table(lines, encoding, newline, size):
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunked_reader, "CHARACTERS_PER_BLOCK", size)
        path = Path(directory) / "table.csv"
        path.write_bytes(newline.join(["Catch", "", "id,name,kg", "001,Zoë,4", *lines]).encode(encoding))
        assert read_streamed(path).equals(read_table(path, SCHEMA).frame)


@pytest.mark.parametrize(
    ("line", "message"), [("5,x,many", "not a number"), ("5,x,1,2", "more cells"), ('5,"x,1', "never closed")]
)
def test_stream_raw_tables_error_in_late_block_reports_its_row(write_file, monkeypatch, line, message):
    monkeypatch.setattr(chunked_reader, "CHARACTERS_PER_BLOCK", 100)
    with pytest.raises(InputError, match=f"row 502.*{message}"):
        read_streamed(write_file("id,name,kg\n" + "1,a,2\n" * 500 + line + "\n" + "1,a,2\n" * 50))


def test_stream_raw_tables_character_split_by_sample_keeps_encoding(write_file):
    for padding in ("", "x"):
        path = write_file(f"id,name,kg\n1,{padding}a,2\n" + f"1,{'é' * 999},2\n" * 40)
        assert read_streamed(path)["name"][-1] == "é" * 999


def test_stream_raw_tables_overlong_row_raises(write_file, monkeypatch):
    monkeypatch.setattr(chunked_reader, "CHARACTERS_PER_BLOCK", 100)
    with pytest.raises(InputError, match="over a million characters"):
        read_streamed(write_file("id,name\n" + "x" * 2_000_000))

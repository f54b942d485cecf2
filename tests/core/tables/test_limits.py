"""Small files that would expand beyond memory are rejected, and files just within the limits are read."""

import zipfile

import openpyxl
import polars as pl
import pytest
from openpyxl.styles import Font

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import Column, Schema, limits, read_table, write_table
from leadline.core.tables.chunked_reader import split_source, stream_raw_tables

SCHEMA = Schema("tickets", (Column("ticket", "id", required=True),))
CODECS = ["gz", "bz2", "xz", "zst", "zip"]


def stream_first_column(path):
    return [
        table.load_columns([0])
        for chunk in split_source(path)
        for table in stream_raw_tables(chunk, [SCHEMA], ReadOptions())
    ]


@pytest.mark.parametrize("codec", CODECS)
def test_read_table_compressed_file_over_size_limit_raises(tmp_path, monkeypatch, codec):
    write_table(pl.DataFrame({"ticket": range(5000)}), path := tmp_path / f"a.csv.{codec}")
    assert len(read_table(path, SCHEMA).frame) == 5000
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    with pytest.raises(InputError, match=r"over the limit of .* GiB"):
        read_table(path, SCHEMA)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("read_file", [stream_first_column, lambda path: read_table(path, SCHEMA)])
def test_readers_compression_ratio_over_limit_raise(tmp_path, monkeypatch, codec, read_file):
    monkeypatch.setattr(limits, "RATIO_EXEMPT_BYTES", 100_000)
    write_table(pl.DataFrame({"ticket": range(50_000)}), tmp_path / f"typical.csv.{codec}")
    write_table(pl.DataFrame({"ticket": ["1" * 99] * 20_000}), tmp_path / f"repetitive.csv.{codec}")
    assert read_file(tmp_path / f"typical.csv.{codec}")
    monkeypatch.setattr(limits, "MAX_COMPRESSION_RATIO", 100)
    with pytest.raises(InputError, match="times its size"):
        read_file(tmp_path / f"repetitive.csv.{codec}")


def test_read_table_distant_cell_raises_only_if_it_has_a_value(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["ticket"]), workbook.active.append(["1"])
    workbook.active["XFD1048576"].font = Font(bold=True)
    workbook.save(tmp_path / "formatted.xlsx")
    assert read_table(tmp_path / "formatted.xlsx", SCHEMA).frame["ticket"].to_list() == ["1"]

    workbook.active["XFD1048576"] = "x"
    workbook.save(tmp_path / "distant.xlsx")
    with zipfile.ZipFile(tmp_path / "distant.zip", "w") as archive:
        archive.write(tmp_path / "distant.xlsx", "distant.xlsx")
    for name in ("distant.xlsx", "distant.zip"):
        with pytest.raises(InputError, match="out to XFD1048576"):
            read_table(tmp_path / name, SCHEMA)


def test_read_table_json_over_depth_or_width_limit_raises(write_file):
    def write_nested_json(depth):
        return write_file('{"ticket":1}\n{"ticket":2,"a":' + '{"a":' * depth + "1" + "}" * depth + "}", "a.jsonl")

    assert len(read_table(write_nested_json(20), SCHEMA).frame) == 2
    with pytest.raises(InputError, match=r"row 2: .* levels of nesting"):
        read_table(write_nested_json(900), SCHEMA)
    with pytest.raises(InputError, match="20,000 columns"):
        read_table(write_file("".join(f'{{"k{i}":1}}\n' for i in range(30_000)), "a.jsonl"), SCHEMA)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_read_table_over_cell_limit_raises(tmp_path, monkeypatch, name):
    schema = Schema("tickets", tuple(Column(f"c{i}") for i in range(40)))
    write_table(pl.DataFrame({f"c{i}": range(100) for i in range(40)}), tmp_path / name)
    assert len(read_table(tmp_path / name, schema).frame) == 100
    monkeypatch.setattr(limits, "MAX_CELLS", 3000)
    with pytest.raises(InputError, match="3,000 cells"):
        read_table(tmp_path / name, schema)

"""Whole and streamed files are decoded alike: exactly, or not at all."""

import gzip
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline import InputError, SettingError
from leadline.core.options import ReadOptions, parse_options
from leadline.core.tables import Column, Schema, decoding, read_table
from leadline.core.tables.chunked_reader import split_source, stream_raw_tables
from leadline.core.tables.discovery import find_tables

SCHEMA = Schema("vessels", (Column("id", "id", required=True), Column("name")))
WESTERN_NAMES = ["NIÑA1", "É", "Conceição", "Guðþór", "Hyvää", "Ærø", "Rock\u2019n\u2019Roll", "45°N", "€ 5", "————"]
FOREIGN_NAMES = [("gbk", "海丰"), ("gbk", "福远渔7861"), ("cp1251", "Мир"), ("cp1251", "Капитан Лебедь")]
FOREIGN_NAMES += [("cp932", "大洋丸"), ("cp932", "さくら"), ("cp949", "동원"), ("big5", "大旺")]
JSON_LINES = '{"id":1,"name":"Åsa"}\n{"id":2,"name":"Bo"}\n'


def read_whole_names(path, **options):
    return read_table(path, SCHEMA, ReadOptions(**options)).frame["name"].to_list()


def read_streamed_names(path, **options):
    tables = (raw for chunk in split_source(path) for raw in stream_raw_tables(chunk, [SCHEMA], ReadOptions(**options)))
    return pl.concat(table.load_columns([1]) for table in tables).to_series().to_list()


@pytest.fixture(params=[read_whole_names, read_streamed_names])
def read_names(request):
    return request.param


def build_csv(*names, padding_row_count=0):
    return "id,name\n" + "1,Ann\n" * padding_row_count + "".join(f"2,{name}\n" for name in names)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_readers_first_non_ascii_byte_after_two_megabytes_is_decoded(write_file, read_names, encoding):
    path = write_file(gzip.compress(build_csv("PEÑA", padding_row_count=400_000).encode(encoding)), "a.csv.gz")
    assert read_names(path)[-2:] == ["Ann", "PEÑA"]


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(st.sampled_from(WESTERN_NAMES), min_size=1, max_size=5),
    st.sampled_from(["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.integers(4, 40),
)
def test_readers_western_names_any_block_size_round_trip(tmp_path_factory, names, encoding, block_size):
    path = tmp_path_factory.getbasetemp() / "western.csv"
    path.write_bytes(build_csv(*names).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BYTES_PER_BLOCK", block_size)
        assert read_whole_names(path) == read_streamed_names(path) == names


@pytest.mark.parametrize(("encoding", "name"), FOREIGN_NAMES)
def test_readers_other_encoding_requires_encoding_option(write_file, read_names, monkeypatch, encoding, name):
    monkeypatch.setattr(decoding, "BYTES_PER_BLOCK", 100)
    path = write_file(build_csv(name, padding_row_count=50), encoding=encoding)
    with pytest.raises(InputError, match=r"row 52: .*--encoding"):
        read_names(path)
    assert read_names(path, encoding=encoding)[-1] == name


@pytest.mark.parametrize("block_size", [20, 1000])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8"), ("utf-8-sig", "cp1252")])
def test_readers_concatenated_encodings_raise(write_file, read_names, monkeypatch, encodings, block_size):
    monkeypatch.setattr(decoding, "BYTES_PER_BLOCK", block_size)
    path = write_file(build_csv("Peña", *["Ann"] * 20).encode(encodings[0]) + "3,Peña\n".encode(encodings[1]))
    with pytest.raises(InputError, match="--encoding"):
        read_names(path)


def test_readers_truncated_last_character_raises(write_file, read_names):
    with pytest.raises(InputError, match=r"row 2: .*0xc3 is invalid"):
        read_names(write_file("id,name\n1,Zoë".encode("utf-8-sig")[:-1]))


def test_readers_encoding_option_never_garbles_a_unicode_file(write_file, read_names):
    assert read_names(write_file(build_csv("Peña"), encoding="utf-8-sig"), encoding="cp1251") == ["Peña"]
    path = write_file(build_csv("Peña"))
    with pytest.raises(InputError, match="valid UTF-8, but --encoding is cp1251"):
        read_names(path, encoding="cp1251")
    assert read_names(path, encoding="other.csv:cp1251") == ["Peña"]
    assert read_names(path, encoding="other.csv:gbk;table.csv:cp1252") == ["PeÃ±a"]


def test_readers_utf16_with_no_byte_order_mark_requires_encoding_option(write_file, read_names):
    path = write_file(build_csv("Ann"), encoding="utf-16-le")
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read_names(path)
    assert read_names(path, encoding="utf-16-le") == ["Ann"]


@pytest.mark.parametrize("encoding", ["klingon", "hex", "a.csv:"])
def test_parse_options_unknown_encoding_raises(encoding):
    with pytest.raises(SettingError, match="--encoding"):
        parse_options(ReadOptions, {"encoding": encoding})


@pytest.mark.parametrize(("name", "encoding"), [("a.json", "utf-8"), ("a.txt", "utf-16")])
def test_readers_json_lines_are_identified_by_content(write_file, read_names, name, encoding):
    assert read_names(write_file(JSON_LINES, name, encoding)) == ["Åsa", "Bo"]


@pytest.mark.parametrize("text", ['[{"id":1,"name":"Bo"}]', '{\r\n "id": [1]\r\n}'])
def test_readers_json_document_raises(write_file, read_names, text):
    with pytest.raises(InputError, match="not JSON Lines"):
        read_names(write_file(text, "a.json"))


def test_find_tables_and_split_source_include_json_files_only_if_json_lines(write_file, tmp_path):
    paths = [write_file(JSON_LINES, "a.json"), write_file(build_csv("Cy")), write_file('{"id":1}\n', "recipe.json")]
    assert find_tables([tmp_path]) == paths[:2]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    assert read_streamed_names(tmp_path / "all.zip") == ["Åsa", "Bo", "Cy"]

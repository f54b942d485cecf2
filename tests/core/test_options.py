import pickle
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pytest

from leadline import InputError, OutputError, SettingError
from leadline.core.io.output_validation import collect_option_paths, to_source_list, validate_output_table_path
from leadline.core.options import ReadOptions, TableOption, parse_options
from leadline.core.tables import ROW, Column, Schema, convert_table, read_table
from leadline.core.tables.chunked_reader import split_source, stream_raw_tables
from leadline.core.tables.discovery import find_tables

SCHEMA = Schema("rows", (Column("id", "id", required=True), Column("kg", "number")))
COLUMNS = {"id": ["001", "002"], "kg": [1.5, 2.0]}


@dataclass(frozen=True, kw_only=True)
class ExampleOptions(ReadOptions):
    hauls: TableOption | None = None
    permits: tuple[TableOption, ...] = ()
    waters: Path | None = None


@pytest.fixture(params=["polars", "pandas", "result"])
def source(request):
    frame = pl.DataFrame(COLUMNS)
    return {"polars": frame, "pandas": pd.DataFrame(COLUMNS), "result": SimpleNamespace(table=frame)}[request.param]


def test_parse_options_scalars_and_none_are_normalised():
    options = parse_options(ExampleOptions, {"hauls": "a.csv", "permits": "b.csv", "columns": None, "out": "ignored"})
    assert options == ExampleOptions(hauls=Path("a.csv"), permits=(Path("b.csv"),))
    assert parse_options(ExampleOptions, {"permits": None}).permits == ()


@pytest.mark.parametrize("arguments", [{"decimal": "dot"}, {"hauls": 3}, {"waters": pl.DataFrame(COLUMNS)}])
def test_parse_options_invalid_value_names_option(arguments):
    with pytest.raises(SettingError, match=f"{next(iter(arguments))} cannot be"):
        parse_options(ExampleOptions, arguments)


def test_parse_options_in_memory_table_survives_reparsing_and_comparison(source):
    options = parse_options(ExampleOptions, {"hauls": source, "permits": [source, "b.csv"]})
    assert parse_options(ExampleOptions, vars(options)) == options
    assert options != parse_options(ExampleOptions, {"hauls": pl.DataFrame({"a": [1]})})
    assert options.hauls and collect_option_paths(options) == [Path("b.csv")]


def test_read_table_in_memory_table_gives_its_rows_under_option_name(source):
    options = pickle.loads(pickle.dumps(parse_options(ExampleOptions, {"permits": source})))
    table = read_table(options.permits[0], SCHEMA)
    assert table.frame.drop(ROW).to_dict(as_series=False) == COLUMNS and table.file == "data frame (permits)"
    with pytest.raises(InputError, match=r"data frame \(permits\): has no 'port' column"):
        read_table(options.permits[0], Schema("ports", (Column("port", required=True),)))


@pytest.mark.parametrize("is_option", [True, False])
def test_split_source_in_memory_table_streams_same_rows_as_read_table(source, monkeypatch, is_option):
    monkeypatch.setattr("leadline.core.tables.chunked_reader.ROWS_PER_BLOCK", 1)
    source = parse_options(ExampleOptions, {"hauls": source}).hauls if is_option else source
    [discovered] = find_tables(to_source_list(source))
    blocks = [
        block for chunk in split_source(discovered) for block in stream_raw_tables(chunk, [SCHEMA], ReadOptions())
    ]
    frames = [convert_table(block, SCHEMA, ReadOptions()).frame for block in blocks]
    assert discovered is source and len(frames) == 2 and pl.concat(frames).equals(read_table(source, SCHEMA).frame)


def test_validate_output_table_path_in_memory_inputs_are_ignored(source, tmp_path):
    options = parse_options(ExampleOptions, {"hauls": source, "permits": [source, tmp_path / "permits.csv"]})
    assert validate_output_table_path(tmp_path / "out.csv", [source], options) == tmp_path / "out.csv"
    with pytest.raises(OutputError, match="already an input"):
        validate_output_table_path(tmp_path / "permits.csv", [source], options)


def test_read_table_unsupported_object_raises():
    with pytest.raises(InputError, match="A dict is not a table"):
        read_table(COLUMNS, SCHEMA)

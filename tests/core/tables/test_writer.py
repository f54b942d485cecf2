from datetime import date

import openpyxl
import polars as pl
import pytest

from leadline import OutputError
from leadline.core.tables import ROW, Column, Schema, read_table, write_table

TEXTS = ["001", "=1+1", "+x", "-2+3", "@SUM(A1)", "{=1+1}", 'a,"b"\nc']
FRAME = pl.DataFrame({"id": TEXTS}).with_columns(kg=-1.5, day=date(2024, 1, 2))
SCHEMA = Schema("rows", (Column("id", "id"), Column("kg", "number"), Column("day", "date")))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl", "csv.gz", "jsonl.zst", "tsv.zip"])
def test_write_table_any_format_round_trips(tmp_path, suffix):
    write_table(FRAME, tmp_path / f"a.{suffix}")
    assert read_table(tmp_path / f"a.{suffix}", SCHEMA).frame.drop(ROW).equals(FRAME)


def test_write_table_formula_like_text_is_stored_as_text(tmp_path):
    frame = FRAME.rename({"kg": "=kg"})
    write_table(frame, tmp_path / "a.csv")
    written = pl.read_csv(tmp_path / "a.csv")
    assert not any(text.startswith(tuple("=+-@")) for text in [*written["id"], *written.columns])
    write_table(frame, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for cell in [*sheet["A"], *sheet[1]]} == {"s"}


def test_write_table_booleans_are_lowercase_words(tmp_path):
    write_table(pl.DataFrame({"a": [True, False]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "a\ntrue\nfalse\n"


def test_write_table_unknown_suffix_raises(tmp_path):
    with pytest.raises(OutputError, match="no supported format"):
        write_table(FRAME, tmp_path / "a.docx")

import polars as pl
import pytest

from leadline import InputError, OutputError, landings


def test_group_model_directory_or_uniform_catch_raises(fishery, write):
    with pytest.raises(OutputError, match="contains a model"):
        landings.group(fishery / "new_tickets.csv", out=fishery / "model")
    with pytest.raises(InputError, match="fewer than 2 different"):
        landings.group(write("ticket,date,species,weight_kg\n1,2024-01-02,cod,50\n2,2024-01-02,cod,60\n"))


def test_group_prepared_result_equals_lines(fishery):
    lines = pl.read_csv(fishery / "new_tickets.csv")
    assert landings.group(landings.prepare(lines)).table.drop("label").equals(landings.group(lines).table)


def test_group_ticket_with_only_small_weights_has_no_group():
    catch = {"ticket": list("abcd"), "species": ["cod", "cod", "ling", "ling"], "weight_kg": [50, 60, 70, 1]}
    table = landings.group(pl.DataFrame(catch).with_columns(date=20240102)).table
    assert table["group", "membership"].rows() == [(1, 1.0), (1, 1.0), (2, 1.0), (None, None)]


def test_to_html_without_out_equals_written_report(fishery, tmp_path):
    landings.group(fishery / "new_tickets.csv", out=tmp_path)
    assert landings.group(fishery / "new_tickets.csv").to_html() == (tmp_path / "report.html").read_text("utf-8")

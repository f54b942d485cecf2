import polars as pl
import pytest
from otoliths.helpers import set_cell

from leadline import otoliths


def test_predict_budget_picks_flagged_fish_and_largest_errors(model, batch, new_sample):
    youngest = new_sample.fish["age"].arg_min()
    table = batch.with_columns(set_cell(youngest, "wn5000", 1.0))
    ages = otoliths.predict(model, table, budget=60).table
    errors = (ages["predicted_age"] - new_sample.fish["age"]).abs()
    assert (ages["picked"].sum(), ages["check_sample"].sum()) == (60, 20)
    assert ages["picked"][youngest]
    assert errors.filter(ages["picked"]).sum() > 0.5 * errors.sum()
    assert otoliths.predict(model, batch.head(7), budget=99).table["picked"].all()


@pytest.mark.parametrize(("misread_subset", "passed"), [("picked", True), ("check_sample", False)])
def test_predict_with_reads_evaluates_check_sample_only(model, batch, new_sample, tmp_path, misread_subset, passed):
    ages = otoliths.predict(model, batch, budget=60, check=40).table
    is_misread = pl.col("check_sample") if misread_subset == "check_sample" else ~pl.col("check_sample")
    read = pl.when(pl.col("picked") | pl.col("check_sample")).then(new_sample.fish["age"] + 6 * is_misread)
    ages.with_columns(read_age=read).write_csv(tmp_path / "read.csv")
    result = otoliths.predict(model, batch, metadata=tmp_path / "read.csv", out=tmp_path / "ages.csv")
    assert (result.summary["judged"]["passed"], result.summary["judged"]["n"]) == (passed, 40)
    assert result.report == tmp_path / "ages-report" / "report.html"
    assert result.report.is_file()


def test_predict_non_random_reads_gives_no_verdict(model, batch, new_sample):
    old_only = batch.with_columns(age=pl.when(new_sample.fish["age"] > 5).then(new_sample.fish["age"]))
    assert "do not judge the batch" in repr(otoliths.predict(model, old_only))
    partly = otoliths.predict(model, old_only, budget=10)
    assert "not judged yet" in repr(partly)
    assert partly.table.filter("picked")["read_age"].is_null().all()
    assert partly.table["check_sample"].equals(otoliths.predict(model, batch, budget=10).table["check_sample"])

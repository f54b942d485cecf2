import polars as pl
import pytest
from otoliths.helpers import FAST_OPTIONS
from polars.testing import assert_frame_equal

from leadline import otoliths


def test_train_holdout_ages_do_not_affect_model(training_table):
    first = otoliths.train(training_table.head(90), holdout=15, **FAST_OPTIONS)
    is_holdout = pl.col("id").is_in(first.table.filter("held_out")["id"].implode())
    second = otoliths.train(
        training_table.head(90).with_columns(age=pl.col("age") + 9 * is_holdout), holdout=15, **FAST_OPTIONS
    )
    assert (first.summary["fish"], first.summary["holdout"]["n"]) == (75, 15)
    assert_frame_equal(first.table.drop("read_age"), second.table.drop("read_age"))


def test_train_shifted_year_shows_bias_when_held_out(training_table):
    older = training_table.with_columns(age=pl.when(year=2022).then(2 * pl.col("age")).otherwise("age"))
    years = otoliths.train(older.head(200), **FAST_OPTIONS).summary["years_held_out"]["years"]
    assert years[0]["bias"] > 2 > -2 > years[1]["bias"]


def test_train_missing_measurement_errors_are_out_of_fold(training_table, monkeypatch):
    monkeypatch.setattr("leadline.otoliths.model.postprocessing._is_correction_beneficial", lambda *_: True)
    trained = otoliths.train(training_table.head(80), model="pls", repeats=1)
    error = (trained.table["estimate"] - trained.table["read_age"]).abs().mean()
    assert trained.summary["missing_measurements"][0] == {"hidden": [], "mae": pytest.approx(error)}

import numpy as np
import polars as pl
import pytest
from otoliths.helpers import FAST_OPTIONS, SPECTRAL_COLUMNS
from polars.testing import assert_frame_equal

from leadline import otoliths
from leadline.otoliths.simulation.scans import add_scan_noise


def test_train_reported_error_matches_error_on_new_fish(trained, ages, new_sample):
    reported = trained.summary["out_of_fold"]
    assert (ages["predicted_age"] - new_sample.fish["age"]).abs().mean() == pytest.approx(reported["mae"], rel=0.25)
    assert reported["sad"] == (trained.table["predicted_age"] - trained.table["read_age"]).abs().sum()
    assert trained.summary["skill"]["value"] > 0.7
    assert [row["year"] for row in trained.summary["years_held_out"]["years"]] == [2021, 2022]
    assert list(trained.summary["models"]) == ["gp", "pls"]


def test_train_shuffled_ages_has_no_skill_and_flags_all_fish(training_table, batch):
    result = otoliths.train(training_table.head(150).with_columns(pl.col("age").shuffle(0)), **FAST_OPTIONS)
    assert result.summary["out_of_fold"]["r_squared"] < 0.05
    assert "No skill" in repr(result)
    assert otoliths.predict(result.model, batch.head(20)).table["needs_reader"].all()


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({"covariates": "none"}, []),
        ({"spectra": False}, ["otolith_weight", "length", "weight", "depth", "latitude"]),
        ({"spectra": False, "covariates": "otolith_weight"}, ["otolith_weight"]),
        ({"model": "pls", "covariates": ["fish_length,sex", "width"]}, ["length", "sex", "width"]),
        ({"model": "gp", "wavenumbers": (4000, 5200), "covariates": ["month", "day"]}, ["month", "day"]),
    ],
)
def test_train_each_model_and_covariate_set_predicts_accurately(training_table, batch, new_sample, options, used):
    width = pl.col("length_cm").sqrt().alias("width")
    model = otoliths.train(training_table.head(120).with_columns(width), **options, **FAST_OPTIONS).model
    assert model.covariates == used
    predicted = otoliths.predict(model, batch.with_columns(width)).table["predicted_age"]
    assert (predicted - new_sample.fish["age"]).abs().mean() < 2.6


def test_train_same_seed_is_independent_of_jobs(training_table):
    one, two, other = (
        otoliths.train(training_table.head(80), jobs=jobs, seed=seed, **FAST_OPTIONS).table
        for jobs, seed in ((1, 0), (2, 0), (1, 1))
    )
    assert_frame_equal(one, two, check_exact=True)
    assert not one.equals(other)


def test_train_ten_fish_succeeds_with_warning(training_table, batch, tmp_path):
    result = otoliths.train(training_table.head(10), studies=True, repeats=1, out=tmp_path)
    assert "intervals are imprecise" in repr(result)
    assert len(otoliths.predict(tmp_path, batch.head(1)).table) == 1


def test_train_on_repeat_scans_accepts_single_scans(training_table, batch):
    table, rng = training_table.head(100), np.random.default_rng(0)
    points = table.select(SPECTRAL_COLUMNS)
    scans = [table.with_columns(pl.DataFrame(add_scan_noise(points.to_numpy(), rng), points.columns)) for _ in range(4)]
    model = otoliths.train(pl.concat(scans), **FAST_OPTIONS).model
    assert otoliths.predict(model, batch).summary["doubts"]["unlike"] < 10

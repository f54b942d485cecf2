import numpy as np
import polars as pl
import pytest
from otoliths.helpers import FAST_OPTIONS, SPECTRAL_COLUMNS
from polars.testing import assert_frame_equal

from leadline import InputError, SettingError, otoliths


def test_train_repeat_scans_and_duplicates_do_not_leak(training_table):
    table = training_table.head(60).with_columns(pl.col("age").shuffle(0))
    spectra = table.select(SPECTRAL_COLUMNS)
    noise = np.random.default_rng(0).normal(0, 1e-6, spectra.shape)
    repeat_scans = table.with_columns(pl.DataFrame(spectra.to_numpy() + noise, spectra.columns).cast(pl.Float32))
    copies = table.with_columns(id="copy" + pl.col("id"), fish="9" + pl.col("fish"))
    result = otoliths.train(pl.concat([table, repeat_scans, copies]), **FAST_OPTIONS)
    assert (result.summary["fish"], result.summary["scans"], len(result.set_aside)) == (60, 120, 60)
    assert not result.summary["skilful"]


def test_train_unnamed_column_is_not_a_covariate(training_table):
    table = training_table.head(80)
    without_rings, with_rings = (
        otoliths.train(row, **FAST_OPTIONS) for row in (table, table.with_columns(rings="age"))
    )
    assert_frame_equal(without_rings.table, with_rings.table)
    with pytest.raises(SettingError, match="cannot be used as a measurement"):
        otoliths.train(table, covariates="TMA")


def test_train_missing_values_and_outliers_are_reported(training_table):
    row = pl.int_range(100)
    table = training_table.head(100).with_columns(
        pl.when(row == 0).then(SPECTRAL_COLUMNS.shuffle(0) * 0 + np.float32(0.2)).otherwise(SPECTRAL_COLUMNS),
        length_cm=pl.col("length_cm") * pl.when(row == 1).then(10).otherwise(1),
        weight_kg=pl.when(row % 10 != 2).then("weight_kg"),
        depth_m=pl.when(row < 20).then("depth_m"),
        age=pl.when(row != 3).then("age"),
    )
    table = table.with_columns(wn5000=pl.when(row == 4).then(9).otherwise("wn5000"))
    result = otoliths.train(table, **FAST_OPTIONS)
    notes = "\n".join(result.notes)
    assert result.summary["fish"] == 97
    assert f"length is implausible, and taken as missing, for 1 fish: {table['id'][1]}" in notes
    assert "weight is missing, for 10 fish" in notes
    assert "depth is not used" in notes
    assert dict(result.set_aside.select("id", "reason").rows())[table["id"][4]].endswith("unlike the others")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.head(9), {}, "at least 10 aged fish, and there are 9"),
        (lambda table: table, {"holdout": 25}, "less 25 held out"),
        (
            lambda table: table.with_columns(
                length_cm=pl.col("length_cm") * 10 ** (pl.col("year") - 2021), age=pl.col("age") % 3
            ),
            {},
            "units differ",
        ),
        (lambda table: table.drop("age"), {}, "No fish has a read age"),
        (lambda table: table.with_columns(age=4), {}, "Every fish has the age 4"),
        (lambda table: table.select("id", "age"), {}, "neither spectra nor measurements"),
        (lambda table: table, {"covariates": "girth"}, "'girth' cannot be used, since no table gives it"),
        (lambda table: table.drop("id").with_columns(species="sex"), {}, "several species"),
        (lambda table: table, {"model": "gp", "with_fcnn": True}, "cannot be combined with"),
    ],
)
def test_train_invalid_sample_raises(training_table, tmp_path, change, options, message):
    with pytest.raises((InputError, SettingError), match=message):
        otoliths.train(change(training_table.head(30)), out=tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()

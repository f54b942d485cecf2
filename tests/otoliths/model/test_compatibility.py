import polars as pl
import pytest
from otoliths.helpers import MEASUREMENT_COLUMNS, SPECTRAL_COLUMNS
from polars.testing import assert_frame_equal

from leadline import ModelError, otoliths


@pytest.mark.parametrize(
    ("name", "factor", "is_only_measurement"),
    [
        ("length_cm", 10, False),
        ("weight_kg", 2.2046, False),
        ("weight_kg", 1000, True),
        ("otolith_weight_g", 10, False),
        ("otolith_weight_g", 0.1, True),
    ],
)
def test_predict_wrong_unit_raises(model, batch, name, factor, is_only_measurement):
    table = batch.with_columns(pl.col(name) * factor).drop(
        set(MEASUREMENT_COLUMNS) - {name} if is_only_measurement else []
    )
    with pytest.raises(ModelError, match=f"{name.rpartition('_')[0]} is about .* The unit or the species differs"):
        otoliths.predict(model, table)


def test_predict_other_stated_unit_gives_same_ages(model, batch, ages):
    table = batch.with_columns(length_mm=pl.col("length_cm") * 10, weight_g=pl.col("weight_kg") * 1000)
    assert_frame_equal(otoliths.predict(model, table.drop("length_cm", "weight_kg")).table, ages)


def test_predict_other_species_raises_or_excludes(model, batch):
    hake = batch.head(4).with_columns(pl.col("id").str.replace("SIMU", "PWHT"))
    with pytest.raises(ModelError, match="these fish are pacific hake"):
        otoliths.predict(model, hake)
    mixed = otoliths.predict(model, pl.concat([hake, batch.tail(3)]))
    assert (len(mixed.table), len(mixed.set_aside)) == (3, 4)
    assert len(otoliths.predict(model, hake, species="SIMU").table) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop("simulated"), "trained on simulated data"),
        (lambda table: table.drop(SPECTRAL_COLUMNS), "needs spectra"),
        (lambda table: table.drop("wn3952", "wn3960"), "from 8000 to 3968. Spectra are never extrapolated"),
    ],
)
def test_predict_incompatible_batch_raises(model, batch, change, message):
    with pytest.raises(ModelError, match=message):
        otoliths.predict(model, change(batch))


def test_predict_unit_stated_on_one_side_checks_scale(training_table, batch):
    training_data = training_table.select("id", "age", "simulated", otolith_weight=pl.col("otolith_weight_g") * 10)
    model = otoliths.train(training_data, model="pls", repeats=1, folds=3).model
    old = batch.select("id", "simulated", "otolith_weight_g").sort("otolith_weight_g")[200:250]
    with pytest.raises(ModelError, match="do not match the model's sizes"):
        otoliths.predict(model, old.with_columns(pl.col("otolith_weight_g") * 1.2))
    same = old.with_columns(pl.col("otolith_weight_g") * 10)
    assert "The training fish stated no unit for otolith_weight" in repr(otoliths.predict(model, same))

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from otoliths.helpers import MEASUREMENT_COLUMNS, set_cell
from polars.testing import assert_frame_equal

from leadline import OutputError, otoliths
from leadline.otoliths.simulation.scans import simulate_fish


def compute_coverage(ages, read):
    return read.is_between(ages["age_low"], ages["age_high"]).mean()


def test_predict_default_options_gives_documented_columns(ages):
    assert ages.columns[:11] == [
        *("id", "estimate", "quantile_low", "quantile_high", "repeats", "predicted_age"),
        *("age_low", "age_high", "read_age", "needs_reader", "note"),
    ]
    assert ages["estimate"].is_between(ages["quantile_low"], ages["quantile_high"]).all()
    assert ages["predicted_age"].is_between(ages["age_low"], ages["age_high"]).all()
    assert ages["needs_reader"].to_list() == ages["note"].is_not_null().to_list()
    assert set(ages["note"].drop_nulls()) <= {"the interval is too wide to use"}


def test_predict_each_age_band_and_level_has_target_coverage(model):
    new = simulate_fish(2000, seed=5).to_table()
    ages = otoliths.predict(model, new).table
    for low, high in ((0, 2), (3, 9), (10, 99)):
        band = ages.filter(pl.col("predicted_age").is_between(low, high))
        assert 0.85 < compute_coverage(band, band["read_age"]) < 0.985
    assert 0.5 < compute_coverage(otoliths.predict(model, new, level=0.5).table, new["age"]) < 0.8


@settings(max_examples=8)
@given(rows=st.lists(st.integers(0, 299), min_size=1, max_size=30, unique=True))
def test_predict_any_subset_of_batch_gives_same_ages(model, batch, ages, rows):
    assert_frame_equal(otoliths.predict(model, batch[rows]).table, ages[rows], check_exact=True)


@pytest.mark.parametrize("dropped", [MEASUREMENT_COLUMNS[:1], MEASUREMENT_COLUMNS[1:3], MEASUREMENT_COLUMNS])
def test_predict_missing_measurements_keeps_coverage_and_adds_note(model, batch, new_sample, dropped):
    ages = otoliths.predict(model, batch.drop(dropped)).table
    assert ages["note"].str.contains(f"aged without {dropped[0].rpartition('_')[0]}").all()
    assert compute_coverage(ages, new_sample.fish["age"]) > 0.85


def test_predict_ignored_sizes_widens_intervals(training_table, batch, new_sample):
    model = otoliths.train(training_table, spectra=False, repeats=1, folds=4).model
    complete, partial = (otoliths.predict(model, batch, ignore=names).table for names in ([], MEASUREMENT_COLUMNS[:3]))
    assert (partial["age_high"] - partial["age_low"]).mean() > 1.5 * (complete["age_high"] - complete["age_low"]).mean()
    assert compute_coverage(partial, new_sample.fish["age"]) > 0.85
    without_measurements = otoliths.predict(
        model, batch.head(3).with_columns(set_cell(0, name, None) for name in MEASUREMENT_COLUMNS)
    )
    assert (len(without_measurements.table), len(without_measurements.set_aside)) == (2, 1)


def test_predict_implausible_measurement_is_flagged_and_unused(model, batch):
    changes = (
        set_cell(0, "length_cm", 520),
        set_cell(1, "weight_kg", pl.col("weight_kg") * 2.6),
        set_cell(2, "latitude", 5),
    )
    ages = otoliths.predict(model, batch.with_columns(changes)).table.head(3)
    assert ages["note"].str.extract(r"implausible, and not used: (\w+) [\d.]+(;|$)").to_list() == [
        "length",
        "weight",
        "latitude",
    ]
    assert ages["needs_reader"].all()
    assert ages["estimate"][0] == otoliths.predict(model, batch.head(1).drop("length_cm")).table["estimate"][0]


def test_predict_novel_scan_instrument_or_defect_needs_reader(model, batch):
    table = batch.head(5).with_columns(instrument=pl.lit("Simulated 1"), percent_missing=0)
    table = table.with_columns(
        set_cell(0, "wn5000", pl.col("wn5000") + 0.02),
        set_cell(1, "instrument", pl.lit("MPA 7")),
        set_cell(2, "percent_missing", 25),
    )
    ages = otoliths.predict(model, table, max_width=99).table
    assert ages["note"].to_list() == [
        "the scan is unlike the training scans",
        "scanned on MPA 7, which is new to the model",
        "the otolith is over 10% missing",
        None,
        None,
    ]
    assert ages["needs_reader"].to_list() == [True, True, True, False, False]


def test_predict_repeat_scans_gives_one_row(model, batch, ages):
    twice = otoliths.predict(model, pl.concat([batch.head(5)] * 2)).table
    assert_frame_equal(twice, ages.head(5).with_columns(scans=pl.col("scans") * 2))


def test_predict_training_fish_gives_out_of_fold_age_and_no_verdict(trained, training_table, tmp_path):
    training_table.write_csv(tmp_path / "aged.csv")
    result = otoliths.predict(trained.model, tmp_path / "aged.csv")
    assert_frame_equal(
        result.table["id", "estimate", "predicted_age"], trained.table["id", "estimate", "predicted_age"]
    )
    assert result.table["trained_on"].all()
    assert result.summary["judged"]["passed"] is None
    changed = otoliths.predict(trained.model, training_table.head(1).drop("depth_m")).table
    assert "flatters" in changed["note"][0]


def test_predict_report_in_model_directory_raises(model, batch, tmp_path):
    (tmp_path / "model.json").touch()
    with pytest.raises(OutputError, match="contains a model"):
        otoliths.predict(model, batch, report=tmp_path)


def test_predict_failed_write_leaves_table_and_report_unchanged(model, batch, new_sample, tmp_path):
    read = batch.head(30).with_columns(age=new_sample.fish["age"].head(30))
    report = otoliths.predict(model, read, out=tmp_path / "ages.2024.csv").report
    assert report == tmp_path / "ages.2024-report" / "report.html"
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    blocked = tmp_path / "ages.2024.csv" / "aside.csv"
    with pytest.raises(OutputError):
        otoliths.predict(model, read.head(20), out=tmp_path / "ages.2024.csv", set_aside=blocked)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before

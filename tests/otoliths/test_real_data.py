import polars as pl
import pytest

from leadline import ModelError, otoliths


@pytest.fixture(scope="module")
def sablefish_result(real_data_directory):
    return otoliths.train(real_data_directory / "spectra" / "sablefish.csv", repeats=2)


def test_train_public_tables_meets_accuracy_bounds(real_data_directory, sablefish_result):
    """The benchmark otoliths-folds trains anew for each of ten folds, which is too slow for a test."""
    pollock = otoliths.train(real_data_directory / "spectra" / "pollock.csv", repeats=2)
    for result, mae, ape in ((sablefish_result, 1.9, 13), (pollock, 0.72, 6)):
        scores = result.summary["out_of_fold"]
        assert scores["mae"] <= mae
        assert scores["ape"] <= ape
        assert scores["coverage"]["value"] >= 0.84
    assert len(pollock.summary["years_held_out"]["years"]) == 5


def test_predict_sablefish_model_on_other_scans_raises_or_flags(real_data_directory, sablefish_result):
    directory = real_data_directory / "scans" / "sablefish_2015"
    records = [*directory.glob("*.xlsx"), real_data_directory / "ages" / "sablefish_survey.csv"]
    with pytest.raises(ModelError, match=r"otolith_weight is about 0\.03 g here, and was 0\.031 to 0\.519"):
        otoliths.predict(sablefish_result.model, directory, metadata=records)
    ages = otoliths.predict(sablefish_result.model, directory, metadata=records, ignore="otolith_weight").table
    assert ages.select(pl.corr("estimate", "read_age")).item() > 0.6
    with pytest.raises(ModelError, match="these fish are pacific hake"):
        otoliths.predict(sablefish_result.model, real_data_directory / "scans" / "hake_2019")
    other_instrument = otoliths.predict(sablefish_result.model, real_data_directory / "scans" / "sablefish_2017")
    assert other_instrument.summary["doubts"]["unlike"] == other_instrument.summary["fish"] == 25

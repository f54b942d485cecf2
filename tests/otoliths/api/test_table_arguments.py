"""Every table argument gives the same result from a path, a data frame and the result of another step."""

import pickle

import polars as pl
import pytest
from otoliths.helpers import SPECTRAL_COLUMNS, to_pandas
from polars.testing import assert_frame_equal

from leadline import otoliths

OPTIONS = {"model": "pls", "folds": 3, "repeats": 1}


@pytest.fixture(params=["polars", "pandas", "result"])
def convert_result(request):
    converters = {"polars": lambda result: result.table, "pandas": lambda result: to_pandas(result.table)}
    return converters.get(request.param, lambda result: result)


def test_train_and_predict_in_memory_inputs_equals_files(training_table, batch, convert_result, tmp_path):
    aged = otoliths.read(training_table.head(40), out=tmp_path / "aged.csv")
    new = otoliths.read(batch.head(10), out=tmp_path / "new.csv")
    expected = otoliths.train(tmp_path / "aged.csv", **OPTIONS)
    actual = otoliths.train(convert_result(aged), **OPTIONS)
    assert actual.model.provenance == expected.model.provenance
    assert actual.summary | {"notes": []} == expected.summary | {"notes": []}
    expected.model.save(tmp_path / "model")
    expected_ages = otoliths.predict(tmp_path / "model", tmp_path / "new.csv").table
    for model in (actual, actual.model):
        assert_frame_equal(otoliths.predict(model, convert_result(new)).table, expected_ages, check_exact=True)


def test_read_in_memory_metadata_and_references_equals_files(training_table, batch, convert_result, tmp_path):
    spectra = training_table.head(5).select("id", SPECTRAL_COLUMNS)
    metadata = otoliths.read(training_table.head(5).drop(SPECTRAL_COLUMNS), out=tmp_path / "metadata.csv")
    references = otoliths.read(batch.head(2), out=tmp_path / "references.csv")
    expected = otoliths.read(spectra, metadata=tmp_path / "metadata.csv", references=tmp_path / "references.csv")
    actual = otoliths.read(spectra, metadata=[convert_result(metadata)], references=convert_result(references))
    assert (actual.summary["aged"], actual.summary["references"]) == (5, 2)
    assert_frame_equal(actual.table, expected.table, check_exact=True)


@pytest.mark.parametrize("name", ["agree", "error"])
def test_agree_and_error_in_memory_table_equals_file(trained, convert_result, name, tmp_path):
    trained.table.write_csv(path := tmp_path / "out_of_fold.csv")
    expected = getattr(otoliths, name)(path, reads=["read_age", "predicted_age"])
    actual = getattr(otoliths, name)(convert_result(trained))
    assert actual.summary["simulated"]
    assert actual.summary | {"notes": []} == expected.summary | {"notes": []}


def test_to_html_without_output_renders_each_report(trained, batch):
    predicted = otoliths.predict(trained, batch.head(5).with_columns(age=pl.lit(3)))
    results = {"Otolith ageing model": trained, "A batch of predicted ages": predicted}
    results |= {"Agreement between": otoliths.agree(predicted), "Ageing error for": otoliths.error(trained)}
    for title, result in results.items():
        assert title in pickle.loads(pickle.dumps(result)).to_html()

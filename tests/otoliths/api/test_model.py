import json
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from leadline import OutputError, otoliths

RELEASE_DIRECTORY = Path(__file__).parents[2] / "compatibility" / "release_0_1_0" / "otoliths"


def test_save_then_load_model_predicts_as_function(model, batch, tmp_path):
    model.save(tmp_path / "model")
    loaded = otoliths.load_model(tmp_path / "model")
    assert type(loaded) is type(model) is otoliths.Model
    spectra, metadata = batch.head(30).drop("length_cm"), batch.head(30).select("id", "length_cm")
    expected = otoliths.predict(model, spectra, metadata=metadata, budget=5).table
    assert_frame_equal(loaded.predict(spectra, metadata=metadata, budget=5), expected, check_exact=True)


def test_save_released_model_writes_same_keys_and_arrays(tmp_path):
    otoliths.load_model(RELEASE_DIRECTORY / "model").save(tmp_path)
    expected, actual = (
        json.loads((path / "model.json").read_bytes()) for path in (RELEASE_DIRECTORY / "model", tmp_path)
    )
    assert (actual["model"], actual["arrays_sha256"]) == (expected["model"], expected["arrays_sha256"])


def test_save_over_report_raises(model, tmp_path):
    (tmp_path / "report.html").touch()
    with pytest.raises(OutputError, match="contains a report"):
        model.save(tmp_path)

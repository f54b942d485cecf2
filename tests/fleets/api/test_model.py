import json
import logging
import pickle
import shutil
from pathlib import Path

import polars as pl
import pytest
from damage import FUZZ_ROUND_COUNT, mutate_document
from polars.testing import assert_frame_equal

from leadline import LeadlineError, ModelError, OutputError, fleets
from leadline.fleets.model.metadata import MODEL_FORMAT

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "format_1"


@pytest.mark.parametrize("change", [{"columns": ["hours"]}, {"known": {"a": 99}}, {"folds": 11}, {"threshold": None}])
def test_load_model_invalid_metadata_raises(tmp_path, change):
    directory = shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "model")
    manifest = json.loads((directory / "model.json").read_text())
    manifest["model"] |= change
    assert "manifest_sha256" not in manifest  # so that the values, not the checksum, are validated
    (directory / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="damaged"):
        fleets.load_model(directory)


@pytest.mark.parametrize("format_version", range(1, MODEL_FORMAT.version + 1))
def test_score_stored_format_gives_stored_scores(tmp_path, format_version):
    """Models of every released format must keep their scores. Never regenerate this fixture."""
    directory = FORMAT_1_DIRECTORY.with_name(f"format_{format_version}")
    model = directory if format_version == 1 else directory / "model"  # its private file is beside it
    scored = fleets.score(model, directory / "simulated_vessel_years.csv", vessel_scores=tmp_path / "scores.csv")
    expected = pl.read_csv(directory / "expected.csv", schema_overrides={"mmsi": pl.String, "year": pl.Int32})
    assert_frame_equal(scored.vessel_scores[expected.columns], expected)


def test_score_damaged_manifest_is_rejected_unless_still_consistent(tmp_path):
    shutil.copy(FORMAT_1_DIRECTORY / "arrays.safetensors", tmp_path)
    manifest = json.loads((FORMAT_1_DIRECTORY / "model.json").read_text())
    table = pl.read_csv(FORMAT_1_DIRECTORY / "simulated_vessel_years.csv").drop("ais_type")
    accepted_seeds, model_error_count = [], 0
    for seed in range(120 * FUZZ_ROUND_COUNT):
        (tmp_path / "model.json").write_text(json.dumps(manifest | {"model": mutate_document(manifest["model"], seed)}))
        try:
            assert fleets.score(tmp_path, table).table["high_risk_share"].is_between(0, 1).all()
            accepted_seeds.append(seed)
        except LeadlineError as error:
            model_error_count += isinstance(error, ModelError)
    assert model_error_count > 80 * FUZZ_ROUND_COUNT
    # Release 0.1.0 accepts these seeds, whose damage leaves a valid model.
    assert [seed for seed in accepted_seeds if seed < 120] == [19, 20, 27, 29, 46, 58, 66, 89, 98, 103, 113, 115]


def test_save_loaded_model_writes_same_manifest_and_arrays(training_run, tmp_path):
    source = training_run.directory / "model"
    fleets.load_model(source).save(tmp_path / "copy")
    for name in ("model.json", "arrays.safetensors"):
        assert (tmp_path / "copy" / name).read_bytes() == (source / name).read_bytes()
    with pytest.raises(OutputError, match="report"):
        training_run.trained.model.save(source)


def test_predict_equals_vessel_scores_of_score(training_run, tmp_path):
    model = pickle.loads(pickle.dumps(training_run.trained.model))
    expected = fleets.score(model, training_run.table, vessel_scores=tmp_path / "scores.csv").vessel_scores
    assert isinstance(model, fleets.Model) and len(expected) == len(training_run.table)
    assert_frame_equal(model.predict(training_run.table, jobs=1), expected)


def test_predict_missing_variable_raises_or_logs_warning(training_run, caplog):
    model, table = training_run.trained.model, training_run.table.drop("fishing_hours")
    with pytest.raises(ModelError, match="no values for fishing_hours"):
        model.predict(table)
    with caplog.at_level(logging.WARNING, "leadline"):
        assert len(model.predict(table, allow_missing=True)) == len(table)
    assert "fishing_hours (1,200)" in caplog.text

import json

import pytest

from leadline import OutputError, SettingError, landings


def test_predict_ticket_lines_equals_score(simulation, scored, fishery):
    model, path = simulation.trained.model, fishery / "new_tickets.csv"
    assert isinstance(model, landings.Model)
    assert model.predict(path).equals(scored.table)
    assert model.predict(path, false_flag_rate=0.02)["likely_federal"].sum() > scored.summary["likely_federal"]
    with pytest.raises(SettingError, match="--false-flag-rate"):
        model.predict(path, false_flag_rate=3)


def test_save_loaded_model_writes_same_files(fishery, tmp_path):
    landings.load_model(fishery / "model").save(tmp_path)
    for name in ("model.json", "arrays.safetensors"):
        assert (tmp_path / name).read_bytes() == (fishery / "model" / name).read_bytes()
    assert "reach" in json.loads((tmp_path / "model.json").read_bytes())["model"]


def test_save_directory_with_report_raises(fishery):
    with pytest.raises(OutputError, match="report"):
        landings.load_model(fishery / "model").save(fishery / "model")

"""Files written by release 0.1.0 (commit f896ead) from simulated data. Never regenerate them."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import fleets, landings, otoliths

RELEASE_DIRECTORY = Path(__file__).with_name("release_0_1_0")


def assert_equal_to_expected(table, directory, **tolerances):
    expected = pl.read_csv(directory / "expected.csv", schema_overrides={"ticket": pl.String, "mmsi": pl.String})
    assert_frame_equal(table[expected.columns], expected, check_dtypes=False, **tolerances)


def test_landings_score_stored_model_and_recipe_gives_stored_scores():
    directory = RELEASE_DIRECTORY / "landings"
    assert_equal_to_expected(landings.score(directory / "model", directory / "simulated_prepared.csv").table, directory)


def test_fleets_score_stored_model_and_definitions_gives_stored_scores(tmp_path):
    directory = RELEASE_DIRECTORY / "fleets"
    scored = fleets.score(
        directory / "model", directory / "simulated_vessel_years.csv", vessel_scores=tmp_path / "scores.csv"
    )
    assert_equal_to_expected(scored.vessel_scores, directory)


def test_otoliths_predict_stored_model_gives_stored_ages():
    directory = RELEASE_DIRECTORY / "otoliths"
    predicted = otoliths.predict(directory / "model", directory / "simulated_fish.csv")
    assert_equal_to_expected(predicted.table, directory, abs_tol=1e-3)


@pytest.mark.parametrize("workflow", [landings, otoliths], ids=lambda module: module.__name__)
def test_save_stored_model_writes_same_keys_and_arrays(workflow, tmp_path):
    source = RELEASE_DIRECTORY / workflow.__name__.removeprefix("leadline.") / "model"
    workflow.load_model(source).save(tmp_path / "model")
    expected, actual = (json.loads((path / "model.json").read_bytes()) for path in (source, tmp_path / "model"))
    for manifest in (expected, actual):
        del manifest["leadline_version"], manifest["manifest_sha256"]
    assert actual == expected  # includes arrays_sha256, which covers array names and values


@pytest.mark.parametrize("destination", ["model", "upgraded"])
def test_save_stored_fleets_model_moves_case_keys_to_private_file(tmp_path, destination):
    source = shutil.copytree(RELEASE_DIRECTORY / "fleets" / "model", tmp_path / "model")
    (source / "report.html").write_text("report")
    original = json.loads((source / "model.json").read_bytes())
    table = RELEASE_DIRECTORY / "fleets" / "simulated_vessel_years.csv"
    before = fleets.score(source, table)
    fleets.load_model(source).save(tmp_path / destination)
    manifest = json.loads((tmp_path / destination / "model.json").read_bytes())
    private = json.loads((tmp_path / f"{destination}.private.json").read_bytes())
    assert manifest["model"] | private["model"] == original["model"]
    assert original["model"].keys() - manifest["model"].keys() == {"known", "counts"}
    assert (manifest["data_sha256"], private["data_sha256"]) == ("", original["data_sha256"])
    after = fleets.score(tmp_path / destination, table)
    assert_equal_to_expected(after.audit_input, RELEASE_DIRECTORY / "fleets")
    assert_frame_equal(after.table, before.table)
    assert ["identifies the reported vessels" in str(scored.warnings()) for scored in (before, after)] == [True, False]

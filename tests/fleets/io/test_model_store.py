"""A model directory does not name its cases. The private file beside it does."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import ModelError, fleets
from leadline.fleets.simulation import vessels as simulation

OTHER_PRIVATE_PATH = Path(__file__).parents[1] / "format_2" / "model.private.json"


def recover_mmsis(paths, candidates):
    """Return the `candidates` that occur in the files, as text or as a digest."""
    content = b"\n".join(path.read_bytes() for path in paths)
    tokens = {token.decode()[:16] for token in re.findall(rb"[0-9a-f]{9,}", content)}
    return {mmsi for mmsi in candidates if {mmsi, hashlib.sha256(f"mmsi {mmsi}".encode()).hexdigest()[:16]} & tokens}


@pytest.fixture
def shared_copy(training_run, tmp_path):
    return shutil.copytree(training_run.directory / "model", tmp_path / "model")


def test_train_only_private_file_identifies_cases(training_run):
    candidates, case_mmsis = (set(frame["mmsi"].cast(pl.String)) for frame in (training_run.table, training_run.cases))
    assert recover_mmsis([training_run.directory / "model.private.json"], candidates) == case_mmsis
    paths = list((training_run.directory / "model").iterdir())
    assert len(paths) == 4 and recover_mmsis(paths, candidates) == set()
    data_hash = training_run.trained.model.provenance.data_sha256.encode()
    assert len(data_hash) == 64 and not any(data_hash in path.read_bytes() for path in paths)


def test_train_case_with_unique_gear_flag_and_tag_is_not_singled_out(training_run, small_forests, tmp_path):
    is_case = pl.col("mmsi") == training_run.cases["mmsi"][0]
    is_other = pl.col("mmsi") == training_run.table.join(training_run.cases, on="mmsi", how="anti")["mmsi"][0]
    table = training_run.table.with_columns(
        gear=pl.when(is_case).then(pl.lit("weir")).when(is_other).then(pl.lit("harpoon")).otherwise("gear"),
        flag=pl.when(is_case).then(pl.lit("ISL")).when(is_other).then(pl.lit("NOR")).otherwise("flag"),
    )
    cases = training_run.cases.with_columns(tag=pl.when(is_case).then(pl.lit("seastar")).otherwise("tag"))
    fleets.train(table, cases=cases.with_columns(source=pl.format("newspaper {}", "source")), out=tmp_path / "model")
    for name in ("model.json", "metrics.json", "report.html"):
        text = re.sub(r"base64,[^\"]+", "", (tmp_path / "model" / name).read_text(encoding="utf-8"))
        assert "seastar" not in text and "newspaper" not in text.lower()
        assert (text.count("weir"), text.count("ISL")) == (text.count("harpoon"), text.count("NOR")), name


@pytest.mark.parametrize("has_other_private_file", [False, True])
def test_score_without_private_file_warns_and_changes_only_case_scores(
    training_run, shared_copy, has_other_private_file
):
    if has_other_private_file:
        shutil.copy(OTHER_PRIVATE_PATH, shared_copy.parent)
    expected, actual = (
        fleets.score(path, training_run.table) for path in (training_run.directory / "model", shared_copy)
    )
    assert_frame_equal(expected.audit_input, training_run.trained.model.predict(training_run.table))
    changed = actual.audit_input.filter(pl.col("score") != expected.audit_input["score"])
    assert set(changed["mmsi"]) == set(training_run.cases["mmsi"].cast(pl.String))
    assert ["in-sample" in str(scored.warnings()) for scored in (expected, actual)] == [False, True]


def test_audit_without_private_file_raises_and_training_cases_replace_it(training_run, shared_copy):
    scores = fleets.score(shared_copy, training_run.table)
    cases = pl.concat([training_run.cases, simulation.simulate_cases(training_run.vessels, 30, 2023, seed=5)])
    for model in (shared_copy, fleets.load_model(shared_copy)):
        with pytest.raises(ModelError, match=r"private file is missing.*--training-cases"):
            fleets.audit(scores, cases=cases, model=model)
    expected = fleets.audit(scores, cases=cases, model=training_run.directory / "model").summary
    actual = fleets.audit(scores, cases=cases, training_cases=training_run.cases).summary
    assert actual["auc"] == expected["auc"] and expected["cases"]["dropped"]["already trained on"] >= 20


def test_save_model_without_private_file_writes_none(shared_copy, tmp_path):
    fleets.load_model(shared_copy).save(tmp_path / "copy")
    assert {path.name for path in tmp_path.iterdir()} == {"model", "copy"}


def test_load_model_private_file_with_deleted_case_raises(training_run, shared_copy):
    private = json.loads((training_run.directory / "model.private.json").read_bytes())
    private["model"]["known"].popitem()
    shared_copy.with_name("model.private.json").write_text(json.dumps(private))
    with pytest.raises(ModelError, match=r"model\.private\.json: is damaged"):
        fleets.load_model(shared_copy)

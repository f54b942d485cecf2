"""Model directories of every released format must give the same scores. Never regenerate them."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import ModelError, landings
from leadline.core.io.model_store import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_score_stored_format_gives_stored_scores(version):
    directory = Path(__file__).parents[1] / f"format_{version}"
    expected = pl.read_csv(directory / "expected.csv", schema_overrides={"ticket": pl.String})
    assert_frame_equal(landings.score(directory, directory / "simulated_lines.csv").table[expected.columns], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade Leadline"),
        ({"workflow": "otoliths"}, "a model for otoliths"),
        ({"arrays_sha256": "0"}, "is damaged"),
        ({"model": {}}, "is damaged"),
        ({"seed": 99}, "model.json has been changed"),
    ],
)
def test_load_model_invalid_manifest_raises(fishery, tmp_path, change, message):
    manifest = shutil.copytree(fishery / "model", tmp_path / "model") / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        landings.load_model(manifest.parent)


def test_load_model_crlf_manifest_is_accepted(fishery, tmp_path):
    manifest = shutil.copytree(fishery / "model", tmp_path / "model") / "model.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert landings.load_model(manifest.parent).metadata == landings.load_model(fishery / "model").metadata

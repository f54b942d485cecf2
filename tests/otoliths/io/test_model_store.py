import json
import shutil
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import ModelError, otoliths

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "format_1"


def iter_key_paths(value, key_path=()):
    yield key_path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from iter_key_paths(value[key], (*key_path, key))


def test_predict_format_1_model_gives_stored_ages():
    """Never regenerate this fixture: a later format gets its own directory."""
    directory = FORMAT_1_DIRECTORY
    expected = pl.read_csv(directory / "expected.csv")
    actual = otoliths.predict(directory, directory / "simulated_fish.csv").table
    model = otoliths.load_model(directory)  # its own blend gives pls no weight
    even_model = replace(model, postprocessor=replace(model.postprocessor, weights=np.full(3, 1 / 3)))
    actual = actual.with_columns(
        even_blend=otoliths.predict(even_model, directory / "simulated_fish.csv").table["estimate"]
    )
    assert_frame_equal(actual[expected.columns], expected, abs_tol=1e-3)


@pytest.mark.filterwarnings("error")
def test_load_model_invalid_manifest_value_raises_or_gives_same_ages(tmp_path):
    shutil.copyfile(FORMAT_1_DIRECTORY / "arrays.safetensors", tmp_path / "arrays.safetensors")
    text, fish = (FORMAT_1_DIRECTORY / "model.json").read_text(), pl.read_csv(FORMAT_1_DIRECTORY / "simulated_fish.csv")
    expected = otoliths.load_model(FORMAT_1_DIRECTORY)
    spectra = otoliths.read(fish, wavenumbers=expected.metadata.wavenumbers).table.select(r"^wn\d+$").to_numpy()
    values, rejected_count = np.tile(expected.metadata.plausible.typical, (len(fish), 1)), 0
    accepted_keys = set()
    for *parent_keys, key in list(iter_key_paths(json.loads(text)["model"], ("model",))):
        for invalid_value in (None, 0, -1, 1, 10**12, float("nan"), "x", [], ["pls", "gp"], {}):
            manifest = json.loads(text)
            reduce(getitem, parent_keys, manifest)[key] = invalid_value
            (tmp_path / "model.json").write_text(json.dumps(manifest))
            try:
                model = otoliths.load_model(tmp_path)
            except ModelError:
                rejected_count += 1
                continue
            assert np.array_equal(
                model.predict_log_ages(spectra, values), expected.predict_log_ages(spectra, values)
            ), (parent_keys, key)
            model.metadata.plausible.is_implausible(values)
            if manifest != json.loads(text):
                accepted_keys.add([*parent_keys, key][1])
    assert rejected_count > 200
    assert accepted_keys == {"plausible", "species", "instruments", "skilful", "units", "references"}


def test_load_model_mismatched_wavenumbers_raises(model_directory, tmp_path):
    for name in ("arrays.safetensors", "model.json"):
        (tmp_path / name).write_bytes((model_directory / name).read_bytes())
    manifest = json.loads((model_directory / "model.json").read_text())
    manifest["model"]["wavenumbers"] = [8000, 4000]
    del manifest["manifest_sha256"]  # so that validation reaches the values
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="damaged"):
        otoliths.load_model(tmp_path)

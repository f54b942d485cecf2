from pathlib import Path

import numpy as np
import safetensors.numpy

from leadline.otoliths.io.checkpoints import load_checkpoint, save_checkpoints

RELEASE_DIRECTORY = Path(__file__).parents[2] / "compatibility" / "release_0_1_0" / "otoliths"


def test_load_checkpoint_released_file_loads_and_saves_same_arrays(tmp_path):
    network = load_checkpoint(RELEASE_DIRECTORY, "checkpoint")
    assert network.first.shape[0] == len(network.scale)
    save_checkpoints(tmp_path, {"checkpoint": network})
    actual, expected = (safetensors.numpy.load_file(path / "checkpoint.net") for path in (tmp_path, RELEASE_DIRECTORY))
    np.testing.assert_equal(actual, expected)


def test_load_checkpoint_missing_or_corrupt_file_returns_none(tmp_path):
    (tmp_path / "corrupt.net").write_bytes(b"truncated")
    assert load_checkpoint(tmp_path, "missing") is None
    assert load_checkpoint(tmp_path, "corrupt") is None

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pytest

from leadline.core.ml.array_state import ArrayState


@dataclass(frozen=True)
class Scaler(ArrayState):
    STORED_NAMES: ClassVar = {"scale": "spread"}

    scale: np.ndarray = field(kw_only=True)
    mean: np.ndarray


def test_to_arrays_renamed_field_round_trips_under_stored_name():
    arrays = Scaler(np.array([1.0]), scale=np.array([2.0])).to_arrays("scaler")
    assert arrays == {"scaler.mean": 1, "scaler.spread": 2}
    assert vars(Scaler.from_arrays(arrays | {"other.mean": np.zeros(1)}, "scaler")) == {"mean": 1, "scale": 2}


def test_from_arrays_missing_array_raises_with_its_key():
    with pytest.raises(KeyError, match=r"scaler\.spread"):
        Scaler.from_arrays({"scaler.mean": np.zeros(1)}, "scaler")

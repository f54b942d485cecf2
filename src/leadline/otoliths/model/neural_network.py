"""Prediction with the published neural network, in NumPy."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.model.pls import select_intervals
from leadline.otoliths.preprocessing.design_matrix import Features, compute_column_scales, to_log_age

_PUBLISHED_GAIN = 1000


@dataclass(frozen=True)
class InputScaler(ArrayState):
    """Selects a network's spectral points, and scales them and the measurements by training statistics."""

    STORED_NAMES: ClassVar = {"point_mask": "points"}

    point_mask: Bools
    origin: Floats
    scale: Floats

    @classmethod
    def fit(cls, features: Features, age: Ints, standardise: bool) -> Self:
        point_mask = select_intervals(features.derivative_spectra, age)
        x = _select_columns(features, point_mask)
        if standardise:
            return cls(point_mask, x.mean(axis=0), compute_column_scales(x))
        is_spectral = np.arange(x.shape[1]) < point_mask.sum()
        ranges = np.where(is_spectral | (np.ptp(x, axis=0) == 0), 1, np.ptp(x, axis=0))
        return cls(point_mask, np.where(is_spectral, 0, x.min(axis=0)), ranges / _PUBLISHED_GAIN)

    def transform(self, features: Features) -> Floats:
        return np.asarray((_select_columns(features, self.point_mask) - self.origin) / self.scale)


def _select_columns(features: Features, point_mask: Bools) -> Floats:
    raw_measurements = np.exp(features.measurements, out=features.measurements.copy(), where=features.is_log)
    return np.hstack([features.derivative_spectra[:, point_mask], raw_measurements])


@dataclass(frozen=True)
class Network(InputScaler):
    """The weight matrix and bias of each of the three layers."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats

    def predict(self, features: Features) -> Floats:
        hidden = np.maximum(self.transform(features) @ self.first + self.first_bias, 0)
        hidden = np.maximum(hidden @ self.second + self.second_bias, 0)
        return to_log_age((hidden @ self.last + self.last_bias)[:, 0])

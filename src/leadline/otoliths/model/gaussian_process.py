"""Prediction with a Gaussian process on log(age + 2) that has a linear and a Matérn kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Floats
from leadline.otoliths.preprocessing.design_matrix import Features
from leadline.otoliths.preprocessing.spectra import normalise_spectra

_ROWS_PER_CHUNK = 64  # keeps the distance matrix in the CPU cache


@dataclass(frozen=True)
class GaussianProcess(ArrayState):
    STORED_NAMES: ClassVar = {"inverse_length_scales": "reach", "intercept": "level"}

    slope_directions: Floats  # principal components of the derivative spectra
    shape_directions: Floats  # principal components of the normalised derivative spectra
    mean: Floats  # of the projected features
    linear: Floats  # the coefficients of the linear kernel
    inverse_length_scales: Floats  # of the Matérn kernel
    centres: Floats  # training rows, multiplied by `inverse_length_scales`
    weights: Floats  # one per centre
    intercept: Floats

    def predict(self, features: Features) -> Floats:
        x = project_features(features, self.slope_directions, self.shape_directions) - self.mean
        log_ages = self.intercept + x @ self.linear
        compute_distances = build_distance_function(self.centres.astype(np.float64))
        for start in range(0, len(x), _ROWS_PER_CHUNK):
            rows = slice(start, start + _ROWS_PER_CHUNK)
            distances = compute_distances(x[rows] * self.inverse_length_scales)
            log_ages[rows] += apply_matern_kernel(distances) @ self.weights
        return np.asarray(log_ages)


def project_features(features: Features, derivative_components: Floats, shape_components: Floats) -> Floats:
    spectra = features.derivative_spectra.astype(np.float64)
    shape_scores = normalise_spectra(spectra) @ shape_components
    return np.hstack([spectra @ derivative_components, shape_scores, features.measurements])


def build_distance_function(centres: Floats) -> Callable[[Floats], Floats]:
    """Return a function for Euclidean distances to `centres`. With two extra columns, one product gives the squares."""
    augmented = np.vstack([-2 * centres.T, np.ones(len(centres)), np.vecdot(centres, centres)])

    def compute_distances(rows: Floats) -> Floats:
        squared: Floats = np.column_stack([rows, np.vecdot(rows, rows), np.ones(len(rows))]) @ augmented
        return np.sqrt(np.abs(squared, out=squared), out=squared)  # rounding can make a zero negative

    return compute_distances


def apply_matern_kernel(distances: Floats) -> Floats:
    """Return the Matérn 3/2 kernel, computed in place in `distances`."""
    decay = np.negative(distances)
    np.exp(decay, out=decay)
    distances += 1
    distances *= decay
    return distances

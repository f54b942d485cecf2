"""Detection of scans that differ from the training scans."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.preprocessing.spectra import compute_derivative, compute_principal_components

_FOLD_COUNT = 5


@dataclass(frozen=True)
class NoveltyDetector(ArrayState):
    """Limits on Hotelling's distance in the leading components, the residual norm, and the mean absorbance."""

    STORED_NAMES: ClassVar = {"component_sds": "spreads", "distance_limits": "limits", "absorbance_limits": "levels"}

    mean: Floats
    directions: Floats
    component_sds: Floats
    distance_limits: Floats
    absorbance_limits: Floats

    @classmethod
    def fit(cls, spectra: Floats, fish_indices: Ints) -> Self:
        """Fit the detector. Its distance limits are cross-validated, since in-sample distances are too small."""
        derivatives, component_count = compute_derivative(spectra), int(np.clip(fish_indices.max() // 8, 1, 12))
        low, high = np.quantile(spectra.mean(axis=1), [0.005, 0.995])
        limits = np.full(2, np.inf), np.array([2 * low - high, 2 * high - low])
        distances = np.empty((len(derivatives), 2))
        for is_test in (fish_indices % _FOLD_COUNT == fold for fold in range(_FOLD_COUNT)):
            detector = cls(*compute_principal_components(derivatives[~is_test], component_count), *limits)
            distances[is_test] = detector._compute_distances(derivatives[is_test])
        typical, extreme = np.quantile(distances, [0.9, 0.995], axis=0)
        detector = cls(*compute_principal_components(derivatives, component_count), *limits)
        return replace(detector, distance_limits=np.clip(1.25 * extreme, 1.75 * typical, 3 * typical))

    def is_novel(self, spectra: Floats) -> Bools:
        absorbance, (low, high) = spectra.mean(axis=1, dtype=np.float64), self.absorbance_limits
        is_distant = (self._compute_distances(compute_derivative(spectra)) > self.distance_limits).any(axis=1)
        return np.asarray(is_distant | (absorbance < low) | (absorbance > high))

    def compute_residuals(self, derivatives: Floats) -> Floats:
        """Remove the leading components, which describe variation between fish and between otolith placements."""
        centred = derivatives - self.mean
        return centred - (centred @ self.directions) @ self.directions.T

    def _compute_distances(self, derivatives: Floats) -> Floats:
        scores = (derivatives - self.mean) @ self.directions / self.component_sds
        return np.column_stack([np.linalg.norm(part, axis=1) for part in (scores, self.compute_residuals(derivatives))])


def detect_spectral_outliers(spectra: Floats) -> Bools:
    """Flag training scans that are extremely far from the median, such as those of an empty sample cup."""
    derivatives = compute_derivative(spectra)
    distances = np.linalg.norm(derivatives - np.median(derivatives, axis=0), axis=1)
    return np.asarray(distances > 6 * np.quantile(distances, 0.9))

"""Imputation of missing measurements."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Floats
from leadline.otoliths.preprocessing.design_matrix import Features, compute_column_scales
from leadline.otoliths.preprocessing.spectra import compute_principal_components


@dataclass(frozen=True)
class GaussianImputer(ArrayState):
    """Imputes a measurement by its conditional mean, given the spectrum and the other measurements."""

    directions: Floats  # principal components of the derivative spectra
    mean: Floats  # of the component scores, then the measurements
    covariance: Floats

    @classmethod
    def fit(cls, features: Features) -> Self:
        component_count = min(24, len(features) // 6) if features.measurements.shape[1] else 0
        directions = compute_principal_components(features.derivative_spectra, component_count)[1]
        joint = np.hstack([features.derivative_spectra.astype(np.float64) @ directions, features.measurements])
        is_present = ~np.isnan(joint)
        mean = np.nansum(joint, axis=0) / is_present.sum(axis=0).clip(1)
        imputed = np.where(is_present, joint, mean)
        conditional_covariance: Floats = np.zeros((len(mean), len(mean)))
        for _ in range(1 if is_present.all() else 12):  # expectation-maximisation
            mean, prior = imputed.mean(axis=0), np.diag(compute_column_scales(imputed) ** 2)
            covariance = ((imputed - mean).T @ (imputed - mean) + conditional_covariance + prior) / (len(joint) + 1)
            imputed, conditional_covariance = _compute_conditional_moments(joint, mean, covariance)
        return cls(directions, mean, covariance)

    def impute_measurements(self, features: Features) -> Features:
        if not (is_incomplete := np.isnan(features.measurements).any(axis=1)).any():
            return features
        scores = features.derivative_spectra[is_incomplete].astype(np.float64) @ self.directions
        joint, measurements = np.hstack([scores, features.measurements[is_incomplete]]), features.measurements.copy()
        imputed, _ = _compute_conditional_moments(joint, self.mean, self.covariance)
        measurements[is_incomplete] = imputed[:, scores.shape[1] :]
        return replace(features, measurements=measurements)


def _compute_conditional_moments(rows: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Return `rows` with each NaN replaced by its conditional mean, and the summed conditional covariance."""
    imputed, summed_covariance, is_nan = rows.copy(), np.zeros_like(covariance), np.isnan(rows)
    patterns, pattern_indices = np.unique(is_nan[:, is_nan.any(axis=0)], axis=0, return_inverse=True)
    for pattern_index in np.flatnonzero(patterns.any(axis=1)):
        in_pattern = pattern_indices == pattern_index
        present = ~(missing := is_nan[in_pattern.argmax()])
        slopes = np.linalg.solve(covariance[np.ix_(present, present)], covariance[np.ix_(present, missing)])
        deviations = rows[np.ix_(in_pattern, present)] - mean[present]
        imputed[np.ix_(in_pattern, missing)] = mean[missing] + deviations @ slopes
        residual = covariance[np.ix_(missing, missing)] - covariance[np.ix_(missing, present)] @ slopes
        summed_covariance[np.ix_(missing, missing)] += in_pattern.sum() * residual
    return imputed, summed_covariance

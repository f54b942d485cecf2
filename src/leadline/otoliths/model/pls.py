"""Partial least squares (PLS) regression, and selection of spectral intervals by PLS.

Cross-validation works on shared Gram matrices, which is over ten times faster than a grid search in scikit-learn.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.preprocessing.design_matrix import Features, compute_column_scales, to_log_age

_MAX_COMPONENT_COUNT = 15
_INTERVAL_COUNT = 15
_INNER_FOLD_COUNT = 5


@dataclass(frozen=True)
class PLSModel(ArrayState):
    STORED_NAMES: ClassVar = {"intercept": "level", "has_log_target": "logged"}

    coefficients: Floats  # of the derivative spectrum, then the measurements
    intercept: Floats
    has_log_target: Bools  # whether the target is log(age + 2) or the age

    def predict(self, features: Features) -> Floats:
        x = np.hstack([features.derivative_spectra, features.measurements])
        predictions = x @ self.coefficients + self.intercept
        return np.asarray(predictions) if self.has_log_target else to_log_age(predictions)


def compute_coefficient_paths(grams: Floats, moments: Floats, component_count: int) -> Floats:
    """Return coefficients of shape (problem, response, component, feature), from each X'X and its rows of X'y.

    For a single response, PLS is the conjugate gradient method on the normal equations.
    """
    paths = np.zeros((*moments.shape[:2], component_count, grams.shape[1]))
    directions, images = np.zeros_like(paths), np.zeros_like(paths)
    min_energy = 1e-12 * np.einsum("fii->f", grams)[:, None]
    residual, coefficients = moments.copy(), np.zeros_like(moments)
    for index in range(component_count):
        weight = residual / np.sqrt(np.maximum(np.vecdot(residual, residual), 1e-300))[..., None]
        direction = weight - np.vecmat(np.matvec(images[:, :, :index], weight), directions[:, :, :index])
        energy = np.vecdot(direction, image := direction @ grams)
        norm = np.sqrt(np.where(energy > min_energy, energy, np.inf))[..., None]  # a converged problem gets a zero step
        directions[:, :, index], images[:, :, index] = direction, image = direction / norm, image / norm
        step = np.vecdot(direction, residual)[..., None]
        coefficients += step * direction
        residual -= step * image
        paths[:, :, index] = coefficients
    return paths


@dataclass(frozen=True)
class _GramFolds:
    """A centred matrix with the mean and Gram matrix of each training split, for fast trials of column subsets."""

    x: Floats
    folds: Ints
    means: Floats
    grams: Floats

    @classmethod
    def from_matrix(cls, x: Floats, age: Ints) -> Self:
        folds = np.argsort(np.argsort(age, kind="stable")) % min(_INNER_FOLD_COUNT, len(x))
        test_splits, train_counts = [x[folds == fold] for fold in range(folds.max() + 1)], len(x) - np.bincount(folds)
        means = np.array([-split.sum(axis=0) for split in test_splits]) / train_counts[:, None]
        grams = np.empty((len(test_splits), x.shape[1], x.shape[1]))
        for gram, split in zip(grams, test_splits, strict=True):
            np.matmul(split.T, split, out=gram)
        np.subtract(grams.sum(axis=0), grams, out=grams)
        for gram, count, mean in zip(grams, train_counts, means, strict=True):
            gram -= np.outer(count * mean, mean)
        return cls(x, folds, means, grams)

    def select_columns(self, columns: Ints) -> Self:
        grams = self.grams.take(columns, axis=1).take(columns, axis=2)
        return type(self)(self.x[:, columns], self.folds, self.means[:, columns], grams)

    def predict_out_of_fold(self, responses: Floats) -> Floats:
        """Return predictions of shape (response, fish, component)."""
        is_train = self.folds != np.arange(len(self.means))[:, None]
        intercepts = is_train @ responses.T / is_train.sum(axis=1, keepdims=True)
        moments = (is_train[:, None] * (responses - intercepts[:, :, None])) @ self.x
        component_count = max(min(_MAX_COMPONENT_COUNT, self.x.shape[1], is_train.sum(axis=1).min() - 1), 1)
        paths = compute_coefficient_paths(self.grams, moments, component_count)
        predictions = np.empty((*responses.shape, component_count))
        for fold, rows in enumerate(~is_train):
            predictions[:, rows] = intercepts[fold, :, None, None] + (self.x[rows] - self.means[fold]) @ paths[fold].mT
        return predictions


def fit_pls(features: Features, age: Ints) -> PLSModel:
    """Fit PLS. Cross-validation selects the number of components, and the age or its logarithm as the target."""
    spectra, measurements = features.derivative_spectra, features.measurements
    spectral_scale = np.sqrt(spectra.var(axis=0, dtype=np.float64).sum()) or 1
    # Each measurement gets a ninth of the variance of the spectrum, most of which is in a few components.
    scale = np.concatenate([np.full(spectra.shape[1], spectral_scale), 3 * compute_column_scales(measurements)])
    mean = (x := np.hstack([spectra, measurements])).mean(axis=0)
    x = (x - mean) / scale
    # A rotation changes no prediction, and reduces a small sample to as many columns as it has rows.
    rotated = np.transpose(np.linalg.qr(x.T, mode="r")) if 2 * len(x) < x.shape[1] else x
    targets = np.array([age, to_log_age(age)])
    predicted_ages, predicted_log_ages = _GramFolds.from_matrix(rotated, age).predict_out_of_fold(targets)
    errors = np.abs(np.array([to_log_age(predicted_ages), predicted_log_ages]) - targets[1][:, None]).mean(axis=1)
    target_index, component_index = np.unravel_index(errors.argmin(), errors.shape)
    y = targets[target_index]
    paths = compute_coefficient_paths((x.T @ x)[None], ((y - y.mean()) @ x)[None, None], int(component_index) + 1)
    coefficients = paths[0, 0, -1] / scale
    return PLSModel(coefficients, np.array([y.mean() - mean @ coefficients]), np.array([target_index == 1]))


def split_intervals(point_count: int) -> list[Ints]:
    return np.array_split(np.arange(point_count), _INTERVAL_COUNT)


def select_intervals(spectra: Floats, age: Ints) -> Bools:
    """Return a column mask by forward interval PLS: add the best of 15 intervals while the out-of-fold MSE falls."""
    if not len(is_selected := np.zeros(spectra.shape[1], dtype=bool)):
        return is_selected
    folds, y = _GramFolds.from_matrix(spectra - spectra.mean(axis=0, dtype=np.float64), age), age.astype(np.float64)
    candidates, best_error = list(filter(len, split_intervals(len(is_selected)))), np.inf
    while candidates:
        trials = (folds.select_columns(np.append(np.flatnonzero(is_selected), columns)) for columns in candidates)
        errors = [np.mean((trial.predict_out_of_fold(y[None])[0] - y[:, None]) ** 2, axis=0).min() for trial in trials]
        if min(errors) >= best_error:
            break
        best_error = min(errors)
        is_selected[candidates.pop(int(np.argmin(errors)))] = True
    return is_selected

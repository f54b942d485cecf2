"""From the members' predictions to an age: blending, the median, bias correction and rounding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import polars as pl

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Floats, Ints
from leadline.otoliths.preprocessing.design_matrix import from_log_age, to_log_age
from leadline.otoliths.preprocessing.smoothing import compute_local_error_scale, compute_lowess

ESTIMATE_COLUMNS = ("estimate", "quantile_low", "quantile_high", "predicted_age")
_MIN_CORRECTION_FISH_COUNT = 50
_CANDIDATE_DELTAS = np.arange(10) * -0.05


@dataclass(frozen=True)
class Postprocessor(ArrayState):
    """Converts `log_ages`, an array of log(age + 2) with shape (member, learner, fish), to ages."""

    weights: Floats  # of the learners
    knots: Floats  # the bias correction adds `shifts` years at these estimates
    shifts: Floats
    delta: Floats  # added before rounding

    @classmethod
    def fit(cls, log_ages: Floats, age: Ints, learners: Sequence[str], *, correct_bias: bool) -> Self:
        """Fit to out-of-fold predictions. Delta needs a significant gain, except for the published network."""
        weights = _fit_blend_weights(np.median(log_ages, axis=0), to_log_age(age))
        fitted = cls(weights, np.zeros(1), np.zeros(1), np.zeros(1))
        estimate = fitted.estimate_ages(log_ages)
        if correct_bias and len(age) >= _MIN_CORRECTION_FISH_COUNT and _is_correction_beneficial(estimate, age):
            fitted = cls(weights, *_fit_bias_curve(estimate, age), np.zeros(1))
            estimate = fitted.estimate_ages(log_ages)
        delta = select_delta(estimate, age)
        # Errors are on the log scale, so that a gain in old fish cannot outweigh a loss in young fish.
        before, after = (np.abs(to_log_age(round_ages(estimate, offset)) - to_log_age(age)) for offset in (0, delta))
        use_delta = tuple(learners) == ("fcnn",) or _is_significant(before - after)
        return replace(fitted, delta=np.array([delta])) if use_delta else fitted

    @property
    def corrects_bias(self) -> bool:
        return bool(self.shifts.any())

    def estimate_ages(self, log_ages: Floats) -> Floats:
        return self._correct_bias(np.median(self._blend_learners(log_ages), axis=0))

    def build_estimate_table(self, log_ages: Floats) -> pl.DataFrame:
        """Return the median, the 2.5% and 97.5% quantiles of the members, and the rounded age."""
        quantiles = self._correct_bias(np.quantile(self._blend_learners(log_ages), (0.5, 0.025, 0.975), axis=0))
        return pl.DataFrame([*quantiles, round_ages(quantiles[0], self.delta[0])], ESTIMATE_COLUMNS)

    def _blend_learners(self, log_ages: Floats) -> Floats:
        return from_log_age(np.einsum("mlf,l->mf", log_ages, self.weights))

    def _correct_bias(self, ages: Floats) -> Floats:
        return np.asarray(np.maximum(ages + np.interp(ages, self.knots, self.shifts), 0).round(4))


def _fit_blend_weights(log_ages: Floats, target: Floats) -> Floats:
    """Return the weights, in tenths, that minimise the squared error relative to the local error scale."""
    grid = np.array([tenths for tenths in product(range(10, -1, -1), repeat=len(log_ages)) if sum(tenths) == 10]) / 10
    mean = log_ages.mean(axis=0)
    errors = (log_ages - target) / compute_local_error_scale(mean, mean - target)
    return np.asarray(grid[np.einsum("ml,lk,mk->m", grid, errors @ errors.T, grid).argmin()])


def _fit_bias_curve(estimate: Floats, age: Ints) -> tuple[Floats, Floats]:
    """Return the knots and shifts of a lowess curve of the residual on the estimate. The correction is monotonic."""
    knots = np.unique(np.quantile(estimate, 1 - np.linspace(1, 0.05, 20) ** 2))
    return knots, np.maximum.accumulate(knots + compute_lowess(estimate, age - estimate, knots, span=0.5)) - knots


def _is_correction_beneficial(estimate: Floats, age: Ints) -> bool:
    """Return whether, in cross-validation, the curve significantly lowers the squared error without raising the SAD."""
    folds, corrected = np.argsort(np.argsort(estimate, kind="stable")) % 4, estimate.copy()
    for is_test in (folds == fold for fold in range(4)):
        corrected[is_test] += np.interp(estimate[is_test], *_fit_bias_curve(estimate[~is_test], age[~is_test]))
    before, after = (score_rounding(values, age, select_delta(values, age))[0] for values in (estimate, corrected))
    return after <= before and _is_significant((estimate - age) ** 2 - (corrected - age) ** 2)


def _is_significant(gains: Floats | Ints) -> bool:
    """Return whether the mean of `gains` exceeds two standard errors."""
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def round_ages(estimate: Floats, delta: float) -> Ints:
    return np.asarray(np.rint(np.maximum(estimate + delta, 0)), dtype=np.int64)


def score_rounding(estimate: Floats, age: Floats | Ints, delta: float) -> tuple[float, float]:
    """Return the sum of absolute errors (SAD) and the sum of squared errors after rounding with `delta`."""
    errors = round_ages(estimate, delta) - age
    return float(np.abs(errors).sum()), float(errors @ errors)


def select_delta(estimate: Floats, age: Floats | Ints) -> float:
    """Return the offset, from 0 to -0.45, to add before rounding for the lowest SAD and then the lowest RMSE."""
    return round(float(min(_CANDIDATE_DELTAS, key=lambda delta: score_rounding(estimate, age, delta))), 2) + 0.0

"""Prediction intervals for the read age, from the out-of-fold errors at similar estimates."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from leadline.core.typing import Floats, Ints
from leadline.otoliths.preprocessing.design_matrix import from_log_age, to_log_age
from leadline.otoliths.preprocessing.smoothing import compute_local_error_scale

_KNOT_COUNT = 41
_NEIGHBOUR_COUNT_LIMITS = (150, 600)  # a sixth of the fish, within these limits


@dataclass(frozen=True)
class Calibration:
    """Conformal intervals that are local in the estimated age, for any model's out-of-fold estimates.

    Errors in log(age + 2) are divided by their local scale. The nearest fish then give both tails at their
    conformal ranks, so an interval can be asymmetric where the model is biased.

    Attributes
    ----------
    knots
        Estimates, as log(age + 2).
    below, above
        The offsets of the lower and upper limits at each knot, on that scale.
    error
        The mean absolute error at each knot, on that scale.
    """

    knots: Floats
    below: Floats
    above: Floats
    error: Floats

    @classmethod
    def fit(cls, estimate: Floats, read: Ints, level: float = 0.9) -> Self:
        """Calibrate intervals on out-of-fold estimates.

        Parameters
        ----------
        estimate
            The unrounded out-of-fold age of each fish.
        read
            The read age of each fish.
        level
            The target coverage.

        Returns
        -------
        Calibration
            The fitted calibration.

        Raises
        ------
        IndexError
            If `read` is shorter than `estimate`.
        """
        order = np.argsort(estimate, kind="stable")
        log_estimate = to_log_age(np.asarray(estimate, dtype=np.float64)[order])
        errors = to_log_age(read[order]) - log_estimate
        scale = compute_local_error_scale(log_estimate, errors)
        neighbour_count = min(len(errors), int(np.clip(len(errors) // 6, *_NEIGHBOUR_COUNT_LIMITS)))
        tail_count = (neighbour_count + 1) * (1 - level) / 2
        rank = max(math.floor(tail_count + 1e-9), 1)
        inflation = max(1 / tail_count, 1) ** 0.5  # above 1 if there are too few fish to estimate the quantile
        knot_indices, knot_values = np.unique(np.linspace(0, len(errors) - 1, _KNOT_COUNT).astype(int)), []
        for index in knot_indices:
            start = min(max(index - neighbour_count // 2, 0), len(errors) - neighbour_count)
            local = np.sort((errors / scale)[start : start + neighbour_count]) * scale[index]
            below, above = min(local[rank - 1], 0) * inflation, max(local[-rank], 0) * inflation
            knot_values.append((below, above, np.abs(local).mean()))
        return cls(log_estimate[knot_indices], *np.array(knot_values).T)

    def interval(self, estimate: Floats, predicted: Ints) -> tuple[Ints, Ints]:
        """Return the limits of the prediction intervals.

        Parameters
        ----------
        estimate
            The unrounded age of each fish.
        predicted
            The rounded age of each fish. Its interval is extended to contain this age.

        Returns
        -------
        tuple of arrays
            The inclusive lower and upper limits, in whole years.

        Raises
        ------
        ValueError
            If the shapes of `estimate` and `predicted` are incompatible.
        """
        log_age = to_log_age(estimate)
        low, high = (from_log_age(log_age + np.interp(log_age, self.knots, side)) for side in (self.below, self.above))
        low, high = np.ceil(low - 1e-6).astype(np.int64), np.floor(high + 1e-6).astype(np.int64)
        return np.minimum(low, predicted), np.maximum(high, predicted)

    def expected_error(self, estimate: Floats) -> Floats:
        """Return the expected absolute errors.

        Parameters
        ----------
        estimate
            The unrounded age of each fish.

        Returns
        -------
        array
            The expected absolute error of each fish, in years.

        Raises
        ------
        TypeError
            If `estimate` is not numeric.
        """
        log_age = to_log_age(estimate)
        return np.asarray(np.exp(log_age) * np.interp(log_age, self.knots, self.error))

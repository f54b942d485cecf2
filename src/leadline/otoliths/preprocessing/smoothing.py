"""Nonparametric and robust regression on one variable."""

import numpy as np

from leadline.core.typing import Floats

_PRIOR_POINT_COUNT = 3


def compute_lowess(x: Floats, y: Floats, query_x: Floats, span: float = 2 / 3) -> Floats:
    """Evaluate a local linear regression with tricube weights on the nearest fraction `span` of the points.

    >>> compute_lowess(np.arange(9.0), 2 * np.arange(9.0), np.array([1.0, 4.5])).round(6).tolist()
    [2.0, 9.0]
    """
    radius_rank = min(max(int(span * len(x)), 3), len(x)) - 1
    offsets = x - query_x[:, None]
    radius = 1.001 * np.partition(np.abs(offsets), radius_rank, axis=1)[:, [radius_rank]] + 1e-12
    proximity = 1 - np.minimum(np.abs(offsets) / radius, 1) ** 3
    weights = proximity * proximity * proximity
    weights /= weights.sum(axis=1, keepdims=True)
    mean_offset, mean_y = np.sum(weights * offsets, axis=1), weights @ y
    offsets -= mean_offset[:, None]
    slope = (weights * offsets) @ y / np.sum(weights * offsets**2, axis=1).clip(1e-12)
    return np.asarray(mean_y - slope * mean_offset)


def compute_local_error_scale(x: Floats, errors: Floats) -> Floats:
    """Return the mean absolute error of each point's neighbours in `x`, relative to the overall mean.

    A point's own error is excluded. The result is shrunk towards 1 to stabilise small samples.
    """
    order = np.argsort(x, kind="stable")
    magnitudes = np.abs(errors[order]) + 1e-9
    radius = int(np.clip(len(x) // 5, 1, 300))
    weights = 1 - np.abs(np.arange(-radius, radius + 1)) / (radius + 1)
    weights[radius] = 0
    sums = np.convolve(magnitudes / magnitudes.mean(), weights)[radius:-radius]
    counts = np.convolve(np.ones(len(x)), weights)[radius:-radius]
    return np.asarray(((sums + _PRIOR_POINT_COUNT) / (counts + _PRIOR_POINT_COUNT))[np.argsort(order)])


def fit_robust_line(x: Floats, y: Floats) -> tuple[float, float, float]:
    """Return the intercept and slope of a median-based line, and the robust SD of its residuals."""
    order = np.argsort(x, kind="stable")
    low, high = order[: len(x) // 2], order[len(x) - len(x) // 2 :]
    distinct = x[high] > x[low]
    slope = float(np.median((y[high] - y[low])[distinct] / (x[high] - x[low])[distinct])) if distinct.any() else 0.0
    intercept = float(np.median(y - slope * x))
    return intercept, slope, float(1.4826 * np.median(np.abs(y - intercept - slope * x)))

"""Metrics for binary classification, with 95% intervals. An undefined statistic is None."""

from typing import TypedDict

import numpy as np

from leadline.core.typing import Bools, Floats, Ints


class Interval(TypedDict):
    """An estimate with its 95% interval. All three are None where the estimate is undefined."""

    value: float | None
    low: float | None
    high: float | None


class Proportion(TypedDict):
    """`count` out of `of`, with its exact 95% interval."""

    count: int
    of: int
    value: float | None
    low: float
    high: float


class CalibrationBin(Proportion):
    predicted: float


class RocCurve(TypedDict):
    false_rate: list[float]
    true_rate: list[float]


class ConfusionMetrics(TypedDict):
    n: int
    tp: int
    fn: int
    fp: int
    tn: int
    error_rate: float | None
    precision: float | None
    recall: float | None
    f1: float | None


class ClassificationMetrics(ConfusionMetrics):
    accuracy: float | None
    auc: float | None


def compute_ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None


def compute_proportion_interval(count: int, total: int) -> Proportion:
    """Return a proportion with its exact (Clopper-Pearson) interval.

    Equals `scipy.stats.binomtest(count, total).proportion_ci()`, which is much slower and rejects a `total` of 0.

    >>> round(compute_proportion_interval(0, 10)["high"], 4)
    0.3085
    """
    from scipy.special import betaincinv

    low = float(betaincinv(count, total - count + 1, 0.025)) if count else 0.0
    high = float(betaincinv(count + 1, total - count, 0.975)) if count < total else 1.0
    return {"count": int(count), "of": int(total), "value": compute_ratio(count, total), "low": low, "high": high}


def compute_log_losses(y: Bools, probabilities: Floats) -> Floats:
    """Return each row's log loss. Likelihoods are clipped at 0.001, because a forest can predict exactly 0 or 1."""
    return np.asarray(-np.log(np.where(y, probabilities, 1 - probabilities).clip(1e-3, None)))


def compute_auc(y: Bools, scores: Floats) -> float | None:
    """Return the area under the ROC curve, counting ties as one half."""
    return _compute_weighted_auc(y, np.unique(scores, return_inverse=True)[1], np.ones(len(scores)))


def compute_auc_interval(y: Bools, scores: Floats, groups: Ints, seed: int) -> Interval:
    """Return the AUC, with a percentile interval from 500 bootstrap resamples of whole groups."""
    rng = np.random.default_rng(seed)
    ranks = np.unique(scores, return_inverse=True)[1]
    group_ids, group_indices = np.unique(groups, return_inverse=True)
    group_count = len(group_ids)
    resamples = (np.bincount(rng.integers(group_count, size=group_count), minlength=group_count) for _ in range(500))
    aucs = [auc for counts in resamples if (auc := _compute_weighted_auc(y, ranks, counts[group_indices])) is not None]
    low, high = np.quantile(aucs, [0.025, 0.975]).tolist() if aucs else (None, None)
    return {"value": compute_auc(y, scores), "low": low, "high": high}


def _compute_weighted_auc(y: Bools, ranks: Ints, weights: Floats | Ints) -> float | None:
    """Take dense `ranks`, so that a bootstrap sorts once. `roc_auc_score` would sort for every resample."""
    positives, negatives = np.bincount(ranks, weights * y), np.bincount(ranks, weights * ~y)
    return compute_ratio(np.sum(positives * (negatives.cumsum() - negatives / 2)), positives.sum() * negatives.sum())


def compute_classification_metrics(y: Bools, probabilities: Floats) -> ClassificationMetrics:
    """Return the confusion matrix at a threshold of 0.5, the statistics derived from it, and the AUC."""
    tn, fp, fn, tp = np.bincount(2 * y + (probabilities >= 0.5), minlength=4).tolist()
    return {
        "n": len(y),
        "tp": tp,
        "fn": fn,
        "fp": fp,
        "tn": tn,
        "accuracy": compute_ratio(tp + tn, len(y)),
        "error_rate": compute_ratio(fp + fn, len(y)),
        "precision": compute_ratio(tp, tp + fp),
        "recall": compute_ratio(tp, tp + fn),
        "f1": compute_ratio(2 * tp, 2 * tp + fp + fn),
        "auc": compute_auc(y, probabilities),
    }


def compute_roc_curve(y: Bools, scores: Floats) -> RocCurve:
    """Return the vertices of the ROC curve."""
    from sklearn.metrics import roc_curve

    false_positive_rates, true_positive_rates, _ = roc_curve(y, scores)
    return {"false_rate": false_positive_rates.round(5).tolist(), "true_rate": true_positive_rates.round(5).tolist()}


def compute_calibration_curve(y: Bools, probabilities: Floats) -> list[CalibrationBin]:
    """Return the mean prediction and the proportion of positives in each non-empty probability bin of width 0.1."""
    bins = np.minimum((probabilities * 10).astype(int), 9)
    return [
        {"predicted": float(probabilities[mask].mean()), **compute_proportion_interval(y[mask].sum(), mask.sum())}
        for mask in (bins == index for index in np.unique(bins))
    ]

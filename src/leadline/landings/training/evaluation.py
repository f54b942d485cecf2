"""Metrics on tickets that were excluded from model selection and fitting."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from leadline.core.ml import metrics
from leadline.core.ml.metrics import ClassificationMetrics, compute_classification_metrics, compute_proportion_interval
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain import summaries
from leadline.landings.domain.summaries import FlagRates, HoldoutMetrics, PooledMetrics, PortMetrics
from leadline.landings.model.prediction import classify_tickets
from leadline.landings.model.trained_model import TrainedModel
from leadline.landings.options import ScoreOptions
from leadline.landings.training.cross_validation import Sample
from leadline.landings.training.model_selection import Selections

ModelSelector = Callable[[Sample], Selections]  # returns no selections if the sample is too small
Scores = Mapping[str, Floats]  # probabilities by role, and their "mean"

_PORT_FOLD_COUNT = 10


def evaluate_test_set(model: TrainedModel, test: Sample, *, is_refitted: bool) -> HoldoutMetrics:
    """Evaluate `model` on `test`. `is_refitted` records that `test` is a part of the final model's training data."""
    y, frame = test.is_federal, classify_tickets(model, test.landings, ScoreOptions()).frame
    scores = _add_mean_score({role: frame[f"p_{role}"].to_numpy() for role in model.trees})
    mean, is_flagged, ports = scores["mean"], frame["likely_federal"].to_numpy(), test.landings.ports.to_numpy()

    def compute_port_metrics(mask: Bools) -> PortMetrics:
        return {**compute_classification_metrics(y[mask], mean[mask]), **_compute_flag_rates(y[mask], is_flagged[mask])}

    return {
        "source": "a fifth of the trips" if is_refitted else "the test table",
        "refitted": is_refitted,
        **_compute_pooled_metrics(test, scores),
        "likely_federal": _compute_flag_rates(y, is_flagged),
        "paper_rule": _compute_flag_rates(y, frame["paper_rule"].to_numpy()),
        "not_judged": frame["note"].count(),
        "roc": {name: metrics.compute_roc_curve(y, score) for name, score in scores.items()},
        "calibration": metrics.compute_calibration_curve(y, mean),
        "ports": {port: compute_port_metrics(ports == port) for port in np.unique(ports)},
    }


def evaluate_held_out_years(sample: Sample, select_models: ModelSelector) -> summaries.YearlyMetrics | None:
    """Predict each year from the others."""
    years = sample.landings.get_column("year").cast(pl.Float64).to_numpy()
    folds = np.where(np.isnan(years), -1, np.unique(years, return_inverse=True)[1])
    if not (scores := _predict_held_out_folds(sample, folds, select_models, "Holding out each year")):
        return None
    by_year: list[summaries.YearMetrics] = [
        {"year": int(year), "n": int(mask.sum()), "models": _compute_model_metrics(sample, scores, mask)}
        for year in np.unique(years[~np.isnan(scores["mean"])])
        for mask in [years == year]
    ]
    return {**_compute_pooled_metrics(sample, scores), "each": by_year}


def evaluate_held_out_ports(sample: Sample, select_models: ModelSelector) -> PooledMetrics | None:
    """Predict whole ports from the others, in up to `_PORT_FOLD_COUNT` folds of similar size."""
    ports, port_index, sizes = np.unique(sample.landings.ports.to_numpy(), return_inverse=True, return_counts=True)
    size_ranks = np.argsort(np.lexsort((-sizes, ports == "")))
    folds = np.where(ports == "", -1, size_ranks % _PORT_FOLD_COUNT)[port_index]
    scores = _predict_held_out_folds(sample, folds, select_models, "Holding out whole ports")
    return _compute_pooled_metrics(sample, scores) if scores else None


def _predict_held_out_folds(sample: Sample, folds: Ints, select_models: ModelSelector, description: str) -> Scores:
    """Predict each fold from all the others. Rows of fold -1 are never held out, and rows not predicted are NaN.

    The models for the even folds are selected on the odd folds, and vice versa. No label then influences the
    selection of the model that predicts it, and there are two searches instead of one per fold.
    """
    if len(fold_ids := np.unique(folds[folds >= 0])) < 2:
        return {}
    tasks, roles = [], []
    for half in (fold_ids[::2], fold_ids[1::2]):
        selections = select_models(sample.filter_rows(sample.hold_out(np.isin(folds, half)).train))
        splits = [sample.hold_out(folds == fold) for fold in half]
        tasks += [(selection.trial, splits) for selection in selections.values()]
        roles += list(selections)
    scores: dict[str, Floats] = {}
    for role, prediction in zip(roles, sample.predict_splits(tasks, description), strict=True):
        scores[role] = np.fmax(scores.get(role, prediction), prediction)  # each half is NaN in the other's rows
    return scores and _add_mean_score(scores)


def _add_mean_score(scores: Scores) -> Scores:
    return {**scores, "mean": (scores["forest"] + scores["boosting"]) / 2}


def _compute_model_metrics(sample: Sample, scores: Scores, mask: Bools) -> dict[str, ClassificationMetrics]:
    y = sample.is_federal[mask]
    return {name: compute_classification_metrics(y, score[mask]) for name, score in scores.items()}


def _compute_pooled_metrics(sample: Sample, scores: Scores) -> PooledMetrics:
    is_predicted = ~np.isnan(scores["mean"])
    y, mean = sample.is_federal[is_predicted], scores["mean"][is_predicted]
    recall = (mean[y] > np.quantile(mean[~y], 0.99, method="higher")).mean() if 0 < y.sum() < len(y) else None
    return {
        "n": len(y),
        "accuracy": compute_proportion_interval(((mean >= 0.5) == y).sum(), len(y)),
        "auc": metrics.compute_auc_interval(y, mean, sample.groups[is_predicted], sample.seed),
        "found_at_1_percent": recall,
        "models": _compute_model_metrics(sample, scores, is_predicted),
    }


def _compute_flag_rates(y: Bools, is_flagged: Bools) -> FlagRates:
    recall, false_flags = (compute_proportion_interval(is_flagged[mask].sum(), mask.sum()) for mask in (y, ~y))
    return {"found": recall, "false_flags": false_flags}

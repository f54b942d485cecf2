"""Fold assignment, out-of-fold scoring and threshold selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from leadline.core.ml.cross_validation import assign_grouped_folds
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.training.bagged_forest import ForestSize, fit_forest

MAX_FOLD_COUNT = 10
MIN_RECALL = 0.5
THRESHOLD_GRID = np.arange(1, 100) / 100

# A fixed threshold, or an objective to maximise over the grid. An objective receives `count_flagged` of the cases and
# of all rows, with one row per fold.
ThresholdRule = float | Callable[[Ints, Ints], Floats]


@dataclass(frozen=True)
class CrossValidationResult:
    scores: Floats  # out of fold
    threshold: float
    is_flagged: Bools  # each fold at the threshold selected on the other folds
    forests: list[TreeEnsemble]


def assign_folds(rows: pl.DataFrame, seed: int) -> Ints:
    """Return the fold of each row. Each `source_group` of cases, and each unlabelled `hull`, is in one fold.

    A case is compared with the vessels of its own fleet and fold. Unlabelled hulls are therefore assigned
    round-robin by fleet, and those of a very small fleet only to the folds that contain its cases.
    """
    cases = rows.filter("case")
    groups = cases["source_group"]
    fold_count = min(MAX_FOLD_COUNT, groups.n_unique())
    case_folds = assign_grouped_folds(np.ones(len(groups), dtype=bool), groups.to_numpy(), fold_count, seed)
    fold_by_group = dict(zip(groups, case_folds.tolist(), strict=True))
    case_fold = pl.col("source_group").replace_strict(fold_by_group, default=None, return_dtype=pl.Int64)
    fleet_folds = cases.group_by("gear", "flag").agg(folds=case_fold.unique().sort())

    by_hull = rows.filter(~pl.col("case")).group_by("hull", maintain_order=True)
    hulls = by_hull.agg(pl.col("gear", "flag").first(), pl.len())
    hulls = hulls.with_columns(random_key=np.random.default_rng(seed).random(len(hulls)))
    hulls = hulls.sort("gear", "flag", "len", "random_key")
    hulls = hulls.join(fleet_folds, on=["gear", "flag"], how="left", maintain_order="left")
    index, folds = pl.int_range(pl.len()), pl.col("folds")
    is_small_fleet = pl.len().over("gear", "flag") < min(2 * fold_count, len(hulls) / 20)
    hull_fold = pl.when(is_small_fleet).then(folds.list.get(index % folds.list.len())).fill_null(index % fold_count)
    unlabelled_fold = pl.col("hull").replace_strict(hulls["hull"], hulls.select(hull_fold).to_series(), default=None)
    return rows.select(case_fold.fill_null(unlabelled_fold)).to_series().to_numpy()


def cross_validate(
    rows: pl.DataFrame, x: Floats, flag_indices: Sequence[int], size: ForestSize, seed: int, threshold: ThresholdRule
) -> CrossValidationResult:
    """Score each fold with a forest fitted on the others. `rows` has the `case` and `fold` of each row of `x`."""
    is_case, folds = rows["case"].to_numpy(), rows["fold"].to_numpy()
    scores, forests, fold_range = np.zeros(len(x)), [], range(folds.max() + 1)
    for fold in fold_range:
        is_test = folds == fold
        positives, unlabelled = np.flatnonzero(is_case & ~is_test), np.flatnonzero(~is_case & ~is_test)
        forest, _ = fit_forest(x, positives, unlabelled, size, np.random.default_rng([seed, 1, fold]), flag_indices)
        scores[is_test] = predict_scores(forest, x[is_test])
        forests.append(forest)
    if not callable(threshold):
        return CrossValidationResult(scores, threshold, scores >= threshold, forests)
    case_counts = np.array([count_flagged(scores[is_case & (folds == fold)]) for fold in fold_range])
    row_counts = np.array([count_flagged(scores[folds == fold]) for fold in fold_range])
    objectives = (threshold(np.delete(case_counts, fold, 0), np.delete(row_counts, fold, 0)) for fold in fold_range)
    is_flagged = scores >= np.array(list(map(select_threshold, objectives)))[folds]
    return CrossValidationResult(scores, select_threshold(threshold(case_counts, row_counts)), is_flagged, forests)


def count_flagged(scores: Floats) -> Ints:
    """Count the scores that are at least 0, followed by those that are at least each value of `THRESHOLD_GRID`."""
    return np.asarray(len(scores) - np.searchsorted(np.sort(scores), [0, *THRESHOLD_GRID]))


def compute_mean_objective(case_counts: Ints, row_counts: Ints) -> Floats:
    """Return the published objective: the mean over folds of squared recall divided by the share flagged."""
    recall, flagged_share = case_counts[:, 1:] / case_counts[:, :1], row_counts[:, 1:].clip(1) / row_counts[:, :1]
    return np.asarray(np.mean(recall**2 / flagged_share, axis=0))


def compute_pooled_objective(case_counts: Ints, row_counts: Ints) -> Floats:
    """Return the same ratio for the pooled folds, and zero where recall is below `MIN_RECALL`.

    The mean over folds can be dominated by one fold whose few cases have its highest scores.
    """
    case_counts, row_counts = case_counts.sum(axis=0, keepdims=True), row_counts.sum(axis=0, keepdims=True)
    has_min_recall = case_counts[0, 1:] >= min(MIN_RECALL * case_counts[0, 0], case_counts[0, 1])
    return np.asarray(compute_mean_objective(case_counts, row_counts) * has_min_recall)


def select_threshold(objective: Floats) -> float:
    """Return the grid threshold that maximises `objective`, or the median of tied thresholds."""
    maximisers = THRESHOLD_GRID[objective >= objective.max() - 1e-12]
    return float(maximisers[len(maximisers) // 2])

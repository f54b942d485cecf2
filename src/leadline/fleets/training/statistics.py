"""Variable importances, and recall by fleet."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl
from numpy.random import Generator

from leadline.core.ml.metrics import compute_auc, compute_proportion_interval
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.typing import Floats
from leadline.fleets.domain.summaries import FleetRecall, VariableImportance
from leadline.fleets.domain.variables import POOLED
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.training.evaluation.metrics import is_large_group

_UNLABELLED_ROWS_PER_FOLD, _PERMUTATIONS_PER_CASE = 500, 20


def compute_importances(
    rows: pl.DataFrame, x: Floats, variables: Sequence[str], gain: Floats, forests: list[TreeEnsemble], rng: Generator
) -> list[VariableImportance]:
    """Return each variable's share of `gain`, and the decrease in out-of-fold AUC when it is permuted.

    `variables` has the variable of each column of `x`, so that the indicators of one variable are permuted together.
    """
    is_case, folds = rows["case"].to_numpy(), rows["fold"].to_numpy()
    column_masks = {name: np.array(variables) == name for name in variables}
    auc_losses = np.zeros(len(column_masks))
    for fold, forest in enumerate(forests):
        unlabelled = rng.permutation(np.flatnonzero(~is_case & (folds == fold)))[:_UNLABELLED_ROWS_PER_FOLD]
        if not len(unlabelled):
            continue
        cases = np.flatnonzero(is_case & (folds == fold))
        sample = np.concatenate([unlabelled, np.repeat(cases, _PERMUTATIONS_PER_CASE)])
        replacements = x[rng.choice(unlabelled, len(sample))]
        permuted = (np.where(mask, replacements, x[sample]) for mask in column_masks.values())
        scores = predict_scores(forest, np.concatenate([x[sample], *permuted])).reshape(-1, len(sample))
        original_auc, *permuted_aucs = (compute_auc(is_case[sample], variant) or 0.0 for variant in scores)
        auc_losses += (original_auc - np.array(permuted_aucs)) * len(cases) / is_case.sum()
    importances = [
        VariableImportance(variable=name, impurity=float(gain[mask].sum()), auc_lost=float(loss))
        for (name, mask), loss in zip(column_masks.items(), auc_losses, strict=True)
    ]
    return sorted(importances, key=lambda importance: -importance["impurity"])


def compute_fleet_recall(rows: pl.DataFrame) -> list[FleetRecall]:
    """Return each fleet's out-of-fold recall and flag rate. Small fleets are pooled, and a small pool is omitted."""
    is_large = is_large_group("gear", "flag")
    rows = rows.with_columns(pl.when(is_large).then(pl.col("gear", "flag")).otherwise(pl.lit(POOLED)))
    case, flagged = pl.col("case"), pl.col("flagged")
    counts = {"rows": pl.len(), "hulls": pl.col("hull").n_unique(), "cases": case.sum(), "hits": (case & flagged).sum()}
    fleets = rows.filter(is_large).group_by("flag", "gear").agg(**counts, share_flagged=flagged.mean())
    return [
        cast(FleetRecall, {"recall": compute_proportion_interval(fleet.pop("hits"), fleet.pop("cases")), **fleet})
        for fleet in fleets.sort("cases", "rows", "flag", "gear", descending=[True, True, False, False]).to_dicts()
    ]

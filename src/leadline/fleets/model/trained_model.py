"""The trained risk model, without I/O."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.provenance import Provenance
from leadline.core.typing import Floats
from leadline.fleets.model.metadata import ModelMetadata
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.preprocessing.case_matching import VesselDataset


@dataclass(frozen=True, repr=False)
class TrainedModel:
    provenance: Provenance
    metadata: ModelMetadata
    forest: TreeEnsemble
    fold_forests: list[TreeEnsemble]  # each fitted without the sources of one fold

    def __repr__(self) -> str:
        return f"<fleets model: {len(self.forest.roots):,} trees, {len(self.metadata.variables)} variables>"


def score_vessels(model: TrainedModel, vessels: VesselDataset) -> tuple[pl.DataFrame, Floats]:
    """Return the rows with a `score` column, and their feature matrix. Training cases get out-of-fold scores."""
    x = model.metadata.encoder.transform(vessels.rows, model.metadata.columns)
    fold_by_hull = model.metadata.find_case_folds(vessels.identities)
    folds = vessels.rows["hull"].replace_strict(fold_by_hull, default=-1, return_dtype=pl.Int64).to_numpy()
    scores = predict_scores(model.forest, x)
    for fold in np.unique(folds[folds >= 0]):
        scores[folds == fold] = predict_scores(model.fold_forests[fold], x[folds == fold])
    return vessels.rows.with_columns(score=scores), x

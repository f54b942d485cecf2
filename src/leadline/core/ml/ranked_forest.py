"""Extremely randomised trees on rank-transformed features."""

from typing import Self

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from leadline.core.typing import Bools, Floats, Ints


class RankedForest(ExtraTreesClassifier):  # type: ignore[misc]
    """Draws split thresholds uniformly over ranks. Over skewed raw values, nearly all would fall in the tail."""

    def fit(self, x: Floats, y: Bools, sample_weight: Floats | None = None) -> Self:
        unique_values = (np.unique(column).astype(np.float64) for column in x.T)
        self.bin_edges_ = [np.append((values[:-1] + values[1:]) / 2, np.inf) for values in unique_values]
        super().fit(self._compute_ranks(x), y, sample_weight)
        return self

    def predict_proba(self, x: Floats) -> Floats:
        return np.asarray(super().predict_proba(self._compute_ranks(x)))

    def unrank_thresholds(self, features: Ints, rank_thresholds: Floats) -> Floats:
        """Convert thresholds on ranks to the equivalent thresholds on feature values."""
        thresholds = np.zeros(len(features))
        for feature, edges in enumerate(self.bin_edges_):
            uses_feature = features == feature
            thresholds[uses_feature] = edges[rank_thresholds[uses_feature].astype(int)]
        return thresholds

    def _compute_ranks(self, x: Floats) -> Floats:
        ranks = [np.searchsorted(edges, column) for edges, column in zip(self.bin_edges_, x.T, strict=True)]
        return np.array(ranks, dtype=np.float32).T

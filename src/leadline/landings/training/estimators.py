"""The estimators and their hyperparameter candidates. Worker processes import this module, so it stays light."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier

from leadline.core.ml.ranked_forest import RankedForest
from leadline.core.typing import Bools, Floats

_ESTIMATOR_CLASSES = {
    "ranked_forest": RankedForest,
    "histogram_boosting": HistGradientBoostingClassifier,
    "random_forest": RandomForestClassifier,
    "gradient_boosting": GradientBoostingClassifier,
}


@dataclass(frozen=True)
class EstimatorSpec:
    """An unfitted estimator: a key of `_ESTIMATOR_CLASSES`, and its hyperparameters."""

    kind: str
    params: dict[str, Any] = field(default_factory=dict)

    def replace_params(self, **params: float | str) -> "EstimatorSpec":
        return EstimatorSpec(self.kind, self.params | params)

    def fit(self, x: Floats, y: Bools, seed: int) -> Any:
        estimator = _ESTIMATOR_CLASSES[self.kind](**self.params, random_state=seed)
        if hasattr(estimator, "n_jobs"):  # a forest would otherwise start its own workers
            estimator.n_jobs = 1
        return estimator.fit(x, y)

    def fit_predict(self, x: Floats, y: Bools, x_test: Floats, seed: int) -> Floats:
        """Fit on `x` and `y`, and return the probabilities of `x_test`."""
        if y.all() or not y.any():
            return np.full(len(x_test), float(y.any()))
        return np.asarray(self.fit(x, y, seed).predict_proba(x_test)[:, 1])


_FOREST = EstimatorSpec("ranked_forest").replace_params(
    n_estimators=40, criterion="entropy", max_features=0.7, min_samples_leaf=2
)
_BOOSTING = EstimatorSpec(
    "histogram_boosting", {"max_iter": 80, "learning_rate": 0.1, "max_leaf_nodes": 16, "min_samples_leaf": 10}
).replace_params(max_features=0.4, l2_regularization=1.0, early_stopping=False)

# The fast method ranks variables with a small selector, and then compares reduced versions of the final models.
FOREST_SELECTOR = _FOREST.replace_params(n_estimators=12, min_samples_leaf=5)
BOOSTING_SELECTOR = _BOOSTING.replace_params(
    max_iter=20, learning_rate=0.4, max_leaf_nodes=8, max_features=1.0, max_bins=63
)
FAST_CANDIDATES = {
    "forest": [_FOREST, _FOREST.replace_params(max_features=0.35), _FOREST.replace_params(min_samples_leaf=5)],
    "boosting": [
        _BOOSTING,
        _BOOSTING.replace_params(max_leaf_nodes=6),
        _BOOSTING.replace_params(max_leaf_nodes=32, max_iter=100),
    ],
}
PAPER_SELECTORS = {"forest": EstimatorSpec("random_forest"), "boosting": EstimatorSpec("gradient_boosting")}


def to_full_size(spec: EstimatorSpec) -> EstimatorSpec:
    """Use more trees and a smaller learning rate, to reduce variance. The paper's estimators are unchanged."""
    if spec.kind == "ranked_forest":
        return spec.replace_params(n_estimators=120)
    if spec.kind == "histogram_boosting":
        return spec.replace_params(max_iter=2 * spec.params["max_iter"], learning_rate=spec.params["learning_rate"] / 2)
    return spec


def draw_paper_candidate(role: str, rng: np.random.Generator) -> EstimatorSpec:
    """Draw hyperparameters from the ranges of Watson et al. (2023)."""

    def draw_integer(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    if role == "forest":
        return PAPER_SELECTORS[role].replace_params(
            n_estimators=draw_integer(63, 983),
            max_depth=draw_integer(1, 40),
            min_samples_leaf=draw_integer(1, 6),
            min_samples_split=draw_integer(3, 20),
            criterion=("gini", "entropy")[draw_integer(0, 1)],
            bootstrap=bool(draw_integer(0, 1)),
        )
    return PAPER_SELECTORS[role].replace_params(
        n_estimators=draw_integer(50, 999),
        max_depth=draw_integer(2, 9),
        learning_rate=rng.uniform(0.001, 1),
        subsample=rng.uniform(0.01, 1),
        min_samples_leaf=draw_integer(1, 9),
        min_samples_split=draw_integer(2, 99),
    )

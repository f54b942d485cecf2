"""Conversion of a fitted scikit-learn classifier to a `TreeEnsemble`."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from leadline.core.ml.ranked_forest import RankedForest
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.typing import Floats, Ints


class _Tree(NamedTuple):
    left: Ints  # zero or negative at a leaf
    right: Ints
    feature: Ints
    threshold: Floats
    value: Floats


def export_trees(model: Any, x: Floats) -> TreeEnsemble:
    """Convert a binary forest or gradient boosting model, and verify that its predictions on `x` are unchanged."""
    if isinstance(model, HistGradientBoostingClassifier):
        trees = [_convert_histogram_tree(stage[0].nodes) for stage in model._predictors]
        ensemble = _concatenate_trees(trees, float(model._baseline_prediction.item()), logistic=True)
    elif isinstance(model, GradientBoostingClassifier):
        trees = [_convert_boosted_tree(stage[0].tree_, model.learning_rate) for stage in model.estimators_]
        ensemble = _concatenate_trees(trees, float(logit(model.init_.class_prior_[1])), logistic=True)
    else:
        trees = [_convert_tree(tree.tree_, tree.tree_.value[:, 0, 1] / len(model)) for tree in model.estimators_]
        if isinstance(model, RankedForest):
            trees = [tree._replace(threshold=model.unrank_thresholds(tree.feature, tree.threshold)) for tree in trees]
        ensemble = _concatenate_trees(trees, 0.0, logistic=False)
    if not np.allclose(ensemble.predict(x), model.predict_proba(x)[:, 1], rtol=0, atol=1e-9):
        raise RuntimeError(f"The predictions of the exported trees differ from those of {type(model).__name__}.")
    return ensemble


def compute_importances(model: Any) -> Floats:
    """Return each feature's share of the total impurity decrease."""
    if not isinstance(model, HistGradientBoostingClassifier):
        return np.asarray(np.nan_to_num(model.feature_importances_))
    nodes = np.concatenate([stage[0].nodes for stage in model._predictors])
    splits = nodes[nodes["is_leaf"] == 0]
    gain = np.bincount(splits["feature_idx"].astype(int), splits["gain"], minlength=model.n_features_in_)
    return np.asarray(gain / (gain.sum() or 1))


def _convert_tree(tree: Any, value: Floats) -> _Tree:
    return _Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, value)


def _convert_boosted_tree(tree: Any, learning_rate: float) -> _Tree:
    return _recompute_internal_values(_convert_tree(tree, tree.value[:, 0, 0] * learning_rate), tree.n_node_samples)


def _convert_histogram_tree(nodes: Any) -> _Tree:
    tree = _Tree(*(nodes[name].copy() for name in ("left", "right", "feature_idx", "num_threshold", "value")))
    return _recompute_internal_values(tree, nodes["count"])


def _recompute_internal_values(tree: _Tree, sample_counts: Ints) -> _Tree:
    """Set each internal node to the weighted mean of its children, because boosting rescales only the leaves."""
    for node in np.flatnonzero(tree.left > 0)[::-1]:
        children = [tree.left[node], tree.right[node]]
        tree.value[node] = tree.value[children] @ sample_counts[children] / sample_counts[children].sum()
    return tree


def _concatenate_trees(trees: list[_Tree], base: float, *, logistic: bool) -> TreeEnsemble:
    sizes = [len(tree.value) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, threshold, value = (np.concatenate(arrays) for arrays in zip(*trees, strict=True))
    is_internal = left > 0
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    # Rounding a threshold down to float32 preserves its comparison with every float32 value.
    rounded = threshold.astype(np.float32)
    return TreeEnsemble(
        roots=roots.astype(np.uint32),
        children=np.where(is_internal[:, None], children, np.arange(len(value))[:, None]).astype(np.uint32),
        feature=np.where(is_internal, feature, 0).astype(np.uint32),
        threshold=np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        value=value.astype(np.float64),
        base=np.array([base]),
        logistic=np.array([logistic]),
    )

import numpy as np
import pytest
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier

from leadline.core.ml.ranked_forest import RankedForest
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.ml.tree_export import compute_importances, export_trees

RNG = np.random.default_rng(0)
X = (RNG.lognormal(size=(5003, 3)) * (RNG.random((5003, 3)) < 0.7)).astype(np.float32)
Y = X[:, 1] + RNG.normal(0, 0.3, len(X)) > 1


@pytest.fixture(
    scope="module",
    params=[
        RankedForest(10, random_state=0),
        RandomForestClassifier(10, random_state=0),
        GradientBoostingClassifier(n_estimators=20, subsample=0.6, random_state=0),
        HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=4),
    ],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return request.param.fit(X[:500], Y[:500])


def test_predict_after_array_round_trip_matches_estimator(model):
    ensemble = TreeEnsemble.from_arrays(export_trees(model, X[:500]).to_arrays("m"), "m")
    assert ensemble.predict(X) == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-12)


def test_compute_contributions_sum_to_prediction_and_rank_informative_feature_first(model):
    trees = export_trees(model, X[:500])
    contributions, probabilities = trees.compute_contributions(X), trees.predict(X)
    intercept = trees.base + trees.value[trees.roots].sum()
    assert intercept + contributions.sum(axis=1) == pytest.approx(
        logit(probabilities) if trees.logistic else probabilities, abs=1e-9
    )
    assert np.abs(contributions).mean(axis=0).argmax() == compute_importances(model).argmax() == 1


@pytest.mark.parametrize("child", [0, 10**6])
def test_from_arrays_cyclic_or_out_of_range_child_raises(model, child):
    arrays = export_trees(model, X[:500]).to_arrays("m")
    arrays["m.children"][1] = child
    with pytest.raises(ValueError, match="not trees"):
        TreeEnsemble.from_arrays(arrays, "m")

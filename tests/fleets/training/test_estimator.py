import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from leadline import fleets
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.training.bagged_forest import ForestSize, fit_forest

LABELS = np.arange(600) < 30
FEATURES = np.random.default_rng(0).normal(size=(600, 4)) + 2 * LABELS[:, None]


@parametrize_with_checks([fleets.PositiveUnlabelledForest(50)])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_predict_proba_same_seed_equals_forest_of_train():
    positives, unlabelled = np.flatnonzero(LABELS), np.flatnonzero(~LABELS)
    forest, importances = fit_forest(FEATURES, positives, unlabelled, ForestSize(20, 3), np.random.default_rng(7))
    estimator = fleets.PositiveUnlabelledForest(20, trees_per_bag=3, random_state=7).fit(FEATURES, LABELS)
    np.testing.assert_array_equal(estimator.predict_proba(FEATURES)[:, 1], predict_scores(forest, FEATURES))
    np.testing.assert_array_equal(estimator.feature_importances_, importances)


@pytest.mark.parametrize("convert", [np.asarray, pl.DataFrame, pd.DataFrame])
def test_estimator_in_pipeline_supports_clone_cross_validation_and_pickle(convert):
    x, estimator = convert(FEATURES), fleets.PositiveUnlabelledForest(100, threshold=0.7, random_state=0)
    pipeline = make_pipeline(SimpleImputer(), clone(estimator))
    assert roc_auc_score(LABELS, cross_val_predict(pipeline, x, LABELS, method="predict_proba")[:, 1]) > 0.95
    restored = pickle.loads(pickle.dumps(estimator.fit(x, LABELS)))
    scores = pipeline.fit(x, LABELS).predict_proba(x)
    np.testing.assert_array_equal(restored.predict_proba(x), scores)
    np.testing.assert_array_equal(restored.predict(x), scores[:, 1] >= 0.7)


def test_fit_random_state_instance_is_reproducible():
    estimators = (fleets.PositiveUnlabelledForest(20, random_state=np.random.RandomState(1)) for _ in range(2))
    np.testing.assert_array_equal(
        *(estimator.fit(FEATURES, LABELS).predict_proba(FEATURES) for estimator in estimators)
    )


@pytest.mark.parametrize("parameters", [{"n_bags": 0}, {"trees_per_bag": -1}, {"threshold": 2}])
def test_fit_parameter_out_of_range_raises(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        fleets.PositiveUnlabelledForest(**parameters).fit(FEATURES, LABELS)

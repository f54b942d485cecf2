import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sklearn_metrics

from leadline.core.ml import metrics


@given(st.integers(0, 1000))
def test_compute_classification_metrics_with_ties_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    score = rng.random(60).round(1)
    y = rng.random(60) < score
    actual = metrics.compute_classification_metrics(y, score)
    assert actual["auc"] == pytest.approx(sklearn_metrics.roc_auc_score(y, score))
    for name in ("accuracy", "precision", "recall", "f1"):
        assert actual[name] == pytest.approx(getattr(sklearn_metrics, f"{name}_score")(y, score >= 0.5))


def test_compute_auc_single_class_returns_none():
    assert metrics.compute_auc(np.ones(3, bool), np.arange(3.0)) is None


@pytest.mark.parametrize("count", [0, 3, 50])
def test_compute_proportion_interval_any_count_matches_binomtest(count):
    proportion = metrics.compute_proportion_interval(count, 50)
    assert (proportion["low"], proportion["high"]) == pytest.approx(binomtest(count, 50).proportion_ci())


def test_compute_auc_interval_repeated_group_rows_leave_it_unchanged():
    rng = np.random.default_rng(0)
    score, groups = rng.random(80), np.arange(80)
    y = rng.random(80) < score
    interval = metrics.compute_auc_interval(y, score, groups, 0)
    assert interval["low"] < interval["value"] < interval["high"]
    assert metrics.compute_auc_interval(*(np.repeat(values, 5) for values in (y, score, groups)), 0) == pytest.approx(
        interval
    )

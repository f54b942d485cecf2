import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.fleets.model.prediction import has_contiguous_trees, predict_scores
from leadline.fleets.training.bagged_forest import ForestSize, fit_forest


def make_dataset(row_count=3000, positive_count=21, seed=0):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.lognormal(size=(row_count, 6)), rng.random((row_count, 5)) < 0.1]).astype(np.float32)
    x[:positive_count, :3] *= 3
    return x, np.arange(positive_count), np.arange(positive_count, row_count), rng


@pytest.mark.parametrize(("seed", "count"), [(0, 60), (1, 60), (2, 60), (3, 60), (4, 600)])
def test_fit_forest_same_bootstrap_sample_equals_scikit_learn_tree(seed, count):
    """With one column there is no choice of columns, and the sample can be replayed from the seed."""
    x = np.random.default_rng(seed).normal(np.repeat([1, 0], count))[:, None].astype(np.float32)
    actual = fit_forest(
        x, np.arange(count), np.arange(count, 2 * count), ForestSize(1, 1), np.random.default_rng(seed)
    )[0]
    replay, unlabelled = np.random.default_rng(seed), list(range(count, 2 * count))
    for i in range(count):
        index = i + int(replay.random() * (count - i))
        unlabelled[i], unlabelled[index] = unlabelled[index], unlabelled[i]
    weights = np.bincount((replay.random(2 * count) * 2 * count).astype(int), minlength=2 * count)
    bag = np.array([*range(count), *unlabelled])
    expected = DecisionTreeClassifier(min_samples_split=11).fit(x[bag], bag < count, sample_weight=weights)
    assert len(actual.value) > 5
    np.testing.assert_allclose(actual.predict(x), expected.predict_proba(x)[:, 1])


def test_fit_forest_scores_correlate_with_scikit_learn_bagging():
    x, positives, unlabelled, rng = make_dataset()
    expected = np.zeros(len(x))
    for bag in range(100):
        rows = np.concatenate([positives, rng.choice(unlabelled, len(positives), replace=False)])
        forest = RandomForestClassifier(20, min_samples_split=11, random_state=bag)
        expected += forest.fit(x[rows], rows < len(positives)).predict_proba(x)[:, 1] / 100
    fast, paper = (
        fit_forest(x, positives, unlabelled, size, rng) for size in (ForestSize(5000, 1), ForestSize(100, 100))
    )
    for actual in (fast[0].predict(x), paper[0].predict(x)):
        assert np.corrcoef(actual, expected)[0, 1] > 0.99
        assert abs(actual.mean() - expected.mean()) < 0.02
    assert set(np.argsort(fast[1])[-3:]) == {0, 1, 2}


@pytest.mark.parametrize(("row_count", "positive_count"), [(5, 4), (30, 1), (30, 3), (900, 400)])
def test_fit_forest_extreme_sizes_gives_valid_trees(row_count, positive_count):
    x, positives, unlabelled, rng = make_dataset(row_count, positive_count)
    trees = fit_forest(x, positives, unlabelled, ForestSize(30, 2), rng)[0]
    scores = TreeEnsemble.from_arrays(trees.to_arrays("a"), "a").predict(x)
    assert scores[positives].mean() > scores[unlabelled].mean() and has_contiguous_trees(trees)
    np.testing.assert_allclose(predict_scores(trees, x), scores, atol=1e-6)


def test_fit_forest_adjacent_floats_are_split():
    x = np.repeat([np.nextafter(np.float32(1), np.float32(2)), np.float32(1)], 20)[:, None]
    trees = fit_forest(x, np.arange(20), np.arange(20, 40), ForestSize(20, 1), np.random.default_rng(0))[0]
    np.testing.assert_allclose(trees.predict(x), np.repeat([1, 0], 20))

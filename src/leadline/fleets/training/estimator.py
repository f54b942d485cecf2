"""The positive-unlabelled forest as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from leadline.core.parallel.executor import limit_threads
from leadline.core.typing import Floats
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.training.bagged_forest import ForestSize, fit_forest

_ARRAY_REQUIREMENTS = {"dtype": np.float32, "force_writeable": True}  # a read-only array makes Numba compile again


class PositiveUnlabelledForest(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The bagged forest that `train` fits, for positive and unlabelled rows.

    Each bag has all positive rows and an equal number of randomly sampled unlabelled rows. The estimator does no
    imputation, encoding or grouping: keep the rows of one hull, and the cases of one source, in one fold.

    Parameters
    ----------
    n_bags
        The number of bags. The published method uses 100.
    trees_per_bag
        The number of trees fitted on bootstrap samples of each bag. The published method uses 1,000.
    threshold
        The minimum score for which `predict` returns the positive class.
    random_state
        The random seed. The same integer gives the same forest.
    jobs
        The maximum number of threads for prediction. The default is the number of cores.

    Attributes
    ----------
    classes_
        The two labels, sorted. The first is the unlabelled class, and the second is the positive class.
    forest_
        The fitted trees.
    feature_importances_
        Each feature's share of the impurity decrease.

    Examples
    --------
    >>> x, y = np.arange(200).reshape(-1, 1), np.arange(200) >= 180
    >>> PositiveUnlabelledForest(n_bags=50, random_state=0).fit(x, y).predict([[0], [199]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_bags: int = 5000,
        *,
        trees_per_bag: int = 1,
        threshold: float = 0.5,
        random_state: int | np.random.RandomState | None = None,
        jobs: int | None = None,
    ) -> None:
        self.n_bags, self.trees_per_bag, self.threshold = n_bags, trees_per_bag, threshold
        self.random_state, self.jobs = random_state, jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the forest.

        Parameters
        ----------
        X
            An array or data frame of numeric features, without missing values.
        y
            The labels: true or 1 for a positive row, and false or 0 for an unlabelled row.

        Returns
        -------
        PositiveUnlabelledForest
            This estimator.

        Raises
        ------
        ValueError
            If `X` is not finite and numeric, `y` does not have exactly two classes, or a parameter is out of range.
        """
        bag_count = int(check_scalar(self.n_bags, "n_bags", Integral, min_val=1))
        size = ForestSize(bag_count, int(check_scalar(self.trees_per_bag, "trees_per_bag", Integral, min_val=1)))
        check_scalar(self.threshold, "threshold", Real, min_val=0, max_val=1)
        features, labels = validate_data(self, X, y, **_ARRAY_REQUIREMENTS)
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} class(es).")
        rng = np.random.default_rng(self.random_state)
        positives, unlabelled = np.flatnonzero(class_indices == 1), np.flatnonzero(class_indices == 0)
        self.forest_, self.feature_importances_ = fit_forest(features, positives, unlabelled, size, rng)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Score each row. The bags are balanced, so a score ranks rows but is not a calibrated probability.

        Parameters
        ----------
        X
            An array or data frame with the features that `fit` received.

        Returns
        -------
        numpy.ndarray
            Two columns: one minus the score, and the score.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` has other features or missing values.
        """
        check_is_fitted(self, "forest_")
        with limit_threads(self.jobs):
            scores = predict_scores(self.forest_, validate_data(self, X, reset=False, **_ARRAY_REQUIREMENTS))
        return np.column_stack([1 - scores, scores])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Classify each row.

        Parameters
        ----------
        X
            An array or data frame with the features that `fit` received.

        Returns
        -------
        numpy.ndarray
            The positive label where the score is at least `threshold`, and the unlabelled label elsewhere.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` has other features or missing values.
        """
        is_positive = self.predict_proba(X)[:, 1] >= self.threshold
        return np.asarray(self.classes_[is_positive.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

import numpy as np
import pytest

from leadline.fleets.training import cross_validation


def test_pooled_objective_one_outlier_fold_does_not_set_threshold():
    def count_by_fold(*folds):
        return np.array([cross_validation.count_flagged(np.array(scores)) for scores in folds])

    unlabelled = [0.1] * 800 + [0.6] * 200
    cases = [[0.95, 0.95], *[[0.6, 0.6]] * 9]
    case_counts, row_counts = (
        count_by_fold(*cases),
        count_by_fold(*([*fold_cases, *unlabelled] for fold_cases in cases)),
    )
    paper, pooled = (
        objective(case_counts, row_counts)
        for objective in (cross_validation.compute_mean_objective, cross_validation.compute_pooled_objective)
    )
    assert [paper[49], pooled[49]] == pytest.approx([1002 / 202] * 2)
    assert 0.6 < cross_validation.select_threshold(paper) <= 0.95
    assert 0.1 < cross_validation.select_threshold(pooled) <= 0.6

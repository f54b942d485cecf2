import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline.core.ml.cross_validation import assign_grouped_folds


@given(st.integers(0, 1000))
def test_assign_grouped_folds_any_seed_keeps_groups_whole_and_balanced(seed):
    groups = np.random.default_rng(seed).integers(400, size=1000)
    y = groups % 5 == 0
    folds = assign_grouped_folds(y, groups, 5, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert [y[folds == fold].mean() for fold in range(5)] == pytest.approx([y.mean()] * 5, abs=0.04)

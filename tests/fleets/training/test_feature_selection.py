import numpy as np

from leadline.fleets.training.feature_selection import CorrelationFilter


def test_select_dropped_constant_or_correlated_columns_keeps_gears():
    a, b = np.random.default_rng(0).random((2, 1000))
    x = np.column_stack([a, a + b / 9, b, a > 0.97, a > 0.995, b > 0.5, b > 0.995])
    names = ["a", "like a", "b", "rare", "rarer", "gear=x", "gear=y"]
    dropped = CorrelationFilter.fit(x, names).select_dropped(0.01)
    assert dropped.pop("rarer") == "near constant" and dropped.pop("b") == "correlated with gear=x"
    assert list(dropped) in (["a"], ["like a"])
    assert "rare" in CorrelationFilter.fit(x, names).select_dropped(0.05)
    assert CorrelationFilter.fit(x, names).select_dropped(0.01, ignored=["a", "gear=x"]) == {"rarer": "near constant"}

from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline.fleets.analysis.inspections.sampling import (
    build_hash_inputs,
    compute_inclusion_probabilities,
    draw_systematic_sample,
)


@given(st.lists(st.sampled_from([0, 0, 0.01, 0.3, 1]), min_size=1, max_size=40), st.integers(1, 50), st.floats(0.01, 1))
def test_compute_inclusion_probabilities_are_positive_monotonic_and_sum_to_budget(risks, inspections, reserve):
    risk = np.sort(risks).astype(float)
    probabilities = compute_inclusion_probabilities(risk, risk < 0.1, inspections, reserve)
    assert probabilities.sum() == pytest.approx(min(inspections, len(risk)))
    assert (np.diff(probabilities) >= 0).all() and 0 < probabilities.min() <= probabilities.max() <= 1


def test_draw_systematic_sample_frequencies_match_probabilities():
    probabilities = [0.05, 0.05, 0.5, 0.5, 0.5, 1, 0.4, 0]
    arrivals = pl.DataFrame({"port": [*"AB" * 4], "vessel": [*"12345678"], "chance": probabilities}, strict=False)
    arrivals = arrivals.with_columns(
        flag=pl.col("chance").cast(pl.String), gear=pl.lit("trawlers"), date=date(2025, 1, 1)
    )
    selections = np.array([draw_systematic_sample(arrivals, seed, 3) for seed in range(600)])
    assert (selections.sum(axis=1) == 3).all()
    np.testing.assert_allclose(selections.mean(axis=0), probabilities, atol=0.06)


def test_build_hash_inputs_strings_are_frozen():
    """Stored plan records are verified with hashes of these strings."""
    arrival = pl.DataFrame({"vessel": "700", "port": "Suva", "date": date(2025, 1, 9), "flag": "XAA", "gear": None})
    expected = ("7\nSuva", "7\nSuva\nXAA None", "7\nSuva\nXAA None\n700 2025-01-09")
    assert build_hash_inputs(arrival, 7).row(0) == expected

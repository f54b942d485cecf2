import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline.otoliths.domain.agreement_statistics import compare_ages, run_symmetry_tests
from leadline.otoliths.simulation.scans import simulate_reads

READ_PAIRS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=1, max_size=40).map(np.array)


@pytest.fixture(scope="module")
def reads():
    """Simulated reads with a known error: an SD of 0.15 + cv x age."""
    rng = np.random.default_rng(0)
    true_age = rng.exponential(8, 2500).astype(int)
    columns = {"true": true_age, "one": simulate_reads(true_age, rng), "two": simulate_reads(true_age, rng)}
    return pl.DataFrame(columns | {"predicted_age": simulate_reads(0.9 * true_age, rng, cv=0.14)})


@given(READ_PAIRS)
def test_compare_ages_swapped_reads_only_negates_bias(reads):
    one, other = compare_ages(*reads.T), compare_ages(*reads.T[::-1])
    assert one | {"bias": -one["bias"]} == pytest.approx(other)
    assert one["acv"] == pytest.approx(one["ape"] * 2**0.5)
    assert run_symmetry_tests(*reads.T) == run_symmetry_tests(*reads.T[::-1])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score

from leadline.fleets.training.evaluation.stratified_auc import AucEstimate


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 2)), min_size=2, max_size=60))
def test_from_scores_with_ties_equals_scikit_learn(rows):
    is_case, scores, strata = map(np.array, zip(*rows, strict=True))
    for codes in (strata, np.zeros_like(strata)):
        masks = [mask for mask in (codes == code for code in range(3)) if len(set(is_case[mask])) == 2]
        estimate = AucEstimate.from_scores(is_case, scores, codes, np.arange(len(rows)))
        if not masks:
            assert estimate.to_interval()["value"] is None
            continue
        aucs = [roc_auc_score(is_case[mask], scores[mask]) for mask in masks]
        assert estimate.value == pytest.approx(np.average(aucs, weights=[is_case[mask].sum() for mask in masks]))
        assert 0 <= estimate.to_interval()["low"] <= estimate.value <= estimate.to_interval()["high"] <= 1


def simulate_scores(rng, true_auc, *, case_count=30, year_count=1, hull_count=1500):
    """Ten fleets, of which the top three hold the cases. A hull's scores are highly correlated between years."""
    fleets = rng.integers(10, size=hull_count)
    is_case = np.isin(np.arange(hull_count), rng.choice(np.flatnonzero(fleets >= 7), case_count, replace=False))
    hull_effects = rng.normal(size=hull_count) * 0.95**0.5 + 2**0.5 * ndtri(true_auc) * is_case
    hulls, years = np.repeat(np.arange(hull_count), year_count), np.tile(np.arange(year_count), hull_count)
    scores = (3 * fleets + hull_effects)[hulls] + rng.normal(size=len(hulls)) * 0.05**0.5
    return is_case[hulls], scores, (fleets[hulls] * year_count + years), hulls, years


@pytest.mark.parametrize("year_count", [1, 4])
def test_to_interval_fleet_effect_only_covers_chance(year_count):
    rng, is_covered, overall_aucs = np.random.default_rng(year_count), [], []
    for _ in range(500):
        is_case, scores, strata, hulls, years = simulate_scores(rng, 0.5, year_count=year_count)
        within = AucEstimate.from_scores(is_case, scores, strata, hulls).to_interval()
        is_covered.append(within["low"] <= 0.5 <= within["high"])
        overall_aucs.append(AucEstimate.from_scores(is_case, scores, years, hulls).value)
    assert 0.90 <= np.mean(is_covered) <= 0.98
    assert np.mean(overall_aucs) > 0.8


def test_to_interval_true_signal_is_detected_and_covered():
    rng = np.random.default_rng(0)
    intervals = [AucEstimate.from_scores(*simulate_scores(rng, 0.75)[:4]).to_interval() for _ in range(500)]
    assert np.mean([auc["low"] > 0.5 for auc in intervals]) >= 0.8
    assert 0.90 <= np.mean([auc["low"] <= 0.75 <= auc["high"] for auc in intervals]) <= 0.98


@pytest.mark.parametrize("case_count", [10, 30])
def test_compute_min_detectable_auc_has_80_percent_power(case_count):
    rng = np.random.default_rng(case_count)
    min_auc = AucEstimate.from_scores(*simulate_scores(rng, 0.5, case_count=case_count)[:4]).compute_min_detectable()
    is_detected = [
        AucEstimate.from_scores(*simulate_scores(rng, min_auc, case_count=case_count)[:4]).to_interval()["low"] > 0.5
        for _ in range(400)
    ]
    assert 0.74 <= np.mean(is_detected) <= 0.9


def test_from_scores_deltas_equal_leave_one_hull_out():
    is_case, scores, strata, hulls, _ = simulate_scores(
        np.random.default_rng(0), 0.7, case_count=6, year_count=2, hull_count=120
    )
    estimate = AucEstimate.from_scores(is_case, scores, strata, hulls)

    def compute_delta(hull):
        return (
            AucEstimate.from_scores(*(values[hulls != hull] for values in (is_case, scores, strata, hulls))).value
            - estimate.value
        )

    np.testing.assert_allclose(estimate.case_deltas, [compute_delta(hull) for hull in np.unique(hulls[is_case])])
    unlabelled_hulls = np.flatnonzero(estimate.unlabelled_deltas)
    stratum_sizes = np.array([np.sum(~is_case & (strata == strata[hulls == hull][0])) for hull in unlabelled_hulls])
    deltas = [compute_delta(hull) for hull in unlabelled_hulls] * np.sqrt((stratum_sizes - 1) / stratum_sizes)
    np.testing.assert_allclose(estimate.unlabelled_deltas[unlabelled_hulls], deltas, atol=1e-12)


def test_to_interval_repeated_hull_rows_does_not_narrow():
    is_case, scores, strata, hulls, _ = simulate_scores(np.random.default_rng(0), 0.6)
    expected = AucEstimate.from_scores(is_case, scores, strata, hulls).to_interval()
    repeated_strata = np.concatenate([strata + 10 * year for year in range(5)])
    actual = AucEstimate.from_scores(
        np.tile(is_case, 5), np.tile(scores, 5), repeated_strata, np.tile(hulls, 5)
    ).to_interval()
    assert (actual["low"], actual["high"]) == pytest.approx((expected["low"], expected["high"]))


def test_compute_difference_equal_scores_interval_covers_zero():
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(400):
        is_case, scores, _, hulls, years = simulate_scores(rng, 0.5)
        difference = AucEstimate.compute_difference(
            *(AucEstimate.from_scores(is_case, scores + rng.normal(0, 4, len(scores)), years, hulls) for _ in "ab")
        )
        is_covered.append(difference["low"] <= 0 <= difference["high"])
    assert 0.90 <= np.mean(is_covered) <= 0.98


@pytest.mark.parametrize("case_count", [1, 2, 3])
def test_to_interval_few_top_cases_includes_chance(case_count):
    estimate = AucEstimate.from_scores(
        np.arange(500) < case_count, -np.arange(500.0), np.zeros(500, int), np.arange(500)
    )
    assert estimate.value == 1 and estimate.to_interval()["low"] < 0.5
    assert estimate.compute_min_detectable() is None

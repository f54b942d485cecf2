import numpy as np
import pytest

from leadline import otoliths
from leadline.otoliths.model.postprocessing import Postprocessor, round_ages, select_delta
from leadline.otoliths.preprocessing.design_matrix import to_log_age


@pytest.mark.parametrize("is_shrunk", [True, False])
def test_postprocessor_fit_corrects_bias_only_if_biased(is_shrunk):
    rng = np.random.default_rng(0)
    true_age = rng.exponential(9, 1500)
    read = np.rint(true_age * rng.lognormal(0, 0.08, 1500)).astype(int)
    log_ages = to_log_age(np.where(is_shrunk & (true_age > 12), 12 + 0.7 * (true_age - 12), true_age))[None, None]
    postprocessor = Postprocessor.fit(log_ages, read, ["gp"], correct_bias=True)
    assert postprocessor.corrects_bias == is_shrunk
    assert abs(np.mean((postprocessor.estimate_ages(log_ages) - read)[true_age > 20])) < 0.7
    assert not Postprocessor.fit(log_ages, read, ["gp"], correct_bias=False).corrects_bias


def test_postprocessor_fit_noisy_learner_gets_zero_weight():
    rng = np.random.default_rng(0)
    read = rng.integers(30, size=800)
    log_ages = to_log_age(read) + rng.normal(0, [[0.1], [0.1], [1]], (3, 800))
    weights = Postprocessor.fit(log_ages[None], read, ["gp", "pls", "fcnn"], correct_bias=True).weights
    assert weights.tolist() == [0.5, 0.5, 0]


def test_select_delta_fishnirs_predictions_matches_published_rounding(fishnirs_predictions):
    estimate, read = fishnirs_predictions["NN_Pred_Median"].to_numpy(), fishnirs_predictions["TMA"].to_numpy()
    # FishNIRS chose -0.05 on its own training fish. On the fish of this file, -0.1 is better by one year.
    assert np.abs(round_ages(estimate, select_delta(estimate, read)) - read).sum() == 1906
    assert round_ages(estimate, -0.05).tolist() == fishnirs_predictions["Age_Rounded"].to_list()
    errors = np.abs(round_ages(estimate, -0.05) - read)
    expected = otoliths.Calibration.fit(estimate, read).expected_error(estimate)
    for ranking in (estimate, expected):  # the budget ranks fish by the second
        assert round(errors[np.argsort(-ranking)[: len(read) // 4]].sum() / errors.sum(), 2) == 0.64

import numpy as np
from otoliths.helpers import build_features
from scipy.optimize import approx_fprime

from leadline.otoliths.simulation.scans import simulate_fish
from leadline.otoliths.training import gaussian_process


def test_compute_negative_log_likelihood_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    x, y, blocks, log_parameters = (
        rng.normal(size=(30, 4)),
        rng.normal(size=30),
        rng.random((2, 4)),
        rng.normal(size=6),
    )
    numeric = approx_fprime(
        log_parameters,
        lambda parameters: gaussian_process._compute_negative_log_likelihood(parameters, x, y, blocks)[0],
        1e-6,
    )
    np.testing.assert_allclose(
        gaussian_process._compute_negative_log_likelihood(log_parameters, x, y, blocks)[1], numeric, atol=1e-3
    )


def test_fit_gaussian_process_nystrom_approximates_exact_fit(new_sample, monkeypatch):
    training_data = simulate_fish(600)
    arguments, new = (
        (build_features(training_data), training_data.fish["age"].to_numpy(), 0),
        build_features(new_sample),
    )
    exact = gaussian_process.fit_gaussian_process(*arguments).predict(new)
    monkeypatch.setattr(gaussian_process, "MAX_CENTRE_COUNT", 200)
    sparse = gaussian_process.fit_gaussian_process(*arguments)
    assert len(sparse.centres) == 200
    assert np.abs(sparse.predict(new) - exact).mean() < 0.02

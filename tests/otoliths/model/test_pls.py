import numpy as np
from otoliths.helpers import build_features
from sklearn.cross_decomposition import PLSRegression

from leadline.otoliths.model.pls import compute_coefficient_paths, select_intervals, split_intervals


def test_compute_coefficient_paths_each_component_count_matches_sklearn(new_sample):
    x, y = build_features(new_sample).derivative_spectra.astype(float), new_sample.fish["age"].to_numpy()
    centred = x - x.mean(axis=0)
    actual = compute_coefficient_paths((centred.T @ centred)[None], ((y - y.mean()) @ centred)[None, None], 15)[0, 0]
    for count in (1, 4, 15):
        expected = PLSRegression(count, scale=False).fit(x, y).predict(x)
        np.testing.assert_allclose(centred @ actual[count - 1] + y.mean(), expected, atol=1e-4)


def test_select_intervals_two_informative_intervals_selects_both():
    rng = np.random.default_rng(0)
    derivatives, parts = rng.normal(size=(600, 493)), split_intervals(493)
    age = np.rint(30 + 3 * derivatives[:, parts[2][5]] + 3 * derivatives[:, parts[9][5]]).astype(int)
    assert [i for i, part in enumerate(parts) if select_intervals(derivatives, age)[part].all()] == [2, 9]

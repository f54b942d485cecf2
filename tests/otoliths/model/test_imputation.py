import numpy as np
from otoliths.helpers import build_features

from leadline.otoliths.model.imputation import GaussianImputer


def test_impute_measurements_missing_weight_is_close_to_true_weight(new_sample):
    features = build_features(new_sample)
    incomplete = features.mask_measurements(np.random.default_rng(0).random(features.measurements.shape) < 0.3)
    imputed = GaussianImputer.fit(incomplete).impute_measurements(
        features.mask_measurements(np.array([False, False, True]))
    )
    assert np.std(imputed.measurements[:, 2] - features.measurements[:, 2]) < 0.15 * np.std(features.measurements[:, 2])

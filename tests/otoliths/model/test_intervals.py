import numpy as np

from leadline import otoliths


def test_calibration_fishnirs_predictions_covers_each_age_band(fishnirs_predictions):
    estimate, predicted, read = (
        fishnirs_predictions[name].to_numpy() for name in ("NN_Pred_Median", "Age_Rounded", "TMA")
    )
    low, high = np.empty((2, len(read)))
    for is_test in (np.arange(len(read)) % 10 == k for k in range(10)):
        calibration = otoliths.Calibration.fit(estimate[~is_test], read[~is_test])
        low[is_test], high[is_test] = calibration.interval(estimate[is_test], predicted[is_test])
    for band in range(3):
        assert np.mean(((low <= read) & (read <= high))[np.digitize(predicted, [3, 10]) == band]) >= 0.86
    assert np.mean(high - low) <= 6.5

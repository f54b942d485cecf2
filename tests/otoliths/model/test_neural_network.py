import numpy as np
import pytest

from leadline.otoliths.model.neural_network import InputScaler
from leadline.otoliths.preprocessing.design_matrix import Features


def test_input_scaler_published_scaling_uses_training_statistics_only(new_sample):
    inputs = Features.from_spectra(new_sample.spectra, new_sample.fish.select("length_cm").to_numpy(), ["length"])
    scaler = InputScaler.fit(inputs, new_sample.fish["age"].to_numpy(), standardise=False)
    x = scaler.transform(inputs)
    np.testing.assert_allclose(x[:, :-1], 1000 * inputs.derivative_spectra[:, scaler.point_mask], rtol=1e-6)
    assert (x[:, -1].min(), x[:, -1].max()) == pytest.approx((0, 1000))
    np.testing.assert_array_equal(scaler.transform(inputs.select_rows(np.array([7]))), x[[7]])

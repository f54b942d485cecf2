import numpy as np
import pytest

from leadline.otoliths.training import neural_network


def test_train_networks_same_initial_weights_matches_keras(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    keras = pytest.importorskip("keras")
    from leadline.otoliths.training import jax_backend

    rng = np.random.default_rng(0)
    x, age = rng.normal(size=(27, 8)), rng.exponential(5, 27)
    hidden = [keras.layers.Dense(n, "relu", kernel_regularizer=keras.regularizers.L1(0.01)) for n in (9, 4)]
    keras_model = keras.Sequential([keras.Input([8]), *hidden, keras.layers.Dense(1)])
    keras_model.set_weights(jax_backend._initialize_layers(8, 0))
    keras_model.compile(keras.optimizers.Adamax(0.00088), "mse")
    keras_model.fit(x, age, batch_size=32, epochs=20, verbose=0)
    data = neural_network.stack_padded([np.column_stack([x, age])], 32)
    for actual, expected in zip(
        jax_backend.train_networks(*data, *data, [0], 1, 20)[0], keras_model.get_weights(), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-4)

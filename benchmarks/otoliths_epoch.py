"""Time one epoch of the published network: python -m benchmarks.otoliths_epoch FUNCTION INPUT_COUNT SETTING"""

import sys
import time

import numpy as np

FISH_COUNT = 930  # two thirds of nine tenths of 1,550: the training set of one published network


def print_epoch_seconds(train, epochs):
    """Exclude start-up and compilation, which are negligible over the published 4,000 epochs."""
    train(1)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        train(epochs)
        times.append((time.perf_counter() - start) / epochs)
    print(sorted(times)[1])


def simulate_training_data(input_count):
    rng = np.random.default_rng(0)
    return rng.normal(size=(FISH_COUNT, input_count)).astype(np.float32), rng.exponential(7, FISH_COUNT).astype(
        np.float32
    )


def measure_keras_epoch(input_count, steps_per_execution):
    """The same layers in Keras, on the backend that KERAS_BACKEND names."""
    import keras

    x, age = simulate_training_data(input_count := int(input_count))
    hidden_options = {
        "activation": "relu",
        "kernel_initializer": "he_normal",
        "kernel_regularizer": keras.regularizers.L1(0.01),
    }
    dense = keras.layers.Dense
    network = keras.Sequential(
        [
            keras.Input([input_count]),
            dense(input_count + 1, **hidden_options),
            dense(input_count // 2, **hidden_options),
            dense(1),
        ]
    )
    network.compile(keras.optimizers.Adamax(0.00088), "mse", steps_per_execution=int(steps_per_execution))
    print_epoch_seconds(lambda epochs: network.fit(x, age, batch_size=32, epochs=epochs, verbose=0), 100)


def measure_leadline_epoch(input_count, network_count):
    """Time one epoch of a whole batch of networks, in the same way as for Keras."""
    from leadline.otoliths.training.jax_backend import BATCH_SIZE, train_networks
    from leadline.otoliths.training.neural_network import stack_padded

    x, age = stack_padded([np.column_stack(simulate_training_data(int(input_count)))] * int(network_count), BATCH_SIZE)
    print_epoch_seconds(lambda epochs: train_networks(x, age, x, age, range(int(network_count)), 1, epochs), 100)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

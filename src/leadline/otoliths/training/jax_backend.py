"""Training a batch of networks of one shape. This is the only module that imports JAX."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from leadline.core.typing import Floats
from leadline.otoliths.model.postprocessing import score_rounding, select_delta

# Use one thread per process, unless JAX is already initialised. That is faster for networks this small, and makes
# the order of summation independent of the number of cores.
os.environ.setdefault("PJRT_NPROC", "1")

BATCH_SIZE = 32
_L1_PENALTY = 0.01
_OPTIMISER = optax.adamax(learning_rate=0.00088, eps=1e-7)  # Keras's epsilon

Layers = list[Any]  # each layer's kernel, then its bias


def is_cpu_backend() -> bool:
    return jax.default_backend() == "cpu"


def train_networks(
    x: Floats, age: Floats, validation_x: Floats, validation_age: Floats, seeds: Sequence[int], rounds: int, epochs: int
) -> list[Layers]:
    """Train a network per index of the first axis, and return its best checkpoint by validation SAD, then RMSE.

    An age of NaN marks a padding row.
    """
    best_layers = [_initialize_layers(x.shape[2], seed) for seed in seeds]
    best_scores = [(np.inf, np.inf)] * len(seeds)
    layers = [jnp.asarray(np.stack(arrays)) for arrays in zip(*best_layers, strict=True)]
    state = jax.vmap(_OPTIMISER.init)(layers)
    keys = jax.vmap(jax.random.key)(jnp.array(seeds, dtype=jnp.uint32))
    data = jnp.asarray(x, jnp.float32), jnp.asarray(age, jnp.float32)
    for first_epoch in range(0, rounds * epochs, epochs):
        layers, state = _run_epochs(layers, state, keys, *data, first_epoch, first_epoch + epochs)
        predictions = np.asarray(_predict_batch(layers, jnp.asarray(validation_x, jnp.float32)), dtype=np.float64)
        for index, (estimate, read) in enumerate(zip(predictions, validation_age, strict=True)):
            estimate, read = np.nan_to_num(estimate[~np.isnan(read)]).clip(0, 1e6), read[~np.isnan(read)]
            if (score := score_rounding(estimate, read, select_delta(estimate, read))) < best_scores[index]:
                best_scores[index], best_layers[index] = score, [np.array(array)[index].copy() for array in layers]
    return best_layers


def _initialize_layers(input_count: int, seed: int) -> Layers:
    """He normal initialisation, truncated at two standard deviations as in Keras."""
    rng, layers = np.random.default_rng(seed), []
    for fan_in, fan_out in pairwise((input_count, input_count + 1, max(input_count // 2, 1), 1)):
        draws = rng.standard_normal(2 * fan_in * fan_out + 50)
        kernel = draws[np.abs(draws) < 2][: fan_in * fan_out] * np.sqrt(2 / fan_in) / 0.87962566
        layers += [kernel.reshape(fan_in, fan_out).astype(np.float32), np.zeros(fan_out, dtype=np.float32)]
    return layers


def _predict_ages(layers: Layers, x: jax.Array) -> jax.Array:
    """The output is linear, because the published ReLU output can become inactive and predict only zeros."""
    hidden = jax.nn.relu(x @ layers[0] + layers[1])
    hidden = jax.nn.relu(hidden @ layers[2] + layers[3])
    return jnp.asarray(hidden @ layers[4] + layers[5])[:, 0]


_predict_batch = jax.jit(jax.vmap(_predict_ages))


def _compute_mse(layers: Layers, x: jax.Array, age: jax.Array) -> jax.Array:
    is_valid = ~jnp.isnan(age)
    return jnp.sum(is_valid * (_predict_ages(layers, x) - jnp.nan_to_num(age)) ** 2) / jnp.maximum(is_valid.sum(), 1)


@partial(jax.jit, donate_argnums=(0, 1))
@partial(jax.vmap, in_axes=(0, 0, 0, 0, 0, None, None))
def _run_epochs(layers: Layers, state: Any, key: jax.Array, x: jax.Array, age: jax.Array, start: int, stop: int) -> Any:
    def run_step(carry: Any, rows: jax.Array) -> Any:
        layers, state = carry
        gradient = jax.grad(_compute_mse)(layers, x[rows], age[rows])
        for kernel_index in (0, 2):
            gradient[kernel_index] += _L1_PENALTY * jnp.sign(layers[kernel_index])
        updates, state = _OPTIMISER.update(gradient, state)
        return (optax.apply_updates(layers, updates), state), None

    def run_epoch(epoch: jax.Array, carry: Any) -> Any:
        draws = jax.random.uniform(jax.random.fold_in(key, epoch), age.shape)
        order = jnp.argsort(draws + jnp.isnan(age))  # the padding stays in the last batch
        return jax.lax.scan(run_step, carry, order.reshape(-1, BATCH_SIZE))[0]

    return jax.lax.fori_loop(start, stop, run_epoch, (layers, state))

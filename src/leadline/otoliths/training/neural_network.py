"""Training many networks, with a checkpoint of each so that an interrupted run can resume."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np

from leadline.core.errors import SettingError
from leadline.core.parallel.executor import run_ordered, run_unordered
from leadline.core.provenance import hash_arrays
from leadline.core.typing import Floats, Ints
from leadline.otoliths.model.imputation import GaussianImputer
from leadline.otoliths.model.neural_network import InputScaler, Network
from leadline.otoliths.preprocessing.design_matrix import Features

_NETWORKS_PER_CPU_BATCH, _NETWORKS_PER_GPU_BATCH = 4, 50  # a batch must fit in the processor's cache


@dataclass(frozen=True)
class NetworkConfig:
    """The training schedule, and the functions that load and save finished networks by key, if any."""

    rounds: int
    epochs: int
    standardise: bool
    load_checkpoint: Callable[[str], Network | None] = lambda key: None
    save_checkpoints: Callable[[Mapping[str, Network]], None] = lambda networks: None


@dataclass(frozen=True)
class NetworkTrainingTask:
    rows: Ints
    imputer: GaussianImputer
    seed: int


def require_jax() -> None:
    if not (find_spec("jax") and find_spec("optax")):
        remedy = 'Install them with: python -m pip install ".[nn]". The other models need neither'
        raise SettingError("Training fcnn needs JAX and optax", remedy)


def fit_networks(
    features: Features, age: Ints, tasks: Sequence[NetworkTrainingTask], config: NetworkConfig
) -> list[Network]:
    """Return a network per task. A checkpoint from the same data, seed and schedule is reused."""
    from leadline.otoliths.training.jax_backend import BATCH_SIZE, is_cpu_backend

    data_hash = np.frombuffer(hash_arrays(features.derivative_spectra, features.measurements, age).encode(), np.uint8)
    schedule = [config.rounds, config.epochs, config.standardise]
    keys = [hash_arrays(data_hash, task.rows, np.array([task.seed, *schedule]))[:32] for task in tasks]
    networks = {key: network for key in keys if (network := config.load_checkpoint(key))}
    pending = {key: task for key, task in zip(keys, tasks, strict=True) if key not in networks}

    def get_training_data(key: str) -> tuple[Features, Ints]:
        return pending[key].imputer.impute_measurements(features.select_rows(pending[key].rows)), age[pending[key].rows]

    scaler_tasks = ((*get_training_data(key), config.standardise) for key in pending)
    scalers = run_ordered(InputScaler.fit, scaler_tasks, len(pending), "Choosing intervals")
    groups_by_shape = defaultdict(list)
    for (key, task), scaler in zip(pending.items(), scalers, strict=True):
        step_count = math.ceil(_count_training_rows(len(task.rows)) / BATCH_SIZE)
        groups_by_shape[len(scaler.scale), step_count].append((key, task.seed, scaler))
    size = _NETWORKS_PER_CPU_BATCH if is_cpu_backend() else _NETWORKS_PER_GPU_BATCH
    batches = [group[i : i + size] for group in groups_by_shape.values() for i in range(0, len(group), size)]
    calls = ([(key, seed, scaler, *get_training_data(key)) for key, seed, scaler in batch] for batch in batches)
    fit_batch = partial(_fit_batch, rounds=config.rounds, epochs=config.epochs)
    # A GPU serves one process, and its batch is already parallel.
    results = run_unordered(fit_batch, zip(calls), len(batches), "Training nets")
    for finished in results if is_cpu_backend() else map(fit_batch, calls):
        networks |= finished
        config.save_checkpoints(finished)
    return [networks[key] for key in keys]


def _count_training_rows(row_count: int) -> int:
    """A third of a network's fish are the validation set, which only selects its checkpoint."""
    return row_count - row_count // 3


def _fit_batch(
    batch: Sequence[tuple[str, int, InputScaler, Features, Ints]], rounds: int, epochs: int
) -> dict[str, Network]:
    from leadline.otoliths.training.jax_backend import BATCH_SIZE, train_networks

    training, validation = [], []
    for _, seed, scaler, features, age in batch:
        rows = np.random.default_rng(seed).permutation(np.column_stack([scaler.transform(features), age]))
        training.append(rows[: _count_training_rows(len(rows))])
        validation.append(rows[_count_training_rows(len(rows)) :])
    keys, seeds, scalers, *_ = zip(*batch, strict=True)
    arrays = *stack_padded(training, BATCH_SIZE), *stack_padded(validation, BATCH_SIZE)
    trained = train_networks(*arrays, seeds, rounds, epochs)
    networks = (Network(*vars(scaler).values(), *layers) for scaler, layers in zip(scalers, trained, strict=True))
    return dict(zip(keys, networks, strict=True))


def stack_padded(tables: Sequence[Floats], row_multiple: int) -> tuple[Floats, Floats]:
    """Return the stacked inputs and ages of `tables`, whose last column is the age. Padding rows have an age of NaN."""
    row_count = math.ceil(max(map(len, tables)) / row_multiple) * row_multiple
    stacked = np.array([np.pad(rows, ((0, row_count - len(rows)), (0, 0)), constant_values=np.nan) for rows in tables])
    return np.nan_to_num(stacked[:, :, :-1]), stacked[:, :, -1]

"""External sorting of records that exceed memory.

Tasks write sorted runs to a scratch directory. `partition_runs` splits the key range into partitions of similar size,
and one task reads each partition from all runs. Records are NumPy structured arrays with a 32-bit field named `key`.
"""

import math
import pickle
import tempfile
import threading
import uuid
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from leadline.core.errors import OutputError
from leadline.core.io.temporary import create_temporary_directory, recover_directories
from leadline.core.parallel.executor import run_ordered
from leadline.core.typing import Ints

T = TypeVar("T")
Records = NDArray[np.void]

MAX_RUN_COUNT = 200  # more runs are merged first, to avoid many tiny reads per partition
_KEY_SAMPLE_COUNT = 512


@contextmanager
def create_scratch_directory(parent: Path | None) -> Iterator[Path]:
    """Yield a private temporary directory under `parent`, or under the system default, and delete it on exit."""
    parent = parent or Path(tempfile.gettempdir())
    with ExitStack() as stack:
        with translate_scratch_errors(parent):
            scratch_directory = stack.enter_context(create_temporary_directory(parent))
        recover_directories([parent])  # deletes the scratch files of killed runs
        yield scratch_directory


@contextmanager
def translate_scratch_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Set --scratch to a directory that has free space and the same path on every worker"
        raise OutputError(f"cannot store temporary files ({error.strerror or error})", remedy, file=directory) from None


def make_unique_path(directory: Path, suffix: str) -> Path:
    """Return a path that no other task uses, including a retry of the same task."""
    return directory / f"{uuid.uuid4().hex}{suffix}"


class BroadcastValue(Generic[T]):
    """A large value shared by many tasks. Each worker process loads it from the scratch directory once."""

    def __init__(self, value: T, scratch_directory: Path) -> None:
        self._value: T | None = value
        self._path = make_unique_path(scratch_directory, ".pickle")

    def __getstate__(self) -> dict[str, Any]:
        if self._value is not None and not self._path.exists():
            with translate_scratch_errors(self._path.parent):
                self._path.write_bytes(pickle.dumps(self._value))
        return {"_value": None, "_path": self._path}

    @property
    def value(self) -> T:
        return _load_pickle(self._path) if self._value is None else self._value


@lru_cache(maxsize=1)
def _load_pickle(path: Path) -> Any:
    with translate_scratch_errors(path.parent):
        return pickle.loads(path.read_bytes())


@dataclass(frozen=True)
class SortedRun:
    """A file of records sorted by key."""

    path: Path
    dtype: np.dtype[np.void]
    record_count: int
    key_sample: Ints  # evenly spaced keys, including the first and the last


@dataclass(frozen=True)
class Partition:
    """The records with `low` <= key < `high` in the runs at `paths`."""

    paths: tuple[Path, ...]
    dtype: np.dtype[np.void]
    low: int
    high: int

    def count_records(self) -> int:
        return sum(len(rows) for _, rows in self._find_row_ranges())

    def load_records(self) -> Records:
        """Return the records in unspecified order."""
        size, ranges = self.dtype.itemsize, self._find_row_ranges()
        with translate_scratch_errors(self.paths[0].parent):
            chunks = [np.fromfile(path, np.uint8, len(rows) * size, offset=rows.start * size) for path, rows in ranges]
        return np.concatenate(chunks).view(self.dtype)

    def _find_row_ranges(self) -> list[tuple[Path, range]]:
        with translate_scratch_errors(self.paths[0].parent):
            runs = ((path, np.asarray(np.memmap(path, self.dtype, "r"))["key"]) for path in self.paths)
            return [(path, range(bisect_left(keys, self.low), bisect_left(keys, self.high))) for path, keys in runs]


class RecordCountSemaphore:
    """Limits the records that a process's threads hold at once. A partition above the limit is admitted alone."""

    def __init__(self, max_count: int) -> None:
        self._max_count, self._held_count, self._condition = max_count, 0, threading.Condition()

    @contextmanager
    def acquire_partition(self, partition: Partition) -> Iterator[None]:
        record_count = partition.count_records()
        with self._condition:
            self._condition.wait_for(lambda: not self._held_count or self._held_count + record_count <= self._max_count)
            self._held_count += record_count
        try:
            yield
        finally:
            with self._condition:
                self._held_count -= record_count
                self._condition.notify_all()


def concatenate_records(chunks: Sequence[Records]) -> Records:
    """Concatenate as raw bytes, because NumPy copies structured arrays field by field."""
    return np.concatenate([chunk.view(np.uint8) for chunk in chunks]).view(chunks[0].dtype)


def write_sorted_run(records: Records, scratch_directory: Path) -> list[SortedRun]:
    """Sort and write `records`. Returns one run, or none if `records` is empty."""
    if not len(records):
        return []
    # Sorting integers that pack the key and the index is several times faster than argsort.
    packed = records["key"].astype(np.uint64) << np.uint64(32) | np.arange(len(records), dtype=np.uint64)
    packed.sort()
    records = records.take(packed.astype(np.uint32))
    path = make_unique_path(scratch_directory, ".run")
    with translate_scratch_errors(scratch_directory), path.open("wb") as file:
        file.write(records.view(np.uint8).data)
    sample_rows = np.linspace(0, len(records) - 1, min(_KEY_SAMPLE_COUNT, len(records))).astype(int)
    return [SortedRun(path, records.dtype, len(records), records["key"][sample_rows])]


def partition_runs(runs: Sequence[SortedRun], target_size: int, scratch_directory: Path) -> list[Partition]:
    """Return partitions of about `target_size` records, in key order. All records of a key share a partition."""
    partition_count = _count_partitions(runs, target_size)
    if len(runs) <= MAX_RUN_COUNT or partition_count < 9:
        return _split_runs(runs, target_size)
    key_ranges = pairwise(_compute_key_boundaries(runs, math.isqrt(partition_count)))
    batches_by_range = [_plan_merge_batches(runs, low, high, target_size) for low, high in key_ranges]
    tasks = [(batch, scratch_directory) for batches in batches_by_range for batch in batches]
    merged_runs = iter(run_ordered(_merge_batch, tasks, len(tasks), "Sorting"))
    for run in runs:
        run.path.unlink()
    runs_by_range = [[run for _ in batches for run in next(merged_runs)] for batches in batches_by_range]
    return [partition for range_runs in runs_by_range for partition in _split_runs(range_runs, target_size)]


def _count_partitions(runs: Sequence[SortedRun], target_size: int) -> int:
    return math.ceil(sum(run.record_count for run in runs) / target_size)


def _merge_batch(batch: Partition, scratch_directory: Path) -> list[SortedRun]:
    return write_sorted_run(batch.load_records(), scratch_directory)


def _split_runs(runs: Sequence[SortedRun], target_size: int) -> list[Partition]:
    boundaries = _compute_key_boundaries(runs, _count_partitions(runs, target_size)) if runs else []
    return [_create_partition(_select_overlapping(runs, low, high), low, high) for low, high in pairwise(boundaries)]


def _compute_key_boundaries(runs: Sequence[SortedRun], range_count: int) -> list[int]:
    keys = np.concatenate([run.key_sample for run in runs])
    weights = np.concatenate([np.full(len(run.key_sample), run.record_count / len(run.key_sample)) for run in runs])
    starts = np.quantile(keys, np.arange(range_count) / range_count, weights=weights, method="inverted_cdf")
    return [*map(int, np.unique(starts)), int(keys.max()) + 1]


def _select_overlapping(runs: Sequence[SortedRun], low: int, high: int) -> list[SortedRun]:
    return [run for run in runs if run.key_sample[0] < high and run.key_sample[-1] >= low]


def _create_partition(runs: Sequence[SortedRun], low: int, high: int) -> Partition:
    return Partition(tuple(run.path for run in runs), runs[0].dtype, low, high)


def _plan_merge_batches(runs: Sequence[SortedRun], low: int, high: int, target_size: int) -> list[Partition]:
    """Group `runs` into batches that each have about `target_size` records with `low` <= key < `high`."""
    runs = _select_overlapping(runs, low, high)
    fractions_in_range = [np.mean((run.key_sample >= low) & (run.key_sample < high)) for run in runs]
    counts = np.multiply([run.record_count for run in runs], fractions_in_range)
    batch_indices = (counts.cumsum() - counts) // target_size
    boundaries = [0, *(np.flatnonzero(np.diff(batch_indices)) + 1), len(runs)]
    return [_create_partition(runs[start:end], low, high) for start, end in pairwise(boundaries)]

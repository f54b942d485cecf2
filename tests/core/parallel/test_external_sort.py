import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline.core.parallel.external_sort import (
    Partition,
    RecordCountSemaphore,
    create_scratch_directory,
    partition_runs,
    write_sorted_run,
)


@given(st.lists(st.lists(st.integers(0, 40) | st.just(2**32 - 1), max_size=60), max_size=12), st.integers(1, 30))
def test_partition_runs_any_keys_cover_each_record_once_without_splitting_keys(batches, size):
    with create_scratch_directory(None) as directory, pytest.MonkeyPatch.context() as patch:
        patch.setattr("leadline.core.parallel.external_sort.MAX_RUN_COUNT", 3)
        runs = [run for keys in batches for run in write_sorted_run(np.array(keys, [("key", "u4")]), directory)]
        partitions = [
            sorted(partition.load_records()["key"].tolist()) for partition in partition_runs(runs, size, directory)
        ]
    assert [key for partition in partitions for key in partition] == sorted(key for keys in batches for key in keys)
    assert sum(len(set(partition)) for partition in partitions) == len({key for keys in batches for key in keys})


@pytest.mark.parametrize("is_shuffled", [True, False])
def test_partition_runs_many_runs_keep_partitions_near_target_size(tmp_path, is_shuffled):
    keys = np.random.default_rng(0).integers(0, 10**6, 300_000)
    batches = np.split(keys if is_shuffled else np.sort(keys), 300)
    runs = [run for batch in batches for run in write_sorted_run(batch.astype([("key", "u4")]), tmp_path)]
    partitions = partition_runs(runs, 1000, tmp_path)
    assert max(len(partition.load_records()) for partition in partitions) < 1200
    assert max(len(partition.paths) for partition in partitions) < 30


def test_acquire_partition_over_limit_excludes_other_threads(tmp_path):
    runs = write_sorted_run(np.array([1] * 9 + [2], [("key", "u4")]), tmp_path)
    large, small = (Partition((runs[0].path,), runs[0].dtype, key, key + 1) for key in (1, 2))
    semaphore, acquired = RecordCountSemaphore(5), threading.Event()

    def acquire_small_twice():
        with semaphore.acquire_partition(small), semaphore.acquire_partition(small):
            acquired.set()

    with semaphore.acquire_partition(large):
        threading.Thread(target=acquire_small_twice).start()
        assert not acquired.wait(0.05)
    assert acquired.wait(60)

import os
import threading

import numpy  # noqa: F401  # loads a BLAS library for threadpoolctl to find
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from leadline.core.options import WorkOptions
from leadline.core.parallel.executor import (
    call_single_threaded,
    create_thread_pool,
    get_thread_count,
    limit_threads,
    run_ordered,
    start_workers,
)
from leadline.core.progress import report_progress


def get_library_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_limit_threads_nested_never_raises_limit():
    default_counts = get_thread_count(), get_library_thread_counts()
    with limit_threads(1):
        for jobs in (None, 8):
            with limit_threads(jobs):
                assert (get_thread_count(), get_library_thread_counts()) == (1, {1})
    assert (get_thread_count(), get_library_thread_counts()) == default_counts


def test_limit_threads_above_library_limit_keeps_library_limit():
    with threadpool_limits(1), limit_threads(8):
        assert (get_thread_count(), get_library_thread_counts()) == (8, {1})


def test_create_thread_pool_one_job_runs_inline_and_defers_errors():
    with limit_threads(1), create_thread_pool() as pool:
        assert pool.submit(threading.get_ident).result() == threading.get_ident()
        future = pool.submit(int, "x")
    assert isinstance(future.exception(), ValueError)


def test_create_thread_pool_nested_pools_use_jobs_threads_in_total():
    barrier = threading.Barrier(3, timeout=60)

    def run_nested_pool(_):
        barrier.wait()
        with create_thread_pool() as pool:
            return {threading.get_ident(), *pool.map(lambda _: threading.get_ident(), range(8))}

    with limit_threads(3), create_thread_pool(8) as pool:
        assert len(set().union(*pool.map(run_nested_pool, range(6)))) == 3


@pytest.mark.parametrize(("max_thread_count", "expected"), [(1, 6), (2, 3), (4, 1), (None, 1)])
def test_create_thread_pool_threads_divide_limit(max_thread_count, expected):
    with limit_threads(6), create_thread_pool(max_thread_count) as pool:
        assert pool.submit(get_thread_count).result() == expected


def test_call_single_threaded_in_calling_thread_restores_limit():
    with limit_threads(4):
        assert (call_single_threaded(get_thread_count), get_thread_count()) == (1, 4)


@pytest.mark.parametrize(("jobs", "use_threads"), [(1, False), (2, True), (2, False)])
def test_run_ordered_any_runner_keeps_order_and_bounds_workers(jobs, use_threads):
    def describe_worker(index):
        return index, (os.getpid(), threading.get_ident()), get_thread_count()

    with start_workers(WorkOptions(jobs=jobs), use_threads=use_threads):
        indices, workers, limits = zip(*run_ordered(describe_worker, zip(range(20)), 20, "Running"), strict=True)
    assert indices == tuple(range(20)) and len(set(workers)) <= jobs and set(limits) == {1}
    assert (os.getpid() in dict(workers)) == (use_threads or jobs == 1)


def test_start_workers_processes_limit_polars_and_blas_to_one_thread(monkeypatch):
    def get_pool_sizes():

        return pl.thread_pool_size(), {pool["num_threads"] for pool in threadpool_info()}

    monkeypatch.delenv("POLARS_MAX_THREADS", raising=False)
    with start_workers(WorkOptions(jobs=2)):
        assert run_ordered(get_pool_sizes, [()] * 2, 2, "Running") == [(1, {1})] * 2
    assert "POLARS_MAX_THREADS" not in os.environ


@pytest.mark.filterwarnings("ignore:.*adjusting the input task iterator")
@pytest.mark.parametrize("use_threads", [True, False])
def test_run_ordered_cancelled_by_callback_skips_remaining_tasks(tmp_path, use_threads):
    def cancel_run(event):
        if event.completed:
            raise InterruptedError

    tasks = [(tmp_path / str(index),) for index in range(5000)]
    workers = start_workers(WorkOptions(jobs=2), use_threads=use_threads)
    with pytest.raises(InterruptedError), report_progress(cancel_run), workers:
        run_ordered(os.mkdir, tasks, len(tasks), "Running")
    assert 0 < len(list(tmp_path.iterdir())) < len(tasks)

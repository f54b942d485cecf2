"""Thread limits, and execution of independent tasks. Results do not depend on the number of workers."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

from leadline.core.errors import SettingError
from leadline.core.options import JobOptions, WorkOptions, parse_options
from leadline.core.progress import track_task

T = TypeVar("T")
Runner = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@contextmanager
def limit_threads(jobs: int | None) -> Iterator[None]:
    """Bound `get_thread_count` and the BLAS and OpenMP pools in the block. A limit already in effect is never raised.

    Polars sizes its pool once per process, from POLARS_MAX_THREADS, so that pool is bounded only in worker processes.
    """
    with ExitStack() as stack:
        if jobs is not None and (limit := parse_options(JobOptions, {"jobs": jobs}).jobs):
            stack.callback(_thread_limit.reset, _thread_limit.set(min(limit, _thread_limit.get() or limit)))
            library_limits = {pool["prefix"]: min(limit, pool["num_threads"]) for pool in threadpool_info()}
            stack.enter_context(threadpool_limits(library_limits))
        yield


def get_thread_count() -> int:
    """Return the size for any pool of threads or processes: the `jobs` limit, or the number of usable cores."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _thread_limit.get() or core_count


class _InlineExecutor(Executor):
    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = Future[T]()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def create_thread_pool(max_thread_count: int | None = None) -> Executor:
    """Return a pool within the `jobs` limit. With a limit of 1, calls run inline.

    The threads divide the limit between them, so that nested pools stay within it too.
    """
    if (limit := get_thread_count()) == 1:
        return _InlineExecutor()
    thread_count = min(limit, max_thread_count or limit)
    return ThreadPoolExecutor(thread_count, initializer=_thread_limit.set, initargs=(limit // thread_count,))


def call_single_threaded(call: Callable[[], T]) -> T:
    """Run `call` in a worker, where it must not start a pool of its own."""
    context = copy_context()  # joblib can fall back to the caller's thread, whose limit must not change
    context.run(_thread_limit.set, 1)
    return context.run(call)


def _initialize_worker_process() -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"  # joblib sets the equivalent variables for BLAS, OpenMP and Numba only


def _run_sequentially(calls: Iterable[Callable[[], T]]) -> Iterator[T]:
    return (call() for call in calls)


def _run_in_processes(process_count: int, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", n_jobs=process_count, inner_max_num_threads=1, initializer=_initialize_worker_process):
        # The ordered generator polls for results, which takes longer than a small task.
        pool = Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)
    yield from pool(delayed(call_single_threaded)(call) for call in calls)


def _run_in_threads(pool: Executor, max_pending_count: int, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
    unsubmitted = (pool.submit(call_single_threaded, call) for call in calls)
    pending = set(islice(unsubmitted, max_pending_count))
    while pending:
        completed, pending = wait(pending, return_when=FIRST_COMPLETED)
        while completed:
            result = completed.pop().result()
            pending.update(islice(unsubmitted, 1))
            yield result


_runner: ContextVar[Runner] = ContextVar("runner", default=_run_sequentially)


@contextmanager
def start_workers(options: WorkOptions, *, use_threads: bool = False) -> Iterator[None]:
    """Run the tasks of the block on `options.jobs` processes, or on `options.cluster`.

    Each task uses one thread. Tasks that release the GIL can set `use_threads` to avoid starting processes.
    """
    with limit_threads(options.jobs), threadpool_limits(1), ExitStack() as stack:
        worker_count = get_thread_count()
        runner: Runner = partial(_run_in_processes, worker_count)
        if options.cluster is not None:
            runner = stack.enter_context(_connect_cluster(options.cluster))
        elif worker_count == 1:
            runner = _run_sequentially
        elif use_threads:
            # Wait for running tasks even on Ctrl-C: a thread still in BLAS at exit would hang the process.
            stack.callback((pool := ThreadPoolExecutor(worker_count)).shutdown, cancel_futures=True)
            runner = partial(_run_in_threads, pool, 2 * worker_count)
        stack.callback(_runner.reset, _runner.set(runner))
        yield


def _connect_cluster(address: str) -> Any:
    try:
        from leadline.core.parallel.dask_cluster import connect_cluster
    except ModuleNotFoundError:
        raise SettingError("--cluster needs Dask", 'Install it with: python -m pip install ".[cluster]"') from None
    return connect_cluster(address)


def run_ordered(function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], count: int, description: str) -> list[T]:
    """Call `function(*task)` for each of `count` tasks, and return the results in the order of `tasks`."""
    indexed_tasks = ((index, function, task) for index, task in enumerate(tasks))
    results = dict(run_unordered(_call_indexed, indexed_tasks, count, description))
    return [results[index] for index in range(len(results))]


def run_unordered(
    function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], count: int, description: str
) -> Iterator[T]:
    """Call `function(*task)` for each of `count` tasks, and yield the results in order of completion.

    Tasks must be idempotent: a cluster repeats the tasks of a lost worker.
    """
    with track_task(description, count) as advance_task:
        for result in _runner.get()(partial(function, *task) for task in tasks):
            yield result
            advance_task()


def _call_indexed(index: int, function: Callable[..., T], task: tuple[Any, ...]) -> tuple[int, T]:
    return index, function(*task)

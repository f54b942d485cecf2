"""Task execution on a Dask cluster. `executor` imports this module only for `--cluster`."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar

import dask.config
import distributed
from threadpoolctl import threadpool_limits

from leadline.core.errors import SettingError
from leadline.core.parallel.executor import Runner, call_single_threaded

T = TypeVar("T")

_LOCAL_VERSION = version("leadline")
_CONNECT_TIMEOUT_S, _WORKER_TIMEOUT_S = 10, 60
_PENDING_TASKS_PER_THREAD = 2  # submitted in advance, so that workers are never idle
_DISCONNECT_ERRORS = (CancelledError, distributed.comm.core.CommClosedError, distributed.client.ClosedClientError)


@contextmanager
def connect_cluster(address: str) -> Iterator[Runner]:
    """Yield a runner that submits calls to the scheduler at `address`."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # Dask would log a traceback before each SettingError
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}))
        client = stack.enter_context(_create_client(address))
        _validate_cluster(client, address)
        yield partial(_run_on_cluster, client)


def _create_client(address: str) -> Any:
    remedy = "Provide the address that `dask scheduler` prints, such as tcp://10.0.0.1:8786"
    if not address.strip():
        raise SettingError("--cluster is empty", remedy)
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SettingError(f"Cannot connect to a Dask scheduler at {address!r} ({error})", remedy) from None


def _validate_cluster(client: Any, address: str) -> None:
    """Require at least one worker, and the local Leadline version on the scheduler and on every worker."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
    except TimeoutError:
        raise SettingError("The cluster has no workers", f"Start some with: dask worker {address}") from None
    for host, run_remotely in ((address, client.run_on_scheduler), ("a worker", client.run)):
        try:
            response = run_remotely(version, "leadline")
        except ModuleNotFoundError:
            response = "no Leadline"
        remote_versions = set(response.values()) if isinstance(response, dict) else {response}
        if mismatches := remote_versions - {_LOCAL_VERSION}:
            problem = f"This is Leadline {_LOCAL_VERSION}, but {host} has {min(mismatches)}"
            raise SettingError(problem, "Install the same version on the scheduler and on every worker")


def _run_on_cluster(client: Any, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Embed the arguments in each task, which the scheduler retains.

    Data scattered to a worker, as in joblib's Dask backend, would be lost with that worker.
    """
    unsubmitted = iter(calls)
    pending: Any = distributed.as_completed(loop=client.loop, with_results=True)  # type: ignore[no-untyped-call]

    def submit_tasks() -> None:
        try:
            thread_count = sum(client.nthreads().values())
        except OSError as error:  # distinguishes a lost connection from an OSError raised by a task
            raise CancelledError from error
        free_slot_count = _PENDING_TASKS_PER_THREAD * max(thread_count, 1) - pending.count()
        for call in islice(unsubmitted, max(free_slot_count, 0)):
            pending.add(client.submit(partial(_call_on_worker, call), key=f"leadline-{uuid.uuid4().hex}"))

    try:
        submit_tasks()
        for _, result in pending:
            if isinstance(result, CancelledError):
                raise result
            submit_tasks()
            yield result
    except distributed.KilledWorker:
        remedy = "Increase the memory per worker thread, and see the workers' logs"
        raise SettingError("Several workers crashed while running the same task", remedy) from None
    except _DISCONNECT_ERRORS:
        raise SettingError("The Dask scheduler was lost", "Restart it, and rerun the command") from None
    finally:
        pending.clear()


def _call_on_worker(call: Callable[[], T]) -> T:
    threadpool_limits(1)  # never restored, because the worker's other threads may be running tasks
    return call_single_threaded(call)

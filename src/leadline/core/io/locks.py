"""Lock files, which are deleted on release. The operating system releases the lock of a killed process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK_TIMEOUT_S = 60


@contextmanager
def acquire_file_lock(path: Path, timeout_s: float = _LOCK_TIMEOUT_S) -> Iterator[None]:
    """Hold the exclusive lock on `path`. Raise TimeoutError if another holder keeps it for `timeout_s`."""
    from filelock import FileLock

    with FileLock(path, timeout_s, mode=0o600, poll_interval=0.01):
        try:
            yield
        finally:
            # A waiter detects the deletion and opens a new file. On Windows this fails, and FileLock deletes the file.
            with suppress(OSError):
                path.unlink()

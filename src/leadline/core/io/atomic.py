"""Atomic output: files are written to staging directories, and moved to their targets only on success."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from leadline.core.errors import OutputError
from leadline.core.io.journal import STAGED_DIRECTORY_NAME, Transaction
from leadline.core.io.permissions import create_directory, set_output_permissions
from leadline.core.io.temporary import (
    create_temporary_directory,
    find_enclosing_output_directory,
    lock_directories,
    map_uncommitted_files,
    recover_directories,
)


class _PendingOutputs(ExitStack):
    """The staging roots to commit, each inside its output directory, and the stack that deletes them."""

    def __init__(self) -> None:
        super().__init__()
        self.is_confidential_by_root: dict[Path, bool] = {}


_pending_outputs: ContextVar[_PendingOutputs | None] = ContextVar("pending_outputs", default=None)


@contextmanager
def commit_outputs_atomically() -> Iterator[None]:
    """Defer the commit of every `stage_directory` in the block until the whole block has succeeded."""
    with _PendingOutputs() as outputs:
        outputs.callback(_pending_outputs.reset, _pending_outputs.set(outputs))
        yield
        if outputs.is_confidential_by_root:
            _commit_files(outputs.is_confidential_by_root)


@contextmanager
def stage_directory(output_directory: Path, *, is_confidential: bool = True) -> Iterator[Path]:
    """Yield an empty directory whose files all move to `output_directory` if the block succeeds.

    Files of the same name are replaced and keep their permissions, and other files are kept. If `is_confidential`,
    new files and directories are private to their owner.
    """
    enclosing_directory = find_enclosing_output_directory(output_directory)
    with ExitStack() as stack:
        if enclosing_directory or _pending_outputs.get() is None:
            stack.enter_context(commit_outputs_atomically())
        outputs = _pending_outputs.get()
        assert outputs
        with translate_write_errors(output_directory):
            root = outputs.enter_context(create_temporary_directory(output_directory, is_confidential=is_confidential))
            (root / STAGED_DIRECTORY_NAME).mkdir()
            yield root / STAGED_DIRECTORY_NAME
        # The enclosing commit sets the permissions of nested outputs.
        outputs.is_confidential_by_root[root] = is_confidential and not enclosing_directory


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = find_enclosing_output_directory(path) or path
        remedy = "Close any program that has the output open, and check the path, its permissions and the free space"
        raise OutputError(f"cannot write here ({error.strerror or error})", remedy, file=path) from None


def _commit_files(is_confidential_by_root: dict[Path, bool]) -> None:
    """Move the staged files to their targets, and restore all previous files if any move fails."""
    roots = list(is_confidential_by_root)
    with translate_write_errors(roots[0]), lock_directories(root.parent for root in roots):
        transaction = Transaction.from_staged_files(roots)
        for item in transaction.replacements:
            with translate_write_errors(item.target):
                if item.target.is_dir():
                    raise OutputError("is a directory", "Name a file", file=item.target)
                is_confidential = is_confidential_by_root[item.root]
                create_directory(item.target.parent, is_confidential=is_confidential)
                set_output_permissions(item.staged_path, item.target, is_confidential=is_confidential)
                if len(transaction.replacements) == 1:  # one rename is atomic, and needs no journal
                    item.staged_path.replace(item.target)
                    return
        try:
            transaction.write_journals()
            for item in transaction.replacements:
                with translate_write_errors(item.target):
                    item.apply()
        except BaseException:
            transaction.roll_back()
            raise
        transaction.delete_journals()


def read_committed_files(paths: Sequence[Path]) -> list[bytes | OSError]:
    """Return the content of each path, or its error, as of one moment between commits.

    An interrupted commit is rolled back first. In a read-only directory, its backups are read instead.
    """
    paths = [Path(os.path.realpath(path.parent), path.name) for path in paths]
    directories = {path.parent for path in paths}
    while True:  # reading takes no lock, and is repeated if a commit overlapped it
        previous_paths = recover_directories(directories)
        versions = list(map(_get_file_version, paths))
        contents = [_read_file(previous_paths.get(path, path)) for path in paths]
        if map_uncommitted_files(directories) == previous_paths and list(map(_get_file_version, paths)) == versions:
            return contents


def recover_inputs(inputs: Iterable[object]) -> None:
    """Roll back any interrupted commit of the paths in `inputs`. Raise OutputError if that is not possible."""
    paths = {Path(path) for path in inputs if isinstance(path, str | os.PathLike) and "\0" not in str(path)}
    directories = {path if os.path.isdir(path) else path.parent for path in paths}  # noqa: PTH112
    if uncommitted_files := recover_directories(directories):
        for path in paths:
            if Path(os.path.realpath(path)) in uncommitted_files:
                problem = "was being replaced when a run was killed, and cannot be restored in this directory"
                raise OutputError(problem, "Copy the directory, with its hidden files, to a writable disk", file=path)


def _get_file_version(path: Path) -> tuple[int, ...]:
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _read_file(path: Path) -> bytes | OSError:
    try:
        return path.read_bytes()
    except OSError as error:
        return error

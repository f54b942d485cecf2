"""Private temporary directories, and the recovery of those that a killed process left."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leadline.core.io.journal import JOURNAL_FILE_NAME, Transaction
from leadline.core.io.locks import acquire_file_lock
from leadline.core.io.permissions import create_directory, get_user_id, list_missing_directories

# Release 0.1.0 used 8 digits and no journal. Its leftovers can have the only copy of a file, and are not deleted.
_NAME_PATTERN = re.compile(r"\.leadline-[0-9a-f]{12}")
_OWNER_LOCK_NAME = "owner.lock"
_MAX_DELETE_ATTEMPTS = 50


@contextmanager
def create_output_directory(directory: Path, *, is_confidential: bool = True) -> Iterator[None]:
    """Create `directory` and its parents for the block, and delete the new ones that are empty on exit."""
    new_directories = list_missing_directories(directory)
    try:
        create_directory(directory, is_confidential=is_confidential)
        yield
    finally:
        for new_directory in new_directories:
            with suppress(OSError):  # rmdir fails unless the directory is empty
                new_directory.rmdir()


@contextmanager
def create_temporary_directory(parent: Path, *, is_confidential: bool = True) -> Iterator[Path]:
    """Yield a new private directory in `parent`. Delete it on exit, with any new parent that is then empty.

    If the process is killed, the next `lock_directories` of `parent` deletes it. `is_confidential` applies to the
    new parents.
    """
    with ExitStack() as stack:
        stack.enter_context(create_output_directory(parent, is_confidential=is_confidential))
        directory = _resolve_path(parent) / f".leadline-{secrets.token_hex(6)}"
        stack.callback(_delete_temporary_directory, directory)
        create_directory(directory)  # fails at once in an unwritable parent, where the lock could retry until timeout
        with acquire_file_lock(_get_lock_path(directory.parent)):
            create_directory(directory)  # a recovery may have deleted it, because it had no owner yet
            stack.enter_context(acquire_file_lock(directory / _OWNER_LOCK_NAME))
        yield directory


def find_enclosing_output_directory(path: Path) -> Path | None:
    """Return the parent of the outermost temporary directory that contains `path`, or None if there is none."""
    return next((item.parent for item in reversed([path, *path.parents]) if _NAME_PATTERN.fullmatch(item.name)), None)


@contextmanager
def lock_directories(directories: Iterable[Path]) -> Iterator[None]:
    """Exclude other commits from `directories`, after rolling back and deleting what killed processes left there."""
    requested, locked = set(map(_resolve_path, directories)), set[Path]()
    with ExitStack() as stack:
        # An interrupted transaction can span further directories, and can appear until the locks are held.
        while not (required := requested | _list_transaction_directories(requested)) <= locked:
            stack.close()
            locked |= required
            # One order prevents deadlock. The inode identifies a directory that has several paths.
            by_inode = {((status := path.stat()).st_ino, status.st_dev): path for path in locked}
            for _, directory in sorted(by_inode.items()):
                stack.enter_context(acquire_file_lock(_get_lock_path(directory)))
        for root in _list_temporary_directories(requested):
            _recover_temporary_directory(root)
        yield


def recover_directories(directories: Iterable[Path]) -> dict[Path, Path]:
    """Recover those of `directories` that need it and are writable, and return `map_uncommitted_files` of them."""
    directories = set(map(_resolve_path, directories))
    for directory in directories:
        with suppress(OSError):
            if _list_temporary_directories([directory]) or _get_lock_path(directory).exists():
                with lock_directories([directory]):
                    pass
    return map_uncommitted_files(directories)


def map_uncommitted_files(directories: Collection[Path]) -> dict[Path, Path]:
    """Map each target of an unfinished transaction in the resolved `directories` to the path of its previous file."""
    previous_paths: dict[Path, Path] = {}
    for root in _list_temporary_directories(directories):
        with suppress(OSError):
            replacements = Transaction.from_journals(root).list_uncommitted()
            previous_paths |= {item.target: item.find_previous_path() for item in replacements}
    return previous_paths


def _recover_temporary_directory(root: Path) -> None:
    if not _is_abandoned(root):
        return
    transaction = Transaction.from_journals(root)
    if transaction.list_uncommitted():
        transaction.roll_back()
    transaction.delete_journals()
    for directory in {root, *transaction.roots}:
        if _NAME_PATTERN.fullmatch(directory.name):
            shutil.rmtree(directory, ignore_errors=True)


def _is_abandoned(directory: Path) -> bool:
    """Return False if its owner holds the lock or is deleting it, or if this user cannot write to it."""
    with suppress(OSError), acquire_file_lock(directory / _OWNER_LOCK_NAME, timeout_s=0):
        return True
    return False


def _list_temporary_directories(parents: Iterable[Path]) -> list[Path]:
    """List those of this user and of the parent's owner. In a shared parent, others' journals are not trusted."""
    directories = []
    for parent in parents:
        with suppress(OSError):
            for name in filter(_NAME_PATTERN.fullmatch, os.listdir(parent)):  # noqa: PTH208
                with suppress(FileNotFoundError):  # its owner has just deleted it
                    is_trusted = (path := parent / name).lstat().st_uid in (get_user_id(), parent.stat().st_uid)
                    directories += [path] if is_trusted and path.is_dir() and not path.is_symlink() else []
    return directories


def _list_transaction_directories(parents: Iterable[Path]) -> set[Path]:
    directories = set()
    for root in _list_temporary_directories(parents):
        with suppress(PermissionError):
            directories |= {other_root.parent for other_root in Transaction.from_journals(root).roots}
    return directories


def _get_lock_path(directory: Path) -> Path:
    """Each user has a lock, because another user's lock file can be neither opened nor deleted."""
    return directory / f".leadline-{get_user_id()}.lock"


def _resolve_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises RuntimeError for a symlink loop


def _delete_temporary_directory(directory: Path) -> None:
    if os.path.lexists(directory / JOURNAL_FILE_NAME):  # the rollback failed, and recovery needs the backups
        return
    # After an error, a running task may still create a file or, on Windows, keep one open.
    for _ in range(_MAX_DELETE_ATTEMPTS):
        shutil.rmtree(directory, ignore_errors=True)
        if not os.path.lexists(directory):
            break
        time.sleep(0.1)

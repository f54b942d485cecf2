"""Permissions of outputs: a new one is private to its owner, and a replaced one keeps its owner, group and mode."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

# On Windows, mode 0o700 would replace the inherited access control list, which is how users restrict access there.
_PRIVATE_DIRECTORY_MODE = 0o777 if os.name == "nt" else 0o700
_PRIVATE_FILE_MODE = 0o600


def get_user_id() -> int:
    """Return the `st_uid` of the files that this process creates. It is always 0 on Windows."""
    return os.geteuid() if hasattr(os, "geteuid") else 0


def list_missing_directories(directory: Path) -> list[Path]:
    """List those of `directory` and its parents that do not exist, innermost first."""
    return [path for path in (directory, *directory.parents) if not os.path.lexists(path)]


def create_directory(directory: Path, *, is_confidential: bool = True) -> None:
    """Create `directory` and its missing parents. Unlike `Path.mkdir`, this applies the mode to the parents too."""
    for path in reversed(list_missing_directories(directory)):
        path.mkdir(_PRIVATE_DIRECTORY_MODE if is_confidential else 0o777, exist_ok=True)


def set_output_permissions(staged_path: Path, target: Path, *, is_confidential: bool) -> None:
    """Give `staged_path` the permissions that it must have once it replaces or creates `target`."""
    with suppress(OSError):  # FAT and some network file systems store no permissions
        if target.exists():
            _copy_permissions(target, staged_path)
        elif is_confidential:
            staged_path.chmod(_PRIVATE_FILE_MODE)


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown"):
        for user_id, group_id in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # needs membership of the group, and root for the owner
                os.chown(destination, user_id, group_id)
    shutil.copystat(source, destination)  # on Linux, this includes the access control list
    os.utime(destination)
    if destination.stat().st_gid != status.st_gid:  # the group's rights must not pass to a different group
        mode = stat.S_IMODE(status.st_mode)
        destination.chmod(mode & (~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3))

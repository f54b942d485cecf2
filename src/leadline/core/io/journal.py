"""Replacement of several files as one transaction, with an undo journal.

A staging root is a temporary directory inside an output directory. It has the staged files under `new`, the replaced
files under `old`, and a journal that lists its files and all roots of the transaction. Every journal is written before
the first rename. The transaction is committed by the rename that takes the last staged file out of any root: until
then, recovery restores the replaced files. The caller must hold the lock of each output directory.
"""

import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

STAGED_DIRECTORY_NAME, JOURNAL_FILE_NAME = "new", "journal.json"
_BACKUP_DIRECTORY_NAME = "old"
_FINGERPRINT_BYTES = 1 << 20


@dataclass(frozen=True)
class Replacement:
    """One staged file. `name` is its path relative to the output directory."""

    root: Path
    name: str
    fingerprint: str

    @property
    def target(self) -> Path:
        return self.root.parent / self.name

    @property
    def staged_path(self) -> Path:
        return self.root / STAGED_DIRECTORY_NAME / self.name

    @property
    def backup_path(self) -> Path:
        return self.root / _BACKUP_DIRECTORY_NAME / self.name

    def is_applied(self) -> bool:
        """Return whether `target` is the staged file, and not one that a user put there after a kill."""
        return not self.staged_path.exists() and _compute_fingerprint(self.target) == self.fingerprint

    def apply(self) -> None:
        if os.path.lexists(self.target):
            _move_file(self.target, self.backup_path)
        self.staged_path.replace(self.target)

    def undo(self) -> None:
        """Restore the replaced file. This can be repeated after an interruption at any step."""
        if self.is_applied():
            _move_file(self.target, self.staged_path)
        if os.path.lexists(self.backup_path) and not os.path.lexists(self.target):
            self.backup_path.replace(self.target)

    def find_previous_path(self) -> Path:
        """Return the current path of the file that `undo` would leave at `target`. It may not exist."""
        return self.backup_path if self.is_applied() or not os.path.lexists(self.target) else self.target


@dataclass(frozen=True)
class Transaction:
    roots: Sequence[Path]
    replacements: Sequence[Replacement]

    @classmethod
    def from_staged_files(cls, roots: Sequence[Path]) -> "Transaction":
        replacements = []
        for root in roots:
            for path in sorted(filter(Path.is_file, (root / STAGED_DIRECTORY_NAME).rglob("*"))):
                name = path.relative_to(root / STAGED_DIRECTORY_NAME).as_posix()
                replacements.append(Replacement(root, name, _compute_fingerprint(path)))
        return cls(roots, replacements)

    @classmethod
    def from_journals(cls, root: Path) -> "Transaction":
        """Read the transaction of `root`. In a copied directory, it excludes the roots that belong to the original."""
        journals = {other_root: _read_journal(other_root) for other_root in _read_journal(root).roots}
        journals = {other_root: journal for other_root, journal in journals.items() if root in journal.roots}
        return cls(list(journals), [item for journal in journals.values() for item in journal.replacements])

    def list_uncommitted(self) -> Sequence[Replacement]:
        """Return all replacements, or none if the transaction is committed."""
        return self.replacements if any(item.staged_path.exists() for item in self.replacements) else []

    def write_journals(self) -> None:
        for root in self.roots:
            roots = [_make_relative(other_root, root.parent) for other_root in self.roots]
            files = {item.name: item.fingerprint for item in self.replacements if item.root == root}
            (root / JOURNAL_FILE_NAME).write_text(json.dumps({"roots": roots, "files": files}), encoding="ascii")

    def delete_journals(self) -> None:
        for root in self.roots:
            (root / JOURNAL_FILE_NAME).unlink(missing_ok=True)

    def roll_back(self) -> None:
        for replacement in reversed(self.replacements):
            replacement.undo()
        self.delete_journals()


def _read_journal(root: Path) -> Transaction:
    """Return the part of a transaction that is in `root`. A missing or truncated journal precedes every rename."""
    try:
        journal = json.loads((root / JOURNAL_FILE_NAME).read_bytes())
        roots = [Path(os.path.realpath(root.parent / path)) for path in journal["roots"]]
        replacements = [Replacement(root, name, fingerprint) for name, fingerprint in journal["files"].items()]
        return Transaction(roots, list(filter(_is_confined, replacements)))
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Transaction([], [])


def _is_confined(item: Replacement) -> bool:
    """Return whether all paths are in the output directory. A directory from a third party can have any journal."""
    parents = (Path(os.path.realpath(path.parent)) for path in (item.target, item.staged_path, item.backup_path))
    return all(parent.is_relative_to(item.root.parent) for parent in parents)


def _make_relative(path: Path, start: Path) -> str:
    with suppress(ValueError):  # on Windows, the paths can be on different drives
        return Path(os.path.relpath(path, start)).as_posix()
    return str(path)


def _compute_fingerprint(path: Path) -> str:
    """Return the size and a checksum of the start, which a copy preserves, or "" if `path` is not a file."""
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return f"{path.stat().st_size}-{zlib.crc32(stream.read(_FINGERPRINT_BYTES)):08x}"


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)

"""Expansion of directories and glob patterns into files and tables."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from leadline.core.errors import InputError
from leadline.core.tables.compression import CODECS, open_decompressed, translate_read_errors
from leadline.core.tables.raw_table import JSON_LINES_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, TableSource

MAX_FILE_COUNT = 1_000_000  # per directory tree
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".zip", *JSON_LINES_SUFFIXES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)
# Hidden files, spreadsheet lock files, and the system files of Windows and macOS.
_IGNORED_PREFIXES = (".", "~$", "__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information")


def expand_pattern(path: Path) -> list[Path]:
    """Return `path` if it exists, and otherwise its glob matches. Windows shells do not expand patterns."""
    matches = [path] if os.path.lexists(path) else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not matches:
        raise InputError("no such file or directory", "Check the path", file=path)
    return matches


def list_files(directory: Path) -> list[Path]:
    """List the files under `directory`, except hidden and system files, in a platform-independent order."""

    def raise_access_error(error: OSError) -> None:
        raise InputError(f"cannot be opened ({error.strerror})", "Check its permissions", file=error.filename)

    paths: list[Path] = []
    for parent, subdirectories, names in os.walk(directory, onerror=raise_access_error):
        if len(paths) + len(names) > MAX_FILE_COUNT:
            raise InputError(f"is over the limit of {MAX_FILE_COUNT:,} files", "Name a subdirectory", file=directory)
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        paths += map(Path(parent).joinpath, sorted(filter(_is_visible, names)))
    return paths


def find_tables(sources: Sequence[TableSource], *, exclude: Iterable[Path] = ()) -> list[TableSource]:
    """Replace each directory or pattern with its tables, except those in `exclude`. Other sources are unchanged."""
    tables: list[TableSource] = []
    excluded_paths = {path.resolve() for path in exclude}
    for source in sources:
        if not isinstance(source, str | os.PathLike) or Path(source).is_file():
            tables.append(source)
            continue
        if (root := Path(source)).is_dir():
            candidates = [path for path in list_files(root) if path.is_file() and is_table_file(path)]
        else:
            candidates = expand_pattern(root)
        paths = sorted(path for path in candidates if path.is_file() and path.resolve() not in excluded_paths)
        if not paths:
            raise InputError("contains no tables", "Check the path", file=root)
        tables += paths
    return tables


def list_inbox_tables(paths: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Replace each directory in `paths`, which may be empty, with its tables in order of modification time.

    Also returns notes on the files that were ignored.
    """
    tables, notes = [], []
    for root in paths:
        if not root.exists():
            raise InputError("no such file or directory", "Check the path", file=root)
        if not root.is_dir():
            tables.append(root)
            continue
        names = [path.relative_to(root) for path in list_files(root) if path.is_file()]
        table_paths = [root / name for name in names if is_table_path(name)]
        tables += sorted(table_paths, key=lambda path: (path.stat().st_mtime_ns, path.stem, path))
        if ignored := [name for name in names if not is_table_path(name)]:
            notes.append(f"{root}: ignored {len(ignored):,} files that are not tables, such as {ignored[0]}.")
    return tables, notes


def is_table_path(path: PurePath, suffixes: Sequence[str] = TABLE_SUFFIXES) -> bool:
    """Test the name only. README files, hidden files and spreadsheet lock files are not tables."""
    if not all(map(_is_visible, path.parts)) or path.stem.lower().startswith("readme"):
        return False
    decompressed_path = PurePath(path.stem) if path.suffix.lower() in CODECS else path
    return decompressed_path.suffix.lower() in suffixes


def is_table_file(path: Path, member: str | None = None) -> bool:
    """Test a file, or a `member` of a zip archive. A `.json` file is a table if it starts with two JSON Lines."""
    name = PurePath(member or path.name)
    if not is_table_path(name, [".json"]):
        return is_table_path(name)
    with translate_read_errors(path), open_decompressed(path, member) as (stream, _):
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*\{.*\}\s*\n\{", stream.read(1 << 16)))


def _is_visible(name: str) -> bool:
    return not name.lower().startswith(_IGNORED_PREFIXES)

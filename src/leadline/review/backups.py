"""Online backup of a SQLite review database. This is the only command that does not migrate the database."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from leadline.core.api import append_option_help
from leadline.core.errors import OutputError, SettingError
from leadline.core.io.atomic import stage_directory
from leadline.core.io.output_validation import validate_writable_paths
from leadline.review.options import DatabaseOptions, parse_review_options, require_database_file

_PAGES_PER_STEP = 10_000  # Ctrl-C is handled between steps


@append_option_help(DatabaseOptions)
def backup(out: str | os.PathLike[str], *, database: str | os.PathLike[str] | None = None) -> str:
    """Copy a SQLite review database to a new file. The app and the monthly job may be running.

    Parameters
    ----------
    out
        The path of the copy, which must not exist.

    Returns
    -------
    str
        A confirmation that names both files.

    Raises
    ------
    SettingError
        If `database` does not exist, is not a review database, or is on PostgreSQL.
    OutputError
        If `out` exists, or the copy fails.
    """
    source_path, out = parse_review_options(DatabaseOptions, locals()).sqlite_path, Path(out)
    if not source_path:
        raise SettingError("backup supports SQLite databases only", "Use pg_dump for PostgreSQL")
    require_database_file(source_path)
    validate_writable_paths([out])
    if out.exists():
        raise OutputError("already exists", "Name a new file", file=out)
    try:
        with stage_directory(out.parent) as directory, closing(sqlite3.connect(source_path, timeout=300)) as source:
            source.execute("BEGIN")  # without one read transaction, each logged page view would restart the copy
            if not source.execute("SELECT 1 FROM sqlite_master WHERE name = 'review_ticket'").fetchall():
                raise SettingError("is not a review database", "Check --database", file=source_path)
            with closing(sqlite3.connect(directory / out.name)) as target:
                source.backup(target, pages=_PAGES_PER_STEP, progress=lambda *_: None)
                target.execute("PRAGMA journal_mode=DELETE")  # WAL mode cannot be opened on a read-only disk
    except sqlite3.Error as error:
        remedy = "Nothing was changed. Check the free space and the permissions of both paths"
        raise OutputError(f"cannot be copied to {out} ({error})", remedy, file=source_path) from None
    return f"Copied {source_path} to {out}."

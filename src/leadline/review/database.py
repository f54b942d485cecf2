"""Opening, migrating and locking the review database."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url
import django
from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, connections
from django.db.migrations.executor import MigrationExecutor

from leadline.core.errors import OutputError, SettingError
from leadline.core.io.permissions import create_directory
from leadline.review import settings as default_settings
from leadline.review.options import DatabaseOptions, require_database_file

_ADVISORY_LOCK_KEY = int.from_bytes(b"leadline") >> 1
_SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",  # take the write lock at BEGIN, so that a lock upgrade cannot fail later
    "timeout": 300,
    "init_command": "PRAGMA page_size=16384; PRAGMA journal_size_limit=67108864",  # large pages for the ping blobs
}


@contextmanager
def open_database(options: DatabaseOptions, *, create: bool = True) -> Iterator[None]:
    """Create or migrate the database, and make it Django's default connection. Import models only after this."""
    connection_settings = _build_connection_settings(options)
    # No coroutine uses the database, but Django would reject calls made under a notebook's event loop.
    os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    configure_django()
    connections.close_all()
    connections.settings["default"] = connections.configure_settings({"default": connection_settings})["default"]
    connections["default"] = connections.create_connection("default")
    try:
        if (path := options.sqlite_path) and not create:
            require_database_file(path)
        if path and not path.exists():
            create_directory(path.parent)
            path.touch(0o600)
        _migrate_database()
        yield
    except (DatabaseError, OSError) as error:
        raise _translate_database_error(error) from None
    finally:
        connections.close_all()


def _translate_database_error(error: Exception) -> OutputError:
    cause = " ".join(str(error).split())[:300]
    remedy = "Nothing was changed. Check the database address, your permissions and the free space"
    return OutputError(f"the review database cannot be used ({cause})", remedy, file=get_database_name())


class OperationalErrorFilter(logging.Filter):
    """Logs a full disk or a lost connection as one line, without a traceback."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(error := record.exc_info[1], OperationalError):
            record.msg, record.args, record.exc_info = f"Error: {_translate_database_error(error)}", (), None
        return True


def configure_django() -> None:
    if not settings.configured:
        settings.configure(**{key: value for key, value in vars(default_settings).items() if key.isupper()})
        django.setup()


def get_sqlite_path() -> Path | None:
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None


def get_database_name() -> str:
    """Return the name of the open database for messages. It contains no password."""
    return str(get_sqlite_path() or "PostgreSQL database {NAME}".format(**connection.settings_dict))


@contextmanager
def acquire_job_lock() -> Iterator[None]:
    """Hold the exclusive lock for ingestion and migrations, blocking with no timeout.

    Uses a file lock on SQLite and an advisory lock on PostgreSQL. Both are released when the process exits.
    """
    if path := get_sqlite_path():
        from filelock import FileLock

        with FileLock(path.with_name(f"{path.name}.lock")):
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA cache_size=-131072")  # KiB; holds the indexes that a run updates
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK_KEY])
    try:
        yield
    finally:
        connection.close()


def _build_connection_settings(options: DatabaseOptions) -> dict[str, Any]:
    if path := options.sqlite_path:
        engine = "django.db.backends.sqlite3"
        return {"ENGINE": engine, "NAME": str(path), "OPTIONS": _SQLITE_OPTIONS, "CONN_MAX_AGE": None}
    remedy = "Specify a file, or postgresql://USER:PASSWORD@HOST/NAME with any punctuation percent-encoded"
    if not options.address.startswith(("postgres://", "postgresql://")):
        raise SettingError("--database is neither SQLite nor PostgreSQL", remedy)
    if not find_spec("psycopg"):
        raise SettingError("PostgreSQL needs a driver", 'Install it with: python -m pip install ".[postgres]"')
    try:
        connection_settings = dict(dj_database_url.parse(options.address, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        raise SettingError("--database is not a valid URL", remedy) from None
    if not connection_settings.get("NAME"):
        raise SettingError("--database has no database name", remedy)
    return connection_settings


def _plan_migrations() -> tuple[MigrationExecutor, list[tuple[str, str]]]:
    """Return an executor and its targets, which are empty if the database is up to date."""
    loader = (executor := MigrationExecutor(connection)).loader
    project_labels = {app.label for app in apps.get_app_configs() if app.name.startswith("leadline.")}
    if any(key[0] in project_labels and key not in loader.graph.nodes for key in loader.applied_migrations):
        raise SettingError("was migrated by a newer Leadline", "Upgrade Leadline", file=get_database_name())
    targets = loader.graph.leaf_nodes()
    return executor, targets if executor.migration_plan(targets) else []


def _migrate_database() -> None:
    if _plan_migrations()[1]:
        tables = connection.introspection.table_names()
        if get_sqlite_path() and tables and "django_migrations" not in tables:
            raise SettingError("is another application's database", "Name a new file", file=get_database_name())
        with acquire_job_lock():
            executor, targets = _plan_migrations()  # the previous lock holder may have migrated it
            if targets:
                executor.migrate(targets)
    if get_sqlite_path():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA journal_mode=WAL")  # allows reads while a run commits

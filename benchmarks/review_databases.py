"""Benchmark databases: SQLite files, or databases on the PostgreSQL server at LEADLINE_BENCHMARK_DATABASE.

The user in that URL must be allowed to create databases. They are dropped afterwards.
"""

import os
import shutil
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

SERVER_URL = os.environ.get("LEADLINE_BENCHMARK_DATABASE")


@contextmanager
def allocate_databases(directory, *names):
    """Yield an address for each of `names`. `reset_database` creates the database."""
    if not SERVER_URL:
        yield [str(directory / f"{name}.sqlite3") for name in names]
        return
    urls = [urlsplit(SERVER_URL)._replace(path=f"/leadline_{name}_{uuid.uuid4().hex}").geturl() for name in names]
    try:
        yield urls
    finally:
        _execute_statements(*(f"DROP DATABASE IF EXISTS {_get_database_name(url)}" for url in urls))


def reset_database(address, template=None):
    """Replace the database at `address` with a copy of `template`, or with an empty one."""
    if SERVER_URL:
        name, template_name = _get_database_name(address), _get_database_name(template) if template else "template0"
        _execute_statements(f"DROP DATABASE IF EXISTS {name}", f"CREATE DATABASE {name} TEMPLATE {template_name}")
        return
    Path(address).unlink(missing_ok=True)
    if template:
        shutil.copy(template, address)
        with Path(address).open("r+b") as file:
            os.fsync(file.fileno())  # otherwise the timed run's first commit would flush the whole copy


def _get_database_name(url):
    return urlsplit(url).path[1:]


def _execute_statements(*statements):
    import psycopg

    with psycopg.connect(SERVER_URL, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)

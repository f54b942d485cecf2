"""Every test that uses `create_database`, directly or through another fixture, runs on SQLite and on PostgreSQL."""

import os
import shutil
import uuid
from urllib.parse import urlsplit

import polars as pl
import pytest
from conftest import skip_or_fail
from django.conf import settings
from django.test import Client

from leadline import review
from leadline.review.database import configure_django, open_database
from leadline.review.options import DatabaseOptions, ServeOptions

configure_django()  # the test modules import the models
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]  # for speed


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def create_database(request, tmp_path_factory):
    """A function that returns the address of a new database, which is empty or a copy of `template`."""
    if request.param == "sqlite":

        def create_sqlite_database(template=None):
            path = tmp_path_factory.mktemp("review") / "review.sqlite3"
            return str(shutil.copy(template, path) if template else path)

        yield create_sqlite_database
        return
    if not (server_url := os.environ.get("LEADLINE_TEST_POSTGRES")):
        skip_or_fail("there is no PostgreSQL server: set LEADLINE_TEST_POSTGRES to its URL")
    import psycopg

    names = []
    with psycopg.connect(server_url, autocommit=True) as connection:

        def create_postgres_database(template=None):
            names.append(f"leadline_test_{uuid.uuid4().hex}")
            template_name = urlsplit(template).path[1:] if template else "template0"
            connection.execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template_name}")
            return urlsplit(server_url)._replace(path=names[-1]).geturl()

        yield create_postgres_database
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def compliance_options(fishery):
    tables = {name: fishery / f"{name}.csv" for name in ("permits", "vms", "vessels", "exemptions")}
    return tables | {"state_waters": fishery / "state_waters.gpkg"}


@pytest.fixture(scope="session")
def ticket_lines(fishery):
    """The lines of the simulated year, as strings."""
    return pl.read_csv(fishery / "new_tickets.csv", infer_schema=False)


@pytest.fixture
def scored_table(simulation):
    """The output of `landings score` for the simulated year."""
    return simulation.scored.table


@pytest.fixture(scope="session")
def template_database(create_database, fishery, compliance_options):
    address = create_database()
    review.run(database=address, model=fishery / "model", tickets=fishery / "new_tickets.csv", **compliance_options)
    return address


@pytest.fixture
def database(create_database, template_database, tmp_path, monkeypatch):
    """The address of a database that contains the simulated year."""
    monkeypatch.chdir(tmp_path)
    return create_database(template_database)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def run_job(database, fishery, compliance_options, inbox):
    """A function that runs the monthly job on the files in `inbox`."""
    defaults = {"database": database, "model": fishery / "model", "tickets": inbox, **compliance_options}
    return lambda **options: review.run(**defaults | options)


@pytest.fixture
def clients(database):
    """A signed-in client for each role, and an `anonymous` one. The database stays open during the test."""
    from leadline.review.accounts.models import ROLES, User
    from leadline.review.server import configure_server

    with open_database(DatabaseOptions(database=database)):
        configure_server(ServeOptions())
        client_by_role = {role: Client(SERVER_NAME="localhost") for role in ("anonymous", *ROLES)}
        for role in ROLES:
            user = User(username=role, role=role, can_export=True)
            user.set_password(f"the {role}'s own words")
            user.save()
            client_by_role[role].force_login(user, "django.contrib.auth.backends.ModelBackend")
        yield client_by_role

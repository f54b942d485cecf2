import ast
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps
from django.db import DatabaseError, connection
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from review.helpers import FORMAT_DIRECTORIES, connect_database, extract_database, for_each_format

from leadline.review.accounts.models import User
from leadline.review.audit.models import AppendOnlyModel, LogEntry
from leadline.review.landings.models.reviews import Event, Review, Silence
from leadline.review.landings.storage.snapshot import get_snapshot
from leadline.review.landings.ticket_facts import TicketFacts
from leadline.review.settings import PACKAGE_DIRECTORY


def read_schema(path):
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute("SELECT type, name, sql FROM sqlite_master WHERE tbl_name LIKE 'review_%'"))


def test_migrations_match_models():
    loader = MigrationLoader(None)
    detector = MigrationAutodetector(loader.project_state(), ProjectState.from_apps(apps))
    assert FORMAT_DIRECTORIES and "review" not in detector.changes(loader.graph)


def test_migrations_import_no_application_code():
    paths = list(PACKAGE_DIRECTORY.rglob("migrations/0*.py"))
    assert len(paths) >= 4
    for path in paths:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        assert [line for line in imports if "leadline" in line or line.startswith("from .")] == [], path.name


def test_migrations_new_and_upgraded_databases_have_same_schema(tmp_path):
    paths = extract_database(FORMAT_DIRECTORIES[1], tmp_path), tmp_path / "new.sqlite3"
    released_names = {name for _, name, _ in read_schema(paths[0])}
    for path in paths:
        with connect_database(path):
            assert released_names < {name for _, name, _ in read_schema(path)}
    assert read_schema(paths[0]) == read_schema(paths[1])


@for_each_format
def test_migrations_released_format_keeps_reviews_closed_and_grants_no_export(format_directory, tmp_path):
    with connect_database(extract_database(format_directory, tmp_path)):
        review = Review.objects.exclude(outcome="").get()
        assert TicketFacts(**review.closed_facts) == TicketFacts.from_ticket(review.ticket)
        closing = review.ticket.event_set.get(summary="Closed as Referred")
        assert review.closed_by == closing.who and abs((review.closed_at - closing.time).total_seconds()) < 1
        assert get_snapshot().tickets["outcome"].drop_nulls().to_list() == ["referred"]
        assert not User.objects.filter(can_export=True).exists()


@for_each_format
def test_migrations_released_format_keeps_append_only_triggers(format_directory, tmp_path):
    with connect_database(path := extract_database(format_directory, tmp_path)):
        trigger_names = {name for kind, name, _ in read_schema(path) if kind == "trigger"}
    tables = [model._meta.db_table for model in AppendOnlyModel.__subclasses__()]
    assert len(tables) >= 3
    assert trigger_names == {f"{table}_no_{operation}" for table in tables for operation in ("update", "delete")}


@pytest.mark.parametrize("statement", ["UPDATE {} SET who = 'x'", "DELETE FROM {}"])
def test_migrations_append_only_tables_reject_changes(clients, statement):
    Silence.objects.create(vessel="A")
    LogEntry.objects.create(action="changed")
    for model in (LogEntry, Event, Silence):
        with pytest.raises(DatabaseError, match="append-only"), connection.cursor() as cursor:
            cursor.execute(statement.format(model._meta.db_table))

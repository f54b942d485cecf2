import json
import sqlite3
from contextlib import closing
from typing import get_args

import polars as pl
import pytest
from django.db import connection
from review.helpers import FORMAT_1_MODEL, PASSWORD, connect_database, extract_database, for_each_format, sign_in_admin

from leadline import LeadlineError, SettingError, review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.options import ReferenceInput


@for_each_format
def test_open_database_released_format_shows_stored_content(format_directory, tmp_path):
    with connect_database(extract_database(format_directory, tmp_path)):
        client = sign_in_admin()
        for url, expected_texts in json.loads((format_directory / "expected.json").read_text()).items():
            page = client.get(url).text
            assert [text for text in expected_texts if text not in page] == [], url


@for_each_format
def test_run_released_format_revises_stored_ticket(format_directory, tmp_path):
    with connect_database(path := extract_database(format_directory, tmp_path)):
        scored = Ticket.objects.filter(p_federal__isnull=False)
        ticket_count, ticket = scored.count(), scored.first()
    lines = pl.read_csv(FORMAT_1_MODEL / "simulated_lines.csv").head(1)
    lines.with_columns(FISH_TICKET_ID=pl.lit(ticket.number)).write_csv(tmp_path / "revised.csv")
    counts = review.run(
        database=path,
        model=FORMAT_1_MODEL,
        tickets=tmp_path / "revised.csv",
        min_match=0,
        allow_removal=get_args(ReferenceInput),
    ).counts
    assert (counts["new"], counts["revised"], counts["tickets"]) == (0, 1, ticket_count)


def test_open_database_unknown_migration_raises(database):
    with connect_database(database), connection.cursor() as cursor:
        cursor.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('review', '9999', '2030-01-01')")
    with pytest.raises(SettingError, match="newer Leadline"):
        review.add_user("a", PASSWORD, database=database)


def test_open_database_foreign_file_raises_and_leaves_it_unchanged(write, tmp_path):
    with closing(sqlite3.connect(tmp_path / "agency.db")) as foreign_database:
        foreign_database.execute("CREATE TABLE tickets (id)")
    for path in (write("ticket,date\n" * 100), tmp_path / "agency.db", tmp_path):
        original_content = path.is_file() and path.read_bytes()
        with pytest.raises(LeadlineError):
            review.add_user("a", PASSWORD, database=path)
        assert (path.is_file() and path.read_bytes()) == original_content

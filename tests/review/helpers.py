"""Constants and functions shared by the review tests."""

import lzma
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from django.apps import apps
from django.test import Client

from leadline.review.bulk_sql import read_frame
from leadline.review.database import open_database
from leadline.review.landings.models.tickets import Ticket
from leadline.review.options import DatabaseOptions, ServeOptions
from leadline.review.server import configure_server

PASSWORD = "several unrelated words"
NEARSHORE_SPECIES = {"PACFIN_SPECIES_CODE": pl.lit("BLCK"), "PACFIN_SPECIES_COMMON_NAME": pl.lit("BLACK ROCKFISH")}
RESULT_COLUMNS = ["number", "p_federal", "likely_federal", "finding", "flagged", "vms_evidence", "permit_evidence"]
FORMAT_DIRECTORIES = sorted(Path(__file__).parent.glob("format_*"))  # released formats: never regenerate these
FORMAT_1_MODEL = Path(__file__).parents[1] / "landings" / "format_1"

sqlite_only = pytest.mark.parametrize("create_database", ["sqlite"], indirect=True)
for_each_format = pytest.mark.parametrize("format_directory", FORMAT_DIRECTORIES, ids=lambda path: path.name)


def connect_database(address):
    return open_database(DatabaseOptions(database=str(address)))


def extract_database(format_directory, output_directory):
    path = output_directory / "review.sqlite3"
    path.write_bytes(lzma.decompress((format_directory / "review.sqlite3.xz").read_bytes()))
    return path


def dump_tables(address):
    with connect_database(address):
        models = apps.get_app_config("review").get_models()
        return {model: list(model.objects.order_by("pk").values_list()) for model in models}


def dump_sqlite_tables(path):
    """Check the file's integrity, and return the rows of the tables that a run or a review writes."""
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        names = ("run", "ticket", "track", "event", "review", "sourcefile")
        return [connection.execute(f"SELECT * FROM review_{name}").fetchall() for name in names]


def read_results(address):
    with connect_database(address):
        return read_frame(Ticket.objects.filter(set_aside=None), RESULT_COLUMNS).sort("number")


def sign_in_admin():
    configure_server(ServeOptions())
    client = Client(SERVER_NAME="localhost")
    assert client.post("/sign-in", {"username": "admin", "password": PASSWORD}).url == "/"
    return client


def list_flagged_tickets(count):
    return list(Ticket.objects.filter(flagged=True).order_by("id")[:count])


def find_isolated_flag(ticket_lines):
    """Return a flagged ticket that is the only one of its vessel-day, and its lines."""
    flagged = Ticket.objects.filter(flagged=True, finding="no_vms").order_by("-p_federal", "id")
    ticket = next(ticket for ticket in flagged if ticket.day_total_kg == ticket.total_kg)
    return ticket, ticket_lines.filter(FISH_TICKET_ID=ticket.number)


def read_export(client, name, query=""):
    content = client.get(f"/export/{name}.csv?{query}").content
    return pl.read_csv(content, schema_overrides={"ticket": pl.String}, infer_schema_length=None)


def list_row_labels(client, url):
    return re.findall(r"<a data-row [^>]*>([^<]*)", client.get(url).text)


def build_command(*arguments, prelude=""):
    """Return a command line that executes the Python code `prelude` and then the CLI."""
    return [sys.executable, "-c", f"{prelude}\nfrom leadline.cli import main\nmain()", *map(str, arguments)]


def build_commit_hook(expression):
    """Return a prelude that evaluates `expression` after a run has written its tickets, and before it commits."""
    return f"""
import os, signal
from leadline.review.database import configure_django
configure_django()
from leadline.review.landings.ingestion import events
events.build_events = lambda *_: {expression}
"""

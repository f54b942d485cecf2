import inspect
import logging
import os
import subprocess
import sys
from dataclasses import MISSING, fields

import pandas as pd
import polars as pl
import pytest
from review.helpers import (
    NEARSHORE_SPECIES,
    PASSWORD,
    build_command,
    build_commit_hook,
    dump_sqlite_tables,
    dump_tables,
    read_results,
    sqlite_only,
)

from leadline import SettingError, landings, review
from leadline.review.options import DatabaseOptions, RunOptions, ServeOptions

FULL_DISK_PRELUDE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))"
SIGINT_PRELUDE = "import os, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
INTERRUPT_PRELUDES = {
    "run": build_commit_hook("os.kill(os.getpid(), signal.SIGINT)"),
    "backup": """
import sqlite3
class Connection(sqlite3.Connection):
    def backup(self, target, **_):
        super().backup(target, pages=5, progress=lambda *_: os.kill(os.getpid(), signal.SIGINT))
connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, factory=Connection, **options)
""",
}
ALLOW_REMOVAL = [f"--allow-removal={name}" for name in ("permits", "exemptions", "state_waters")]
OPTION_CLASSES = {"run": RunOptions, "serve": ServeOptions}


@pytest.mark.parametrize(
    "name", ["run", "serve", "add_user", "set_password", "backup", "list_imports", "undo_imports", "redo_imports"]
)
def test_signature_has_every_option_with_same_default_and_help(name):
    function = getattr(review, name)
    parameters, docstring_lines = inspect.signature(function).parameters, function.__doc__.splitlines()
    for field in fields(OPTION_CLASSES.get(name, DatabaseOptions)):
        assert parameters[field.name].default == (None if field.default is MISSING else field.default), field.name
    assert {*parameters, "Parameters", "Returns", "Raises"} <= set(docstring_lines)


@sqlite_only
@pytest.mark.parametrize("read_frame", [pl.read_csv, pd.read_csv], ids=["polars", "pandas"])
def test_run_frames_and_model_object_equal_files(database, run_job, create_database, fishery, read_frame):
    expected_health = run_job(hauls=fishery / "new_hauls.csv").health
    file_names = {name: name for name in ("permits", "vms", "vessels", "exemptions")}
    file_names |= {"tickets": "new_tickets", "hauls": "new_hauls"}
    options = {option: read_frame(fishery / f"{name}.csv") for option, name in file_names.items()}
    options |= {"database": create_database(), "model": landings.load_model(fishery / "model")}
    assert run_job(**options).health == expected_health
    assert read_results(options["database"]).equals(read_results(database))
    assert not run_job(**options).changed


@sqlite_only
def test_run_frame_with_only_unrelated_pings_stores_them(run_job, fishery):
    pings = pl.read_csv(fishery / "vms.csv", infer_schema=False).head(3)
    pings = pings.with_columns(DOCNUM=pl.lit("999"), UTCDATETIME=pl.col("UTCDATETIME").str.replace(r"^\d{4}", "2010"))
    assert [run_job(vms=pings).counts["pings"] > 0 for _ in range(2)] == [True, False]


@sqlite_only
def test_run_reports_progress_and_logs_notes_and_health_warnings(run_job, ticket_lines, fishery, caplog):
    events, tickets = [], ticket_lines.filter(pl.col("LANDING_DATE") > "2024-06").with_columns(**NEARSHORE_SPECIES)
    with caplog.at_level(logging.INFO, "leadline"):
        outcome = run_job(
            tickets=tickets, hauls=fishery / "new_hauls.csv", progress=events.append, repeated_tickets="replace"
        )
    assert {"Reading tickets", "Scoring", "Storing"} <= {event.description for event in events}
    assert outcome.health["warnings"] and {*outcome.notes, *outcome.health["warnings"]} <= set(caplog.messages)
    assert outcome.summary.keys() == {"changed", "counts", "health", "notes", "simulated"} and outcome.simulated


@sqlite_only
def test_run_different_jobs_changes_nothing(database, run_job):
    original_tables = dump_tables(database)
    assert not run_job(jobs=1).changed and dump_tables(database) == original_tables


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tickets": ()}, "source of tickets"),
        ({"query": "SELECT 1"}, "LEADLINE_SOURCE"),
        ({"database": "mysql://me:secret@localhost/x"}, "neither SQLite nor PostgreSQL"),
        ({"query": "SELECT 1", "source": "oracle+oracledb://me:secret@localhost/x"}, "needs the driver"),
    ],
)
def test_run_invalid_settings_raise_without_password(fishery, tmp_path, options, message):
    with pytest.raises(SettingError, match=message) as error:
        review.run(**{"database": tmp_path / "a.db", "model": fishery / "model", "tickets": tmp_path} | options)
    assert "secret" not in str(error.value)


def test_add_user_and_set_password_validate_input_and_end_sessions(clients, database):
    new_password = "more unrelated words"
    assert "as investigator" in review.add_user("Second", PASSWORD, database=database)
    invalid_cases = [("second", new_password, "taken"), ("x", "short", "too short"), ("a b", new_password, "letters")]
    for name, password, message in invalid_cases:
        with pytest.raises(SettingError, match=message):
            review.add_user(name, password, database=database)
    review.set_password("VIEWER", new_password, database=database)
    assert clients["viewer"].get("/").status_code == 302
    assert clients["viewer"].post("/sign-in", {"username": "viewer", "password": new_password}).status_code == 302


def test_imports_before_ping_prefetch_exclude_slow_libraries(tmp_path):
    code = f"""
import sys
from leadline import review
review.add_user("a", {PASSWORD!r}, database={str(tmp_path / "a.db")!r})
assert "polars" not in sys.modules
import leadline.landings.services, leadline.review.landings.ingestion.sources
assert not {{"scipy", "numba", "shapely", "pyogrio", "sklearn"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and resource limits")
@sqlite_only
@pytest.mark.parametrize("command", ["run", "backup"])
@pytest.mark.parametrize(
    ("fault", "status", "message"), [("disk", 1, "Nothing was changed"), ("sigint", 130, "Stopped.")]
)
def test_command_full_disk_or_sigint_changes_nothing(database, fishery, ticket_lines, command, fault, status, message):
    original_tables, model = dump_sqlite_tables(database), fishery / "model"
    max_bytes = (model / "arrays.safetensors").stat().st_size + 1 if command == "run" else 100_000
    copy_count = max_bytes // len(ticket_lines) // 60 + 1  # enough to exceed `max_bytes`
    copies = (ticket_lines.with_columns(pl.col("FISH_TICKET_ID") + f"-{index}") for index in range(copy_count))
    pl.concat(copies).write_csv("more.csv")
    arguments = {
        "run": [
            "landings",
            "run",
            "--model",
            model,
            "--tickets",
            "more.csv",
            "--vessels",
            fishery / "vessels.csv",
            *ALLOW_REMOVAL,
        ],
        "backup": ["backup", "out/copy"],
    }[command]
    prelude = FULL_DISK_PRELUDE if fault == "disk" else SIGINT_PRELUDE + INTERRUPT_PRELUDES[command]
    command_line = build_command(*arguments, "--database", database, prelude=f"max_bytes = {max_bytes}\n{prelude}")
    process = subprocess.run(command_line, capture_output=True, text=True)
    assert (process.returncode, len(process.stderr.splitlines())) == (status, 1) and message in process.stderr
    assert dump_sqlite_tables(database) == original_tables and not os.path.lexists("out")

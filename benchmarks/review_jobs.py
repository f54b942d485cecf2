"""Benchmarks of the monthly job, the account commands and the app. The usual size is that of the paper's data."""

from datetime import date
from functools import partial

import polars as pl

from benchmarks.job import Call, Job
from benchmarks.landings_jobs import train_with_peer
from benchmarks.review_databases import SERVER_URL, allocate_databases, reset_database
from benchmarks.review_pages import measure_pages
from leadline import review
from leadline.landings.simulation.compliance_data import simulate_feeds
from leadline.landings.simulation.tickets import simulate_trips

PEER_MODULE = "benchmarks.review_peer"
TRIP_COUNT = 66_000
MONTH_START, MONTH_END = date(2024, 7, 1), date(2024, 8, 1)
USERNAME, PASSWORD = "admin", "several unrelated words"
REFERENCE_TABLES = ("permits", "exemptions", "vessels")


def write_inputs(directory, trip_count):
    """Write a history of tickets and pings at sea, and one more month in which VMS units also ping in port.

    Returns descriptions of the sizes of the history and of the month.
    """
    simulated = simulate_trips(trip_count, observed=False, seed=1, years=(2018, 2024))
    trips = simulated.trips.filter(pl.col("date") < MONTH_END)
    feeds = simulate_feeds(trips, in_port_minutes=37, in_port_from=MONTH_START)
    for name in REFERENCE_TABLES:
        getattr(feeds, name).write_csv(directory / f"{name}.csv")
    lines, pings = simulated.lines.filter(pl.col("LANDING_DATE") < MONTH_END), feeds.pings
    for name, table, date_column in (("tickets", lines, "LANDING_DATE"), ("vms", pings, "UTCDATETIME")):
        is_history = pl.col(date_column).cast(pl.String) < str(MONTH_START)
        table.filter(is_history).write_parquet(directory / f"{name}-history.parquet")
        table.filter(~is_history).write_csv(directory / f"{name}-month.csv")
    history_counts = (trips["date"] < MONTH_START).sum(), (pings["UTCDATETIME"] < str(MONTH_START)).sum()
    month_counts = len(trips) - history_counts[0], len(pings) - history_counts[1]
    return ["{:,} tickets, {:,} pings".format(*counts) for counts in (history_counts, month_counts)]


def generate_jobs(directory, scale):
    train_with_peer(directory)
    history_size, month_size = write_inputs(directory, int(TRIP_COUNT * scale))
    database_size = history_size.partition(", ")[0]
    compliance_options = {name: directory / f"{name}.csv" for name in REFERENCE_TABLES}
    compliance_options["state_waters"] = directory / "state_waters.gpkg"
    tickets, vms, model = directory / "tickets-month.csv", directory / "vms-month.csv", directory / "model"
    peer_arguments, output_path = (directory / "peer", tickets, vms, directory), directory / "out.csv"

    peers = {"pandas": Call(f"{PEER_MODULE}:score_tickets", (*peer_arguments, output_path))}
    score_options = compliance_options | {"vms": vms, "out": output_path}
    yield Job("landings score", f"{month_size}, permits", (model, tickets), score_options, peers)

    with allocate_databases(directory, "history", "review") as (history_database, database):

        def build_run_job(size, file_suffix, address, template=None, peers=None):
            options = {name: directory / f"{name}-{file_suffix}" for name in ("tickets", "vms")}
            options |= compliance_options | {"model": model, "database": address}
            call, reset = Call("leadline.review:run", (), options), partial(reset_database, address, template)
            return Job("landings run", size, (), options, peers or {}, reset=reset, call=call)

        yield build_run_job(f"a first load of {history_size}", "history.parquet", history_database)
        peers = {"pandas": Call(f"{PEER_MODULE}:run_monthly_job", (*peer_arguments, directory / "peer.sqlite3"))}
        yield build_run_job(f"{month_size}, on {database_size}", "month.csv", database, history_database, peers)

        def build_database_job(command, function_name, argument, stdin="", reset=None):
            options = {"database": database}
            call = Call(f"leadline.review:{function_name}", (argument, stdin) if stdin else (argument,), options)
            return Job(command, database_size, (argument,), options, reset=reset, call=call, stdin_text=stdin)

        with allocate_databases(directory, "accounts") as (template,):
            reset_database(template, database)
            yield build_database_job(
                "user add", "add_user", "ana", PASSWORD, partial(reset_database, database, template)
            )
        yield build_database_job("user password", "set_password", "ana", PASSWORD)
        if not SERVER_URL:
            copy_path = directory / "copy.sqlite3"
            yield build_database_job("backup", "backup", copy_path, reset=partial(reset_database, copy_path))
        review.add_user(USERNAME, PASSWORD, role="admin", database=database)
        yield from measure_pages(directory, database, database_size, USERNAME, PASSWORD)

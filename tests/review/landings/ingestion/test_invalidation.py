"""An incremental run loads part of the history. After any change, its results must equal those of a full run."""

import os
import random
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from review.helpers import connect_database

from leadline import review
from leadline.review.bulk_sql import read_frame
from leadline.review.landings.ingestion import monitoring
from leadline.review.landings.ingestion.unit_of_work import (
    FINDING_COLUMNS,
    IMPORT_COLUMNS,
    SCORE_COLUMNS,
    TicketUnitOfWork,
)
from leadline.review.landings.models.tickets import Ticket

SEEDS = range(int(os.environ.get("LEADLINE_TEST_SEEDS", 1)))
TICKET_ID, VESSEL_ID, LANDING_DATE = pl.col("FISH_TICKET_ID"), pl.col("VESSEL_NUM"), pl.col("LANDING_DATE")


class InputSimulator:
    """The input files of a small fleet. Each method in `MUTATIONS` makes a small random change to them."""

    def __init__(self, fishery, directory, seed):
        def read_strings(name):
            return pl.read_csv(fishery / f"{name}.csv", infer_schema=False)

        self.random, self.directory, self.file_count = random.Random(seed), directory, 0
        self.tables = {name: read_strings(name) for name in ("permits", "exemptions", "vessels")}
        self.fleet = self.random.sample(sorted(set(self.tables["permits"]["vessel"])), 12)
        self.tables["vessels"] = self.tables["vessels"].with_columns(start=pl.lit(None, str), end=pl.lit(None, str))
        self.lines = read_strings("new_tickets").filter(VESSEL_ID.is_in(self.fleet))
        docnums = self.tables["vessels"].filter(pl.col("vessel").is_in(self.fleet))["DOCNUM"].to_list()
        self.ids, self.pings = self.fleet + docnums, read_strings("vms").filter(pl.col("DOCNUM").is_in(docnums))
        self.hauls = read_strings("new_hauls")
        self.withheld_periods = [self.sample_period(6), self.sample_period(40)]
        is_withheld = pl.any_horizontal(pl.col("UTCDATETIME").is_between(*period) for period in self.withheld_periods)
        self.write_batch("vms", self.pings.filter(~is_withheld))
        self.write_batch("tickets", self.lines.filter(~TICKET_ID.is_in(self.sample_tickets(60))))
        self.resample_hauls()

    def sample_period(self, day_count):
        start = date(2024, 1, 1) + timedelta(self.random.randrange(360 - day_count))
        return pl.lit(str(start)), pl.lit(str(start + timedelta(day_count)))

    def sample_tickets(self, count):
        return self.random.sample(sorted(set(self.lines["FISH_TICKET_ID"])), count)

    def write_batch(self, kind, rows):
        self.file_count += 1
        (self.directory / kind).mkdir(exist_ok=True)
        rows.write_csv(self.directory / kind / f"{self.file_count}.csv")

    def append_row(self, table_name, **values):
        start, end = self.sample_period(self.random.randrange(90))
        row = pl.select(start=start, end=end, **{column: pl.lit(value) for column, value in values.items()})
        self.tables[table_name] = pl.concat([self.tables[table_name], row], how="diagonal")

    def add_late_tickets(self):
        self.write_batch("tickets", self.lines.filter(TICKET_ID.is_in(self.sample_tickets(40))))

    def add_revisions(self):
        for revision in (
            (LANDING_DATE.str.to_date() + timedelta(self.random.randint(-9, 9))).cast(str),
            pl.lit(self.random.choice(self.ids).lower()).alias("VESSEL_NUM"),
            pl.lit("0").alias("LANDED_WEIGHT_LBS"),
        ):
            lines = self.lines.filter(TICKET_ID.is_in(self.sample_tickets(12)))
            self.write_batch("tickets", lines.with_columns(revision))

    def add_late_pings(self):
        self.write_batch("vms", self.pings.filter(pl.col("UTCDATETIME").is_between(*self.withheld_periods.pop())))

    def change_permits(self):
        expiring_vessel, renewed_vessel = self.random.sample(self.fleet, 2)
        end = pl.when(vessel=expiring_vessel).then(self.sample_period(0)[0]).otherwise("end")
        self.tables["permits"] = self.tables["permits"].with_columns(end=end)
        self.append_row("permits", vessel=renewed_vessel, kind="limited entry")
        self.append_row("exemptions", vessel=self.random.choice(self.ids), kind="VMS")

    def truncate_permits(self):
        is_other_vessel = ~pl.col("vessel").is_in(self.fleet)
        end = pl.when(is_other_vessel).then(pl.min_horizontal("end", self.sample_period(0)[0])).otherwise("end")
        self.tables["permits"] = self.tables["permits"].with_columns(end=end)

    def change_register(self):
        self.tables["vessels"] = self.tables["vessels"].filter(pl.col("vessel") != self.random.choice(self.fleet))
        vessel, docnum = self.random.choice(self.fleet), self.random.choice(self.ids)
        self.append_row("vessels", vessel=vessel, DOCNUM=docnum, name="New")

    def resample_hauls(self):
        self.tables["hauls"] = self.hauls.sample(fraction=0.5, seed=self.random.randrange(99))

    def write_tables(self):
        """Write the reference tables, and return the options that name every input."""
        for name, table in self.tables.items():
            table.write_csv(self.directory / f"{name}.csv")
        paths = {name: self.directory / f"{name}.csv" for name in self.tables}
        return paths | {name: self.directory / name for name in ("tickets", "vms")}


MUTATIONS = (
    *(InputSimulator.add_late_tickets, InputSimulator.add_revisions, InputSimulator.add_late_pings),
    *(InputSimulator.change_permits, InputSimulator.truncate_permits, InputSimulator.change_register),
    InputSimulator.resample_hauls,
)


def read_tickets(address):
    with connect_database(address):
        columns = ["flagged", *IMPORT_COLUMNS, *SCORE_COLUMNS, *FINDING_COLUMNS]
        return read_frame(Ticket.objects.filter(set_aside=None).order_by("id"), columns)


@pytest.mark.parametrize("seed", SEEDS)
def test_run_random_changes_equal_full_run(create_database, fishery, tmp_path, seed):
    simulator, incremental_database = InputSimulator(fishery, tmp_path, seed), create_database()
    options = {"model": fishery / "model", "state_waters": fishery / "state_waters.gpkg", "min_match": 0}
    options["allow_removal"] = ["vessels", "permits"]
    review.run(database=incremental_database, **options, **simulator.write_tables())
    mutations = simulator.random.sample(MUTATIONS, len(MUTATIONS))
    for batch in (mutations[:2], mutations[2:4], mutations[4:]) if not seed else zip(mutations):
        for mutate in batch:
            mutate(simulator)
        actual = review.run(database=incremental_database, **options, **simulator.write_tables())
        expected = review.run(database=(new_database := create_database()), **options, **simulator.write_tables())
        assert_frame_equal(read_tickets(incremental_database), read_tickets(new_database), check_exact=True)
        assert actual.health == expected.health
        assert all(actual.counts[name] == expected.counts[name] for name in ("tickets", "flags"))


def test_run_small_change_fetches_few_tickets(run_job, fishery, ticket_lines, inbox, tmp_path, monkeypatch):
    fetched, add_fetched = [], TicketUnitOfWork._add_fetched
    monkeypatch.setattr(
        TicketUnitOfWork, "_add_fetched", lambda self, rows: (fetched.append(rows), add_fetched(self, rows))
    )
    monkeypatch.setattr(monitoring, "_compare_catch_mix", lambda *_: None)  # it would read all of a one-year history
    ticket_lines.head(1).with_columns(FISH_TICKET_ID=pl.lit("LATE")).write_csv(inbox / "late.csv")
    pl.read_csv(fishery / "permits.csv").slice(1).write_csv(tmp_path / "permits.csv")
    counts = run_job(permits=tmp_path / "permits.csv").counts
    assert counts["new"] == 1 and 0 < len(pl.concat(fetched)) < counts["tickets"] / 20

"""After any file operations, runs and undos, the database equals a recomputation from the active imports."""

import os
import random
import shutil
from dataclasses import dataclass

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from review.helpers import connect_database

from leadline import landings, review
from leadline.review.bulk_sql import read_frame
from leadline.review.landings.models.reviews import Review
from leadline.review.landings.models.tickets import Ticket, Track
from leadline.review.landings.storage.ping_archive import _PING_DTYPE

SEEDS = range(int(os.environ.get("LEADLINE_TEST_SEEDS", 1)))
TICKET_ID, WEIGHT = pl.col("FISH_TICKET_ID"), pl.col("LANDED_WEIGHT_LBS")


@dataclass
class ExpectedImport:
    kind: str
    series: str  # the first name of its file
    rows: pl.DataFrame
    split_group: int | None = None  # shared by the parts of split tickets
    id: int | None = None
    is_active: bool = True


class InboxMachine:
    """Applies random operations to an inbox, and keeps an independent model of what they import."""

    def __init__(self, fishery, directory, database, seed):
        def read_strings(name):
            return pl.read_csv(fishery / f"{name}.csv", infer_schema=False)

        self.random, self.root, self.database, self.counter = random.Random(seed), directory / "0", database, 0
        self.model, self.options = fishery / "model", {"min_match": 0, "state_waters": fishery / "state_waters.gpkg"}
        self.options |= {name: fishery / f"{name}.csv" for name in ("permits", "vessels", "exemptions")}
        flagged = read_strings("scored").filter(flagged="true", finding="vms_fault")
        fleet = self.random.sample(sorted(set(flagged["vessel"])), 4)
        lines = read_strings("new_tickets").filter(pl.col("VESSEL_NUM").is_in(fleet))
        self.lines = lines.with_columns(WEIGHT.cast(float))
        docnums = read_strings("vessels").filter(pl.col("vessel").is_in(fleet))["DOCNUM"]
        self.pings = read_strings("vms").filter(pl.col("DOCNUM").is_in(docnums.implode())).sort("UTCDATETIME")
        numbers = sorted(set(lines["FISH_TICKET_ID"]))
        self.numbers, self.unused_numbers = numbers[::2], numbers[1::2]
        self.imports, self.editable, self.reviews, self.repeated_tickets = [], {}, {}, None
        for kind in ("tickets", "pings"):
            (self.root / kind).mkdir(parents=True)
        self.write_file("tickets", self.sample_lines(len(self.numbers)))
        self.write_file("pings", self.pings.gather_every(2))

    def create_name(self, kind):
        self.counter += 1
        return f"{kind}/{self.counter}.csv"

    def sample_lines(self, count, numbers=None):
        """Return some tickets with weights that no earlier file has."""
        self.counter += 1
        lines = self.lines.filter(TICKET_ID.is_in(self.random.sample(numbers or self.numbers, count)))
        return lines.with_columns(WEIGHT + self.counter, EXVESSEL_REVENUE=self.counter)

    def sample_pings(self):
        return self.pings.slice(self.random.randrange(len(self.pings) // 2), len(self.pings) // 3)

    def write_file(self, kind, rows, name=None, split_group=None):
        name = name or self.create_name(kind)
        series = self.editable[name].series if name in self.editable else name
        self.imports.append(ExpectedImport(kind, series, rows, split_group))
        if split_group is None:
            self.editable[name] = self.imports[-1]
        rows.write_csv(self.root / name)

    def choose_file(self, kind=""):
        return self.random.choice([name for name in self.editable if name.startswith(kind)])

    def add_tickets(self):
        for _ in range(2):
            self.write_file("tickets", self.sample_lines(len(self.numbers) // 2))

    def void_ticket(self):
        lines = self.sample_lines(8)
        self.write_file("tickets", lines.with_columns(WEIGHT * (lines["FISH_TICKET_ID"][0] != TICKET_ID)))

    def edit_tickets(self):
        rows, edits = self.editable[name := self.choose_file("tickets")].rows, self.sample_lines(2)
        self.write_file("tickets", pl.concat([edits, rows.join(edits, "FISH_TICKET_ID", "anti")]), name)

    def split_tickets(self):
        lines, self.unused_numbers = self.sample_lines(3, self.unused_numbers[:3]), self.unused_numbers[3:]
        self.numbers += sorted(set(lines["FISH_TICKET_ID"]))
        lines, group = pl.concat([lines, lines.with_columns(WEIGHT + 0.5)]), self.counter
        for part in (lines[: len(lines) // 2], lines[len(lines) // 2 :]):
            self.write_file("tickets", part, split_group=group)
        self.repeated_tickets = "merge"

    def add_pings(self):
        self.write_file("pings", self.sample_pings())

    def edit_pings(self):
        self.write_file("pings", self.sample_pings(), self.choose_file("pings"))

    def rename_file(self):
        name = self.choose_file()
        (self.root / name).rename(self.root / (new_name := self.create_name(self.editable[name].kind)))
        self.editable[new_name] = self.editable.pop(name)

    def copy_file(self):
        name = self.choose_file()
        shutil.copy(self.root / name, self.root / self.create_name(self.editable[name].kind))

    def remove_file(self):
        if sum(name.startswith("tickets") for name in self.editable) > 1:
            self.editable.pop(name := self.choose_file("tickets"))
            (self.root / name).unlink()

    def copy_inbox(self):
        self.root = shutil.copytree(self.root, self.root.with_name(f"{self.root.name}0"))
        for path in sorted(self.root.glob("*/*")):
            os.utime(path, (self.random.randrange(10**9),) * 2)

    def toggle_import(self, kind, is_active):
        candidates = [x for x in self.imports if x.kind == kind and x.is_active != is_active]
        if candidates:
            (chosen := self.random.choice(candidates)).is_active = is_active
            (review.redo_imports if is_active else review.undo_imports)(chosen.id, database=self.database)
            self.assert_equals_recomputation()

    def undo_tickets(self):
        self.toggle_import("tickets", is_active=False)

    def undo_pings(self):
        self.toggle_import("pings", is_active=False)

    def redo_import(self):
        self.toggle_import(self.random.choice(["tickets", "pings"]), is_active=True)

    def run_job(self):
        sources = {"tickets": self.root / "tickets", "vms": self.root / "pings"}
        options = self.options | sources | {"repeated_tickets": self.repeated_tickets}
        outcome, self.repeated_tickets = review.run(database=self.database, model=self.model, **options), None
        table = review.list_imports(database=self.database).table
        for kind in ("tickets", "pings"):
            for item, import_id in zip(
                (x for x in self.imports if x.kind == kind), table.filter(kind=kind)["id"], strict=True
            ):
                item.id = import_id
        if outcome.changed:
            self.assert_equals_recomputation()
        with connect_database(self.database):
            for ticket in self.random.sample(list(Ticket.objects.order_by("id")), 5):
                Review.objects.get_or_create(ticket=ticket, outcome="referred")
                self.reviews[ticket.id] = ticket.number

    def compute_expected_lines(self):
        current, latest_in_series = {}, {}
        for item in (x for x in self.imports if x.kind == "tickets" and x.is_active):
            for (number,), lines in item.rows.partition_by("FISH_TICKET_ID", as_dict=True).items():
                if latest_in_series.get((item.series, number)) != (rows := lines.rows()):
                    group, parts = current.get(number, (None, []))
                    current[number] = item.split_group, [*(parts if group and group == item.split_group else []), lines]
                latest_in_series[item.series, number] = rows
        return [lines for _, parts in current.values() for lines in parts]

    def assert_equals_recomputation(self):
        columns = ["number", "revenue", "p_federal", "likely_federal", "finding", "flagged"]
        with connect_database(self.database):
            stored = read_frame(Ticket.objects.filter(set_aside=None), columns).sort("number")
            assert dict(Review.objects.values_list("ticket_id", "ticket__number")) == self.reviews
            assert len(set(numbers := Ticket.objects.values_list("number"))) == len(numbers)
            ping_bytes = read_frame(Track.objects.all(), ["pings"])["pings"].bin.size().sum()
        pings = pl.concat([self.pings.clear(), *(x.rows for x in self.imports if x.kind == "pings" and x.is_active)])
        assert ping_bytes == pings.n_unique() * _PING_DTYPE.itemsize
        if not (lines := self.compute_expected_lines()):
            assert stored.is_empty()
            return
        expected = landings.score(self.model, pl.concat(lines), vms=pings, **self.options).table.sort("ticket")
        actual = stored[columns].with_columns(finding=pl.when("likely_federal").then("finding"))
        assert_frame_equal(actual, expected.rename({"ticket": "number"})[columns])


OPERATIONS = (
    *("add_tickets", "void_ticket", "edit_tickets", "edit_tickets", "split_tickets", "add_pings", "edit_pings"),
    *("rename_file", "copy_file", "remove_file", "copy_inbox", "undo_tickets", "undo_tickets", "undo_pings"),
    "redo_import",
)


@pytest.mark.parametrize("seed", SEEDS)
def test_run_random_file_operations_and_undos_equal_recomputation(create_database, fishery, tmp_path, seed):
    database = create_database()
    machine = InboxMachine(fishery, tmp_path, database, 2 * seed + ("://" in database))
    machine.run_job()
    for operation in machine.random.sample(OPERATIONS, len(OPERATIONS)):
        getattr(machine, operation)()
        if not operation.startswith(("undo", "redo")):
            machine.run_job()
    assert not review.run(
        database=database, model=machine.model, tickets=machine.root / "tickets", **machine.options
    ).changed
    machine.assert_equals_recomputation()

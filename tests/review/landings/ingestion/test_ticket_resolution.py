import os
import shutil
from importlib import import_module

import polars as pl
import pytest
from django.apps import apps
from review.helpers import connect_database, dump_tables, sqlite_only

from leadline import InputError, SettingError, review
from leadline.cli.app import app
from leadline.review.audit.models import LogEntry
from leadline.review.landings.models.reviews import Event
from leadline.review.landings.models.tickets import Import, JobSettings, Run, Ticket, Track


class Job:
    """A new database, and an inbox of tickets with one line each."""

    def __init__(self, database, model, inbox):
        self.database, self.model, self.inbox = database, model, inbox

    def write_file(self, name, weights, species="SABL", **columns):
        lines = pl.DataFrame({"ticket": list(weights), "weight_kg": list(weights.values())})
        constants = {"date": "2023-03-09", "vessel": "B7", "species": species, "simulated": True} | columns
        lines = lines.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
        lines.write_csv(self.inbox / name)
        return lines

    def run(self, **options):
        self.outcome = review.run(**{"database": self.database, "model": self.model, "tickets": self.inbox} | options)
        return self.read_weights()

    def read_weights(self):
        with connect_database(self.database):
            return dict(Ticket.objects.filter(set_aside=None).values_list("number", "total_kg"))


@pytest.fixture
def job(create_database, fishery, inbox):
    return Job(create_database(), fishery / "model", inbox)


@sqlite_only
def test_run_changed_file_revises_only_its_changed_tickets(job):
    job.write_file("year.csv", {"T": 1, "U": 2, "V": 3})
    job.run()
    job.write_file("fix.csv", {"T": 0, "U": 20})
    job.run()
    (job.inbox / "fix.csv").unlink()
    times = (status := (job.inbox / "year.csv").stat()).st_atime_ns, status.st_mtime_ns
    job.write_file("year.csv", {"T": 1, "U": 4, "V": 3})
    os.utime(job.inbox / "year.csv", ns=times)
    assert job.run() == job.run(reread=True) == {"U": 4, "V": 3}
    job.write_file("year.csv", {"T": 1, "U": 2, "V": 3})
    assert job.run() == {"U": 2, "V": 3}
    (job.inbox / "year.csv").unlink()
    job.write_file("renamed.csv", {"T": 1, "U": 2, "V": 3, "W": 5})
    assert job.run() == {"U": 2, "V": 3, "W": 5}


@sqlite_only
def test_run_older_version_in_later_run_changes_no_ticket(job):
    job.write_file("a.csv", {"T": 2}, version=2)
    job.run()
    job.write_file("b.csv", {"T": 1}, version=1)
    assert job.run() == {"T": 2}


@sqlite_only
def test_run_tied_copies_raise_until_tickets_setting_orders_them(job):
    job.write_file("export.csv", {"T": 1, "U": 2})
    job.write_file("dealer.csv", {"T": 5, "U": 2})
    with pytest.raises(InputError, match=r"export\.csv, row 2: ticket T differs.*dealer\.csv.*--tickets"):
        job.run()
    assert job.run(tickets=[job.inbox, job.inbox / "dealer.csv"]) == job.run() == {"T": 5, "U": 2}


@sqlite_only
def test_run_split_tickets_raise_and_stay_merged_until_replaced(job):
    job.write_file("a.csv", dict.fromkeys("TUV", 70))
    job.run()
    job.write_file("b.csv", dict.fromkeys("TUV", 5), species="LCOD")
    with pytest.raises(InputError, match=r"look split.*--repeated-tickets merge"):
        job.run()
    assert job.run(repeated_tickets="merge") == dict.fromkeys("TUV", 75)
    job.write_file("a.csv", {"T": 80, "U": 70, "V": 70})
    job.write_file("c.csv", {"V": 9})
    assert job.run() == {"T": 85, "U": 75, "V": 9}


@sqlite_only
def test_run_same_tickets_under_printed_number_are_stored_once(job):
    lines = job.write_file("a.csv", {"1": 70}, FTID="P").rename({"ticket": "FISH_TICKET_ID"})
    assert job.run(tickets=lines.drop("FISH_TICKET_ID")) == {"P": 70}
    assert job.run(tickets=lines) == job.run(tickets=lines.drop("FISH_TICKET_ID")) == {"1": 70}
    assert not job.outcome.changed


@sqlite_only
def test_run_reread_applies_new_mapping_at_original_rank(job):
    job.write_file("1.csv", {"T": 1, "U": 2}, net_kg=7)
    job.write_file("2.csv", {"T": 3})
    job.run()
    (job.inbox / "2.csv").unlink()
    assert job.run(reread=True, columns={"weight_kg": "net_kg"}) == {"T": 3, "U": 7}


def test_undo_command_is_logged_and_source_is_not_imported_again(job, capsys):
    job.write_file("1.csv", {"T": 1})
    sources = [job.inbox, job.write_file("2.csv", {"T": 3, "U": 2}).with_columns(ticket="F" + pl.col("ticket"))]
    original_weights = job.run(tickets=sources)
    app(["landings", "undo", "2", "3", "--database", job.database], result_action="return_value")
    shutil.copy(job.inbox / "2.csv", job.inbox / "3.csv")
    assert job.read_weights() == job.run(tickets=sources, reread=True) == {"T": 1}
    app(["landings", "imports", "--database", job.database], result_action="return_value")
    assert capsys.readouterr().out.count("tickets  undone") == 2
    for import_id, message in {2: "Import 2 is undone", 99: "no import 99"}.items():
        with pytest.raises(SettingError, match=message):
            review.undo_imports([4, import_id], database=job.database)
    review.redo_imports([2, 3], database=job.database)
    assert job.read_weights() == original_weights
    with connect_database(job.database):
        descriptions = [entry.what.partition(":")[0] for entry in LogEntry.objects.order_by("id")]
    assert descriptions == ["import 2 undone", "import 3 undone", "import 2 redone", "import 3 redone"]


def test_run_after_upgrade_changes_nothing_and_keeps_corrections(job):
    pings = pl.DataFrame(
        {"vessel": "B7", "time": ["2023-03-09 10:00:00", "2023-03-09 11:00:00"], "lat": 44, "lon": -125}
    )
    job.write_file("1.csv", {"T": 1, "U": 2})
    job.write_file("2.csv", {"T": 3})
    job.run(vms=pings[:1])
    with connect_database(job.database):  # keep only what the previous release stored, and migrate that
        Import.objects.filter(stamp="").delete()
        Import.objects.update(**{x.name: x.get_default() for x in Import._meta.fields if x.has_default() or x.null})
        Track.objects.update(import_id=None)
        JobSettings.objects.all().delete()
        import_module("leadline.review.migrations.0005_imports").create_baselines(apps, None)
    before = dump_tables(job.database)
    (job.inbox / "1.csv").unlink()
    assert job.run() == {"T": 3, "U": 2} and not job.outcome.changed
    after = dump_tables(job.database)
    assert all(after[model] == before[model] for model in (Run, Ticket, Track, Event))

    job.write_file("1.csv", {"T": 1, "U": 2, "V": 4})
    assert job.run(vms=pings) == {"T": 3, "U": 2, "V": 4} and job.outcome.counts["pings"] == 1
    imports = review.list_imports(database=job.database).table.filter(kind="pings")
    assert imports["source"][0] == "baseline"
    assert [review.undo_imports(x, database=job.database).counts["pings"] for x in imports["id"].reverse()] == [-1, -1]

import os
from datetime import date

import polars as pl
import pytest
from review.helpers import NEARSHORE_SPECIES, find_isolated_flag

from leadline.core.tables import write_table
from leadline.review.accounts.models import User
from leadline.review.landings.models.reviews import Event, Review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.services import ReviewChange, apply_review_change


def test_import_tickets_revision_keeps_review_and_withdraws_flag(clients, run_job, ticket_lines, inbox):
    ticket, lines = find_isolated_flag(ticket_lines)
    assignee = User.objects.get(username="investigator")
    apply_review_change(ReviewChange("assign", "", assignee=assignee), {ticket.id: 0}, "admin")
    apply_review_change(ReviewChange("close", "Called the dealer", "referred"), {ticket.id: 1}, "admin")
    ticket_count = Ticket.objects.count()
    lines.with_columns(**NEARSHORE_SPECIES).write_csv(inbox / "revised.csv")
    counts = run_job().counts
    assert (counts["new"], counts["revised"], counts["withdrawn"], Ticket.objects.count()) == (0, 1, 1, ticket_count)
    ticket.refresh_from_db()
    assert ticket.catch.startswith("blck=") and ticket.was_flagged and not ticket.flagged
    assert Review.objects.values_list("outcome", "assignee__username").get() == ("referred", "investigator")
    history = list(Event.objects.filter(ticket=ticket).order_by("id").values_list("summary", "note"))
    assert [summary.split()[-1] for summary, _ in history] == ["VMS", "investigator", "Referred", "revised", "VMS)"]
    assert history[2][1] == "Called the dealer" and "black rockfish from 0.0 to" in history[3][1]
    assert ticket.number in clients["viewer"].get("/?status=withdrawn").text

    lines.write_csv(inbox / "revised.csv")
    assert run_job().counts["raised"] == 1
    assert ticket.number not in clients["viewer"].get("/?status=withdrawn").text


@pytest.mark.parametrize("revision", [{"LANDED_WEIGHT_LBS": pl.lit("0")}, {"FLEET_CODE": pl.lit("TI")}])
def test_import_tickets_revision_that_is_set_aside_withdraws_flag(clients, run_job, ticket_lines, inbox, revision):
    ticket, lines = find_isolated_flag(ticket_lines)
    lines.with_columns(**revision).write_csv(inbox / "revised.csv")
    assert run_job().counts["withdrawn"] == 1
    assert ticket.number in clients["viewer"].get("/?status=withdrawn").text
    assert "is now set aside" in clients["viewer"].get(f"/tickets/{ticket.id}").text


def test_import_tickets_printed_number_is_scoped_by_agency_and_year(clients, run_job, ticket_lines, inbox):
    lines = find_isolated_flag(ticket_lines)[1].drop("FISH_TICKET_ID").with_columns(FTID=pl.lit("P1"))
    versions = [("2024-12-31", "C"), ("2025-01-01", "C"), ("2025-01-01", "W"), ("2023-06-01", "C"), ("2023-06-02", "C")]
    for index, (day, agency) in enumerate(versions):
        path = inbox / f"{index + 8}.csv"
        lines.with_columns(LANDING_DATE=pl.lit(day), AGENCY_CODE=pl.lit(agency)).write_csv(path)
        os.utime(path, (9 - index, 9 - index))
    run_job()
    stored = Ticket.objects.filter(number="P1").order_by("id").values_list("date", "agency")
    assert list(stored) == [(date(2025, 1, 1), "C"), (date(2025, 1, 1), "W"), (date(2023, 6, 2), "C")]


def test_import_tickets_number_with_and_without_agency_is_not_duplicated(clients, run_job, ticket_lines, inbox):
    lines = find_isolated_flag(ticket_lines)[1].drop("FISH_TICKET_ID").with_columns(FTID=pl.lit("P1"))
    lines = pl.concat([lines, lines.with_columns(AGENCY_CODE=None)], how="vertical_relaxed")
    for file_name, expected_count in {"a.csv": 2, "b.parquet": 0}.items():
        write_table(lines, inbox / file_name)
        assert run_job().counts["new"] == expected_count

import shutil

import polars as pl
import pytest
from review.helpers import FORMAT_1_MODEL, find_isolated_flag

from leadline.review.landings.models.tickets import Run, Ticket


def test_score_changed_tickets_late_ticket_updates_day_total(clients, run_job, ticket_lines, inbox):
    ticket, lines = find_isolated_flag(ticket_lines)
    late_lines = lines.with_columns(FISH_TICKET_ID=pl.lit("LATE"))
    for version, multiple in ((late_lines, 2), (late_lines.with_columns(VESSEL_NUM=pl.lit("SIM000001")), 1)):
        version.write_csv(inbox / "late.csv")
        assert run_job().counts["scored"] >= 2
        assert Ticket.objects.get(id=ticket.id).day_total_kg == pytest.approx(multiple * ticket.total_kg)


def test_score_changed_tickets_new_model_applies_to_old_tickets_only_with_rescore(
    clients, run_job, ticket_lines, inbox
):
    model = shutil.copytree(FORMAT_1_MODEL, inbox.with_name("stricter"))
    ticket, lines = find_isolated_flag(ticket_lines)
    lines.with_columns(FISH_TICKET_ID=pl.lit("NEXT"), VESSEL_NUM=None).write_csv(inbox / "next.csv")
    run_job(model=model)
    assert Ticket.objects.get(number="NEXT").scorer.name.startswith("stricter")
    assert Ticket.objects.get(id=ticket.id).scorer_id == ticket.scorer_id
    run_job(model=model, rescore=True)
    assert set(Ticket.objects.filter(set_aside=None).values_list("scorer_id")) == {(Run.objects.last().scorer_id,)}

"""Observer labels for the stored tickets."""

import polars as pl

from leadline.landings.services import ComplianceChecker
from leadline.review.landings.ingestion.unit_of_work import IS_UNDONE, TicketUnitOfWork
from leadline.review.landings.models.tickets import IS_OBSERVED, Ticket
from leadline.review.options import RunOptions


def load_labels(
    unit: TicketUnitOfWork, checker: ComplianceChecker, options: RunOptions
) -> tuple[pl.DataFrame, list[str]]:
    """Return `id` and `observed` for each labelled ticket, and notes. The hauls override a ticket's own label.

    Fetches every ticket that is or was labelled.
    """
    unit.fetch_tickets(Ticket.objects.filter(IS_OBSERVED))
    haul_labels, notes = None, []
    if options.hauls and not checker.state_waters:
        notes = [f"{options.hauls}: was not used, as it needs --state-waters."]
    elif options.hauls:
        numbers = checker.read_observed_ticket_numbers(options.hauls)
        for column in ("number_key", "printed_key"):
            unit.fetch_tickets(numbers.to_frame(column))
        tickets = unit.tickets.filter(~IS_UNDONE).select(
            "number", "printed_number", "date", "set_aside", vessel="given_vessel"
        )
        haul_labels, notes = checker.label_tickets(tickets, options.hauls, options.federal_waters)
    observed = pl.coalesce(pl.lit(haul_labels), "label")
    return unit.tickets.filter(~IS_UNDONE).select("id", observed=observed).drop_nulls(), notes


def load_stored_labels(unit: TicketUnitOfWork) -> pl.DataFrame:
    """Like `load_labels`, but with the labels that earlier runs took from the hauls."""
    unit.fetch_tickets(Ticket.objects.filter(IS_OBSERVED))
    haul_labels = unit.originals.filter(pl.col("observed").ne_missing(pl.col("label")))["id", "observed"]
    tickets = unit.tickets.filter(~IS_UNDONE)["id", "label"].join(haul_labels, "id", "left", maintain_order="left")
    return tickets.select("id", observed=pl.coalesce("observed", "label")).drop_nulls()

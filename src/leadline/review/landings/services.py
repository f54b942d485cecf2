"""Updating reviews, with optimistic concurrency control on both the review and the ticket."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from leadline.review.accounts.models import User
from leadline.review.landings.models.reviews import OUTCOMES, Event, Review
from leadline.review.landings.models.tickets import Species, Ticket
from leadline.review.landings.ticket_facts import TICKET_FIELDS, TicketFacts


@dataclass(frozen=True)
class ReviewChange:
    """Any `action` can also set the assignee: to `assignee` if there is one, and to no one if `unassigns`."""

    action: str  # note, assign, close or reopen
    note: str
    outcome: str = ""
    assignee: User | None = None
    unassigns: bool = False

    @property
    def sets_assignee(self) -> bool:
        return self.action == "assign" or self.assignee is not None or self.unassigns

    @property
    def summary(self) -> str:
        assignment = f"assigned to {self.assignee.username}" if self.assignee else "unassigned"
        if self.action == "assign":
            return assignment.capitalize()
        text = {"note": "Note", "close": f"Closed as {OUTCOMES.get(self.outcome)}", "reopen": "Reopened"}[self.action]
        return f"{text}, and {assignment}" if self.sets_assignee else text


class ReviewResult(NamedTuple):
    """Ticket numbers: those updated, those whose review had changed, and those revised, each with its revision."""

    updated: list[str]
    conflicting: list[str]
    revised: list[tuple[str, str]]


@transaction.atomic
def apply_review_change(
    change: ReviewChange,
    expected_versions: Mapping[int, int],
    username: str,
    displayed_facts: Mapping[int, TicketFacts] | None = None,
) -> ReviewResult:
    """Apply `change` to the ticket ids in `expected_versions`, which has the review versions that the user loaded.

    A review with another version is left unchanged, and a ticket that differs from its `displayed_facts` is not
    closed. The attempt and its note are then added to the ticket's history.
    """
    tickets = list(Ticket.objects.filter(id__in=expected_versions).only("number", *TICKET_FIELDS).order_by("id"))
    Review.objects.bulk_create([Review(ticket=ticket) for ticket in tickets], ignore_conflicts=True)
    reviews = Review.objects.filter(pk__in=expected_versions)
    versions = dict(reviews.select_for_update().order_by("pk").values_list("pk", "version"))
    species_names = dict(Species.objects.values_list("key", "name"))
    values = _build_review_values(change, username)
    result, events, updates = ReviewResult([], [], []), [], []
    for ticket in tickets:
        facts, summary, revision = TicketFacts.from_ticket(ticket), change.summary, ""
        if change.action == "close" and (displayed := (displayed_facts or {}).get(ticket.id, facts)) != facts:
            revision = facts.describe_changes(displayed, species_names)
        if revision:
            result.revised.append((ticket.number, revision))
            summary = f"Not applied, as the ticket was revised first: {summary}"
        elif values and versions[ticket.id] != expected_versions[ticket.id]:
            result.conflicting.append(ticket.number)
            summary = f"Not applied, as someone else changed the review first: {summary}"
        else:
            result.updated.append(ticket.number)
            closed_facts = {"closed_facts": facts.model_dump(mode="json")} if change.action == "close" else {}
            updates.append(Review(ticket=ticket, version=versions[ticket.id] + 1, **values | closed_facts))
        events.append(Event(ticket=ticket, who=username, summary=summary, note=change.note))
    if values:  # an upsert is one statement, and is several times faster than `bulk_update`
        fields = ["version", *values]
        Review.objects.bulk_create(updates, update_conflicts=True, update_fields=fields, unique_fields=["ticket"])
    Event.objects.bulk_create(events)
    return result


def _build_review_values(change: ReviewChange, username: str) -> dict[str, Any]:
    """Return the `Review` fields that `change` sets. A note alone sets none, and so never conflicts."""
    values: dict[str, Any] = {"assignee": change.assignee} if change.sets_assignee else {}
    if change.action == "close":
        values |= {"outcome": change.outcome, "closed_by": username, "closed_at": timezone.now(), "closed_facts": None}
    elif change.action == "reopen":
        values |= {"outcome": "", "closed_by": "", "closed_at": None, "closed_facts": None}
    return values

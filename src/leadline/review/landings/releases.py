"""Drafting and publishing releases of the shareable summary.

Within a release, `release_tables` enforces the rule of three for every linear combination of cells. No ticket is in
two releases, so the terms of different releases cannot cancel, and the rule holds for combinations across them too.
"""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date

import polars as pl
from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils.crypto import salted_hmac

from leadline.core.errors import LeadlineError
from leadline.review.accounts.permissions import AuthenticatedRequest
from leadline.review.audit.recording import record_action
from leadline.review.bulk_sql import read_frame
from leadline.review.landings.models.releases import Release, ReleasedTicket
from leadline.review.landings.models.tickets import ComplianceInput, Ticket
from leadline.review.landings.release_tables import CellRow, compute_cells, select_release_columns
from leadline.review.landings.storage.snapshot import get_snapshot


class ReleaseError(LeadlineError):
    """A period cannot be published."""


@dataclass(frozen=True)
class Period:
    first_day: date
    last_day: date

    @classmethod
    def from_months(cls, first_month: date, last_month: date) -> "Period":
        _, day_count = monthrange(last_month.year, last_month.month)
        return cls(first_month.replace(day=1), last_month.replace(day=day_count))

    def __str__(self) -> str:
        return f"{self.first_day} to {self.last_day}"


@dataclass(frozen=True)
class Draft:
    """The content that a release of a period would have now. Its `cells` are confidential until it is published."""

    number: int
    cells: list[CellRow]
    ticket_ids: list[int]
    digest: str  # identifies the period and its tickets; keyed, so that it reveals nothing about them
    has_open_flags: bool
    has_released_tickets: bool  # which an earlier release counted under another date, and this one omits


def list_closed_months() -> list[date]:
    """Return the first day of each month that has tickets, and that ended before the latest run of the job."""
    run_data = get_snapshot().run_data
    if not run_data.run:
        return []
    open_month = run_data.run.time.date().replace(day=1)
    return [month for month in run_data.tickets["month"].drop_nulls().unique().sort() if month < open_month]


def draft_release(period: Period) -> Draft:
    """Return the draft of `period`. Raises `ReleaseError` if it cannot be published."""
    # Read first: a release that commits after this line takes the number, so a stale draft cannot be stored.
    number = (Release.objects.aggregate(latest=Max("number"))["latest"] or 0) + 1
    _validate_period(period)
    flags = get_snapshot().tickets.filter("flagged", pl.col("date").is_between(period.first_day, period.last_day))
    new_flags = flags.filter(~pl.col("id").is_in(_load_released_ticket_ids().implode()))
    rows = select_release_columns(new_flags, _load_linked_vessel_ids())
    if not (cells := compute_cells(rows)):
        problem = f"The flags of {period} come from fewer than three vessels or three named dealers"
        raise ReleaseError(f"{problem}, so everything is withheld", "Choose a longer period")
    return Draft(
        number=number,
        cells=cells,
        ticket_ids=rows["id"].to_list(),
        digest=salted_hmac(__name__, f"{period}\n{rows.write_csv()}", algorithm="sha256").hexdigest(),
        has_open_flags=new_flags["outcome"].has_nulls(),
        has_released_tickets=len(new_flags) < len(flags),
    )


def publish_release(request: AuthenticatedRequest, period: Period, previewed_digest: str) -> tuple[Release, bool]:
    """Store and log the release of `period`. Returns it, and whether this call created it.

    Raises `ReleaseError` if it cannot be published, or if its draft's digest is no longer `previewed_digest`.
    """
    while True:
        try:
            draft = draft_release(period)
        except ReleaseError:
            if release := Release.objects.filter(first_day=period.first_day, last_day=period.last_day).first():
                return release, False
            raise
        if draft.digest != previewed_digest:
            raise ReleaseError("Not published: the flags or reviews changed after the preview", "Check it again")
        try:
            return _store_release(request, period, draft), True
        except IntegrityError:  # repeat the checks against the release that took the number
            if not Release.objects.filter(number=draft.number).exists():
                raise


@transaction.atomic
def _store_release(request: AuthenticatedRequest, period: Period, draft: Draft) -> Release:
    username = request.user.username
    release = Release.objects.create(
        number=draft.number, first_day=period.first_day, last_day=period.last_day, cells=draft.cells, who=username
    )
    tickets = (ReleasedTicket(ticket_id=pk, release=release, who=username) for pk in draft.ticket_ids)
    ReleasedTicket.objects.bulk_create(tickets, batch_size=5000)
    record_action(request, "changed", f"Published release {release.number} of the shareable summary: {period}")
    return release


def _validate_period(period: Period) -> None:
    if period.first_day > period.last_day:
        raise ReleaseError("The first month is after the last month", "Swap them")
    closed_months = list_closed_months()
    for day in (period.first_day, period.last_day):
        if day.replace(day=1) not in closed_months:
            problem = f"{day:%Y-%m} has no tickets, or had not ended at the latest run of the monthly job"
            raise ReleaseError(problem, "Choose another month")
    if release := Release.objects.filter(first_day__lte=period.last_day, last_day__gte=period.first_day).first():
        problem = f"{period} overlaps release {release.number} ({Period(release.first_day, release.last_day)})"
        raise ReleaseError(problem, "Choose months that no release covers")


def _load_released_ticket_ids() -> pl.Series:
    """Return the tickets that a release has counted, and those with the same printed number and vessel.

    A ticket whose year is corrected can be stored as a new one.
    """
    released = read_frame(Ticket.objects.filter(releasedticket__isnull=False), ["id", "printed_key", "vessel_key"])
    copies = read_frame(Ticket.objects.all(), ["id"], released.drop("id"))
    return pl.concat([released["id"], copies["id"]])


def _load_linked_vessel_ids() -> list[list[str]]:
    """Return the ids in each row of the stored vessel register."""
    if not (register := ComplianceInput.objects.filter(name="register").first()):
        return []
    return pl.read_ipc(bytes(register.content))["ids"].to_list()

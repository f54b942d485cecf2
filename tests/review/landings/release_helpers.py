"""Publishing through the pages, and a ticket history whose true contents the tests know."""

import re
from dataclasses import dataclass
from datetime import date

import polars as pl
from django.utils import timezone
from review.helpers import read_export

from leadline.review.landings.models.reviews import Review
from leadline.review.landings.models.tickets import Run, Ticket


@dataclass
class Flag:
    """A ticket. `vessel` and `dealer` are the true ones, whatever ids the ticket gives for them."""

    vessel: str | None
    dealer: str | None
    month: int = 1
    port: str = "AST"
    finding: str = "no_vms"
    outcome: str = ""
    kg: int = 100
    revenue: int | None = 500
    is_flagged: bool = True
    stored_vessel: str | None = None
    stored_dealer: str | None = None


def create_flags(count, **fields):
    """Return `count` flags, each with its own vessel, dealer, weight and revenue."""
    return [Flag(f"V{index}", f"D{index}", kg=100 + index, revenue=700 + index, **fields) for index in range(count)]


def store_flags(flags):
    """Make `flags` the database's only flags, as a new run. Each index is always stored in the same ticket."""
    run = Run.objects.latest("id")
    run.id, run.time = None, timezone.now()
    run.save()
    Ticket.objects.filter(flagged=True).update(flagged=False, run=run)
    ticket_ids = Ticket.objects.filter(p_federal__isnull=False).order_by("id").values_list("id", flat=True)
    for ticket_id, flag in zip(ticket_ids[: len(flags)], flags, strict=True):
        Ticket.objects.filter(id=ticket_id).update(
            run=run,
            flagged=flag.is_flagged,
            vessel=flag.stored_vessel or flag.vessel,
            dealer=flag.stored_dealer or flag.dealer,
            date=date(2024, flag.month, 15),
            port=flag.port,
            finding=flag.finding,
            observed=None,
            total_kg=flag.kg,
            revenue=flag.revenue,
        )
        Review.objects.update_or_create(ticket_id=ticket_id, defaults={"outcome": flag.outcome})


def build_preview_url(first_month, last_month):
    return f"/summary/new?first_month=2024-{first_month:02}&last_month=2024-{last_month:02}"


def read_digest(client, url):
    return "".join(re.findall(r'name="digest" value="(\w+)"', client.get(url).text))


def publish_months(client, first_month, last_month):
    """Preview and publish some months of 2024. Returns the exported release, or None if it was rejected."""
    url = build_preview_url(first_month, last_month)
    response = client.post(url, {"digest": read_digest(client, url)})
    if response.status_code == 409:
        return None
    return read_export(client, "summary", f"release={response.url.removeprefix('/summary/')}")


def get_total(release, measure="Flags"):
    return release.filter(table="Total", measure=measure).select(pl.col("value").cast(float)).item()

"""The registry entry of the landings workspace."""

from django.urls import path

from leadline.landings.services import FINDINGS, VIOLATIONS
from leadline.review.landings.forms import (
    KEEP_ASSIGNEE,
    PROBABILITY_LABELS,
    STATUSES,
    describe_thresholds,
    get_threshold_parameters,
)
from leadline.review.landings.models.reviews import OUTCOMES
from leadline.review.landings.models.tickets import Run, Ticket, TicketCache
from leadline.review.landings.storage.snapshot import get_latest_run, get_snapshot
from leadline.review.landings.storage.ticket_cache import refresh_ticket_cache
from leadline.review.landings.ticket_facts import TicketFacts
from leadline.review.landings.trip_map import build_trip_graphics
from leadline.review.landings.views import exports, overview, releases, reviews, tickets, vessels
from leadline.review.workspaces import Workspace

_NAVIGATION = {"queue": "Queue", "tickets": "All tickets", "vessels": "Vessels", "overview": "Overview", "runs": "Runs"}


def _warm_up() -> None:
    """Load the snapshot, and draw one trip map to load the coastline and the geometry libraries."""
    if not TicketCache.objects.exists() and (run := Run.objects.order_by("id").last()):  # a migration deleted it
        refresh_ticket_cache(run)
    run_data = get_snapshot().run_data
    for ticket in Ticket.objects.filter(id__in=run_data.tickets.filter("flagged")["id"].head(1).to_list()):
        build_trip_graphics(ticket, run_data)


WORKSPACE = Workspace(
    name="landings",
    urlpatterns=[
        path("", tickets.show_queue, name="queue"),
        path("counts", tickets.show_flag_counts, name="counts"),
        path("review", reviews.submit_review, name="review"),
        path("review/confirm", reviews.confirm_review, name="confirm-review"),
        path("tickets", tickets.list_tickets, name="tickets"),
        path("tickets/<int:ticket_id>", tickets.show_ticket, name="ticket"),
        path("vessels", vessels.list_vessels, name="vessels"),
        path("vessels/<str:vessel>", vessels.show_vessel, name="vessel"),
        path("vessels/<str:vessel>/silence", vessels.silence_vessel, name="silence"),
        path("overview", overview.show_overview, name="overview"),
        path("summary", releases.list_releases, name="summary"),
        path("summary/new", releases.create_release, name="new-release"),
        path("summary/<int:number>", releases.show_release, name="release"),
        path("runs", overview.list_runs, name="runs"),
    ],
    navigation=_NAVIGATION,
    template_globals={
        "get_latest_run": get_latest_run,
        "get_threshold_parameters": get_threshold_parameters,
        "describe_thresholds": describe_thresholds,
        "build_facts": TicketFacts.from_row,
        "KEEP_ASSIGNEE": KEEP_ASSIGNEE,
        "FINDINGS": FINDINGS,
        "VIOLATIONS": VIOLATIONS,
        "OUTCOMES": OUTCOMES,
        "STATUSES": STATUSES,
        "PROBABILITY_LABELS": PROBABILITY_LABELS,
    },
    exports=exports.EXPORTS,
    is_simulated=lambda: bool((run := get_latest_run()) and run.simulated),
    warm_up=_warm_up,
    unrestricted_exports=("summary",),
    get_persistent_parameters=get_threshold_parameters,
)

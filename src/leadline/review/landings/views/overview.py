"""The overview and the list of runs."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from leadline.review.accounts.permissions import require_role
from leadline.review.landings.models.tickets import Run
from leadline.review.landings.queries import TicketQuery
from leadline.review.landings.statistics import TOP_VESSEL_COUNT, compute_overview

_MAX_RUN_COUNT = 60


@require_role("viewer")
def show_overview(request: HttpRequest) -> HttpResponse:
    totals, tables = compute_overview(query := TicketQuery(request.GET))
    context = {"query": query, "totals": totals, "tables": tables, "top_vessel_count": TOP_VESSEL_COUNT}
    return render(request, "landings/overview.html", context, status=query.status_code)


@require_role("viewer")
def list_runs(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.order_by("-id").values("time", "scorer__name", "counts", "health", "notes")
    return render(request, "landings/runs.html", {"runs": runs[:_MAX_RUN_COUNT]})

"""The queue, the list of all tickets and the ticket page."""

from collections.abc import Mapping

import polars as pl
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from leadline.review.accounts.permissions import require_role
from leadline.review.audit.recording import set_audit_subject
from leadline.review.drafts import sanitize_local_url
from leadline.review.landings.forms import INVESTIGATORS, get_threshold_parameters
from leadline.review.landings.models.reviews import Event, Review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.queries import TicketQuery
from leadline.review.landings.storage.catch_encoding import decode_catches
from leadline.review.landings.ticket_facts import TicketFacts
from leadline.review.landings.trip_map import build_trip_graphics
from leadline.review.templating import build_page_url


def render_ticket_list(
    request: HttpRequest, query: TicketQuery, template_name: str, extra_context: Mapping[str, object]
) -> HttpResponse:
    context = {"query": query, "page": query.paginate_rows(query.tickets), "investigators": INVESTIGATORS.all()}
    return render(request, template_name, {**context, **extra_context}, status=query.status_code)


@require_role("viewer")
def show_queue(request: HttpRequest) -> HttpResponse:
    query = TicketQuery(request.GET, is_queue=True)
    return render_ticket_list(request, query, "landings/tickets.html", {"view": "queue", "counts": _count_flags(query)})


@require_role("viewer")
def list_tickets(request: HttpRequest) -> HttpResponse:
    query = TicketQuery(request.GET)
    context = {"view": "tickets", "counts": _count_flags(query)}
    return render_ticket_list(request, query, "landings/tickets.html", context)


@require_role("viewer", audit_action=None)
def show_flag_counts(request: HttpRequest) -> HttpResponse:
    """Return the counts that `workspace.js` requests while a threshold is edited."""
    query = TicketQuery(request.GET)
    return JsonResponse(_count_flags(query), status=query.status_code)


@require_role("viewer")
def show_ticket(request: HttpRequest, ticket_id: int) -> HttpResponse:
    ticket = get_object_or_404(Ticket, id=ticket_id)
    back_url = sanitize_local_url(request.GET.get("back") or build_page_url(request, "queue"))
    query, facts = TicketQuery(get_threshold_parameters(request)), TicketFacts.from_ticket(ticket)
    review = Review.objects.filter(pk=ticket_id, closed_facts__isnull=False).first()
    closed_facts = TicketFacts.model_validate(review.closed_facts) if review else None
    states = query.scoped_tickets.filter(id=ticket_id).collect()
    catch = decode_catches(pl.DataFrame({"id": ticket_id, "catch": ticket.catch})).sort("kg", descending=True)
    trip_map, timeline = build_trip_graphics(ticket, query.run_data)
    other_tickets = query.scoped_tickets.filter(pl.col("vessel") == (ticket.vessel or ""), pl.col("id") != ticket_id)
    context = {
        "ticket": ticket,
        "state": states.row(0, named=True) if len(states) else None,
        "facts": facts,
        "review": review,
        "changes": closed_facts and facts.describe_changes(closed_facts, query.run_data.species_names),
        "model_name": Ticket.objects.filter(id=ticket_id).values_list("scorer__name", flat=True)[0],
        "catch": [(query.run_data.species_names.get(key, key), kg) for _, key, kg in catch.iter_rows()],
        "trip_map": trip_map,
        "timeline": timeline,
        "other_flag_count": other_tickets.select(pl.col("flag").sum()).collect().item(),
        "events": Event.objects.filter(ticket=ticket).order_by("-id"),
        "investigators": INVESTIGATORS.all(),
        "back_url": back_url,
    }
    return set_audit_subject(render(request, "landings/ticket.html", context), f"ticket {ticket.number}")


def _count_flags(query: TicketQuery) -> dict[str, object]:
    ports = query.count_flags_by_port()
    flag_count, expected_count = sum(port["flags"] for port in ports), sum(port["expected"] for port in ports)
    return {"flags": flag_count, "expected": expected_count, "ports": ports}

"""The vessel ranking, the vessel page and silencing."""

from datetime import date

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leadline.review.accounts.permissions import AuthenticatedRequest, require_role
from leadline.review.audit.recording import record_action
from leadline.review.drafts import save_draft
from leadline.review.error_views import format_form_errors
from leadline.review.landings.forms import SilenceForm, get_threshold_parameters
from leadline.review.landings.models.reviews import Silence
from leadline.review.landings.queries import VESSEL_ORDER, TicketQuery, summarise_vessels
from leadline.review.landings.storage.snapshot import get_snapshot
from leadline.review.landings.views.tickets import render_ticket_list
from leadline.review.templating import build_page_url


@require_role("viewer")
def list_vessels(request: HttpRequest) -> HttpResponse:
    query = TicketQuery(request.GET, order=VESSEL_ORDER)
    context = {"query": query, "page": query.paginate_rows(summarise_vessels(query.tickets).lazy())}
    return render(request, "landings/vessels.html", context, status=query.status_code)


@require_role("viewer")
def show_vessel(request: HttpRequest, vessel: str) -> HttpResponse:
    _require_known_vessel(vessel)
    unfiltered_query = TicketQuery(get_threshold_parameters(request), vessel=vessel)
    context = {
        "vessel": summarise_vessels(unfiltered_query.scoped_tickets).row(0, named=True),
        "silences": Silence.objects.filter(vessel=vessel).order_by("-id"),
        "today": date.today(),
    }
    return render_ticket_list(request, TicketQuery(request.GET, vessel=vessel), "landings/vessel.html", context)


@require_role("investigator", "POST")
@transaction.atomic
def silence_vessel(request: AuthenticatedRequest, vessel: str) -> HttpResponse:
    _require_known_vessel(vessel)
    form = SilenceForm(request.POST)
    if "lift" in request.POST:
        del form.fields["until"]
    if form.is_valid():
        until = form.cleaned_data.get("until")
        Silence.objects.create(vessel=vessel, until=until, note=form.cleaned_data["note"], who=request.user.username)
        description = f"{vessel} is silenced until {until}" if until else f"{vessel} is no longer silenced"
        record_action(request, "changed", f"vessel {description}")
        messages.success(request, f"{description}.")
    else:
        messages.error(request, f"Nothing was changed. {format_form_errors(form)}")
        save_draft(request)
    return redirect(build_page_url(request, "vessel", vessel))


def _require_known_vessel(vessel: str) -> None:
    if not (get_snapshot().tickets["vessel"] == vessel).any():
        raise Http404

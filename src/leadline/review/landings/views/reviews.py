"""Review submission, and the confirmation of a bulk change of outcomes."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from leadline.review.accounts.permissions import AuthenticatedRequest, require_role
from leadline.review.audit.recording import record_action
from leadline.review.drafts import get_draft, get_form_page_url, sanitize_local_url, save_draft
from leadline.review.error_views import format_form_errors
from leadline.review.landings.forms import MAX_NOTE_LENGTH, ReviewForm, parse_threshold_parameters
from leadline.review.landings.models.reviews import OUTCOMES, Review
from leadline.review.landings.queries import TicketQuery
from leadline.review.landings.services import ReviewChange, ReviewResult, apply_review_change
from leadline.review.landings.ticket_facts import ROW_COLUMNS, TicketFacts

_MAX_UNCONFIRMED_COUNT = 5
_SELECTION_COLUMNS = ("id", "number", "version", "flag", "outcome", "outdated_outcome")


@dataclass(frozen=True)
class _Selection:
    """The review versions of the tickets to change, by id; and the numbers of the others, by reason to skip them."""

    versions: dict[int, int]
    skipped: dict[str, list[str]]

    def describe_skipped(self) -> str:
        return ", ".join(f"{len(numbers)} {reason}" for reason, numbers in self.skipped.items())


@require_role("investigator", "POST")
def submit_review(request: AuthenticatedRequest) -> HttpResponse:
    form, page_url = ReviewForm(request.POST), get_form_page_url(request)
    if "cancel" in request.POST:
        save_draft(request)
        return redirect(page_url)
    if not form.is_valid():
        return _reject_review(request, format_form_errors(form))
    change, selection = _build_change(request, form), _select_tickets(form, page_url)
    if not selection.versions:
        return _reject_review(request, f"Every selected ticket was skipped: {selection.describe_skipped()}.")
    if change.action == "assign" and not form.sets_assignee:
        reviews = Review.objects.filter(pk__in=form.versions, assignee__isnull=False)
        if reviews.exclude(assignee=request.user).exists():
            return _reject_review(request, "Choose a name, as a selected ticket is assigned to someone else.")
    is_large = len(form.versions) > (1 if "all" in form.data else _MAX_UNCONFIRMED_COUNT)
    if change.action in ("close", "reopen") and (is_large or selection.skipped) and "confirmed" not in form.data:
        save_draft(request, page_url=(url := reverse("confirm-review")))
        return redirect(f"{url}?{urlencode({'back': page_url})}")
    with transaction.atomic():
        result = apply_review_change(change, selection.versions, request.user.username, form.displayed_facts)
        if result.updated:
            record_action(request, "changed", f"{change.summary}: ticket {', '.join(result.updated)}")
    _report_result(request, change, selection, result)
    if (outcome := form.cleaned_data["outcome"]) and change.action != "close":
        messages.warning(request, f"Nothing was closed as {OUTCOMES[outcome]}: only the Close button does that.")
    return redirect(page_url)


@require_role("investigator")
def confirm_review(request: AuthenticatedRequest) -> HttpResponse:
    """Show the form that `submit_review` saved as a draft. Without one, as after Back, return to the list."""
    draft, page_url = get_draft(request), sanitize_local_url(request.GET.get("back"))
    if not (form := ReviewForm(draft)).is_valid():
        return redirect(page_url)
    context = {
        "change": _build_change(request, form),
        "selection": _select_tickets(form, page_url),
        "fields": [(name, values) for name, values in draft.lists() if name not in ("form_id", "next", "notice")],
        "list_url": page_url,
    }
    return render(request, "landings/confirm_review.html", context)


def _build_change(request: AuthenticatedRequest, form: ReviewForm) -> ReviewChange:
    values = form.cleaned_data
    action, assignee = values["action"], values.get("assignee")
    if action == "assign" and not form.sets_assignee:
        assignee = request.user
    outcome = values["outcome"] if action == "close" else ""
    return ReviewChange(action, values["note"], outcome, assignee, unassigns=form.sets_assignee and not assignee)


def _select_tickets(form: ReviewForm, page_url: str) -> _Selection:
    """From a list, close only flagged or changed tickets that are not closed, and reopen only closed ones."""
    action, versions, skipped = form.cleaned_data["action"], dict(form.versions), defaultdict(list)
    if action not in ("close", "reopen") or (len(versions) == 1 and "is_list" not in form.data):
        return _Selection(versions, {})
    tickets = TicketQuery(parse_threshold_parameters(page_url)).all_tickets.filter(pl.col("id").is_in(list(versions)))
    for row in tickets.select(*_SELECTION_COLUMNS, *ROW_COLUMNS).sort("id").collect().iter_rows(named=True):
        if action == "reopen":
            reason = None if row["outcome"] else "not closed"
        else:
            reason = (
                "already closed"
                if row["outcome"]
                else None
                if row["flag"] or row["outdated_outcome"]
                else "not flagged"
            )
        facts = reason and TicketFacts.from_row(row)
        is_as_displayed = row["version"] == versions[row["id"]] and form.displayed_facts.get(row["id"], facts) == facts
        if reason and is_as_displayed:  # otherwise `apply_review_change` reports a conflict
            skipped[reason].append(row["number"])
            del versions[row["id"]]
    return _Selection(versions, dict(skipped))


def _reject_review(request: AuthenticatedRequest, problem: str) -> HttpResponse:
    note = request.POST.get("note", "")[:MAX_NOTE_LENGTH].replace("\0", "")
    messages.error(request, f"Nothing was changed. {problem}" + (f" Your note was: {note}" if note else ""))
    save_draft(request)
    return redirect(get_form_page_url(request))


def _report_result(
    request: AuthenticatedRequest, change: ReviewChange, selection: _Selection, result: ReviewResult
) -> None:
    if result.updated:
        subject = f"ticket {result.updated[0]}" if len(result.updated) == 1 else f"{len(result.updated)} tickets"
        skipped = f" Skipped: {selection.describe_skipped()}." if selection.skipped else ""
        messages.success(request, f"{change.summary}: {subject}.{skipped}")
    if result.conflicting:
        problem = f"Ticket {', '.join(result.conflicting)} was changed by someone else while you had it open."
        messages.error(
            request, f"{problem} Their change stands, and yours is kept in the history. Look, and try again."
        )
    for number, revision in result.revised:
        problem = f"Ticket {number} was not closed, as it was revised while you had it open: {revision}."
        messages.error(request, f"{problem} Your attempt is kept in the history. Look, and try again.")

"""The audit log page and its export."""

import polars as pl
from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from leadline.review.accounts.permissions import require_role
from leadline.review.audit.models import LogEntry
from leadline.review.exports import CONTENT_TYPES, build_download, check_row_limit
from leadline.review.workspaces import find_workspace

_ROWS_PER_PAGE = 100
_ACTIONS = ("viewed", "changed", "exported", "refused", "signed in", "signed out", "failed to sign in")
_LOOKUP_BY_FILTER = {"who": "who__iexact", "action": "action", "what": "what__icontains", "before": "id__lt"}


class LogFilterForm(forms.Form):
    who = forms.CharField(required=False, max_length=150)
    action = forms.ChoiceField(required=False, choices=[("", "All"), *((action, action) for action in _ACTIONS)])
    what = forms.CharField(required=False, max_length=200, label="Mentions")
    before = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def filter_entries(self) -> QuerySet[LogEntry]:
        """Return the matching entries, newest first; none if the form is invalid."""
        if not self.is_valid():
            return LogEntry.objects.none()
        lookups = {_LOOKUP_BY_FILTER[name]: value for name, value in self.cleaned_data.items() if value}
        return LogEntry.objects.filter(**lookups).order_by("-id")


@require_role("admin")
def show_log(request: HttpRequest) -> HttpResponse:
    form = LogFilterForm(request.GET)
    entries = list(form.filter_entries()[: _ROWS_PER_PAGE + 1])
    context = {"form": form, "entries": entries[:_ROWS_PER_PAGE], "has_next_page": len(entries) > _ROWS_PER_PAGE}
    return render(request, "audit/log.html", context)


@require_role("admin", audit_action="exported")
def export_log(request: HttpRequest, file_format: str) -> HttpResponse:
    if file_format not in CONTENT_TYPES:
        raise Http404
    schema = dict.fromkeys(["time", "who", "action", "what", "address"], pl.String)
    entries = LogFilterForm(request.GET).filter_entries().values_list(*schema)
    if error_page := check_row_limit(entries.count(), file_format):
        return error_page
    rows = [(f"{time:%Y-%m-%d %H:%M:%S} UTC", *values) for time, *values in entries]
    return build_download(pl.DataFrame(rows, schema, orient="row"), "log", file_format, find_workspace(request))

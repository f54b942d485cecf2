"""The shareable summary: the list of releases, a release and its export, and the preview of a new one."""

from datetime import date

import polars as pl
from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from leadline.review.accounts.permissions import AuthenticatedRequest, require_role
from leadline.review.error_views import render_error_page
from leadline.review.landings.models.releases import Release
from leadline.review.landings.release_tables import TABLE_TITLES, split_tables
from leadline.review.landings.releases import Period, ReleaseError, draft_release, list_closed_months, publish_release
from leadline.review.landings.statistics import stack_tables


class PeriodForm(forms.Form):
    """Offers the closed months that no release covers. `draft_release` validates the period itself."""

    first_month = forms.DateField(label="First month", input_formats=["%Y-%m"], widget=forms.Select)
    last_month = forms.DateField(label="Last month", input_formats=["%Y-%m"], widget=forms.Select)

    def offer_months(self, months: list[date]) -> None:
        labels = [f"{month:%Y-%m}" for month in months]
        for field in self.fields.values():
            field.widget.choices = [("", "Choose…"), *zip(labels, labels, strict=True)]


@require_role("viewer")
def list_releases(request: HttpRequest) -> HttpResponse:
    return render(request, "landings/summary.html", {"releases": Release.objects.defer("cells").order_by("-last_day")})


@require_role("viewer")
def show_release(request: HttpRequest, number: int) -> HttpResponse:
    release = get_object_or_404(Release, number=number)
    context = {"release": release, "tables": split_tables(release.cells), "titles": TABLE_TITLES}
    return render(request, "landings/release.html", context)


@require_role("admin", "GET", "POST")
def create_release(request: AuthenticatedRequest) -> HttpResponse:
    """Preview a period on GET, and publish it on POST.

    The preview has row labels and no figures, since the difference of two previews could reveal a ticket.
    """
    form, context, errors = PeriodForm(request.GET or None), dict[str, object](), list[str]()
    if form.is_valid():
        period = Period.from_months(**form.cleaned_data)
        try:
            if request.method == "POST":
                return _publish_previewed_release(request, period)
            context = _build_preview(period)
        except ReleaseError as error:
            errors.append(str(error))
    form.offer_months(months := _list_unreleased_months())
    context |= {"form": form, "has_months": bool(months), "errors": errors}
    return render(request, "landings/new_release.html", context, status=400 if form.errors else 409 if errors else 200)


def export_release(request: HttpRequest, file_format: str) -> pl.DataFrame | HttpResponse:
    """Return the cells of the release in the `release` parameter, which defaults to that of the latest period."""
    if number := request.GET.get("release"):
        if not (number.isdecimal() and len(number) < 10):
            raise Http404
        release: Release | None = get_object_or_404(Release, number=number)
    else:
        release = Release.objects.order_by("last_day").last()
    if not release:
        return render_error_page(409, "There is nothing to share", "No release has been published. An admin can do so.")
    return stack_tables(split_tables(release.cells)).with_columns(
        release=release.number, first_day=release.first_day, last_day=release.last_day
    )


def _build_preview(period: Period) -> dict[str, object]:
    tables = split_tables((draft := draft_release(period)).cells)
    return {
        "period": period,
        "draft": draft,
        "titles": TABLE_TITLES,
        "labels": {title: table.to_series().to_list() for title, table in tables.items()},
        "missing_measures": [column.name for column in tables["Total"] if column.has_nulls()],
    }


def _publish_previewed_release(request: AuthenticatedRequest, period: Period) -> HttpResponse:
    release, is_new = publish_release(request, period, request.POST.get("digest", ""))
    if is_new:
        messages.success(request, f"Published release {release.number}.")
    else:
        messages.info(request, f"This period has been published, by {release.who}.")
    return redirect("release", release.number)


def _list_unreleased_months() -> list[date]:
    periods = list(Release.objects.values_list("first_day", "last_day"))
    return [month for month in list_closed_months() if not any(first <= month <= last for first, last in periods)]

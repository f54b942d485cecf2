"""The forms for filters and threshold overrides, reviews and silences."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

from django import forms
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict

from leadline.landings.services import FINDINGS
from leadline.review.accounts.models import User
from leadline.review.drafts import sanitize_local_url
from leadline.review.landings.models.reviews import OUTCOMES
from leadline.review.landings.models.tickets import MIN_THRESHOLD
from leadline.review.landings.ticket_facts import TicketFacts

STATUSES = {"open": "Open", "silenced": "Silenced", "withdrawn": "Withdrawn", **OUTCOMES}
_COMPOUND_STATUSES = {"closed": "Closed, any way", "changed": "Changed since closed"}
PROBABILITY_LABELS = {
    "p_federal": "Mean probability",
    "p_forest": "Forest",
    "p_boosting": "Boosting",
    "p_difference": "Difference",
}
PORT_THRESHOLD_PREFIX = "threshold."
UNASSIGNED = "-"
KEEP_ASSIGNEE = "="  # not a valid user name
MAX_NOTE_LENGTH = 10_000
_MAX_TICKETS_PER_REVIEW = 500  # ten times the page size
INVESTIGATORS = User.objects.filter(is_active=True).exclude(role="viewer").order_by("username")


def is_threshold_parameter(name: str) -> bool:
    return name in ("rate", "threshold") or name.startswith(PORT_THRESHOLD_PREFIX)


def parse_threshold_parameters(url: str) -> dict[str, str]:
    """Return the threshold overrides in `url`. A ticket's URL has them in `back`, the URL of its list."""
    parameters = dict(parse_qsl(urlsplit(url).query))
    parameters = dict(parse_qsl(urlsplit(sanitize_local_url(parameters.get("back"))).query)) | parameters
    return {name: value for name, value in parameters.items() if is_threshold_parameter(name)}


def get_threshold_parameters(request: HttpRequest) -> dict[str, str]:
    return parse_threshold_parameters(request.get_full_path())


def describe_thresholds(parameters: Mapping[str, str]) -> str:
    """
    >>> describe_thresholds({"rate": "2", "threshold": "0.8", "threshold.MOS": "0.9"})
    'false-flag rate 2%, 0.8 at all ports, 0.9 at MOS'
    """
    return ", ".join(
        f"false-flag rate {value}%" if name == "rate" else f"{value} at {name.partition('.')[2] or 'all ports'}"
        for name, value in parameters.items()
    )


def _create_choice_field(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices.items())


def _create_number_field(label: str, min_value: float = 0, max_value: float = 1) -> forms.FloatField:
    widget = forms.NumberInput({"aria-label": label})
    return forms.FloatField(label=label, min_value=min_value, max_value=max_value, widget=widget)


def _create_date_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}))


class FilterForm(forms.Form):
    """The query parameters of a list page, all optional. With an invalid one, the page shows the error and no rows."""

    range_labels: ClassVar = {
        f"{name}_{bound}": f"{label} {bound}" for name, label in PROBABILITY_LABELS.items() for bound in ("min", "max")
    }

    def __init__(self, parameters: Mapping[str, str], ports: Sequence[str], sort_columns: Sequence[str]) -> None:
        super().__init__({name: value.upper() if name == "port" else value for name, value in parameters.items()})
        usernames = {name: name for name in User.objects.order_by("username").values_list("username", flat=True)}
        search_widget = forms.SearchInput({"placeholder": "Ticket, vessel…"})
        self.fields = {
            "q": forms.CharField(label="Search", max_length=200, widget=search_widget),
            "from": _create_date_field("From"),
            "to": _create_date_field("To"),
            "port": _create_choice_field("Port", {"": "All", **{port: port for port in ports}}),
            "vessel": forms.CharField(label="Vessel id", max_length=200),
            "dealer": forms.CharField(label="Dealer", max_length=200),
            "finding": _create_choice_field("Finding", {"": "All", "any": "Any likely federal", **FINDINGS}),
            "status": _create_choice_field("Status", {"all": "All", **STATUSES, **_COMPOUND_STATUSES}),
            "assignee": _create_choice_field("Assigned to", {"": "Anyone", UNASSIGNED: "No one", **usernames}),
            **{name: _create_number_field(label) for name, label in self.range_labels.items()},
            "rate": _create_number_field("False-flag rate, %", 0.001, 50),
            "threshold": _create_number_field("Threshold for all ports", MIN_THRESHOLD),
            "sort": _create_choice_field("Sort", {sign + name: name for name in sort_columns for sign in ("", "-")}),
            "page": forms.IntegerField(label="Page", min_value=1, max_value=10**9),
        }
        for port in ports:
            self.fields[PORT_THRESHOLD_PREFIX + port] = _create_number_field(f"Threshold at {port}", MIN_THRESHOLD)
        for field in self.fields.values():
            field.required = False
        for name in parameters.keys() - self.fields.keys():
            self.add_error(None, f"There is no filter called {name}.")

    def get_valid_values(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}

    def describe_values(self, values: Mapping[str, Any]) -> str:
        """Return the filters and threshold overrides in `values` as `LABEL: VALUE`, separated by semicolons."""
        descriptions = []
        for name, field in self.fields.items():
            if name in values and name not in ("sort", "page") and (name, values[name]) != ("status", "all"):
                labels = dict(getattr(field, "choices", ()))
                descriptions.append(f"{field.label}: {labels.get(values[name], values[name])}")
        return "; ".join(descriptions)


class ReviewForm(forms.Form):
    """Each selected ticket is posted as `ticket=ID:VERSION`, and its `TicketFacts` as `facts.ID`.

    `assignee` is a user name, empty for no one, or `KEEP_ASSIGNEE`. A list posts `is_list`, and `all` if the user
    selected all of its rows.
    """

    action = forms.ChoiceField(choices=[(action, action) for action in ("note", "assign", "close", "reopen")])
    outcome = forms.ChoiceField(choices=OUTCOMES.items(), required=False)
    assignee = forms.ModelChoiceField(INVESTIGATORS, required=False, to_field_name="username")
    note = forms.CharField(max_length=MAX_NOTE_LENGTH, required=False)

    def __init__(self, data: MultiValueDict[str, str]) -> None:
        super().__init__(data)
        self.sets_assignee = data.get("assignee", KEEP_ASSIGNEE) != KEEP_ASSIGNEE
        if not self.sets_assignee:
            del self.fields["assignee"]
        matches = (re.fullmatch(r"([0-9]{1,18}):([0-9]{1,9})", value) for value in data.getlist("ticket"))
        self.versions = {int(match[1]): int(match[2]) for match in matches if match}
        self.displayed_facts: dict[int, TicketFacts] = {}

    def clean(self) -> None:
        values = self.cleaned_data
        if len(self.versions) > _MAX_TICKETS_PER_REVIEW:
            raise forms.ValidationError(f"Select at most {_MAX_TICKETS_PER_REVIEW} tickets at a time.")
        if not self.versions:
            raise forms.ValidationError("Select at least one ticket.")
        if self.errors:
            return
        if values["action"] == "close" and not values["outcome"]:
            raise forms.ValidationError("Choose how to close it.")
        if values["action"] == "note" and not values["note"] and not self.sets_assignee:
            raise forms.ValidationError("Write a note.")
        texts = {pk: self.data[f"facts.{pk}"] for pk in self.versions if f"facts.{pk}" in self.data}
        try:
            self.displayed_facts = {pk: TicketFacts.model_validate_json(text) for pk, text in texts.items()}
        except ValueError:
            raise forms.ValidationError("The form is damaged. Check the page, and submit it again.") from None


class SilenceForm(forms.Form):
    until = _create_date_field("Until")
    note = forms.CharField(max_length=MAX_NOTE_LENGTH, required=False)

    def clean_until(self) -> date:
        until: date = self.cleaned_data["until"]
        if until < date.today():
            raise forms.ValidationError("That day has passed.")
        return until

"""The Jinja environment: the filters and globals available to every template."""

from datetime import UTC, datetime

import jinja2
from django.contrib.messages import get_messages
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode

from leadline.core.formatting import format_number, format_percent, format_proportion, format_range
from leadline.review.accounts.models import ROLES
from leadline.review.drafts import create_form_id, get_draft
from leadline.review.exports import can_export_table
from leadline.review.workspaces import find_workspace, get_workspaces


def create_environment(loader: jinja2.BaseLoader, auto_reload: bool, **_: object) -> jinja2.Environment:
    """Create the environment. Django's defaults for its other options are replaced here."""
    environment = jinja2.Environment(
        loader=loader,
        auto_reload=auto_reload,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters.update(number=format_number, percent=format_percent, proportion=format_proportion)
    environment.filters.update(timestamp=_format_timestamp, interval=lambda value: format_range(value, format_percent))
    environment.globals.update(url=lambda name, *args: reverse(name, args=args), build_query=build_query_string)
    environment.globals.update(get_messages=get_messages, find_workspace=find_workspace, ROLES=ROLES)
    environment.globals.update(get_draft=get_draft, create_form_id=create_form_id, can_export_table=can_export_table)
    environment.globals.update(page_url=build_page_url, persistent_query=build_persistent_query)
    environment.globals["NAVIGATION"] = [entry for item in get_workspaces() for entry in item.navigation.items()]
    for workspace in get_workspaces():
        environment.globals.update(workspace.template_globals)
    return environment


def build_query_string(request: HttpRequest, **overrides: object) -> str:
    """Return the query string of `request` without `page`, and with `overrides`. None removes a parameter."""
    parameters = request.GET.copy()
    for name, value in ({"page": None} | overrides).items():
        parameters.setlist(name, [] if value is None else [str(value)])
    return f"?{parameters.urlencode()}"


def build_persistent_query(request: HttpRequest) -> str:
    """Return the query string that links keep, with its `?`, or an empty string."""
    parameters = find_workspace(request).get_persistent_parameters(request)
    return f"?{urlencode(parameters)}" if parameters else ""


def build_page_url(request: HttpRequest, url_name: str, *arguments: object) -> str:
    return reverse(url_name, args=arguments) + build_persistent_query(request)


def _format_timestamp(timestamp: datetime | None) -> str:
    return f"{timestamp.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if timestamp else "-"

"""Drafts: the values of a form that was not applied, kept in the session until the form's page is next rendered.

Each POST form has the hidden fields of the macro `render_post_fields`: `next` is the URL of its page, and `form_id`
identifies its user and this rendering of it.
"""

import secrets
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from django.utils.http import url_has_allowed_host_and_scheme

SESSION_KEY = "drafts"
_MAX_DRAFT_COUNT, _MAX_DRAFT_LENGTH = 5, 200_000  # a client that has not signed in can store drafts


def sanitize_local_url(url: str | None) -> str:
    """Return `url` if it is a path on this site, and otherwise the URL of the home page."""
    is_local = url and url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None)
    return url if url and is_local and url.isprintable() else str(settings.LOGIN_REDIRECT_URL)


def get_form_page_url(request: HttpRequest) -> str:
    return sanitize_local_url(request.POST.get("next"))


def create_form_id(request: HttpRequest) -> str:
    return f"{request.user.pk}.{secrets.token_hex(12)}"


def save_draft(request: HttpRequest, *, page_url: str | None = None, notice: str = "") -> None:
    """Keep the posted values, except secrets, for `page_url`, which defaults to the form's page and shows `notice`."""
    values = {name: texts for name, texts in request.POST.lists() if "password" not in name and "csrf" not in name}
    if values and len(str(values)) <= _MAX_DRAFT_LENGTH:
        path = unquote(urlsplit(page_url or get_form_page_url(request)).path)
        drafts = [draft for draft in request.session.get(SESSION_KEY, []) if draft[0] != path]
        request.session[SESSION_KEY] = [*drafts, (path, values | {"notice": [notice]})][-_MAX_DRAFT_COUNT:]


def get_draft(request: HttpRequest) -> MultiValueDict[str, str]:
    """Return the user's draft for the requested page, or an empty one. The first call removes it from the session."""
    if "draft" not in vars(request):
        drafts: dict[str, Mapping[str, list[str]]] = dict(request.session.get(SESSION_KEY, []))
        draft = MultiValueDict(drafts.pop(request.path, {}))
        if draft:
            request.session[SESSION_KEY] = list(drafts.items())
        is_own = "form_id" not in draft or str(draft["form_id"]).startswith(f"{request.user.pk}.")
        vars(request)["draft"] = draft if is_own else MultiValueDict()
    return vars(request)["draft"]  # type: ignore[no-any-return]

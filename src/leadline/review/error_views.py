"""Error pages."""

import sys

from django.conf import settings
from django.contrib.sessions.exceptions import SessionInterrupted
from django.db import OperationalError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string

from leadline.review.drafts import get_form_page_url, save_draft


def render_error_page(status: int, title: str, text: str, unsaved_note: str = "") -> HttpResponse:
    context = {"title": title, "text": text, "unsaved_note": unsaved_note}
    return HttpResponse(render_to_string("error.html", context), status=status)


def format_form_errors(form: BaseForm) -> str:
    field_errors = (f"{name.capitalize()}: {errors[0]}" for name, errors in form.errors.items() if name in form.fields)
    return " ".join([*map(str, form.non_field_errors()), *field_errors])


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, SessionInterrupted):
        text = "You have signed out, or the database's disk is full. Check whether your change was saved."
        return render_error_page(400, "Your session could not be saved", text)
    text = "It was too large, or its host name does not match --public-url."
    return render_error_page(400, "The request was not accepted", text)


def handle_permission_denied(request: HttpRequest, exception: Exception) -> HttpResponse:
    problem, remedy = exception.args or ("Your role does not allow this", "An admin can change your role.")
    return render_error_page(403, problem, remedy, request.POST.get("note", ""))


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "If this was a one-time link, it has been used or has expired."
    return render_error_page(404, "There is no such page", text)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    note = request.POST.get("note", "")
    if isinstance(sys.exception(), OperationalError):
        text = "Nothing was changed. Its disk may be full, so tell an admin."
        return render_error_page(503, "The database cannot be used", text, note)
    return render_error_page(500, "Something went wrong", "The server's output has the details.", note)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in again in another tab replaces the CSRF token, so a form from this site is kept as a draft."""
    own_origins = (settings.PUBLIC_URL, f"{request.scheme}://{request.get_host()}")
    if "form_id" in request.POST and request.headers.get("Origin", "") in own_origins:
        save_draft(request, notice="The form had expired, so nothing was saved. Check it, and submit it again.")
        return HttpResponseRedirect(get_form_page_url(request))
    text = "Nothing was changed. Go back, and load the page again."
    return render_error_page(403, "The form has expired", text)


def handle_lockout(request: HttpRequest, *_: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    text = f"There were too many wrong passwords. Try again in {minutes} minutes, or ask an admin to unlock it."
    return render_error_page(429, "This account is locked", text)

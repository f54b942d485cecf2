"""Middleware that applies to every request."""

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from leadline.review.accounts.permissions import View
from leadline.review.drafts import get_form_page_url, save_draft

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def add_security_headers(get_response: View) -> View:
    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
        response["X-Frame-Options"] = "DENY"
        add_never_cache_headers(response)
        return response

    return handle_request


def redirect_post_only_urls(get_response: View) -> View:
    """Redirect a GET request for a form's action URL, as from a bookmark, to the home page."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_post_only = response.status_code == 405 and request.method == "GET"
        return HttpResponseRedirect(settings.LOGIN_REDIRECT_URL) if is_post_only else response

    return handle_request


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Keeps a form that is posted after its session has ended as a draft, and returns to its page after sign-in."""

    def handle_no_permission(self, request: HttpRequest, view_func: View) -> HttpResponseRedirect:  # type: ignore[override]
        if auth.SESSION_KEY in request.session:  # a disabled user's session, which sign-in would flush with the draft
            request.session.flush()
        if request.method != "POST":
            return redirect_to_login(request.get_full_path())
        if request.path != reverse("sign-out"):
            save_draft(request, notice="Your sign-in had expired, so nothing was saved. Check the form, and submit it.")
        return redirect_to_login(get_form_page_url(request))

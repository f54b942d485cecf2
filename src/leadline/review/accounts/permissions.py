"""Role checks and access logging for views."""

from collections.abc import Callable
from functools import wraps
from typing import NoReturn

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods

from leadline.review.accounts.models import User
from leadline.review.accounts.submissions import handle_submission_once
from leadline.review.audit.recording import record_action, record_response

View = Callable[..., HttpResponse]


class AuthenticatedRequest(HttpRequest):
    """A request that has passed `LoginRequiredMiddleware`."""

    user: User


def deny_request(request: HttpRequest, *problem_and_remedy: str) -> NoReturn:
    """Log and reject `request`. The default error page names the role as the cause."""
    record_action(request, "refused", request.get_full_path())
    raise PermissionDenied(*problem_and_remedy)


def require_role(role: str, *methods: str, audit_action: str | None = "viewed") -> Callable[[View], View]:
    """Restrict a view to `role` or higher and to `methods` (default GET), and log each GET as `audit_action`.

    A view that modifies data must log that itself. A repeated POST request does not reach the view.
    """

    def decorate_view(view: View) -> View:
        @require_http_methods(list(methods or ["GET"]))
        @wraps(view)
        def call_view(request: AuthenticatedRequest, **url_arguments: str | int) -> HttpResponse:
            if not request.user.has_role(role):
                deny_request(request)
            if request.method == "POST":
                return handle_submission_once(request, lambda: view(request, **url_arguments))
            response = view(request, **url_arguments)
            if audit_action:
                record_response(request, audit_action, response)
            return response

        return call_view

    return decorate_view

"""Writing the audit log."""

from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from leadline.review.accounts.models import User
from leadline.review.audit.models import LogEntry


def record_action(request: HttpRequest | None, action: str, description: str = "", username: str | None = None) -> None:
    """Append a log entry. `username` defaults to the user of `request`."""
    if username is None:
        username = request.user.get_username() if request else ""
    address = request.META.get("REMOTE_ADDR", "") if request else ""
    LogEntry.objects.create(who=username, action=action, what=description, address=address)


def set_audit_subject(response: HttpResponse, subject: str) -> HttpResponse:
    """Attach a description of the content for `record_response`, where the URL does not identify it."""
    response.audit_subject = subject  # type: ignore[attr-defined]
    return response


def record_response(request: HttpRequest, action: str, response: HttpResponse) -> None:
    subject, url = getattr(response, "audit_subject", None), request.get_full_path()
    record_action(request, action, f"{subject}: {url}" if subject else url)


@receiver(user_logged_in)
def _record_sign_in(request: HttpRequest, user: User, **_: object) -> None:
    record_action(request, "signed in", username=user.username)


@receiver(user_logged_out)
def _record_sign_out(request: HttpRequest, user: User | None, **_: object) -> None:
    record_action(request, "signed out", username=user.username if user else "")


@receiver(user_login_failed)
def _record_failed_sign_in(credentials: dict[str, str], request: HttpRequest | None = None, **_: object) -> None:
    username = credentials.get("username", "")
    is_known = User.objects.filter(username=username).exists()  # an unknown name may be a mistyped password
    record_action(request, "failed to sign in", username=username if is_known else "(unknown)")

"""Account administration pages."""

from typing import ClassVar

from axes.models import AccessAttempt
from axes.utils import reset as reset_lockout
from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from leadline.review.accounts.models import ROLES, User
from leadline.review.accounts.permissions import AuthenticatedRequest, require_role
from leadline.review.accounts.views import UsernameForm, create_token_generator
from leadline.review.audit.recording import record_action
from leadline.review.drafts import get_draft
from leadline.review.templating import build_page_url


class NewUserForm(UsernameForm):
    class Meta(UsernameForm.Meta):
        fields = ("username", "role")
        widgets: ClassVar = {"username": forms.TextInput({"autocomplete": "off"})}


@require_role("admin", "GET", "POST")
def list_users(request: AuthenticatedRequest) -> HttpResponse:
    """List the accounts. A POST request adds one."""
    draft = get_draft(request)
    initial_values = draft.dict() if "username" in draft else {"role": "investigator"}
    form = NewUserForm(request.POST or None, initial=initial_values)
    if form.is_valid():
        with transaction.atomic():
            _invite_user(request, form.instance)
            record_action(request, "changed", f"account {form.instance.username} added, as {form.instance.role}")
        return redirect(build_page_url(request, "people"))
    attempts = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    failure_counts = attempts.values_list("username").annotate(count=Sum("failures_since_start"))
    locked_names = {name for name, count in failure_counts if count >= settings.AXES_FAILURE_LIMIT}
    context = {"form": form, "users": User.objects.order_by("username"), "locked_names": locked_names}
    return render(request, "accounts/people.html", context)


@require_role("admin", "POST")
@transaction.atomic
def update_user(request: AuthenticatedRequest, user_id: int) -> HttpResponse:
    # Locking every admin row prevents two admins from demoting each other concurrently.
    admins = set(User.objects.select_for_update().filter(role="admin", is_active=True).order_by("id"))
    user, action = get_object_or_404(User, id=user_id), request.POST.get("action")
    if user == request.user or request.user not in admins:
        messages.error(request, "Only another admin can change your account.")
        return redirect(build_page_url(request, "people"))
    if action == "role" and request.POST.get("role") in ROLES:
        user.role = request.POST["role"]
        description = f"is now {user.role}"
    elif action in ("disable", "enable"):
        user.session_version += user.is_active != (action == "enable")
        user.is_active, description = action == "enable", f"is {action}d"
    elif action in ("grant_export", "revoke_export"):
        user.can_export = action == "grant_export"
        description = "may now export" if user.can_export else "may no longer export"
    elif action == "unlock":
        reset_lockout(username=user.username)
        description = "is unlocked"
    elif action == "link":
        _invite_user(request, user)
        description = "has no password until the link is used"
    else:
        messages.error(request, "Choose what to do.")
        return redirect(build_page_url(request, "people"))
    user.save()
    record_action(request, "changed", f"account {user.username} {description}")
    messages.success(request, f"The account {user.username} {description}.")
    return redirect(build_page_url(request, "people"))


def _invite_user(request: AuthenticatedRequest, user: User) -> None:
    user.set_unusable_password()  # also invalidates the user's sessions and earlier links
    user.save()
    path = reverse("invitation", args=[user.id, create_token_generator(user).make_token(user)])
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    messages.success(request, f"Give {user.username} this link. It works once, within three days: {link}")

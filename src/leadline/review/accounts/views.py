"""Sign-in and password pages."""

import threading
from typing import Any, ClassVar

from axes.utils import reset as reset_lockout
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import constant_time_compare

from leadline.review import drafts
from leadline.review.accounts.models import User
from leadline.review.accounts.permissions import AuthenticatedRequest, require_role
from leadline.review.audit.recording import record_action

_TEMPLATE_NAME = "accounts/account.html"
_PASSWORD_HELP = "A password needs 12 characters or more. A few unrelated words do well."
_first_account_lock = threading.Lock()


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "The name or the password is wrong."}

    def clean_username(self) -> str:
        return User.normalize_username(self.cleaned_data["username"])


class SignInView(LoginView):
    form_class = SignInForm
    template_name = _TEMPLATE_NAME

    def get_context_data(self, form: AuthenticationForm | None = None) -> dict[str, Any]:  # type: ignore[override]
        form = form or self.get_form()
        text = "" if User.objects.exists() else "There is no account yet. Use the link that the server printed."
        if self.request.session.get(drafts.SESSION_KEY):
            text = "Your sign-in has expired. Sign in again, and you will return to your page with what you typed."
        return super().get_context_data(form=form, forms=[form], title="Sign in", button="Sign in", text=text)


class UsernameForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields: tuple[str, ...] = ("username",)
        widgets: ClassVar = {"username": forms.TextInput({"autocomplete": "username"})}

    def clean_username(self) -> str:
        return User.normalize_username(self.cleaned_data["username"])


def create_token_generator(user: User) -> PasswordResetTokenGenerator:
    """Return the generator of invitation tokens for the current `session_version` of `user`."""
    generator = PasswordResetTokenGenerator()
    generator.key_salt += str(user.session_version or "")
    return generator


@login_not_required
def create_first_account(request: HttpRequest, token: str) -> HttpResponse:
    with _first_account_lock:
        if User.objects.exists() or not constant_time_compare(token, settings.FIRST_ACCOUNT_TOKEN):
            raise Http404
        name_form = UsernameForm(request.POST or None, instance=User(role="admin"))
        password_form = SetPasswordForm(name_form.instance, request.POST or None)
        if name_form.is_valid() and password_form.is_valid():  # the first sets the name that the second checks
            return _sign_in(request, password_form.save(), "made the first account")
    text = f"It will be an admin. {_PASSWORD_HELP}"
    return _render_forms(request, [name_form, password_form], "Make the first account", "Make the account", text)


@login_not_required
def accept_invitation(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = get_object_or_404(User, id=user_id, is_active=True)
    if not create_token_generator(user).check_token(user, token):
        raise Http404
    form = SetPasswordForm(user, request.POST or None)
    if form.is_valid():
        reset_lockout(username=user.username)
        return _sign_in(request, form.save(), "set their password from a link")
    return _render_forms(request, [form], f"Choose a password for {user.username}", "Set the password")


@require_role("viewer", "GET", "POST", audit_action=None)
def change_own_password(request: AuthenticatedRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        record_action(request, "changed", "their own password")
        messages.success(request, "Your password is changed.")
        return redirect(settings.LOGIN_REDIRECT_URL)
    return _render_forms(request, [form], "Change your password", "Change the password")


def _sign_in(request: HttpRequest, user: User, description: str) -> HttpResponse:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    record_action(request, "changed", description)
    return redirect(settings.LOGIN_REDIRECT_URL)


def _render_forms(
    request: HttpRequest, page_forms: list[forms.BaseForm], title: str, button: str, text: str = _PASSWORD_HELP
) -> HttpResponse:
    return render(request, _TEMPLATE_NAME, {"forms": page_forms, "title": title, "button": button, "text": text})

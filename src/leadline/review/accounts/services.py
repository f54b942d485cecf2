"""Account operations for the command line and the Python API."""

from axes.utils import reset as reset_lockout
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from leadline.core.errors import SettingError
from leadline.review.accounts.models import User
from leadline.review.audit.models import LogEntry


@transaction.atomic
def create_user(name: str, password: str, role: str | None) -> User:
    role = role or ("investigator" if User.objects.exists() else "admin")
    return _save_user(User(username=User.normalize_username(name), role=role), password, f"added, as {role}")


@transaction.atomic
def change_password(name: str, password: str) -> User:
    if not (user := User.objects.filter(username=User.normalize_username(name)).first()):
        raise SettingError(f"There is no account named {name!r}", "Create it with `leadline user add`")
    reset_lockout(username=user.username)
    return _save_user(user, password, "given a new password")


def _save_user(user: User, password: str, description: str) -> User:
    try:
        user.full_clean(exclude=["password"])
        validate_password(password, user)
    except ValidationError as error:
        raise SettingError(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()
    LogEntry.objects.create(action="changed", what=f"account {user.username} {description}", address="command line")
    return user

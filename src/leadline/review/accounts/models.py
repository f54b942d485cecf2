"""The user model, its roles, and the record of submitted forms."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

ROLES = {"viewer": "Viewer", "investigator": "Investigator", "admin": "Admin"}  # in ascending order of privilege


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150,
        unique=True,
        validators=[RegexValidator(r"^\w[\w.@+-]*\Z", "A name may have letters, digits and . @ + - _")],
        error_messages={"unique": "That name is taken."},
    )
    role = models.CharField(max_length=20, choices=ROLES.items())
    is_active = models.BooleanField(default=True)
    can_export = models.BooleanField(default=False)  # granted by an admin
    session_version = models.IntegerField(default=0)  # incrementing it invalidates the user's sessions and links

    USERNAME_FIELD = "username"
    objects = BaseUserManager()

    @classmethod
    def normalize_username(cls, username: str) -> str:
        return super().normalize_username(username).lower()

    def has_role(self, role: str) -> bool:
        """Return whether the user's role is `role` or higher."""
        return list(ROLES).index(self.role) >= list(ROLES).index(role)

    def has_export_permission(self) -> bool:
        """An admin needs no grant, as admins cannot change their own accounts."""
        return self.can_export or self.has_role("admin")

    def get_session_auth_hash(self) -> str:
        password_hash = super().get_session_auth_hash()
        if not self.session_version:
            return password_hash
        return salted_hmac(__name__, f"{password_hash}.{self.session_version}", algorithm="sha256").hexdigest()


class FormSubmission(models.Model):
    """A POST request that has been handled."""

    key = models.CharField(max_length=64, primary_key=True)  # an HMAC of the user, the path and the values
    time = models.DateTimeField(default=timezone.now, db_index=True)
    redirect_url = models.TextField()

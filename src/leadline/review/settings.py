"""Django's settings. `database.py` sets the database at run time, and `server.py` the secret key and the hosts."""

from datetime import timedelta
from pathlib import Path

WORKSPACES = ["landings"]  # subpackages that define a `workspaces.Workspace`
PACKAGE_DIRECTORY = Path(__file__).parent
TEMPLATE_DIRECTORIES = [PACKAGE_DIRECTORY / name / "templates" for name in ("", "accounts", "audit", *WORKSPACES)]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "axes",
    "leadline.review",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

ROOT_URLCONF = "leadline.review.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "leadline.review.middleware.add_security_headers",
    "leadline.review.middleware.redirect_post_only_urls",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "leadline.review.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": TEMPLATE_DIRECTORIES,
        "OPTIONS": {"environment": "leadline.review.templating.create_environment"},
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # well above the maximum ticket count of a bulk review
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR", "filters": ["database"]}},
    "filters": {"database": {"()": "leadline.review.database.OperationalErrorFilter"}},
    "loggers": {name: {"handlers": ["errors"], "propagate": False} for name in ("django", "axes", "waitress")},
}

AUTH_USER_MODEL = "review.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in {
        "MinimumLength": {"min_length": 12},
        "CommonPassword": {},
        "NumericPassword": {},
        "UserAttributeSimilarity": {},
    }.items()
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600
SESSION_COOKIE_NAME = "leadline_session"
SESSION_COOKIE_AGE = 12 * 3600
CSRF_COOKIE_NAME = "leadline_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "leadline.review.error_views.handle_csrf_failure"

# Lock out by user name, since all clients have the same IP address behind a proxy or on loopback.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "leadline.review.error_views.handle_lockout"
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

FIRST_ACCOUNT_TOKEN = ""
PUBLIC_URL: str | None = None

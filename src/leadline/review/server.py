"""The HTTP server: deployment settings, warm-up and startup."""

import gc
import ipaddress
import os
import secrets
import socket
import webbrowser
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import polars as pl
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.wsgi import WSGIHandler
from django.template.loader import get_template
from django.urls import reverse
from waitress.server import create_server
from whitenoise import WhiteNoise

from leadline.core.errors import SettingError
from leadline.core.parallel.executor import create_thread_pool
from leadline.core.tables.writer import serialize_table
from leadline.review.accounts.models import User
from leadline.review.database import get_database_name, get_sqlite_path
from leadline.review.options import ServeOptions
from leadline.review.settings import PACKAGE_DIRECTORY, TEMPLATE_DIRECTORIES
from leadline.review.workspaces import get_workspaces

_KEY_FILE_NAME = "review.key"
_LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
_MAX_REQUEST_BYTES = 1 << 20


def run_server(options: ServeOptions) -> None:
    configure_server(options)
    server_settings: dict[str, Any] = {"threads": 8, "max_request_body_size": _MAX_REQUEST_BYTES}
    if options.public_url:
        server_settings["url_scheme"] = urlsplit(options.public_url).scheme
        if _is_loopback(options.host):  # otherwise clients other than the proxy could set the header
            server_settings |= {"trusted_proxy": "*", "trusted_proxy_headers": {"x-forwarded-for"}}
    host = "127.0.0.1" if options.host == "localhost" else options.host
    try:
        # On Windows, a socket created by waitress would bind to a port that is in use without an error.
        listener = socket.create_server((host, options.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, ValueError, TypeError) as error:
        problem = f"Cannot listen on {host}, port {options.port} ({error})"
        raise SettingError(problem, "Choose another with --host or --port") from None
    server = create_server(create_application(), sockets=[listener], **server_settings)
    SessionStore.clear_expired()
    _warm_up()
    url_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url = (options.public_url or f"http://{url_host}:{listener.getsockname()[1]}").rstrip("/")
    lines = [f"Serving {get_database_name()} at {url}/ until Ctrl-C."]
    if not _is_loopback(host) and not url.startswith("https:"):
        lines.append("Warning: other machines can connect, and nothing is encrypted. See --public-url.")
    if not User.objects.exists():
        url += reverse("first-account", args=[settings.FIRST_ACCOUNT_TOKEN])
        lines.append(f"Make the first account with this link, which works once: {url}")
    print("\n".join(lines), flush=True)
    if options.open_browser:
        webbrowser.open(url)
    server.run()


def create_application() -> WhiteNoise:
    """Return the WSGI application, which also serves the static files."""
    application = WhiteNoise(WSGIHandler(), root=PACKAGE_DIRECTORY / "static", prefix="static/")
    for workspace in get_workspaces():
        application.add_files(PACKAGE_DIRECTORY / workspace.name / "static", prefix=f"static/{workspace.name}/")
    return application


def configure_server(options: ServeOptions) -> None:
    """Set the Django settings that depend on the deployment: secrets, allowed hosts and TLS."""
    settings.SECRET_KEY = _load_or_create_secret_key()
    settings.FIRST_ACCOUNT_TOKEN = secrets.token_urlsafe(32)
    url = urlsplit(options.public_url or "")
    if url.hostname:
        settings.ALLOWED_HOSTS = [*_LOOPBACK_HOSTS, url.hostname, options.host]
    else:  # an explicit list protects a loopback server from DNS rebinding
        settings.ALLOWED_HOSTS = [*_LOOPBACK_HOSTS, options.host] if _is_loopback(options.host) else ["*"]
    settings.PUBLIC_URL = url.hostname and f"{url.scheme}://{url.netloc}"
    settings.CSRF_TRUSTED_ORIGINS = [settings.PUBLIC_URL] if url.hostname else []
    settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = url.scheme == "https"
    settings.SECURE_HSTS_SECONDS = 180 * 24 * 3600 if url.scheme == "https" else 0


def _warm_up() -> None:
    """Fill the caches and trigger the lazy imports that would otherwise delay the first requests."""
    with create_thread_pool(1) as pool:
        future = pool.submit(_warm_up_rendering)
        for workspace in get_workspaces():
            workspace.warm_up()
        future.result()
    gc.freeze()  # excludes the libraries' objects from later collections, which would delay a request


def _warm_up_rendering() -> None:
    for directory in TEMPLATE_DIRECTORIES:
        for path in directory.rglob("*.html"):
            get_template(path.relative_to(directory).as_posix())
    serialize_table(pl.DataFrame({"day": [date.today()]}), Path("warm_up.xlsx"))


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _load_or_create_secret_key() -> str:
    path = (get_sqlite_path() or Path(_KEY_FILE_NAME)).with_name(_KEY_FILE_NAME)
    if not path.exists() or not path.stat().st_size:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(secrets.token_urlsafe(50).encode())
    return path.read_text("utf-8").strip()

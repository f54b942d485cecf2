import re

import pytest
from django.test import Client
from review.helpers import PASSWORD, connect_database, read_export
from review.landings.release_helpers import publish_months

from leadline.review.accounts.models import ROLES, User
from leadline.review.accounts.services import create_user
from leadline.review.landings.models.reviews import Review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.urls import urlpatterns

PUBLIC_STATUS_CODES = {"sign-in": 200, "first-account": 404, "invitation": 404}
MIN_ROLES = {
    **dict.fromkeys(["queue", "counts", "tickets", "ticket", "vessels", "vessel", "overview"], "viewer"),
    **dict.fromkeys(["summary", "release", "runs", "export", "password", "sign-out"], "viewer"),
    **dict.fromkeys(["review", "confirm-review", "silence"], "investigator"),
    **dict.fromkeys(["log", "export-log", "people", "person", "new-release"], "admin"),
}
POST_ONLY_ROUTES = ("review", "silence", "person", "sign-out")
ROLE_ORDER = ["anonymous", *ROLES]


def generate_urls():
    """Yield the route name and URL of every page and export, with sign-out last."""
    ticket, user = Ticket.objects.filter(flagged=True).first(), User.objects.get(username="viewer")
    arguments = {"ticket_id": ticket.id, "user_id": user.id, "vessel": ticket.vessel, "token": "wrong", "number": 1}
    for route in sorted(urlpatterns, key=lambda route: route.name == "sign-out"):
        template = "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", str(route.pattern))
        for name in ["queue", "tickets", "vessels", "overview", "summary"] if route.name == "export" else [""]:
            for file_format in ["csv", "xlsx"] if "export" in route.name else [""]:
                yield route.name, template.format(**arguments, name=name, file_format=file_format)


@pytest.mark.parametrize("role", ROLE_ORDER)
def test_urlpatterns_each_role_gets_only_permitted_pages(clients, role):
    client = clients[role]
    publish_months(clients["admin"], 1, 12)
    assert {route.name for route in urlpatterns} == {*PUBLIC_STATUS_CODES, *MIN_ROLES}
    for name, url in generate_urls():
        response = client.post(url) if name in POST_ONLY_ROUTES else client.get(url)
        if name in PUBLIC_STATUS_CODES:
            assert response.status_code == PUBLIC_STATUS_CODES[name], url
        elif role == "anonymous":
            for redirect in (response, client.post(url)):
                assert redirect.status_code == 302 and redirect.url.startswith("/sign-in") and not redirect.content, url
        elif ROLE_ORDER.index(role) < ROLE_ORDER.index(MIN_ROLES[name]):
            assert response.status_code == 403 and client.post(url).status_code in (403, 405), url
        else:
            assert response.status_code == (302 if name in (*POST_ONLY_ROUTES, "confirm-review") else 200), url
        assert "default-src 'none'" in response["Content-Security-Policy"] and "no-store" in response["Cache-Control"]


def test_middleware_missing_csrf_token_or_unknown_host_is_rejected(clients):
    client = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    client.cookies = clients["admin"].cookies
    assert client.post("/review", {"ticket": "1:0", "action": "close", "outcome": "cleared"}).status_code == 403
    assert not Review.objects.exists()
    assert client.get("/", SERVER_NAME="other.example").status_code == 400


def test_urlpatterns_empty_database_renders_every_page(clients, create_database):
    client = clients["admin"]
    with connect_database(create_database()):
        client.force_login(create_user("first", PASSWORD, None), "django.contrib.auth.backends.ModelBackend")
        for url in (
            "/",
            "/tickets?threshold=0.6",
            "/vessels",
            "/overview",
            "/summary",
            "/summary/new",
            "/runs",
            "/people",
        ):
            assert "no tickets yet" in client.get(url).text, url
        assert read_export(client, "queue").is_empty()

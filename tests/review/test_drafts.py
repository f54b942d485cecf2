import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from review.helpers import list_flagged_tickets, sqlite_only

from leadline.review.accounts.models import User

pytestmark = sqlite_only


@pytest.mark.parametrize(("name", "is_restored"), [("investigator", True), ("admin", False)])
def test_get_draft_after_sign_in_is_shown_once_and_only_to_its_author(clients, name, is_restored):
    client, page_url = clients["anonymous"], f"/vessels/{list_flagged_tickets(1)[0].vessel}"
    form_id = f"{User.objects.get(username='investigator').id}.1"
    form = {"until": "2199-01-01", "note": "Unit on order", "form_id": form_id, "next": page_url}
    sign_in_url = client.post(f"{page_url}/silence", form).url
    page = client.post(sign_in_url, {"username": name, "password": f"the {name}'s own words"}, follow=True)
    assert page.redirect_chain == [(page_url, 302)] and ('value="Unit on order"' in page.text) == is_restored
    assert "Unit on order" not in client.get(page_url).text


def test_save_draft_password_fields_are_not_stored(clients):
    clients["anonymous"].post("/password", {"new_password1": "a secret", "other": "kept"})
    stored = str([session.get_decoded() for session in Session.objects.all()])
    assert "kept" in stored and "a secret" not in stored


def test_handle_csrf_failure_other_origin_saves_no_draft(clients):
    client = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    client.cookies = clients["admin"].cookies
    form = {"form_id": f"{User.objects.get(username='admin').id}.1", "action": "note", "note": "Typed text"}
    for origin, status_code in {"https://other.example": 403, "http://localhost": 302}.items():
        assert client.post("/review", form, HTTP_ORIGIN=origin).status_code == status_code
        assert ("Typed text" in client.get("/").text) == (status_code == 302)


def test_redirect_post_only_urls_get_request_goes_to_home_page(clients):
    assert [clients["admin"].get(url).url for url in ("/review", "/sign-out", "/people/1")] == ["/"] * 3

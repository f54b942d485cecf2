import re

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.test import Client
from review.helpers import PASSWORD

from leadline.review.accounts.models import User


def test_sign_in_five_failures_lock_account_until_admin_unlocks(clients):
    def sign_in(name, password):
        return clients["anonymous"].post("/sign-in", {"username": name, "password": password}).status_code

    assert [sign_in(name, "wrong") for name in ["viewer", "Viewer", "VIEWER", " viewer", "vieweR"]] == [200] * 4 + [429]
    assert sign_in("viewer", "the viewer's own words") == 429
    assert "Locked" in clients["admin"].get("/people").text
    clients["admin"].post(f"/people/{User.objects.get(username='viewer').id}", {"action": "unlock"})
    assert sign_in("Viewer", "the viewer's own words") == 302


def test_accept_invitation_link_works_once_for_its_own_user(clients):
    page = clients["admin"].post("/people", {"username": "New.Person", "role": "viewer"}, follow=True).text
    link = re.search(r"/invitation/[\w/-]+", page)[0]
    assert clients["anonymous"].post(link, {"new_password1": "short", "new_password2": "short"}).status_code == 200
    form = dict.fromkeys(["new_password1", "new_password2"], PASSWORD)
    assert "new.person" in clients["anonymous"].post(link, form, follow=True).text
    assert Client(SERVER_NAME="localhost").post(link, form).status_code == 404
    viewer_token = default_token_generator.make_token(User.objects.get(username="viewer"))
    admin_id = User.objects.get(username="admin").id
    assert clients["viewer"].get(f"/invitation/{admin_id}/{viewer_token}").status_code == 404


def test_create_first_account_existing_user_returns_404(clients):
    assert clients["anonymous"].get(f"/first-account/{settings.FIRST_ACCOUNT_TOKEN}").status_code == 404

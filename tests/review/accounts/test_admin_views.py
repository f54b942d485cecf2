import re

from leadline.review.accounts.models import User


def test_update_user_applies_to_open_sessions_except_own(clients):
    user_ids = dict(User.objects.values_list("username", "id"))
    clients["admin"].post(f"/people/{user_ids['investigator']}", {"action": "role", "role": "viewer"})
    assert clients["investigator"].post("/review").status_code == 403
    for name, action in {"viewer": "disable", "investigator": "link", "admin": "disable"}.items():
        clients["admin"].post(f"/people/{user_ids[name]}", {"action": action})
        assert clients[name].get("/").status_code == (200 if name == "admin" else 302)


def test_update_user_disable_then_enable_invalidates_invitation(clients):
    page = clients["admin"].post("/people", {"username": "new", "role": "viewer"}, follow=True).text
    link = re.search(r"/invitation/[\w/-]+", page)[0]
    assert clients["anonymous"].get(link).status_code == 200
    for action in ("disable", "enable"):
        clients["admin"].post(f"/people/{User.objects.get(username='new').id}", {"action": action})
    assert clients["anonymous"].get(link).status_code == 404

from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client
from review.helpers import list_flagged_tickets

from leadline.review.landings.models.reviews import Event


def test_handle_submission_once_concurrent_duplicates_apply_once(clients):
    form = {"ticket": f"{list_flagged_tickets(1)[0].id}:0", "action": "note", "note": "A", "form_id": "1"}

    def post_form(_):
        client = Client(SERVER_NAME="localhost")
        client.cookies = clients["admin"].cookies
        try:
            return client.post("/review", form | {"next": "/tickets"}).url
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(post_form, range(4))) == ["/tickets"] * 4
    for change in ({"form_id": "2"}, {"note": "B"}):
        clients["admin"].post("/review", form | change)
    assert list(Event.objects.exclude(who="").order_by("id").values_list("note", flat=True)) == ["A", "A", "B"]

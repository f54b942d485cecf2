from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from review.helpers import list_flagged_tickets

from leadline.review.landings.models.reviews import Event, Review
from leadline.review.landings.services import ReviewChange, apply_review_change


def test_apply_review_change_eight_concurrent_calls_apply_one_and_keep_all_notes(clients):
    ticket = list_flagged_tickets(1)[0]

    def close_ticket(index):
        try:
            return apply_review_change(ReviewChange("close", f"note {index}", "cleared"), {ticket.id: 0}, "admin")[0]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(len, pool.map(close_ticket, range(8)))) == 1
    assert Event.objects.filter(note__startswith="note ").count() == 8 and Review.objects.get().version == 1

import html
import re

from review.helpers import list_flagged_tickets, read_export

from leadline.review.landings.models.reviews import Event, Review
from leadline.review.landings.models.tickets import Ticket


def test_show_ticket_flagged_only_by_override_shows_notice_and_reason(clients):
    queue = clients["viewer"].get("/?threshold=0.5&sort=p_federal").text
    page = clients["viewer"].get(html.unescape(re.search(r'data-row href="([^"]+)', queue)[1])).text
    assert "thresholds that you moved" in page and "Points to federal waters" in page and "Open" in page


def test_show_ticket_each_finding_shows_evidence(clients):
    findings = ("no_vms", "vms_fault", "no_permit", "exempt", "stayed_inside")
    cases = [{"finding": finding, "likely_federal": True} for finding in findings]
    for lookups in [*cases, {"vessel": None}, {"set_aside__isnull": False}, {"note__isnull": False}]:
        ticket = Ticket.objects.filter(**lookups).first()
        page = html.unescape(clients["investigator"].get(f"/tickets/{ticket.id}").text)
        assert (ticket.set_aside or ticket.vms_evidence) in page and "not proof" in page
        shows_pings = 'class="pings" d="M' in page
        assert shows_pings == (ticket.vms in ("tracked", "fault", "inside")) or ticket.vms == "unknown"


def test_submit_review_several_tickets_assigns_closes_and_reopens(clients):
    client, tickets = clients["investigator"], list_flagged_tickets(3)
    open_count = len(read_export(client, "queue"))
    changes = [{"action": "assign", "assignee": "admin"}, {"action": "close", "outcome": "vms_fault", "note": "Fuse"}]
    for version, change in enumerate(changes):
        client.post("/review", {"ticket": [f"{ticket.id}:{version}" for ticket in tickets], **change})
    closed = read_export(client, "queue", "status=closed&assignee=admin")
    assert set(closed["ticket"]) == {ticket.number for ticket in tickets} and set(closed["status"]) == {"vms_fault"}
    assert len(read_export(client, "queue")) == open_count - 3
    client.post("/review", {"ticket": f"{tickets[0].id}:2", "action": "reopen", "outcome": "cleared"})
    assert len(read_export(client, "queue")) == open_count - 2


def test_submit_review_missing_outcome_returns_note_and_redirects_locally(clients):
    ticket = list_flagged_tickets(1)[0]
    form = {"ticket": f"{ticket.id}:0", "action": "close", "note": "A long story", "next": "//other.example"}
    response = clients["investigator"].post("/review", form, follow=True)
    assert "Choose how to close it. Your note was: A long story" in response.text
    assert response.redirect_chain == [("/", 302)] and not Review.objects.exists()


def test_submit_review_stale_version_keeps_first_change_and_both_notes(clients):
    first, second = list_flagged_tickets(2)
    clients["admin"].post("/review", {"ticket": f"{first.id}:0", "action": "close", "outcome": "cleared", "note": "A"})
    stale_form = {"ticket": [f"{first.id}:0", f"{second.id}:0"], "action": "close", "outcome": "referred", "note": "B"}
    page = clients["investigator"].post("/review", stale_form, follow=True).text
    assert f"{first.number} was changed by someone else" in page
    assert dict(Review.objects.values_list("pk", "outcome")) == {first.id: "cleared", second.id: "referred"}
    assert list(first.event_set.exclude(who="").order_by("id").values_list("note", flat=True)) == ["A", "B"]


def test_submit_review_over_500_tickets_changes_nothing(clients):
    event_count = Event.objects.count()
    selection = [f"{ticket_id}:0" for ticket_id in Ticket.objects.values_list("id", flat=True)[:501]]
    response = clients["admin"].post("/review", {"ticket": selection, "action": "note", "note": "x"}, follow=True)
    assert "at most 500 tickets" in response.text and Event.objects.count() == event_count

from leadline.review.audit.models import LogEntry
from leadline.review.landings.models.tickets import Ticket


def test_record_action_logs_views_changes_exports_and_failures(clients):
    ticket, client = Ticket.objects.filter(flagged=True).first(), clients["investigator"]
    client.get(f"/tickets/{ticket.id}")
    client.post("/review", {"ticket": f"{ticket.id}:0", "action": "close", "outcome": "cleared"})
    client.get("/export/queue.csv?status=cleared")
    client.get("/log")
    clients["anonymous"].post("/sign-in", {"username": "a mistyped password", "password": "x"})
    assert list(LogEntry.objects.exclude(action="signed in").order_by("id").values_list("who", "action", "what")) == [
        ("investigator", "viewed", f"ticket {ticket.number}: /tickets/{ticket.id}"),
        ("investigator", "changed", f"Closed as Cleared: ticket {ticket.number}"),
        ("investigator", "exported", "1 rows: /export/queue.csv?status=cleared"),
        ("investigator", "refused", "/log"),
        ("(unknown)", "failed to sign in", ""),
    ]
    assert clients["admin"].get("/export/log.csv?action=changed").text.count("\n") == 2

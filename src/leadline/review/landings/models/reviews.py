"""The tables that investigators write, and each ticket's history."""

from django.db import models

from leadline.review.accounts.models import User
from leadline.review.audit.models import AppendOnlyModel
from leadline.review.landings.models.tickets import Ticket

OUTCOMES = {"vms_fault": "VMS fault", "permit_renewed": "Permit renewed", "referred": "Referred", "cleared": "Cleared"}


class Review(models.Model):
    ticket = models.OneToOneField(Ticket, models.PROTECT, primary_key=True)
    outcome = models.CharField(max_length=20, choices=OUTCOMES.items(), blank=True)
    assignee = models.ForeignKey(User, models.PROTECT, null=True)
    version = models.IntegerField(default=0)  # incremented by each change, to detect stale forms
    closed_by = models.TextField(default="")
    closed_at = models.DateTimeField(null=True)
    closed_facts = models.JSONField(null=True)  # `TicketFacts`; a material change from them reopens the review


class Event(AppendOnlyModel):
    """An entry in a ticket's history."""

    ticket = models.ForeignKey(Ticket, models.PROTECT)
    summary = models.TextField()
    note = models.TextField(default="")


class Silence(AppendOnlyModel):
    """Hides a vessel's flags from the open queue through `until`. The vessel's latest row applies."""

    vessel = models.TextField(db_index=True)
    until = models.DateField(null=True)  # null lifts the silence
    note = models.TextField()

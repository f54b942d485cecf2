"""The audit log, and the base class of all append-only tables."""

from django.db import models
from django.utils import timezone


class AppendOnlyModel(models.Model):
    """A table whose UPDATE and DELETE statements are rejected by triggers, which a migration must create.

    On SQLite, a migration that rebuilds the table drops the triggers and must recreate them.
    """

    time = models.DateTimeField(default=timezone.now)
    who = models.TextField()  # the user name; empty for the monthly job

    class Meta:
        abstract = True


class LogEntry(AppendOnlyModel):
    action = models.CharField(max_length=30)
    what = models.TextField()  # the URL or a description of the change
    address = models.TextField()  # the client's IP address, or "command line"

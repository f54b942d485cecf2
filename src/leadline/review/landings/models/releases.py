"""The published releases of the shareable summary."""

from django.db import models

from leadline.review.audit.models import AppendOnlyModel
from leadline.review.landings.models.tickets import Ticket


class Release(AppendOnlyModel):
    """The frozen cells of one period. The periods of releases do not overlap."""

    number = models.IntegerField(primary_key=True)  # consecutive, so that concurrent publications conflict
    first_day = models.DateField()
    last_day = models.DateField()
    cells = models.JSONField()  # rows of `release_tables.CELL_SCHEMA`


class ReleasedTicket(AppendOnlyModel):
    """A ticket that a release has counted. The primary key prevents another release from counting it."""

    ticket = models.OneToOneField(Ticket, models.PROTECT, primary_key=True)
    release = models.ForeignKey(Release, models.PROTECT)

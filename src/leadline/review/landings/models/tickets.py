"""The tables that the monthly job writes. Field names equal the stored column names, which `bulk_sql` uses directly."""

from enum import StrEnum

from django.db import models
from django.utils import timezone

MIN_THRESHOLD = 0.5  # the lowest override in the app, so every ticket from this probability up stores a reason
BASELINE_SEQUENCE = 0  # of the imports that hold the data from before imports were recorded
IS_OBSERVED = models.Q(label__isnull=False) | models.Q(observed__isnull=False)


class ModelVersion(models.Model):
    """A copy of the two files of a model directory."""

    digest = models.CharField(max_length=64, unique=True)
    name = models.TextField()
    manifest = models.BinaryField()
    arrays = models.BinaryField()

    class Meta:
        db_table = "review_scorer"


class Run(models.Model):
    """A run of the monthly job that changed the database."""

    time = models.DateTimeField(default=timezone.now)
    scorer = models.ForeignKey(ModelVersion, models.PROTECT)
    simulated = models.BooleanField()
    settings = models.JSONField()
    counts = models.JSONField()
    health = models.JSONField()
    notes = models.JSONField()
    waters = models.BinaryField(null=True)  # state waters for the map, as WKB


class ImportStatus(StrEnum):
    """The stored values of `Import.status`."""

    ACTIVE = "active"
    UNDONE = "undone"
    REPLACED = "replaced"  # by a new reading of the same file
    IN_BASELINE = "in baseline"


class Import(models.Model):
    """One version of a file, a data frame or a query's result that a run has read. The active ones define the data."""

    run = models.ForeignKey(Run, models.PROTECT)
    kind = models.CharField(max_length=10)  # "tickets" or "pings"
    path = models.TextField()  # or the name of a source that is not a file
    stamp = models.TextField()  # a file's size and modification time; an unchanged stamp skips the hashing of pings
    sha256 = models.CharField(max_length=64)
    status = models.TextField(default=ImportStatus.IN_BASELINE.value)
    sequence = models.IntegerField(default=-1)  # this and the next four fields are those of `TicketSource`
    position = models.IntegerField(default=0)
    relative_path = models.TextField(default="")
    series = models.IntegerField(default=0)
    repeated_tickets = models.TextField(null=True)
    row_count = models.BigIntegerField(null=True)  # of ticket copies or pings
    content = models.BinaryField(null=True)  # the ticket copies: see `storage.ticket_copies`

    class Meta:
        db_table = "review_sourcefile"


class JobSettings(models.Model):
    """The inputs of the latest run that an undo needs besides `ComplianceInput`. The table has at most one row."""

    id = models.IntegerField(primary_key=True)
    options = models.JSONField()
    state_waters = models.BinaryField(null=True)  # WKB


class ComplianceInput(models.Model):
    """The rules fingerprint, or one reference table, from which the stored findings were computed."""

    name = models.TextField(primary_key=True)
    content = models.BinaryField()  # a table is in the Arrow IPC file format

    class Meta:
        db_table = "review_grounds"


class Species(models.Model):
    key = models.TextField(primary_key=True)
    name = models.TextField()


class Track(models.Model):
    """The pings of one id in one UTC month."""

    month = models.DateField()
    vessel = models.TextField()
    hours = models.BinaryField()  # a bit for each hour of the month that has a ping
    pings = models.BinaryField()
    import_id = models.BigIntegerField(null=True)  # its only import, unless it has a `TrackCopy`; null is the baseline

    class Meta:
        constraints = (models.UniqueConstraint(fields=("month", "vessel"), name="one_track_a_month"),)
        # A covering index, so that reading `hours` does not load the pages of `pings`.
        indexes = (models.Index(fields=("month", "vessel", "hours"), name="hours_by_month"),)


class TrackCopy(models.Model):
    """The pings of one import in one `Track`. A track has copies once it has a second import, or one is undone."""

    import_id = models.BigIntegerField(null=True, db_index=True)  # null is the baseline
    month = models.DateField()
    vessel = models.TextField()
    digest = models.BinaryField()
    pings = models.BinaryField(null=True)  # null if another copy of the track has the same `digest`

    class Meta:
        indexes = (models.Index(fields=("month", "vessel"), name="copies_by_track"),)


class Ticket(models.Model):
    """The latest revision of a fish ticket. Tickets that are set aside are stored too, as any landing ends a trip."""

    id = models.BigIntegerField(primary_key=True)
    run = models.ForeignKey(Run, models.PROTECT)  # the last run that changed the row
    flagged = models.BooleanField()
    was_flagged = models.BooleanField()

    number = models.TextField()
    number_is_unique = models.BooleanField()
    printed_number = models.TextField()
    agency = models.TextField(null=True)
    date = models.DateField(null=True)
    given_vessel = models.TextField(null=True)
    dealer = models.TextField(null=True)
    port = models.TextField(null=True)
    fleet = models.TextField(null=True)
    label = models.TextField(null=True)
    revenue = models.FloatField(null=True)
    total_kg = models.FloatField()
    catch = models.TextField()  # species=kg;species=kg
    set_aside = models.TextField(null=True)
    number_key = models.TextField(null=True)  # three normalised keys for indexed lookups
    printed_key = models.TextField(null=True)
    vessel_key = models.TextField(null=True)

    scorer = models.ForeignKey(ModelVersion, models.PROTECT, null=True, db_index=False)
    day_total_kg = models.FloatField(null=True)
    port_distance_km = models.FloatField(null=True)
    p_forest = models.FloatField(null=True)
    p_boosting = models.FloatField(null=True)
    p_federal = models.FloatField(null=True)
    threshold = models.FloatField(null=True)
    likely_federal = models.BooleanField(null=True)
    paper_rule = models.BooleanField(null=True)
    reason = models.TextField(null=True)
    note = models.TextField(null=True)

    basis = models.BigIntegerField(null=True)  # a hash of the finding's inputs, except the pings
    observed = models.TextField(null=True)  # the label, from the hauls or else from the ticket's lines
    vessel = models.TextField(null=True)
    vessel_ids = models.TextField(null=True)
    vessel_name = models.TextField(null=True)
    length_m = models.FloatField(null=True)
    first_day = models.DateField(null=True)
    vms = models.TextField(null=True)
    vms_evidence = models.TextField(null=True)
    permit_evidence = models.TextField(null=True)
    exemption = models.TextField(null=True)
    finding = models.TextField(null=True)  # applies only if the trip was in federal waters

    class Meta:
        indexes = (
            models.Index(fields=["number_key"], name="tickets_by_number"),
            models.Index(fields=["printed_key"], name="tickets_by_printed_number"),
            models.Index(fields=["vessel_key", "date"], name="tickets_by_vessel"),
            models.Index(fields=["date"], name="tickets_by_date"),
            models.Index(fields=["id"], name="observed_tickets", condition=IS_OBSERVED),
        )


class TicketCache(models.Model):
    """A Parquet copy of some columns of all tickets, as of `run`. The table has at most one row."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True)
    content = models.BinaryField()

    class Meta:
        db_table = "review_listing"

"""Format 1 of the review database."""

from django.conf import settings
from django.core.validators import RegexValidator
from django.db import migrations, models
from django.db.models import PROTECT
from django.utils import timezone

USERNAME_VALIDATOR = RegexValidator(r"^\w[\w.@+-]*\Z", "A name may have letters, digits and . @ + - _")
ROLES = {"viewer": "Viewer", "investigator": "Investigator", "admin": "Admin"}
OUTCOMES = {"vms_fault": "VMS fault", "permit_renewed": "Permit renewed", "referred": "Referred", "cleared": "Cleared"}


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "That name is taken."},
                        max_length=150,
                        unique=True,
                        validators=[USERNAME_VALIDATOR],
                    ),
                ),
                ("role", models.CharField(choices=ROLES, max_length=20)),
                ("is_active", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=timezone.now)),
                ("who", models.TextField()),
                ("action", models.CharField(max_length=30)),
                ("what", models.TextField()),
                ("address", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("flagged", models.BooleanField()),
                ("was_flagged", models.BooleanField()),
                ("number", models.TextField()),
                ("number_is_unique", models.BooleanField()),
                ("printed_number", models.TextField()),
                ("agency", models.TextField(null=True)),
                ("date", models.DateField(null=True)),
                ("given_vessel", models.TextField(null=True)),
                ("dealer", models.TextField(null=True)),
                ("port", models.TextField(null=True)),
                ("fleet", models.TextField(null=True)),
                ("label", models.TextField(null=True)),
                ("revenue", models.FloatField(null=True)),
                ("total_kg", models.FloatField()),
                ("catch", models.TextField()),
                ("set_aside", models.TextField(null=True)),
                ("day_total_kg", models.FloatField(null=True)),
                ("port_distance_km", models.FloatField(null=True)),
                ("p_forest", models.FloatField(null=True)),
                ("p_boosting", models.FloatField(null=True)),
                ("p_federal", models.FloatField(null=True)),
                ("threshold", models.FloatField(null=True)),
                ("likely_federal", models.BooleanField(null=True)),
                ("paper_rule", models.BooleanField(null=True)),
                ("reason", models.TextField(null=True)),
                ("note", models.TextField(null=True)),
                ("basis", models.BigIntegerField(null=True)),
                ("vessel", models.TextField(null=True)),
                ("vessel_ids", models.TextField(null=True)),
                ("vessel_name", models.TextField(null=True)),
                ("length_m", models.FloatField(null=True)),
                ("first_day", models.DateField(null=True)),
                ("vms", models.TextField(null=True)),
                ("vms_evidence", models.TextField(null=True)),
                ("permit_evidence", models.TextField(null=True)),
                ("exemption", models.TextField(null=True)),
                ("finding", models.TextField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=timezone.now)),
                ("simulated", models.BooleanField()),
                ("settings", models.JSONField()),
                ("counts", models.JSONField()),
                ("health", models.JSONField()),
                ("notes", models.JSONField()),
                ("waters", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Scorer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("name", models.TextField()),
                ("manifest", models.BinaryField()),
                ("arrays", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=timezone.now)),
                ("who", models.TextField()),
                ("vessel", models.TextField(db_index=True)),
                ("until", models.DateField(null=True)),
                ("note", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Species",
            fields=[("key", models.TextField(primary_key=True, serialize=False)), ("name", models.TextField())],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(default=timezone.now)),
                ("who", models.TextField()),
                ("summary", models.TextField()),
                ("note", models.TextField(default="")),
                ("ticket", models.ForeignKey(on_delete=PROTECT, to="review.ticket")),
            ],
        ),
        migrations.AddField("ticket", "run", models.ForeignKey(on_delete=PROTECT, to="review.run")),
        migrations.AddField(
            "ticket", "scorer", models.ForeignKey(db_index=False, null=True, on_delete=PROTECT, to="review.scorer")
        ),
        migrations.AddField("run", "scorer", models.ForeignKey(on_delete=PROTECT, to="review.scorer")),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=10)),
                ("path", models.TextField()),
                ("stamp", models.TextField()),
                ("sha256", models.CharField(max_length=64)),
                ("run", models.ForeignKey(on_delete=PROTECT, to="review.run")),
            ],
        ),
        migrations.CreateModel(
            name="Track",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("month", models.DateField()),
                ("vessel", models.TextField()),
                ("hours", models.BinaryField()),
                ("pings", models.BinaryField()),
            ],
            options={
                "indexes": [models.Index(fields=["month", "vessel", "hours"], name="hours_by_month")],
                "constraints": [models.UniqueConstraint(fields=("month", "vessel"), name="one_track_a_month")],
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "ticket",
                    models.OneToOneField(on_delete=PROTECT, primary_key=True, serialize=False, to="review.ticket"),
                ),
                ("outcome", models.CharField(blank=True, choices=OUTCOMES, max_length=20)),
                ("version", models.IntegerField(default=0)),
                ("assignee", models.ForeignKey(null=True, on_delete=PROTECT, to=settings.AUTH_USER_MODEL)),
            ],
        ),
    ]

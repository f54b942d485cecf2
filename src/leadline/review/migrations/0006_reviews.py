"""Add the export permission, session versions and form submissions, and record who closed each review, and on what."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

TICKET_COLUMNS = (
    "id",
    "date",
    "vessel",
    "port",
    "dealer",
    "revenue",
    "catch",
    "finding",
    "likely_federal",
    "p_federal",
)


def build_facts(ticket: dict[str, Any]) -> dict[str, Any]:
    lines = (line.split("=") for line in ticket["catch"].split(";") if line)
    return {
        **{name: ticket[name] for name in ("vessel", "port", "dealer", "revenue")},
        "date": ticket["date"] and ticket["date"].isoformat(),
        "catch": {species: round(float(kg), 1) for species, kg in lines},
        "finding": ticket["finding"] if ticket["likely_federal"] else None,
        "is_set_aside": ticket["p_federal"] is None,
    }


def fill_closed_reviews(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Take each closed ticket's current values as the reviewed ones, so that it stays closed until it next changes."""
    reviews = apps.get_model("review", "Review").objects
    closings = apps.get_model("review", "Event").objects.filter(summary__startswith="Closed as ").order_by("id")
    latest_closings = {pk: (who, time) for pk, who, time in closings.values_list("ticket_id", "who", "time")}
    tickets = apps.get_model("review", "Ticket").objects.filter(id__in=reviews.exclude(outcome="").values("pk"))
    for ticket in tickets.values(*TICKET_COLUMNS):
        who, time = latest_closings.get(ticket["id"], ("", None))
        reviews.filter(pk=ticket["id"]).update(closed_facts=build_facts(ticket), closed_by=who, closed_at=time)


def delete_ticket_cache(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The cache lacks `printed_number` and `observed`. The server rebuilds it when it starts."""
    apps.get_model("review", "TicketCache").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("review", "0005_imports")]
    operations = [
        migrations.AddField("user", "can_export", models.BooleanField(default=False)),
        migrations.AddField("user", "session_version", models.IntegerField(default=0)),
        migrations.CreateModel(
            "FormSubmission",
            [
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("time", models.DateTimeField(db_index=True, default=timezone.now)),
                ("redirect_url", models.TextField()),
            ],
        ),
        migrations.AddField("review", "closed_by", models.TextField(default="")),
        migrations.AddField("review", "closed_at", models.DateTimeField(null=True)),
        migrations.AddField("review", "closed_facts", models.JSONField(null=True)),
        migrations.RunPython(fill_closed_reviews),
        migrations.RunPython(delete_ticket_cache),
    ]

"""Create the append-only tables of the shareable summary's releases."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

TABLES = ("review_release", "review_releasedticket")


def add_triggers(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for table in TABLES:
        if editor.connection.vendor == "sqlite":
            for operation in ("update", "delete"):
                editor.execute(
                    f"CREATE TRIGGER {table}_no_{operation} BEFORE {operation} ON {table} "
                    "BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END"
                )
        else:
            editor.execute(
                f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                "EXECUTE FUNCTION review_refuse()"
            )


class Migration(migrations.Migration):
    dependencies = [("review", "0006_reviews")]
    operations = [
        migrations.CreateModel(
            "Release",
            [
                ("time", models.DateTimeField(default=timezone.now)),
                ("who", models.TextField()),
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("first_day", models.DateField()),
                ("last_day", models.DateField()),
                ("cells", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            "ReleasedTicket",
            [
                ("time", models.DateTimeField(default=timezone.now)),
                ("who", models.TextField()),
                ("ticket", models.OneToOneField("review.ticket", models.PROTECT, primary_key=True, serialize=False)),
                ("release", models.ForeignKey("review.release", models.PROTECT)),
            ],
        ),
        migrations.RunPython(add_triggers),
    ]

"""Record each import with its content. The existing tickets and pings become two baseline imports."""

import io
from typing import Any

from django.db import migrations, models
from django.db.models import F

TEXT_COLUMNS = (
    *("number", "printed_number", "agency", "given_vessel", "dealer", "port", "fleet", "label", "catch", "set_aside"),
    *("number_key", "printed_key", "vessel_key"),
)


def encode_tickets(tickets: Any) -> bytes:
    """Return the tickets as the Parquet content of an import. The weights behind their filters were not stored."""
    import polars as pl

    schema: dict[str, Any] = dict.fromkeys(TEXT_COLUMNS, pl.String)
    schema |= {"number_is_unique": pl.Boolean, "date": pl.Date, "revenue": pl.Float64, "total_kg": pl.Float64}
    frame = pl.DataFrame(list(tickets.order_by("id").values_list(*schema)), schema, orient="row")
    included_kg = pl.col("total_kg") * pl.col("set_aside").is_null()
    frame = frame.with_columns(gear_kg=included_kg, group_kg=included_kg, other_group_kg=0.0, is_current=True)
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def create_baselines(apps: Any, _: object) -> None:
    imports, runs, tickets, tracks = (
        apps.get_model("review", name).objects for name in ("Import", "Run", "Ticket", "Track")
    )
    imports.update(position=F("id"))
    for series, path in enumerate(sorted(set(imports.values_list("path", flat=True))), 1):
        relative_path = path.replace("\\", "/").rpartition("/")[2]
        imports.filter(path=path).update(series=-series, relative_path=relative_path)
    fields = {"run": runs.order_by("id").last(), "status": "active", "sequence": 0, "path": "baseline"}
    next_id = (imports.order_by("id").values_list("id", flat=True).last() or 0) + 1
    if row_count := tickets.count():
        imports.create(id=next_id, kind="tickets", row_count=row_count, content=encode_tickets(tickets), **fields)
    if tracks.exists():
        imports.create(id=next_id + 1, kind="pings", **fields)


class Migration(migrations.Migration):
    dependencies = [("review", "0004_model_names")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("SourceFile", "review_sourcefile"),
                migrations.RenameModel("SourceFile", "Import"),
            ]
        ),
        migrations.AddField("import", "status", models.TextField(default="in baseline")),
        migrations.AddField("import", "sequence", models.IntegerField(default=-1)),
        migrations.AddField("import", "position", models.IntegerField(default=0)),
        migrations.AddField("import", "relative_path", models.TextField(default="")),
        migrations.AddField("import", "series", models.IntegerField(default=0)),
        migrations.AddField("import", "repeated_tickets", models.TextField(null=True)),
        migrations.AddField("import", "row_count", models.BigIntegerField(null=True)),
        migrations.AddField("import", "content", models.BinaryField(null=True)),
        migrations.AddField("track", "import_id", models.BigIntegerField(null=True)),
        migrations.CreateModel(
            name="TrackCopy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("import_id", models.BigIntegerField(null=True, db_index=True)),
                ("month", models.DateField()),
                ("vessel", models.TextField()),
                ("digest", models.BinaryField()),
                ("pings", models.BinaryField(null=True)),
            ],
            options={"indexes": [models.Index(fields=["month", "vessel"], name="copies_by_track")]},
        ),
        migrations.CreateModel(
            name="JobSettings",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("options", models.JSONField()),
                ("state_waters", models.BinaryField(null=True)),
            ],
        ),
        migrations.RunPython(create_baselines),
    ]

"""Format 2: lookup keys and indexes for incremental runs, and a ticket cache for fast server startup."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

KEY_COLUMNS = ("number_key", "printed_key", "vessel_key")


def fill_lookup_keys(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Compute the lookup keys of existing tickets by the rules of database format 2."""
    tickets = apps.get_model("review", "Ticket").objects
    if not tickets.exists():
        return
    import polars as pl

    schema = {"id": pl.Int64, "number": pl.String, "printed_number": pl.String, "given_vessel": pl.String}
    rows = pl.DataFrame(list(tickets.values_list(*schema)), schema=schema, orient="row")
    vessel = pl.col("given_vessel").str.replace(r"\.0$", "").str.to_uppercase().str.replace_all(r"[\W_]", "")
    keys = rows.select(
        pl.col("number", "printed_number").str.to_uppercase(), vessel.str.replace(r"^0+(\d*)$", "${1}"), "id"
    )
    statement = "UPDATE review_ticket SET number_key = %s, printed_key = %s, vessel_key = %s WHERE id = %s"
    with editor.connection.cursor() as cursor:
        for batch in keys.iter_slices(5000):
            cursor.executemany(statement, batch.rows())


class Migration(migrations.Migration):
    dependencies = [("review", "0002_append_only")]
    operations = [
        migrations.CreateModel(
            "Grounds",
            [("name", models.TextField(primary_key=True, serialize=False)), ("content", models.BinaryField())],
        ),
        migrations.CreateModel(
            "Listing",
            [
                ("run", models.OneToOneField("review.run", models.PROTECT, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
            ],
        ),
        *(migrations.AddField("ticket", name, models.TextField(null=True)) for name in (*KEY_COLUMNS, "observed")),
        *(
            migrations.AddIndex("ticket", index)
            for index in (
                models.Index(fields=["number_key"], name="tickets_by_number"),
                models.Index(fields=["printed_key"], name="tickets_by_printed_number"),
                models.Index(fields=["vessel_key", "date"], name="tickets_by_vessel"),
                models.Index(fields=["date"], name="tickets_by_date"),
                models.Index(
                    fields=["id"],
                    name="observed_tickets",
                    condition=models.Q(label__isnull=False) | models.Q(observed__isnull=False),
                ),
            )
        ),
        migrations.RunPython(fill_lookup_keys),
    ]

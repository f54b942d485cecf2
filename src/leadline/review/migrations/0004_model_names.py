"""Rename three model classes in Django's state only. Their tables keep their names, and no SQL is run."""

from django.db import migrations

NEW_NAMES = {"Scorer": "ModelVersion", "Grounds": "ComplianceInput", "Listing": "TicketCache"}


class Migration(migrations.Migration):
    dependencies = [("review", "0003_lookups")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable(old_name, f"review_{old_name.lower()}"),
                migrations.RenameModel(old_name, new_name),
            ]
        )
        for old_name, new_name in NEW_NAMES.items()
    ]

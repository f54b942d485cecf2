"""Listing, undoing and redoing imports."""

from collections.abc import Sequence

import polars as pl
import shapely
from django.db import transaction

from leadline.core.errors import SettingError
from leadline.core.options import parse_options
from leadline.landings.services import ComplianceChecker
from leadline.review.audit.models import LogEntry
from leadline.review.landings.ingestion.change_detection import InputChanges, load_stored_tables
from leadline.review.landings.ingestion.import_log import ImportLog
from leadline.review.landings.ingestion.runner import Recomputation
from leadline.review.landings.models.tickets import Import, JobSettings, Run
from leadline.review.landings.storage.model_versions import load_model_version
from leadline.review.options import RunOptions
from leadline.review.results import Imports, Outcome

_IMPORT_SCHEMA = pl.Schema({"id": pl.Int64(), "time": pl.Datetime("us", "UTC"), "kind": pl.String()})
_IMPORT_SCHEMA.update(status=pl.String(), count=pl.Int64(), source=pl.String())


def list_imports() -> Imports:
    rows = Import.objects.order_by("id").values_list("id", "run__time", "kind", "status", "row_count", "path")
    return Imports(pl.DataFrame(list(rows), _IMPORT_SCHEMA, orient="row"))


def set_imports_undone(import_ids: Sequence[int], is_undone: bool) -> Outcome:
    """Undo or redo imports under `acquire_job_lock`, with the model, options and tables of the latest run."""
    (log := ImportLog()).set_undone(import_ids, is_undone)
    if not (settings := JobSettings.objects.first()):
        raise SettingError("The job has not run since Leadline was upgraded", "Run `leadline landings run` first")
    options = parse_options(RunOptions, settings.options | {"min_match": 0})  # the remaining feed may be incomplete
    waters = shapely.from_wkb(bytes(settings.state_waters)) if settings.state_waters else None
    inputs = InputChanges(ComplianceChecker(options, load_stored_tables(), waters))
    version = Run.objects.defer("waters").latest("id").scorer
    job = Recomputation(log, load_model_version(version), version, inputs, options)
    action = "undone" if is_undone else "redone"
    descriptions = [f"import {record.id} {action}: {record.path}" for record in log.toggled]
    job.notes += [f"{text[0].upper()}{text[1:]}." for text in descriptions]
    job.update_tickets(keep_haul_labels=True)
    job.update_findings()
    with transaction.atomic():
        for description in descriptions:
            LogEntry.objects.create(action="changed", what=description, address="command line")
        return job.save_results(has_new_input=True)

"""The steps of the monthly job: import, score and check tickets in memory, then commit one transaction."""

import hashlib
import json
import logging
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import cast

import polars as pl
from django.db import transaction

from leadline.core.errors import ModelError
from leadline.core.progress import track_task
from leadline.landings.options import ComplianceRules
from leadline.landings.services import ComplianceChecker, Pings, TicketScorer
from leadline.review.bulk_sql import insert_frame
from leadline.review.landings.ingestion import events
from leadline.review.landings.ingestion.change_detection import InputChanges, serialize_rules
from leadline.review.landings.ingestion.compliance import update_findings
from leadline.review.landings.ingestion.import_log import ImportLog
from leadline.review.landings.ingestion.labels import load_labels, load_stored_labels
from leadline.review.landings.ingestion.monitoring import assess_model_health
from leadline.review.landings.ingestion.reference_guard import validate_reference_tables, validate_withdrawals
from leadline.review.landings.ingestion.scoring import score_changed_tickets
from leadline.review.landings.ingestion.sources import Inbox
from leadline.review.landings.ingestion.ticket_import import import_tickets
from leadline.review.landings.ingestion.ticket_resolution import resolve_tickets
from leadline.review.landings.ingestion.unit_of_work import IS_NEW, TicketUnitOfWork, save_changes
from leadline.review.landings.models.reviews import Event
from leadline.review.landings.models.tickets import BASELINE_SEQUENCE, JobSettings, ModelVersion, Run, Species
from leadline.review.landings.storage.model_versions import load_model_directory
from leadline.review.landings.storage.ping_archive import PingArchive
from leadline.review.landings.storage.ticket_cache import refresh_ticket_cache
from leadline.review.options import RunOptions
from leadline.review.results import Outcome, RunCounts

_MAP_TOLERANCE_DEG = 0.001
_STORED_OPTIONS = (  # those that an undo needs
    *(field.name for field in fields(ComplianceRules)),
    *("false_flag_rate", "min_probability", "max_difference", "port_weights", "learned_port_weights"),
)
_logger = logging.getLogger(__name__)


def run_ingestion(
    model_directory: Path, inbox: Inbox, ping_batches: Iterable[tuple[Pings, list[str]]], options: RunOptions
) -> Outcome:
    """Run the job under `acquire_job_lock`. The steps that need no pings come first, while the pings are read."""
    scorer, version = load_model_directory(model_directory)
    inputs = InputChanges(checker := ComplianceChecker(options))
    job = Recomputation(inbox.log, scorer, version, inputs, options)
    validate_reference_tables(inputs, options)
    job.notes += inbox.notes
    if not options.permits and not options.vms:
        job.notes.append("No permits and no VMS were given, so no ticket can be flagged.")

    species_names, import_notes = import_tickets(inbox, scorer, options)
    job.species_names |= species_names
    job.notes += import_notes
    job.update_tickets()
    with track_task("Reading pings", len(inbox.ping_imports)) as advance_task:
        for item, (pings, ping_notes) in zip(inbox.ping_imports, ping_batches, strict=True):
            item.record.row_count, item.record.sha256 = len(pings), item.record.sha256 or _hash_pings(pings)
            if inbox.add_import(item):
                job.archive.add_pings(pings, item.record.id)
            job.notes += ping_notes
            advance_task()
    job.update_findings()

    values = json.loads(json.dumps({name: getattr(options, name) for name in _STORED_OPTIONS}, default=str))
    settings = {"id": 1, "options": values, "state_waters": checker.state_waters.wkb if checker.state_waters else None}
    with transaction.atomic():
        outcome = job.save_results(has_new_input=any(record.stamp for record in inbox.log.added))
        if inputs.affects_all or JobSettings.objects.values_list("options", flat=True).first() != values:
            JobSettings(**settings).save()
    return outcome


class Recomputation:
    """Brings the stored results up to date with the imports in `log`. Call the three methods in their order."""

    def __init__(
        self, log: ImportLog, scorer: TicketScorer, version: ModelVersion, inputs: InputChanges, options: RunOptions
    ) -> None:
        self._last_run = last_run = Run.objects.defer("waters").order_by("id").last()
        if last_run and last_run.simulated != scorer.is_simulated:
            model_kind, database_kind = ("simulated", "real") if scorer.is_simulated else ("real", "simulated")
            problem = f"The model is {model_kind}, and the review database holds {database_kind} tickets"
            raise ModelError(problem, "Name another --database")
        self._log, self._scorer, self._version, self._inputs, self._options = log, scorer, version, inputs, options
        self._unit, self.archive, self.notes = TicketUnitOfWork(last_run), PingArchive(), list(inputs.checker.notes)
        self.species_names = dict(Species.objects.values_list("key", "name"))

    def update_tickets(self, keep_haul_labels: bool = False) -> None:
        """Resolve, score and label the affected tickets, and assess the model."""
        unit, scorer, version_id, options = self._unit, self._scorer, self._version.id, self._options
        with track_task("Scoring"):
            resolve_tickets(self._log, unit, scorer)
            score_changed_tickets(unit, scorer, version_id, options)
            if keep_haul_labels:
                self._labels = load_stored_labels(unit)
            else:
                self._labels, notes = load_labels(unit, self._inputs.checker, options)
                self.notes += notes
            self._health = assess_model_health(unit, self._labels, scorer, version_id, self.species_names, options)

    def update_findings(self) -> None:
        """Apply the undone and redone ping imports, and check the affected tickets."""
        owner_ids = {x.id: None if x.sequence == BASELINE_SEQUENCE else x.id for x in self._log.records}
        for record in (record for record in self._log.toggled if record.kind == "pings"):
            self.archive.rebuild_tracks(owner_ids[record.id], [owner_ids[x.id] for x in self._log.list_active("pings")])
        self.notes += update_findings(self._unit, self._labels, self._inputs, self.archive)

    def save_results(self, has_new_input: bool) -> Outcome:
        """Store the changes, inside a transaction. A `Run` is stored only if a result or an input has changed."""
        run, changes, health = self._last_run, self._unit.collect_changes(), self._health
        validate_withdrawals(self._inputs, changes, self._options)
        counts = _count_changes(self._unit, changes, run, self.archive.added_count)
        changed = bool(has_new_input or len(changes) or self._inputs or self.archive.added_count)
        with track_task("Storing"):
            if changed or not run or (run.scorer_id, run.health) != (self._version.id, health):
                changed, run = True, self._save_run(changes, counts)
            self._log.save_records(run)  # a frame that changes no result is still an import
            self.archive.save_tracks()
        for warning in health["warnings"]:
            _logger.warning(warning)
        simulated = self._scorer.is_simulated
        return Outcome(
            {"changed": changed, "counts": counts, "health": health, "notes": self.notes, "simulated": simulated}
        )

    def _save_run(self, changes: pl.DataFrame, counts: RunCounts) -> Run:
        if self._version._state.adding:
            self._version.save()
        waters = self._inputs.checker.state_waters
        run = Run.objects.create(
            scorer=self._version,
            simulated=self._scorer.is_simulated,
            settings=serialize_rules(self._options) | {"false_flag_rate": self._options.false_flag_rate},
            counts=counts,
            health=self._health,
            notes=self.notes,
            waters=waters.simplify(_MAP_TOLERANCE_DEG).wkb if waters else None,
        )
        species = pl.DataFrame({"key": list(self.species_names), "name": list(self.species_names.values())})
        insert_frame(Species, species, upsert_on=["key"])
        self._inputs.save_inputs()
        save_changes(changes, run)
        Event.objects.bulk_create(events.build_events(changes, self.species_names), batch_size=5000)
        refresh_ticket_cache(run)
        return run


def _hash_pings(pings: Pings) -> str:
    digest = hashlib.sha256("\n".join(pings.ids).encode())
    for values in (pings.key, pings.lat, pings.lon):
        digest.update(values.tobytes())
    return digest.hexdigest()


def _count_changes(unit: TicketUnitOfWork, changes: pl.DataFrame, last_run: Run | None, ping_count: int) -> RunCounts:
    counts = changes.select(
        new=IS_NEW.sum(),
        revised=events.IS_REVISED.sum(),
        scored=(pl.col("scores_set") & pl.col("p_federal").is_not_null()).sum(),
        raised=events.IS_RAISED.sum(),
        withdrawn=events.IS_WITHDRAWN.sum(),
    ).row(0, named=True)
    flag_count = (last_run.counts["flags"] if last_run else 0) + counts["raised"] - counts["withdrawn"]
    return cast(RunCounts, counts | {"tickets": unit.count_scored(), "flags": flag_count, "pings": ping_count})

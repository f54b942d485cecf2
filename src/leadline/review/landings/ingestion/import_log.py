"""The imports of all runs, overlaid with the unsaved changes of the current one."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from leadline.core.errors import SettingError
from leadline.landings.options import RepeatedTickets
from leadline.landings.services import TicketSource
from leadline.review.landings.models.tickets import BASELINE_SEQUENCE, Import, ImportStatus, Run


class ImportLog:
    """Every `Import`, with the stored contents loaded on demand.

    Attributes
    ----------
    records
        All imports, in order of `id`.
    added
        The new imports of this run.
    toggled
        The stored imports that this run has undone, redone or replaced.
    """

    def __init__(self) -> None:
        self.records = list(Import.objects.defer("content").order_by("id"))
        self.added: list[Import] = []
        self.toggled: list[Import] = []
        self._completed: list[Import] = []
        self._next_id = self.records[-1].id + 1 if self.records else 1
        self._sequence = max([1, *(record.sequence for record in self.records)]) + 1

    def create_record(self, **fields: Any) -> Import:
        """Return an import of this run, which `add_record` must confirm. By default it starts a new series."""
        record_id, self._next_id = self._next_id, self._next_id + 1
        defaults = {"id": record_id, "series": record_id, "sequence": self._sequence, "status": ImportStatus.ACTIVE}
        return Import(**defaults | fields)

    def add_record(self, record: Import, replaced: Import | None = None) -> None:
        """Add `record`. If it is a new reading of the file of `replaced`, it takes that import's rank."""
        if replaced:
            record.sequence, record.position = max(replaced.sequence, BASELINE_SEQUENCE + 1), replaced.position
            record.series, record.relative_path = replaced.series, replaced.relative_path
            record.repeated_tickets = record.repeated_tickets or replaced.repeated_tickets
            replaced.status = ImportStatus.REPLACED
            self.toggled.append(replaced)
            for earlier in self.records:  # its earlier version must outlast the baseline, to show what was unchanged
                if (earlier.series, earlier.status) == (record.series, ImportStatus.IN_BASELINE) and earlier.row_count:
                    earlier.status, earlier.sequence = ImportStatus.ACTIVE, BASELINE_SEQUENCE + 1
                    self.toggled.append(earlier)
        self.records.append(record)
        self.added.append(record)

    def set_content(self, record: Import, content: bytes, row_count: int) -> None:
        """Complete a stored import that predates `Import.content`."""
        record.content, record.row_count = content, row_count
        self._completed.append(record)

    def set_undone(self, import_ids: Sequence[int], is_undone: bool) -> None:
        statuses = (ImportStatus.ACTIVE, ImportStatus.UNDONE)
        expected, new_status = statuses if is_undone else statuses[::-1]
        record_by_id = {record.id: record for record in self.records}
        for import_id in dict.fromkeys(import_ids):
            if not (record := record_by_id.get(import_id)) or record.status != expected:
                problem = f"Import {import_id} is {record.status}" if record else f"There is no import {import_id}"
                raise SettingError(problem, f"Give an id that `leadline landings imports` lists as {expected}")
            record.status = new_status
            self.toggled.append(record)

    def list_active(self, kind: str) -> list[Import]:
        """Return the imports in effect, in their order of precedence, the lowest first."""
        records = [record for record in self.records if record.kind == kind]
        statuses = {ImportStatus.ACTIVE}
        if any(record.sequence == BASELINE_SEQUENCE and record.status in statuses for record in records):
            statuses.add(ImportStatus.IN_BASELINE)
        return sorted((x for x in records if x.status in statuses), key=lambda x: self.to_source(x).sort_key)

    def to_source(self, record: Import) -> TicketSource:
        mode = cast(RepeatedTickets | None, record.repeated_tickets)
        order = record.sequence, record.relative_path
        return TicketSource(record.path, record.position, record.series, mode, *order, is_new=record._state.adding)

    def load_contents(self, records: Collection[Import]) -> dict[int, bytes]:
        """Return the content of each of `records` that has one, by id."""
        deferred = {record.id: record for record in records if "content" in record.get_deferred_fields()}
        for record_id, content in Import.objects.filter(id__in=deferred).values_list("id", "content"):
            deferred[record_id].content = content
        return {record.id: bytes(record.content) for record in records if record.content}

    def save_records(self, run: Run) -> None:
        for record in self.added:
            record.run = run
        Import.objects.bulk_create(self.added, batch_size=20)
        for record in self._completed:
            record.save(update_fields=["content", "row_count"])
        for record in self.toggled:
            cleared = {"content": None} if record.status == ImportStatus.REPLACED else {}
            Import.objects.filter(id=record.id).update(status=record.status, sequence=record.sequence, **cleared)

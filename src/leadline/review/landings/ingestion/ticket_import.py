"""Reading the ticket sources of a run into imports."""

import hashlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from leadline.core.errors import InputError, NoRowsError
from leadline.core.options import InMemoryTable
from leadline.core.progress import track_task
from leadline.landings.services import TicketScorer
from leadline.review.landings.ingestion.import_log import ImportLog
from leadline.review.landings.ingestion.sources import Inbox, execute_ticket_query
from leadline.review.landings.models.tickets import Import
from leadline.review.landings.storage.ticket_copies import (
    CONTENT_COLUMNS,
    COPY_SCHEMA,
    encode_copies,
    scan_copies,
    to_stored_copies,
)
from leadline.review.options import RunOptions

_MATCHED_COLUMNS = ("printed_key", "date", "given_vessel", "catch")


def import_tickets(inbox: Inbox, scorer: TicketScorer, options: RunOptions) -> tuple[dict[str, str], list[str]]:
    """Add the files, the frames and the query's rows to `inbox.log`. Returns the species names by key, and notes."""
    for record, path in inbox.baseline_files:
        _recover_baseline_file(record, path, inbox.log, scorer, options)
    pending, species_names, notes = list(inbox.ticket_imports), dict[str, str](), []
    if options.query and (rows := execute_ticket_query(options)) is not None:
        pending.append(inbox.plan_table_import("tickets", InMemoryTable("query", rows), len(options.tickets)))
    with track_task("Reading tickets", len(pending)) as advance_task:
        for item in pending:
            try:
                batch = scorer.read_tickets(item.source, options)
                copies = to_stored_copies(batch)
                species_names |= batch.species_names
                notes += batch.notes
            except NoRowsError:
                copies = pl.DataFrame(schema=COPY_SCHEMA)
                notes.append(f"{item.source}: lists no tickets.")
            record = item.record
            record.content, record.row_count = encode_copies(copies), len(copies)
            record.repeated_tickets = options.repeated_tickets
            if not isinstance(item.source, Path):
                text = copies.select(CONTENT_COLUMNS).sort(pl.all()).write_csv()
                record.sha256 = hashlib.sha256(text.encode()).hexdigest()
            elif record.series == record.id and (original := _find_renamed_file(copies, inbox)):
                record.series = original.series
            inbox.add_import(item)
            advance_task()
    return species_names, notes


def _find_renamed_file(copies: pl.DataFrame, inbox: Inbox) -> Import | None:
    """Return the latest import whose file has left the inbox, if `copies` repeats at least half of its tickets."""
    candidates = {x.id: x for x in inbox.list_departed_files() if x.row_count and x.row_count <= 2 * len(copies)}
    if not (contents := inbox.log.load_contents(candidates.values())):
        return None
    stored = pl.concat(scan_copies(content).with_columns(id=record_id) for record_id, content in contents.items())
    repeated = stored.join(copies.lazy(), _MATCHED_COLUMNS, "semi", nulls_equal=True).group_by("id").len().collect()
    matches = [key for key, count in repeated.rows() if 2 * count >= (candidates[key].row_count or 0)]
    return candidates[max(matches)] if matches else None


def _recover_baseline_file(
    record: Import, path: Path, log: ImportLog, scorer: TicketScorer, options: RunOptions
) -> None:
    """Store the copies of a file that was imported before copies were stored, so that its changes can be detected.

    This is possible if `path` is unchanged, or has only grown. The baseline outranks these copies.
    """
    with path.open("rb") as stream:
        content = stream.read(int(record.stamp.split()[0]))
    if hashlib.sha256(content).hexdigest() != record.sha256:
        return
    copies = pl.DataFrame(schema=COPY_SCHEMA)
    with TemporaryDirectory() as directory, suppress(InputError):  # an earlier release may have accepted the file
        (original := Path(directory, path.name)).write_bytes(content)
        copies = to_stored_copies(scorer.read_tickets(original, options))
    log.set_content(record, encode_copies(copies), len(copies))

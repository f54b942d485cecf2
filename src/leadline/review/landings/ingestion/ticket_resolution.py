"""Recomputing tickets from all their copies, after imports were added, undone or redone."""

import polars as pl

from leadline.landings.services import ExclusionReason, TicketScorer, match_stored_tickets
from leadline.review.landings.ingestion.import_log import ImportLog
from leadline.review.landings.ingestion.unit_of_work import IMPORT_COLUMNS, IS_UNDONE, TicketUnitOfWork
from leadline.review.landings.models.tickets import Import
from leadline.review.landings.storage.catch_encoding import decode_catches, encode_catches
from leadline.review.landings.storage.ticket_copies import CONTENT_COLUMNS, COPY_SCHEMA, add_lookup_keys, scan_copies

_KEY_COLUMNS = ("number_key", "printed_key")


def resolve_tickets(log: ImportLog, unit: TicketUnitOfWork, scorer: TicketScorer) -> None:
    """Set each ticket that has a copy in a changed import to its current copy, or set it aside if it has none."""
    if not (changed := [record for record in (*log.added, *log.toggled) if record.kind == "tickets"]):
        return
    active = log.list_active("tickets")
    scans = {key: scan_copies(content) for key, content in log.load_contents([*active, *changed]).items()}
    changed_copies = [_scan_changed_copies(record, active, scans) for record in changed if record.id in scans]
    all_copies = [scans[x.id].with_columns(source=index) for index, x in enumerate(active) if x.id in scans]
    empty = pl.LazyFrame(schema=COPY_SCHEMA)
    keys = _list_keys(pl.concat([empty, *changed_copies]))
    copies, keys = _load_linked_copies(pl.concat([empty.with_columns(source=0), *all_copies]), keys)

    copies, catch = scorer.resolve_copies(
        copies, decode_catches(copies.with_row_index("row"), "row"), list(map(log.to_source, active))
    )
    current = copies.with_columns(encode_catches(catch, len(copies)))
    current = add_lookup_keys(current.filter(pl.col("set_aside").ne_missing(ExclusionReason.REPLACED.value)))

    for column in _KEY_COLUMNS:
        unit.fetch_tickets(keys.to_frame(column))
    stored = unit.tickets.filter(pl.col("number_key").is_in(keys.implode())).sort(IS_UNDONE, "id")[
        "id", *IMPORT_COLUMNS
    ]
    current = current.join(match_stored_tickets(stored, copies), "ticket", "left").sort("ticket")[stored.columns]
    undone = stored.join(current, "id", "anti").with_columns(set_aside=pl.lit(ExclusionReason.UNDONE.value))
    tickets = pl.concat([current, undone])
    unit.set_columns(
        "import_set", tickets.join(stored, stored.columns, "anti", nulls_equal=True, maintain_order="left")
    )


def _scan_changed_copies(record: Import, active: list[Import], scans: dict[int, pl.LazyFrame]) -> pl.LazyFrame:
    """Return the copies of `record`, except those that its file's previous version has too and so have no effect."""
    earlier = [x for x in active if x.series == record.series and x.sequence < record.sequence and x.id in scans]
    if not earlier:
        return scans[record.id]
    return scans[record.id].join(scans[earlier[-1].id], CONTENT_COLUMNS, "anti", nulls_equal=True)


def _list_keys(copies: pl.LazyFrame) -> pl.Series:
    return pl.concat(copies.select(_KEY_COLUMNS).collect().iter_columns()).unique()


def _load_linked_copies(copies: pl.LazyFrame, keys: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """Return the `copies` that `keys` reach through any chain of shared numbers, and all the keys on the way."""
    while True:
        linked = copies.filter(pl.any_horizontal(pl.col(_KEY_COLUMNS).is_in(keys.implode())))
        key_count, keys = len(keys), pl.concat([keys, _list_keys(linked)]).unique()
        if len(keys) == key_count:
            return linked.sort("source", maintain_order=True).collect(), keys

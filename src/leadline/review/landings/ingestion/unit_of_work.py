"""The tickets that a run has fetched, and its uncommitted changes to them."""

import polars as pl
from django.db.models import QuerySet

from leadline.landings.services import VIOLATIONS, ExclusionReason
from leadline.review.bulk_sql import get_schema, insert_frame, read_frame, update_from_frame
from leadline.review.landings.models.tickets import Run, Ticket

IMPORT_COLUMNS = (
    *("number", "number_is_unique", "printed_number", "agency", "date", "given_vessel", "dealer", "port"),
    *("fleet", "label", "revenue", "total_kg", "catch", "set_aside", "number_key", "printed_key", "vessel_key"),
)
SCORE_COLUMNS = (
    *("scorer_id", "day_total_kg", "port_distance_km", "p_forest", "p_boosting", "p_federal", "threshold"),
    *("likely_federal", "paper_rule", "reason", "note"),
)
FINDING_COLUMNS = (
    *("basis", "observed", "vessel", "vessel_ids", "vessel_name", "length_m", "first_day", "vms"),
    *("vms_evidence", "permit_evidence", "exemption", "finding"),
)
_COLUMNS_BY_DIRTY_FLAG = {"import_set": IMPORT_COLUMNS, "scores_set": SCORE_COLUMNS, "findings_set": FINDING_COLUMNS}
_FETCHED_COLUMNS = (  # no step reads the other columns, which are null until a step sets them
    *("id", "flagged", "was_flagged", *IMPORT_COLUMNS, "scorer_id", "day_total_kg", "p_federal", "likely_federal"),
    *("note", "basis", "observed", "vms", "vms_evidence", "finding"),
)
IS_UNDONE = pl.col("set_aside").eq_missing(ExclusionReason.UNDONE.value)  # the row remains for its reviews and history
IS_NEW = pl.col("number_before").is_null()  # in the frame of `collect_changes`


class TicketUnitOfWork:
    """A working set of tickets. Each step fetches the tickets that it needs, and must tolerate others.

    Attributes
    ----------
    tickets
        The current values, sorted by `id`. The dirty flags `import_set`, `scores_set` and `findings_set` show
        which column groups have been set.
    originals
        The stored values of the fetched tickets.
    has_all_tickets
        Whether every stored ticket has been fetched.
    """

    def __init__(self, last_run: Run | None) -> None:
        self._stored_scored_count: int = last_run.counts["tickets"] if last_run else 0
        self._max_id: int = Ticket.objects.order_by("id").values_list("id", flat=True).last() or 0
        self._schema = pl.Schema(get_schema(Ticket) | dict.fromkeys(_COLUMNS_BY_DIRTY_FLAG, pl.Boolean))
        self.originals = read_frame(Ticket.objects.filter(id=0), _FETCHED_COLUMNS)
        self.tickets = self._add_missing_columns(self.originals)
        self.has_all_tickets = not self._max_id

    @property
    def scored_tickets(self) -> pl.DataFrame:
        return self.tickets.filter(pl.col("set_aside").is_null())

    def fetch_tickets(self, selector: QuerySet[Ticket] | pl.DataFrame) -> None:
        """Fetch the stored tickets of a query set, or those that match a frame of keys as in `read_frame`."""
        if self.has_all_tickets:
            return
        queryset, keys = (Ticket.objects.all(), selector) if isinstance(selector, pl.DataFrame) else (selector, None)
        if len(ids := read_frame(queryset, ["id"], keys).unique().join(self.originals, "id", "anti").sort("id")):
            self._add_fetched(read_frame(Ticket.objects.all(), _FETCHED_COLUMNS, ids))

    def fetch_all(self) -> None:
        if not self.has_all_tickets:
            self._add_fetched(read_frame(Ticket.objects.all(), _FETCHED_COLUMNS).join(self.originals, "id", "anti"))
            self.has_all_tickets = True

    def set_columns(self, dirty_flag: str, values: pl.DataFrame) -> None:
        """Set the column group of `dirty_flag` for each `id` in `values`. A row with a null `id` is a new ticket."""
        values = values.select("id", *_COLUMNS_BY_DIRTY_FLAG[dirty_flag], pl.lit(True).alias(dirty_flag))
        values = values.cast({name: self._schema[name] for name in values.columns})
        inserts = values.filter(pl.col("id").is_null()).with_columns(id=pl.int_range(pl.len()) + self._max_id + 1)
        self._max_id += len(inserts)
        if len(updates := values.drop_nulls("id")):
            self.tickets = self.tickets.update(updates, on="id", include_nulls=True)
        self.tickets = pl.concat([self.tickets, self._add_missing_columns(inserts)])

    def find_changed_vessel_days(self) -> pl.DataFrame:
        """Return the previous and current `vessel_key` and `date` of each new or revised ticket."""
        imported = self.tickets.filter("import_set")
        versions = imported, self.originals.join(imported, "id", "semi")
        return pl.concat(frame["vessel_key", "date"] for frame in versions).drop_nulls().unique()

    def count_scored(self) -> int:
        """Return the number of scored tickets, including those that have not been fetched."""
        return self._stored_scored_count + self.tickets["p_federal"].count() - self.originals["p_federal"].count()

    def collect_changes(self) -> pl.DataFrame:
        """Return the dirty tickets with `flagged` recomputed, and each stored value as `COLUMN_before`."""
        flagged = (pl.col("likely_federal") & pl.col("finding").is_in(VIOLATIONS)).fill_null(False)
        dirty = self.tickets.filter(pl.any_horizontal(*_COLUMNS_BY_DIRTY_FLAG))
        dirty = dirty.with_columns(flagged=flagged, was_flagged=flagged | pl.col("was_flagged").fill_null(False))
        return dirty.join(self.originals, "id", "left", suffix="_before", maintain_order="left")

    def _add_fetched(self, fetched: pl.DataFrame) -> None:
        self.originals = pl.concat([self.originals, fetched])
        self.tickets = pl.concat([self.tickets, self._add_missing_columns(fetched)]).sort("id")

    def _add_missing_columns(self, tickets: pl.DataFrame) -> pl.DataFrame:
        tickets = tickets.match_to_schema(self._schema, missing_columns="insert")
        return tickets.with_columns(pl.col(*_COLUMNS_BY_DIRTY_FLAG).fill_null(False))


def save_changes(changes: pl.DataFrame, run: Run) -> None:
    """Insert the new tickets of `collect_changes`, and update the dirty column groups of the others."""
    changes = changes.with_columns(run_id=run.id)
    insert_frame(Ticket, changes.filter(IS_NEW).select(*get_schema(Ticket)))
    for tickets in changes.filter(~IS_NEW).partition_by(*_COLUMNS_BY_DIRTY_FLAG):
        columns = [name for flag, names in _COLUMNS_BY_DIRTY_FLAG.items() if tickets[flag][0] for name in names]
        update_from_frame(Ticket, tickets.select("id", "run_id", "flagged", "was_flagged", *columns))

"""Recomputing the findings that changed tickets, reference tables or pings have invalidated."""

import polars as pl

from leadline.core.errors import InputError
from leadline.core.progress import track_task
from leadline.landings.services import ComplianceChecker
from leadline.review.landings.ingestion.change_detection import InputChanges
from leadline.review.landings.ingestion.invalidation import PingInvalidationWindow, fetch_affected_tickets
from leadline.review.landings.ingestion.unit_of_work import IS_UNDONE, TicketUnitOfWork
from leadline.review.landings.storage.ping_archive import PingArchive, list_months_around

_HASHED_COLUMNS = (  # the inputs of a finding, except the pings; their hash is stored as `Ticket.basis`
    *("date", "first_day", "vessel", "vessel_ids", "name", "length_m", "listed", "shared_id"),
    *("permit_evidence", "exemption", "observed", "rules"),
)
_TRIPS_PER_BATCH = 25_000  # bounds the pings in memory


def update_findings(
    unit: TicketUnitOfWork, labels: pl.DataFrame, changes: InputChanges, archive: PingArchive
) -> list[str]:
    """Check each scored ticket whose evidence may have changed. Returns notes on the match rates of the feeds."""
    window = PingInvalidationWindow(archive, checker := changes.checker)
    affected_ids = fetch_affected_tickets(unit, labels, changes, window, checker.options.trip_days)
    trips = _build_trips(unit, affected_ids, checker).join(labels, left_on="ticket", right_on="id", how="left")
    trips = trips.with_columns(rules=pl.lit(changes.fingerprint))
    trips = trips.with_columns(basis=pl.struct(_HASHED_COLUMNS).hash().reinterpret(signed=True))
    stale = trips.filter(_has_changed("basis") | pl.col("scores_set") | window.is_invalidated(pl.col("vms_stored")))
    if not len(stale):
        return []
    batches, results = list(stale.sort("date").iter_slices(_TRIPS_PER_BATCH)), []
    with track_task("Checking VMS and permits", len(batches)) as advance_task:
        for batch in batches:
            coverage = archive.load_coverage(list_months_around(batch["date"], window.days_before, window.days_after))
            results.append(checker.check_compliance(batch, archive.load_pings(batch), coverage))
            advance_task()
    is_changed = pl.any_horizontal("scores_set", *map(_has_changed, ("basis", "vms", "vms_evidence")))
    findings = pl.concat(results).filter(is_changed).with_columns(id="ticket", vessel_name="name")
    unit.set_columns("findings_set", findings)

    def validate_matches(trips: pl.DataFrame) -> list[str]:
        month = pl.col("date").dt.month_start()
        recent = trips.filter(month.is_in(stale.select(month).to_series().unique().implode()))
        return checker.validate_matches(trips, recent.join(unit.tickets.select("vms", ticket="id"), "ticket"))

    try:
        return validate_matches(trips)
    except InputError:  # a few revised tickets may all be true violations, so use every ticket of their months
        unit.fetch_all()
        return validate_matches(_build_trips(unit, unit.tickets["id"], checker))


def _has_changed(column: str) -> pl.Expr:
    return pl.col(column).ne_missing(pl.col(f"{column}_stored"))


def _build_trips(unit: TicketUnitOfWork, ticket_ids: pl.Series, checker: ComplianceChecker) -> pl.DataFrame:
    """Return the trips of the scored tickets in `ticket_ids`. `unit` must contain each one's previous landing."""
    tickets = unit.tickets.filter(~IS_UNDONE)
    trips = checker.build_trips(tickets.select("date", "fleet", vessel="given_vessel")).with_columns(
        *tickets.select("likely_federal", "scores_set", pl.col("basis", "vms", "vms_evidence").name.suffix("_stored")),
        ticket=tickets["id"],
        vessel_ids=pl.col("ids").list.join(" "),
    )
    return trips.filter(pl.col("likely_federal").is_not_null(), pl.col("ticket").is_in(ticket_ids.implode()))

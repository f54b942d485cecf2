"""Selecting the stored findings that a run's input can affect. Selecting too many costs only time."""

from datetime import date

import numpy as np
import polars as pl

from leadline.landings.services import SECONDS_PER_DAY, ComplianceChecker
from leadline.review.landings.ingestion.change_detection import InputChanges
from leadline.review.landings.ingestion.unit_of_work import TicketUnitOfWork
from leadline.review.landings.storage.ping_archive import PingArchive, list_months_around

_MARGIN_DAYS = 3  # covers time zones, and the period needed to distinguish a feed outage from an idle night
_MIN_DATE, _MAX_DATE = date(1000, 1, 1), date(9000, 1, 1)


class PingInvalidationWindow:
    """The landing dates whose findings a run's new pings can affect.

    A finding depends on the pings from `days_before` a landing to `days_after` it. For `trip_dates`, new pings may
    lie within the trip. For `history_dates` they show only that the vessel has VMS, which matters only if the trip
    itself has no ping.
    """

    def __init__(self, archive: PingArchive, checker: ComplianceChecker) -> None:
        rules, ping_days, self._no_ping_statuses = checker.options, archive.changed_days, checker.no_ping_statuses
        self.days_before = rules.usual_days + rules.trip_days + _MARGIN_DAYS
        self.days_after = checker.min_history_days + _MARGIN_DAYS
        self.trip_dates = _expand_dates(ping_days, _MARGIN_DAYS, rules.trip_days + _MARGIN_DAYS)
        # Pings after a trip matter only if the feed has too little history before it.
        trip_starts = _expand_dates(ping_days, self.days_after + rules.trip_days, _MARGIN_DAYS)
        start_times = trip_starts.to_physical().to_numpy().astype(np.int64) * SECONDS_PER_DAY
        coverage = archive.load_coverage(list_months_around(trip_starts, self.days_before, _MARGIN_DAYS))
        history_days = coverage.count_covered_hours(start_times - rules.usual_days * SECONDS_PER_DAY, start_times) // 24
        lookahead_days = self.days_after if (history_days < self.days_after).any() else _MARGIN_DAYS
        self.history_dates = _expand_dates(ping_days, lookahead_days, self.days_before)

    def is_invalidated(self, stored_vms_status: pl.Expr) -> pl.Expr:
        lacks_pings = stored_vms_status.is_in(self._no_ping_statuses)
        has_new_history = pl.col("date").is_in(self.history_dates.implode())
        return pl.col("date").is_in(self.trip_dates.implode()) | (has_new_history & lacks_pings)


def fetch_affected_tickets(
    unit: TicketUnitOfWork, labels: pl.DataFrame, changes: InputChanges, window: PingInvalidationWindow, trip_days: int
) -> pl.Series:
    """Return the ids of the tickets to recheck, and fetch them and their possible previous landings into `unit`."""
    if changes.affects_all:
        unit.fetch_all()
    if unit.has_all_tickets:
        return unit.tickets["id"]
    trip_length = pl.duration(days=trip_days)
    dates = pl.concat([window.history_dates, changes.find_coverage_changes()])
    unit.fetch_tickets(_expand_dates(dates, trip_days, 0).to_frame("date"))

    is_relabelled = pl.col("observed").ne_missing(pl.col("observed_now")) & pl.col("set_aside").is_null()
    modified = unit.tickets.join(labels, "id", "left", suffix="_now").filter(is_relabelled | pl.col("scores_set"))
    vessel_days = pl.concat([modified["vessel_key", "date"], unit.find_changed_vessel_days()]).drop_nulls().unique()
    # Most new tickets are within the dates fetched above, and need no query by vessel.
    vessel_days = vessel_days.filter(~pl.col("date").is_in(_filter_range_starts(dates, trip_days).implode()))
    trip_spans = vessel_days.select("vessel_key", start="date", end=pl.col("date") + trip_length)
    spans = changes.expand_aliases(pl.concat([changes.find_changed_spans(), trip_spans]))
    spans = spans.with_columns(pl.col("start").fill_null(_MIN_DATE), pl.col("end").fill_null(_MAX_DATE))
    linked_spans = changes.expand_aliases(spans)  # the previous landing may be under an alias of an alias
    unit.fetch_tickets(linked_spans.select("vessel_key", date__gte=pl.col("start") - trip_length, date__lte="end"))
    tickets = unit.tickets["id", "vessel_key", "date"]
    on_dates = tickets.filter(pl.col("date").is_in(dates.implode()))
    in_spans = tickets.join(spans, "vessel_key").filter(pl.col("date").is_between("start", "end"))
    return pl.concat([modified["id"], on_dates["id"], in_spans["id"]]).unique()


def _expand_dates(dates: pl.Series, days_before: int, days_after: int) -> pl.Series:
    """Return every date from `days_before` any of `dates` to `days_after` it."""
    day_numbers = dates.to_physical().unique().to_numpy()[:, None] + np.arange(-days_before, days_after + 1)
    return pl.Series(np.unique(day_numbers)).cast(pl.Date)


def _filter_range_starts(dates: pl.Series, day_count: int) -> pl.Series:
    """Return the `dates` whose next `day_count` days are all in `dates` too."""
    is_present = (dates.dt.offset_by(f"{offset}d").is_in(dates.implode()) for offset in range(day_count + 1))
    return dates.filter(pl.select(pl.all_horizontal(is_present)).to_series())

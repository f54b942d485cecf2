"""The VMS status of each trip."""

from functools import partial

import polars as pl
from polars import col

from leadline.landings.analysis.compliance.feed_coverage import FeedCoverage
from leadline.landings.analysis.compliance.findings import StatusRule, apply_first_rule
from leadline.landings.analysis.compliance.inshore_area import InshoreArea
from leadline.landings.analysis.compliance.tracks import extract_tracks, summarise_tracks
from leadline.landings.analysis.compliance.trips import compute_day_start
from leadline.landings.domain.pings import SECONDS_PER_DAY, SECONDS_PER_HOUR, Pings
from leadline.landings.options import ComplianceRules

NO_PING_STATUSES = ("none", "silent", "unknown")  # the statuses that a trip with no ping can have
MIN_HISTORY_DAYS = 30  # a shorter feed cannot show that a vessel never reported

_NO_PINGS = "the feed has pings from other vessels and none from this one"
_LAST_PING = _NO_PINGS + ". It was last heard on {} (UTC)."
_NEXT_PING = _NO_PINGS + ". It was next heard on {} (UTC)."
_NO_HISTORY = _NO_PINGS + ", nor in the {} days of the feed before. Ids looked for: {}."
_SHARED_ID = "The vessel list also gives its id {} to another vessel."
_GAP_AT_SEA = "{} came, with a silence of {} h at sea."
_GAP_AT_REST = "{} came, all from one place, with a silence of {} h."
_GAP_INSIDE = "{} came, none outside state waters, but {} h had none."
_AT_REST = "the vessel lay at rest. It landed the day before too, and the catch may be from that trip."


def add_trip_windows(trips: pl.DataFrame, time_zone: str) -> pl.DataFrame:
    """Add a `trip` index, and the timestamps of each trip's earliest `start`, its `landing_day` and its `end`."""
    return trips.with_row_index("trip").with_columns(
        start=compute_day_start(col("first_day"), time_zone),
        landing_day=compute_day_start(col("date"), time_zone),
        end=compute_day_start(col("date") + pl.duration(days=1), time_zone),
    )


def add_vms_status(
    trips: pl.DataFrame, pings: Pings, coverage: FeedCoverage, inshore_area: InshoreArea | None, rules: ComplianceRules
) -> pl.DataFrame:
    """Add `vms` (tracked, inside, fault, silent, none or unknown) and `vms_evidence`."""
    key = ["id", "date"]  # the tickets of a split delivery share a trip
    windows = add_trip_windows(trips.drop_nulls("ids").unique(key), rules.time_zone)
    track_summary = summarise_tracks(extract_tracks(windows, pings, inshore_area), coverage, inshore_area)
    windows = _add_coverage(windows.join(track_summary, "trip", "left"), coverage, rules)
    windows = _add_ping_history(windows, coverage, rules)
    statuses = windows.select(*key, *apply_first_rule(_build_status_rules(rules, inshore_area is not None), "vms"))
    ambiguous_id = pl.format("The vessel list gives the id {} to more than one vessel.", "shared_id")
    evidence = pl.coalesce("vms_evidence", ambiguous_id, pl.lit("The ticket names no vessel, or has no date."))
    trips = trips.join(statuses, key, "left", maintain_order="left")
    return trips.with_columns(col("vms").fill_null("unknown"), evidence)


def _add_coverage(windows: pl.DataFrame, coverage: FeedCoverage, rules: ComplianceRules) -> pl.DataFrame:
    """Add whether the feed covers each trip, and the gaps in seconds before its first ping and after its last."""
    start, landing_day, end = (windows[name].to_numpy() for name in ("start", "landing_day", "end"))
    first, last = (windows[name].fill_null(windows["start"]).to_numpy() for name in ("first_time", "last_time"))
    is_covered, is_day_covered = (
        coverage.count_covered_hours(time, end) == end // SECONDS_PER_HOUR - time // SECONDS_PER_HOUR
        for time in (start, landing_day)
    )
    history_days = coverage.count_covered_hours(start - rules.usual_days * SECONDS_PER_DAY, start) // 24
    # A ticket has no time of day, so a gap is certainly part of the trip only up to the start of the landing day.
    bounds = {"gap_to_landing_day": (last, landing_day), "gap_at_start": (start, first), "gap_at_end": (last, end)}
    gaps = {name: b - a - SECONDS_PER_HOUR * coverage.count_inactive_hours(a, b) for name, (a, b) in bounds.items()}
    return windows.with_columns(covered=is_covered, day_covered=is_day_covered, history_days=history_days, **gaps)


def _add_ping_history(windows: pl.DataFrame, coverage: FeedCoverage, rules: ComplianceRules) -> pl.DataFrame:
    """For trips with no ping, add the dates of the vessel's `previous_ping` and `next_ping`."""
    ids = windows.filter(col("ping_count").is_null()).select("trip", id="ids", day=col("start") // SECONDS_PER_DAY)
    ids = ids.explode("id").sort("day")
    ping_days = coverage.list_days(ids["id"].unique().drop_nulls()).with_columns(date=col("day").cast(pl.Date))
    join = partial(ids.join_asof, ping_days.sort("day"), on="day", by="id", check_sortedness=False)
    previous = join(strategy="backward", tolerance=rules.usual_days).group_by("trip").agg(previous_ping=pl.max("date"))
    following = join(strategy="forward", tolerance=MIN_HISTORY_DAYS).group_by("trip").agg(next_ping=pl.min("date"))
    return windows.join(previous, "trip", "left").join(following, "trip", "left")


def _build_status_rules(rules: ComplianceRules, has_state_waters: bool) -> list[StatusRule]:
    """Return the rules in order of precedence. A trip can be a violation only if the feed covers all of it."""
    minutes = pl.when(col("date") >= rules.ping_minutes_from).then(float(rules.ping_minutes))
    required_interval = minutes.otherwise(float(rules.earlier_ping_minutes)) * 60
    gap_limit = required_interval + rules.max_silence_hours * SECONDS_PER_HOUR
    interval, final_gap = pl.coalesce("median_seconds_at_sea", "median_seconds"), col("gap_to_landing_day")
    is_slow = (interval > rules.slow_factor * required_interval).fill_null(True)
    is_truncated = (final_gap > gap_limit) & (col("ends_outside") | (final_gap > SECONDS_PER_DAY))
    gap_at_sea = pl.max_horizontal(0, "max_gap_at_sea", pl.when(is_truncated).then(final_gap))
    any_gap = pl.max_horizontal("max_gap", "gap_at_start", "gap_at_end")
    is_inside, is_at_rest = (col("outside_count") == 0) & has_state_waters, ~col("left_port")
    is_tracked = ~is_at_rest & ~is_inside & ~is_slow & (gap_at_sea <= gap_limit)
    is_observable = col("covered") | (col("day_covered") & (col("last_time") >= col("landing_day")))
    no_pings, has_gap = col("ping_count").is_null(), col("max_seconds") > gap_limit
    reports_later = col("next_ping").is_not_null() & (col("history_days") < MIN_HISTORY_DAYS)

    count = pl.format("{} ping{}", "ping_count", pl.when(col("ping_count") > 1).then(pl.lit("s")).otherwise(pl.lit("")))
    frequency = pl.format("every {} min", _round_to_unit(interval, 60)).fill_null("once")
    outside = pl.format("; {} lay outside state waters", "outside_count") if has_state_waters else pl.lit("")
    required_minutes = _round_to_unit(required_interval, 60)
    rate = _format_evidence("{} came {}, and one was due every {} min{}.", count, frequency, required_minutes, outside)
    return [
        (is_tracked & is_observable, "tracked", rate),
        (~col("covered"), "unknown", _format_evidence("the VMS feed is missing for some or all of the time.")),
        (no_pings & col("previous_ping").is_not_null(), "silent", _format_evidence(_LAST_PING, "previous_ping")),
        (no_pings & reports_later, "silent", _format_evidence(_NEXT_PING, "next_ping")),
        (no_pings & ~col("listed"), "unknown", "The vessel list lacks this id, and so does the VMS feed."),
        (no_pings & col("shared_id").is_not_null(), "unknown", pl.format(_SHARED_ID, "shared_id")),
        (no_pings, "none", _format_evidence(_NO_HISTORY, "history_days", col("ids").list.join(", "))),
        (gap_at_sea > gap_limit, "fault", _format_evidence(_GAP_AT_SEA, count, _round_to_unit(gap_at_sea))),
        (is_at_rest & (any_gap > gap_limit), "fault", _format_evidence(_GAP_AT_REST, count, _round_to_unit(any_gap))),
        (is_inside & has_gap, "unknown", _format_evidence(_GAP_INSIDE, count, _round_to_unit(col("max_seconds")))),
        (is_inside, "inside", _format_evidence("{} came {}, and none lay outside state waters.", count, frequency)),
        (is_slow & is_at_rest & (col("first_day") == col("date")), "unknown", _format_evidence(_AT_REST)),
        (is_slow, "fault", rate),
        (pl.lit(True), "tracked", rate),
    ]


def _format_evidence(template: str, *values: str | pl.Expr) -> pl.Expr:
    return pl.format("From {} to {}, " + template, "first_day", "date", *values)


def _round_to_unit(seconds: pl.Expr, seconds_per_unit: int = SECONDS_PER_HOUR) -> pl.Expr:
    return (seconds / seconds_per_unit).round().cast(pl.Int64)

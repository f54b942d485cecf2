"""The permits and exemptions that were in force on each trip's landing date."""

import numpy as np
import polars as pl

from leadline.core.tables import normalise_header
from leadline.landings.analysis.compliance.findings import StatusRule, apply_first_rule
from leadline.landings.analysis.compliance.vessel_ids import is_in_force
from leadline.landings.options import ComplianceRules

PERIOD_SCHEMA = pl.Schema({"id": pl.String, "kind": pl.String, "start": pl.Date, "end": pl.Date})

_STATE_KIND = r"(?i)(\b|_)state(\b|_)"
_OPEN_ACCESS = r"(?i)^(oa|open[\W_]*access.*|open)$"
_LIMITED_ENTRY = r"(?i)^(le|limited[\W_]*entry.*)$"
_VMS_EXEMPTION = r"(?i)vms|haul|outside|departure|emergency|power|in[\W_]*port"
_PERMIT_EXEMPTION = r"(?i)^(no[\W_]*)?permit"
_MIN_PEAK_PERMIT_COUNT = 10  # with fewer permits, a sudden drop does not show that the file is out of date


def add_permit_status(trips: pl.DataFrame, permits: pl.DataFrame | None, rules: ComplianceRules) -> pl.DataFrame:
    """Add `permit` (held, not_needed, lapsed, missing or unknown) and `permit_evidence`."""
    is_absent, applies_to_all = permits is None, rules.permit_rule == "all"
    permits = pl.DataFrame(schema=PERIOD_SCHEMA) if permits is None else permits
    periods = _join_periods(trips, _filter_permit_kinds(permits, rules))
    is_limited_entry = ~pl.col("kind").str.contains(_OPEN_ACCESS).fill_null(False)
    held = _select_latest_period(periods.filter(is_in_force(pl.col("date"))), "held")
    ended = _select_latest_period(periods.filter(is_limited_entry & (pl.col("end") < pl.col("date"))), "ended")
    frame = trips.with_row_index("trip").join(held, "trip", "left").join(ended, "trip", "left").sort("trip")

    fleet = pl.col("fleet").fill_null("")
    is_lapsed = (pl.col("date") - pl.col("ended_end")).dt.total_days() <= rules.lapsed_days
    is_required = fleet.str.contains(_LIMITED_ENTRY) | applies_to_all
    is_open_access = fleet.str.contains(_OPEN_ACCESS) & (is_absent and not applies_to_all)
    is_covered = pl.lit(find_covered_days(permits, trips["date"], rules))
    status_rules: list[StatusRule] = [
        (pl.lit(rules.permit_rule == "none"), "not_needed", "The rules ask for no permit."),
        (pl.col("ids").is_null(), "unknown", "The vessel is not identified."),
        (pl.col("held").is_not_null(), "held", pl.format("Permit in force: {}.", "held")),
        (is_open_access, "not_needed", "The ticket says open access, which needs no permit."),
        (pl.lit(is_absent), "unknown", "No permits were given."),
        (~is_covered, "unknown", "The permits file does not cover the landing day."),
        (~pl.col("listed") & (is_required | is_lapsed), "unknown", "The vessel list lacks this id."),
        (is_lapsed, "lapsed", pl.format("No permit was in force. The last one had ended: {}.", "ended")),
        (is_required, "missing", "The vessel needs a permit, and the file shows none in force for it."),
        (pl.lit(True), "not_needed", "The vessel held no limited-entry permit, and an open-access vessel needs none."),
    ]
    return trips.hstack(frame.select(apply_first_rule(status_rules, "permit")))


def add_exemptions(trips: pl.DataFrame, exemptions: pl.DataFrame | None) -> pl.DataFrame:
    """Add `exemption` (a description of those in force), `waives_vms` and `waives_permit`."""
    periods = _join_periods(trips, pl.DataFrame(schema=PERIOD_SCHEMA) if exemptions is None else exemptions)
    is_vms, is_permit = (pl.col("kind").fill_null("").str.contains(x) for x in (_VMS_EXEMPTION, _PERMIT_EXEMPTION))
    periods = periods.filter(is_in_force(pl.col("date")))
    waivers = periods.group_by("trip").agg(
        exemption=_format_period().unique().sort().str.join("; "),
        waives_vms=(is_vms | ~is_permit).any(),
        waives_permit=(is_permit | ~is_vms).any(),
    )
    trips = trips.with_row_index("trip").join(waivers, "trip", "left", maintain_order="left").drop("trip")
    return trips.with_columns(pl.col("waives_vms", "waives_permit").fill_null(False))


def find_covered_days(permits: pl.DataFrame, dates: pl.Series, rules: ComplianceRules) -> pl.Series:
    """Return whether a permit is in force on each of `dates`, and at least half the peak count within a year."""
    permits = _filter_permit_kinds(permits, rules)
    days = dates.to_physical().fill_null(strategy="min").fill_null(0).to_numpy()
    if not len(days):
        return pl.Series(dtype=pl.Boolean)
    window = np.arange(days.min() - 365, days.max() + 366)
    starts, ends = (np.sort(permits[name].to_physical().drop_nulls().to_numpy()) for name in ("start", "end"))
    counts = permits["start"].null_count() + np.searchsorted(starts, window, "right") - np.searchsorted(ends, window)
    peaks = pl.Series(counts).rolling_max(731, min_samples=1, center=True).to_numpy()
    is_covered = (counts > 0) & ((peaks < _MIN_PEAK_PERMIT_COUNT) | (counts >= peaks / 2))
    return pl.Series(is_covered[days - window[0]])


def _filter_permit_kinds(permits: pl.DataFrame, rules: ComplianceRules) -> pl.DataFrame:
    if not rules.permit_kinds:
        return permits.filter(~pl.col("kind").str.contains(_STATE_KIND).fill_null(False))
    accepted_keys = set(map(normalise_header, rules.permit_kinds))
    kinds = [kind for kind in permits["kind"].drop_nulls().unique() if normalise_header(kind) in accepted_keys]
    return permits.filter(pl.col("kind").is_in(kinds))


def _join_periods(trips: pl.DataFrame, periods: pl.DataFrame) -> pl.DataFrame:
    return trips.select("date", id="ids").with_row_index("trip").explode("id").join(periods, on="id")


def _format_period() -> pl.Expr:
    start, end = pl.format("from {}", "start"), pl.format("to {}", "end").fill_null("with no end")
    return pl.concat_str("kind", start, end, separator=" ", ignore_nulls=True)


def _select_latest_period(periods: pl.DataFrame, column: str) -> pl.DataFrame:
    latest = periods.sort("end", "start", "kind", nulls_last=True).unique("trip", keep="last")
    return latest.select("trip", _format_period().alias(column), pl.col("end").alias(f"{column}_end"))

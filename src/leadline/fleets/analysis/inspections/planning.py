"""Extending a plan with new arrivals, without changing earlier decisions."""

import secrets
from dataclasses import replace
from datetime import date

import polars as pl

from leadline.core.errors import SettingError
from leadline.fleets.analysis.inspections import sampling
from leadline.fleets.analysis.inspections.record import DECISION_SCHEMA, DrawRound, PlanRecord
from leadline.fleets.domain.normalisation import build_location_key, map_distinct
from leadline.fleets.options import PlanOptions

_PLAN_COLUMNS = [*(name for name in DECISION_SCHEMA if name != "vessel"), "round"]
_MAX_PERIOD_DAYS = 731


def is_low_risk(options: PlanOptions) -> pl.Expr:
    """Test for a fleet that is unrated, or rated below `options.low_risk`."""
    return pl.col("fleet_share").fill_null(-1) < options.low_risk


def extend_plan(record: PlanRecord, arrivals: pl.DataFrame, inspections: int, options: PlanOptions) -> PlanRecord:
    """Return `record` with a new round for the undecided `arrivals`, if any inspections remain."""
    if options.expected_arrivals or options.until:
        record = replace(record, expected_arrivals=options.expected_arrivals, until=options.until)
    new = arrivals.filter(_match_decisions(arrivals, record.collect_decisions(), options.slip_days).is_null())
    new = new.filter(pl.col("date") <= (record.until or date.max)).sort("date", "port", "vessel")
    if len(imported := new.drop_nulls("inspect")):
        record = record.append_round(DrawRound(None, 0, {}, _select_decision_columns(imported)))
    new, decided = new.filter(pl.col("inspect").is_null()), record.collect_decisions()
    remaining_count = inspections - int(decided["inspect"].sum())
    if new.is_empty() or remaining_count <= 0:
        return record
    # Risk is normalised over all arrivals so far, so that a probability does not depend on the size of its round.
    all_arrivals = pl.concat(frame.select("date", "fleet_share", low=is_low_risk(options)) for frame in (new, decided))
    due_count = inspections * _compute_elapsed_share(all_arrivals["date"], record)
    risk = all_arrivals["fleet_share"].fill_null(0).to_numpy()
    planned = sampling.compute_inclusion_probabilities(risk, all_arrivals["low"].to_numpy(), due_count, options.reserve)
    chance = sampling.rescale_inclusion_probabilities(planned[: len(new)], remaining_count, inspections - due_count)
    seed = secrets.randbits(128) if options.seed is None else options.seed + len(record.rounds)
    settings = {"inspections": inspections, "reserve": options.reserve, "low_risk": options.low_risk}
    decisions = _select_decision_columns(new.with_columns(chance=chance, inspect=False))
    return record.append_round(DrawRound(str(seed), remaining_count, settings, decisions).draw_inspections())


def _select_decision_columns(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(list(DECISION_SCHEMA)).cast(DECISION_SCHEMA)


def _compute_elapsed_share(dates: pl.Series, record: PlanRecord) -> float:
    """Return the share of the period that arrivals on `dates` cover."""
    if record.expected_arrivals:
        return min(1, len(dates) / record.expected_arrivals)
    if not record.until:
        return 1
    first_date, last_date = dates.sort().gather([0, -1])
    period_days = (record.until - first_date).days + 1
    if period_days > _MAX_PERIOD_DAYS:  # otherwise one mistyped year would assign every inspection at once
        problem = f"The first arrival, on {first_date}, is more than two years before --until"
        raise SettingError(problem, "Check both dates, or use --expected-arrivals")
    return min(1.0, float(((last_date - first_date).days + 1) / period_days))


def _match_decisions(arrivals: pl.DataFrame, decisions: pl.DataFrame, slip_days: int) -> pl.Series:
    """Return the index in `decisions` of each arrival's port call, or null.

    The dates may differ by `slip_days`. Otherwise a vessel could get a new draw by changing its notice.
    """
    if decisions.is_empty():
        return pl.repeat(None, len(arrivals), dtype=pl.UInt32, eager=True)
    arrivals, decisions = (
        frame.select("vessel", "date", port=map_distinct(frame["port"], build_location_key)).with_row_index(name)
        for name, frame in {"arrival": arrivals, "decision": decisions}.items()
    )
    exact = arrivals.join(decisions, on=["vessel", "port", "date"]).select("arrival", "decision")
    unmatched_decisions = decisions.join(exact, on="decision", how="anti")
    candidates = arrivals.join(exact, on="arrival", how="anti").join(unmatched_decisions, on=["vessel", "port"])
    day_difference = (pl.col("date") - pl.col("date_right")).dt.total_days().abs()
    candidates = candidates.filter(day_difference <= slip_days).sort(day_difference, "date", "decision")
    matches, used_decisions = dict[int, int](), set[int]()
    for arrival, decision in candidates.select(exact.columns).rows():
        if arrival not in matches and decision not in used_decisions:
            matches[arrival] = decision
            used_decisions.add(decision)
    pairs = pl.concat([exact, pl.DataFrame([list(matches), list(matches.values())], exact.schema, orient="col")])
    return arrivals["arrival"].replace_strict(*pairs.unique("arrival"), default=None, return_dtype=pl.UInt32)


def build_plan_table(record: PlanRecord, arrivals: pl.DataFrame, slip_days: int) -> pl.DataFrame:
    """Return `arrivals` with their decisions, followed by the decided arrivals that are no longer listed.

    `round` is null for an arrival after the period, or for which no inspection remained. A rerun can draw it.
    """
    decisions = record.collect_decisions().with_row_index()
    indices = _match_decisions(arrivals, decisions, slip_days)
    stored = decisions.select("index", "chance", "inspect", "round", stored_share="fleet_share", stored_basis="basis")
    listed = arrivals.drop("chance", "inspect").with_columns(index=indices)
    if_undecided = pl.when(pl.col("round").is_null())
    listed = listed.join(stored, on="index", how="left", maintain_order="left").with_columns(
        fleet_share=if_undecided.then("fleet_share").otherwise("stored_share"),
        basis=pl.coalesce("stored_basis", "basis"),
        chance=if_undecided.then(0.0).otherwise("chance"),
        inspect=pl.col("inspect").fill_null(False),
    )
    unlisted = decisions.filter(~pl.col("index").is_in(indices.drop_nulls().implode()))
    table = pl.concat(frame.select(_PLAN_COLUMNS) for frame in (listed, unlisted))
    table = table.with_columns(pl.col("port").first().over(map_distinct(table["port"], build_location_key)))
    return table.drop(name for name in ("imo", "name") if not table[name].count())


def summarise_allocation(table: pl.DataFrame) -> pl.DataFrame:
    """Return the arrivals, the expected inspections and the drawn inspections of each port and fleet."""
    allocation = table.group_by("port", "flag", "gear", "basis", "fleet_share").agg(
        arrivals=pl.len(), expected=pl.col("chance").sum().round(3), inspections=pl.col("inspect").sum()
    )
    return allocation.sort("port", -pl.col("expected"), "flag", "gear", "basis", "fleet_share")

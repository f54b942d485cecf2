"""Scoring the tickets that a run has added or changed."""

import polars as pl

from leadline.landings.services import TicketScorer
from leadline.review.landings.ingestion.unit_of_work import SCORE_COLUMNS, TicketUnitOfWork
from leadline.review.landings.models.tickets import MIN_THRESHOLD
from leadline.review.landings.storage.catch_encoding import decode_catches
from leadline.review.options import RunOptions


def score_changed_tickets(unit: TicketUnitOfWork, scorer: TicketScorer, version_id: int, options: RunOptions) -> None:
    """Score new and revised tickets, and the other tickets of their old and new vessel-days; or all, with `rescore`."""
    if options.rescore:
        unit.fetch_all()
        tickets = unit.tickets
    else:
        unit.fetch_tickets(days := unit.find_changed_vessel_days())
        tickets = unit.tickets.join(days.with_columns(is_changed_day=True), days.columns, "left", maintain_order="left")
        tickets = tickets.filter(pl.col("import_set") | pl.col("is_changed_day"))
    excluded = tickets.filter(pl.col("set_aside").is_not_null())
    frames = [excluded.select("id", *(pl.lit(None).alias(name) for name in SCORE_COLUMNS))]
    if len(tickets := tickets.filter(pl.col("set_aside").is_null())):
        table, catch = to_scoring_input(tickets)
        scores = scorer.score_tickets(table.drop("day_total_kg"), catch, options, explain_from=MIN_THRESHOLD)
        frames.append(scores.with_columns(tickets["id"], scorer_id=version_id).select("id", *SCORE_COLUMNS))
    unit.set_columns("scores_set", pl.concat(frames, how="vertical_relaxed"))


def to_scoring_input(tickets: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Convert stored tickets to the `tickets` and `catch` arguments of `TicketScorer`."""
    table = tickets.select("date", "port", "label", "total_kg", "day_total_kg", vessel="given_vessel")
    return table, decode_catches(tickets.with_row_index("row"), "row")

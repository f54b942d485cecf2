"""Model health: the accuracy on newly observed trips, and the drift of the catch mix."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import cast

import polars as pl

from leadline.core.formatting import format_percent
from leadline.core.ml.metrics import compute_proportion_interval
from leadline.landings.services import ObservedMetrics, TicketScorer, has_catch_note
from leadline.review.bulk_sql import read_frame
from leadline.review.landings.ingestion.scoring import to_scoring_input
from leadline.review.landings.ingestion.unit_of_work import TicketUnitOfWork
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.storage.catch_encoding import decode_catches
from leadline.review.options import RunOptions
from leadline.review.results import CatchMix, ModelHealth, SpeciesShare

_RECENT_DAYS = 30
_MAX_OBSERVED_COUNT = 500  # the latest tickets; older ones would mask a drop in accuracy
_MIN_COMPARED_COUNT = 50  # tickets in each period
_MIN_SHARE_SHIFT = 0.10  # in a species' mean share of ticket weight
_MIN_Z_SCORE = 4
_MAX_NOVEL_FRACTION = 0.05  # of recent tickets


def assess_model_health(
    unit: TicketUnitOfWork,
    labels: pl.DataFrame,
    scorer: TicketScorer,
    version_id: int,
    species_names: Mapping[str, str],
    options: RunOptions,
) -> ModelHealth:
    """Compute the health checks. `labels` has the `id` and `observed` label of each labelled ticket."""
    labelled = unit.scored_tickets.join(labels, "id", suffix="_now", maintain_order="left")
    tickets, catch = to_scoring_input(labelled.with_columns(label="observed_now"))
    observed = scorer.evaluate_tickets(tickets, catch, options, _MAX_OBSERVED_COUNT)
    mix = _compare_catch_mix(unit, scorer, version_id, species_names, options)
    return {"observed": observed, "mix": mix, "warnings": list(_format_warnings(observed, mix))}


def _format_warnings(observed: ObservedMetrics | None, mix: CatchMix | None) -> Iterator[str]:
    """These texts are stored in `Run.health`, so rewording one makes the next run store a new `Run`."""
    if observed and observed["accuracy"]["high"] < observed["training_accuracy"]:
        actual, expected = format_percent(observed["accuracy"]["value"]), format_percent(observed["training_accuracy"])
        yield f"Accuracy has fallen to {actual} on newly observed trips, from {expected} in training."
    if observed and observed["false_flags"]["low"] > (rate := observed["false_flag_rate"]):
        actual, expected = format_percent(observed["false_flags"]["value"], 2), format_percent(rate, 2)
        yield f"{actual} of newly observed state trips look federal, and the thresholds allow {expected}."
    if mix and (shifted := [share for share in mix["species"] if share["shifted"]]):
        shifts = ("{name} from {before:.0%} to {now:.0%}".format(**share) for share in shifted)
        yield f"The catch mix has shifted against {mix['against']}: {', '.join(shifts)}."
    if mix and mix["unlike"]["low"] > _MAX_NOVEL_FRACTION:
        yield f"{format_percent(mix['unlike']['value'], 0)} of recent catches are unlike any observed one."


def _compare_catch_mix(
    unit: TicketUnitOfWork, scorer: TicketScorer, version_id: int, species_names: Mapping[str, str], options: RunOptions
) -> CatchMix | None:
    """Compare the recent days with the same days a year earlier or, if those have too few tickets, the whole year."""
    if not (end := _find_latest_date(unit)):
        return None
    start, year = end - timedelta(_RECENT_DAYS - 1), timedelta(365)
    unit.fetch_tickets(Ticket.objects.filter(date__range=(start, end)))
    recent = unit.scored_tickets.filter(pl.col("date").is_between(start, end))
    baseline, baseline_name = _read_catches(unit, start - year, end - year), "the same days a year before"
    if len(baseline) < _MIN_COMPARED_COUNT:
        baseline, baseline_name = _read_catches(unit, start - year, start - timedelta(1)), "earlier tickets"
    has_current_scores = not (recent["scorer_id"] != version_id).any()
    notes = (recent if has_current_scores else scorer.score_tickets(*to_scoring_input(recent), options))["note"]
    novel_share = compute_proportion_interval(int(has_catch_note(notes).sum()), len(recent))
    if min(len(recent), len(baseline)) < _MIN_COMPARED_COUNT:
        return {"to": str(end), "unlike": novel_share, "species": []}
    shares = _compute_shares(recent).join(_compute_shares(baseline), "species", "full", coalesce=True, suffix="_before")
    shift = (pl.col("mean") - pl.col("mean_before")).abs()
    standard_error = (pl.col("variance") + pl.col("variance_before")).sqrt()
    largest_shifts = shares.fill_null(0).sort(shift.round(9), "species", descending=True).head(8)
    species = largest_shifts.select(
        name=pl.col("species").replace(species_names),
        now=pl.col("mean").round(4),
        before=pl.col("mean_before").round(4),
        shifted=(shift >= _MIN_SHARE_SHIFT) & (shift >= _MIN_Z_SCORE * standard_error),
    )
    species_shares = cast(list[SpeciesShare], species.to_dicts())
    return {"to": str(end), "unlike": novel_share, "species": species_shares, "against": baseline_name}


def _read_catches(unit: TicketUnitOfWork, start: date, end: date) -> pl.DataFrame:
    """Return `id` and `catch` for a date range, without fetching its many tickets into `unit`."""
    fetched = unit.scored_tickets.filter(pl.col("date").is_between(start, end))["id", "catch"]
    if unit.has_all_tickets:
        return fetched
    stored = read_frame(Ticket.objects.filter(date__range=(start, end), set_aside=None), fetched.columns)
    return pl.concat([fetched, stored.join(unit.tickets, "id", "anti")]).sort("id")


def _find_latest_date(unit: TicketUnitOfWork) -> date | None:
    """Return the latest landing date, skipping the latest 0.1% of tickets, which may have a mistyped year."""
    if not (ticket_count := unit.count_scored()):
        return None
    revised_count = len(unit.originals.join(unit.tickets.filter("import_set"), "id", "semi"))
    newest_first = Ticket.objects.filter(set_aside=None, date__isnull=False).order_by("-date")
    unit.fetch_tickets(newest_first[: ticket_count // 1000 + 1 + revised_count])
    return cast(date, unit.scored_tickets["date"].sort()[-1 - ticket_count // 1000])


def _compute_shares(tickets: pl.DataFrame) -> pl.DataFrame:
    """Return each species' `mean` share of ticket weight, and the `variance` of that mean."""
    lines = decode_catches(tickets).with_columns(share=pl.col("kg") / pl.col("kg").sum().over("id"))
    mean, mean_square = ((pl.col("share") ** power).sum() / len(tickets) for power in (1, 2))
    variance = (mean_square - mean**2).abs() / len(tickets)
    return lines.group_by(pl.col("species").cast(pl.String)).agg(mean=mean, variance=variance)

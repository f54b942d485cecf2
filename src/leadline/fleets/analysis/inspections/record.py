"""The record of a plan: its period, and every round of its draw."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import polars as pl

from leadline.fleets.analysis.inspections.sampling import draw_systematic_sample

DECISION_SCHEMA = pl.Schema(
    dict.fromkeys(("vessel", "mmsi", "imo", "name", "port"), pl.String)
    | {"date": pl.Date, "flag": pl.String, "gear": pl.String, "fleet_share": pl.Float64}
    | {"basis": pl.String, "chance": pl.Float64, "inspect": pl.Boolean}
)


@dataclass(frozen=True)
class DrawRound:
    seed: str | None  # None for decisions that were imported from the arrivals table
    remaining_count: int  # the unassigned inspections before this round
    settings: dict[str, float]
    decisions: pl.DataFrame  # with DECISION_SCHEMA

    def draw_inspections(self) -> Self:
        """Return this round with `inspect` drawn from its seed and probabilities."""
        if self.seed is None:
            return self
        is_selected = draw_systematic_sample(self.decisions, int(self.seed), self.remaining_count)
        return replace(self, decisions=self.decisions.with_columns(is_selected))


@dataclass(frozen=True)
class PlanRecord:
    expected_arrivals: int | None = None
    until: date | None = None
    rounds: tuple[DrawRound, ...] = ()

    def append_round(self, draw_round: DrawRound) -> Self:
        return replace(self, rounds=(*self.rounds, draw_round))

    def collect_decisions(self) -> pl.DataFrame:
        """Return the decisions of all rounds, with the one-based `round` number."""
        frames = [pl.DataFrame(schema=DECISION_SCHEMA), *(draw_round.decisions for draw_round in self.rounds)]
        return pl.concat(frame.with_columns(round=pl.lit(number, pl.Int64)) for number, frame in enumerate(frames))

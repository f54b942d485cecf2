"""The result of the monthly job. The counts and the health checks are also stored, under these keys."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import polars as pl

from leadline.core.ml.metrics import Proportion
from leadline.core.results import DisplayMixin, Result, Summary
from leadline.landings.services import ObservedMetrics


class RunCounts(TypedDict):
    """`tickets` and `flags` are totals for the database. The other keys count the changes of one run."""

    new: int
    revised: int
    scored: int
    raised: int
    withdrawn: int
    tickets: int
    flags: int
    pings: int


class SpeciesShare(TypedDict):
    """A species' mean share of ticket weight, in the recent period and in the baseline period."""

    name: str
    now: float
    before: float
    shifted: bool


class CatchMix(TypedDict):
    """The 30 days ending at `to`. `unlike` counts novel catches, and `against` names the baseline period."""

    to: str
    unlike: Proportion
    species: list[SpeciesShare]
    against: NotRequired[str]


class ModelHealth(TypedDict):
    """The health checks. `observed` and `mix` are None where there are no tickets to compute them from."""

    observed: ObservedMetrics | None
    mix: CatchMix | None
    warnings: list[str]


class RunSummary(Summary):
    changed: bool
    counts: RunCounts
    health: ModelHealth


@dataclass(frozen=True, repr=False)
class Outcome(Result[RunSummary]):
    """The result of `run`. Printing it gives the CLI's output.

    Attributes
    ----------
    summary
        The attributes below, as a dictionary of JSON values.
    changed
        Whether the run wrote to the database.
    counts
        The run's new, revised and scored tickets, net added pings, and raised and withdrawn flags; and the totals.
    health
        The accuracy on newly observed trips, the drift of the catch mix, and any warnings about them.
    notes
        Diagnostics: the files that were read, and how well they matched.
    simulated
        Whether the model was trained on simulated data.
    """

    @property
    def changed(self) -> bool:
        return self.summary["changed"]

    @property
    def counts(self) -> RunCounts:
        return self.summary["counts"]

    @property
    def health(self) -> ModelHealth:
        return self.summary["health"]

    @property
    def simulated(self) -> bool:
        return self.summary["simulated"]

    def format_summary_lines(self) -> list[str]:
        changes_template = (
            "Stored {new:,} new tickets, {revised:,} revised ones and {pings:,} pings, and scored {scored:,} "
            "tickets. Raised {raised:,} flags and withdrew {withdrawn:,}."
        )
        counts = {**self.counts, "pings": max(self.counts["pings"], 0)}
        return [
            changes_template.format(**counts) if self.changed else "Nothing is new, and nothing was changed.",
            *([f"Removed {-self.counts['pings']:,} pings."] if self.counts["pings"] < 0 else []),
            "The database holds {tickets:,} scored tickets and {flags:,} flags.".format(**self.counts),
            *(f"Warning: {warning}" for warning in self.health["warnings"]),
        ]


@dataclass(frozen=True, repr=False)
class Imports(DisplayMixin):
    """The result of `list_imports`. Printing it gives the CLI's output.

    Attributes
    ----------
    table
        One row per import: `id`, `time`, `kind` (tickets or pings), `status`, `count` and `source`.
    """

    table: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        template = "{:>5}  {:16}  {:7}  {:11}  {:>11}  {}"
        lines = [
            template.format(
                import_id, f"{time:%Y-%m-%d %H:%M}", kind, status, "" if count is None else f"{count:,}", source
            )
            for import_id, time, kind, status, count, source in self.table.rows()
        ]
        header = template.format("id", "time (UTC)", "kind", "status", "count", "source")
        return [header, *lines] if lines else ["Nothing has been imported."]

"""The results of the commands. Printing one gives the text that the CLI shows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from leadline.core.results import ReportResult, Result
from leadline.landings import messages
from leadline.landings.domain.recipe import Recipe
from leadline.landings.domain.summaries import GroupSummary, PrepareSummary, ScoreSummary, TrainSummary

if TYPE_CHECKING:
    from leadline.landings import Model


@dataclass(frozen=True, repr=False)
class Prepared(Result[PrepareSummary]):
    """The result of `prepare`. As an input of `train`, `score` or `group`, it supplies its table and its recipe.

    Attributes
    ----------
    summary
        The numbers of tickets, species and labels.
    set_aside
        The `file`, `row`, `ticket` and `reason` of each ticket that was set aside or has no label.
    table
        One row per ticket, with one weight column per species.
    recipe
        The filters, column mapping, species names and port distances that were used.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame
    recipe: Recipe

    def format_summary_lines(self) -> list[str]:
        labels = "{federal:,} federal, {state:,} state, {unlabelled:,} unlabelled"
        return [f"{{tickets:,}} tickets and {{species:,}} species: {labels}.".format(**self.summary)]


@dataclass(frozen=True, repr=False)
class Trained(ReportResult[TrainSummary]):
    """The result of `train`. `score` accepts it as a model, and `to_html` renders its report.

    Attributes
    ----------
    summary
        The content of `metrics.json`: the selected models, the thresholds and the held-out metrics.
    set_aside
        The `file`, `row`, `ticket` and `reason` of each ticket that was set aside or has no label.
    model
        The trained model.
    """

    set_aside: pl.DataFrame
    model: "Model"

    def format_summary_lines(self) -> list[str]:
        return messages.format_training_summary(self.summary)


@dataclass(frozen=True, repr=False)
class Scored(Result[ScoreSummary]):
    """The result of `score`.

    Attributes
    ----------
    summary
        The numbers of flags and findings, the expected number of false flags, and the thresholds.
    set_aside
        The `file`, `row`, `ticket` and `reason` of each ticket that was set aside.
    table
        One row per ticket: its probabilities, flags, reason, note and any finding, then its carried columns.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        return messages.format_scoring_summary(self.summary)


@dataclass(frozen=True, repr=False)
class Grouped(ReportResult[GroupSummary]):
    """The result of `group`. `to_html` renders its report.

    Attributes
    ----------
    summary
        The content of `metrics.json`: the size and species frequencies of each group.
    set_aside
        The `file`, `row`, `ticket` and `reason` of each ticket that was set aside.
    table
        One row per ticket, with its `group` and `membership`.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        template = "Group {group}: {tickets:,} tickets, most often with {}."
        return [template.format(messages.format_common_species(group), **group) for group in self.summary["groups"]]

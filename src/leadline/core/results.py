"""Base classes for the results of commands, and their display in a terminal or notebook."""

from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NotRequired, TypedDict, TypeVar

import polars as pl

from leadline.core.io.atomic import stage_directory
from leadline.core.progress import track_task
from leadline.core.provenance import SIMULATED_WARNING

if TYPE_CHECKING:
    from leadline.core.reports.page import Page


class Summary(TypedDict):
    """The keys common to all summaries. Each command's summary type extends this one."""

    simulated: bool
    notes: list[str]
    warnings: NotRequired[list[str]]


SummaryT = TypeVar("SummaryT", bound=Summary, covariant=True)


class DisplayMixin:
    """Text and HTML representations, from `format_summary_lines`, `warnings` and optional `notes` and `table`."""

    def format_summary_lines(self) -> list[str]:
        """Return the main findings, one sentence per line."""
        raise NotImplementedError

    def warnings(self) -> list[str]:
        """Return the warnings about the reliability of this result."""
        return []

    def __repr__(self) -> str:
        return "\n".join([*getattr(self, "notes", ()), "", *self.format_summary_lines(), *self.warnings()])

    def _repr_html_(self) -> str:
        table = getattr(self, "table", None)
        notes = "".join(f"<li>{escape(note)}</li>" for note in getattr(self, "notes", ()))
        parts = [
            *(f"<p>{escape(line)}</p>" for line in self.format_summary_lines()),
            *(f"<p><strong>{escape(line)}</strong></p>" for line in self.warnings()),
            table._repr_html_() if isinstance(table, pl.DataFrame) else "",
        ]
        return f"{''.join(parts)}<details><summary>What was read</summary><ul>{notes}</ul></details>"


@dataclass(frozen=True, repr=False)
class Result(DisplayMixin, Generic[SummaryT]):
    """A result whose statistics are in `summary`, a typed dictionary of JSON values."""

    summary: SummaryT

    @property
    def notes(self) -> tuple[str, ...]:
        """Diagnostics: the columns that were read, the join statistics and the excluded rows."""
        return tuple(self.summary["notes"])

    def warnings(self) -> list[str]:
        """Return the warnings about the reliability of this result.

        Returns
        -------
        list[str]
            One message per warning. The first says so if the data is simulated.
        """
        return collect_warnings(self.summary)


@dataclass(frozen=True, repr=False)
class ReportResult(Result[SummaryT]):
    """A result with an HTML report. `page_factory` must be picklable, and is called only when needed."""

    page_factory: Callable[[], "Page"] = field(kw_only=True, compare=False)

    def to_html(self) -> str:
        """Render the report.

        Returns
        -------
        str
            The self-contained HTML document that the command writes as `report.html`.
        """
        from leadline.core.reports.page import render_page

        return render_page(self.page_factory())


def save_report(result: ReportResult[Summary], output_directory: Path | None) -> None:
    """Write `metrics.json` and `report.html`, unless `output_directory` is None."""
    if output_directory is not None:
        from leadline.core.reports.page import write_report

        # The task is outermost, so that an OSError from a progress callback is not reported as a write error.
        with track_task("Writing the report"), stage_directory(output_directory) as staging_directory:
            write_report(staging_directory, result.summary, result.page_factory())


def collect_warnings(summary: Summary) -> list[str]:
    return [SIMULATED_WARNING] * summary["simulated"] + list(summary.get("warnings", ()))

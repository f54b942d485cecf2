"""The result of each command. Its `repr` is the text that the CLI prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from leadline.core.formatting import format_number, format_percent, format_range
from leadline.core.results import ReportResult, Result
from leadline.otoliths import messages
from leadline.otoliths.domain.summaries import AgreeSummary, ErrorSummary, PredictSummary, ReadSummary, TrainSummary

if TYPE_CHECKING:
    from leadline.otoliths import Model


@dataclass(frozen=True, repr=False)
class Read(Result[ReadSummary]):
    """The result of `read`. It can be the input of `train` or `predict`.

    Attributes
    ----------
    summary
        The counts of scans, fish, aged fish and reference scans.
    set_aside
        The excluded and unmatched items, with the columns `file`, `row`, `id` and `reason`.
    table
        One row per scan, with its metadata, measurements and spectrum.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        text = "{scans:,} rows: {fish:,} fish ({aged:,} with a read age) and {references:,} reference scans."
        return [text.format(**self.summary)]


@dataclass(frozen=True, repr=False)
class Trained(ReportResult[TrainSummary]):
    """The result of `train`. It can be the model of `predict`, or the table of `agree` or `error`.

    Attributes
    ----------
    summary
        The contents of `metrics.json`.
    set_aside
        The excluded and unmatched items, with the columns `file`, `row`, `id` and `reason`.
    model
        The trained model.
    table
        One row per fish, with its read age, out-of-fold age and interval.
    """

    set_aside: pl.DataFrame
    model: "Model"
    table: pl.DataFrame

    def warnings(self) -> list[str]:
        return messages.collect_training_warnings(self.summary)

    def format_summary_lines(self) -> list[str]:
        summary = self.summary
        lines = [f"Trained on {summary['fish']:,} fish. {messages.describe_model(summary)}"]
        all_scores = summary["out_of_fold"], summary["holdout"], summary["years_held_out"]
        for title, scores in zip(("Out of fold", "Held-out fish", "Each year held out"), all_scores, strict=True):
            if scores:
                coverage = f"{summary['level']:.0%} intervals hold {format_percent(scores['coverage']['value'], 0)}"
                lines.append(f"{title}: {messages.format_accuracy(scores)}; the {coverage}.")
        return lines


@dataclass(frozen=True, repr=False)
class Predicted(ReportResult[PredictSummary]):
    """The result of `predict`. It can be the table of `agree` or `error`.

    Attributes
    ----------
    summary
        The counts of flagged and selected fish, the drift charts, and the outcome of the check sample.
    set_aside
        The excluded and unmatched items, with the columns `file`, `row`, `id` and `reason`.
    table
        One row per fish, with its predicted age, interval and `needs_reader`.
    report
        The path of `report.html`, if one was written.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame
    report: Path | None

    def warnings(self) -> list[str]:
        return messages.collect_model_warnings(self.summary)

    def format_summary_lines(self) -> list[str]:
        summary = self.summary
        lines = [f"Aged {summary['fish']:,} fish; {summary['needs_reader']:,} need a reader."]
        lines += [
            f"  {count:,} {messages.FLAG_DESCRIPTIONS[key]}." for key, count in summary["doubts"].items() if count
        ]
        if count := summary["picked"]:
            fraction = summary["expected_error"]["picked"] / (summary["expected_error"]["all"] or 1)
            lines.append(f"  {count:,} are picked for the budget, and hold {fraction:.0%} of the expected error.")
        if summary["missing_measurements"]:
            lines.append(f"{summary['missing_measurements']:,} fish lack a measurement, and were aged without it.")
        if summary["trained_on"]:
            lines.append(f"{summary['trained_on']:,} fish were in the training set; see their note.")
        if summary["reference_scans"] and not summary["drift"]:
            lines.append("Drift is not judged: that needs a model with spectra, and the reference scans' dates.")
        lines += [*map(messages.describe_drift, summary["drift"]), messages.describe_check(summary["judged"])]
        return [*filter(None, lines), *([f"Report: {self.report}"] if self.report else [])]


@dataclass(frozen=True, repr=False)
class Agreed(ReportResult[AgreeSummary]):
    """The result of `agree`.

    Attributes
    ----------
    summary
        The contents of `metrics.json`.
    set_aside
        The rows with fewer than two reads, with the columns `file`, `row`, `id` and `reason`.
    table
        One row per pair of columns, then one per pair of named readers.
    """

    set_aside: pl.DataFrame

    @property
    def table(self) -> pl.DataFrame:
        pairs = [*self.summary["pairs"], *(self.summary["reader_pairs"] or [])]
        columns = ("reference", "other", "n", "percent_agreement", "ape", "acv", "mae", "bias")
        return pl.DataFrame({name: [pair.get(name) for pair in pairs] for name in columns})

    def format_summary_lines(self) -> list[str]:
        summary = self.summary
        overall = "{n:,} fish: {percent_agreement:.1f}% agree exactly; ACV {acv:.2f}%; APE {ape:.2f}%".format(**summary)
        verdict = f"{'meets' if summary['meets_target'] else 'misses'} the target of under {summary['target']:g}%"
        lines = [f"{overall} ({format_range(summary['ape_interval'], format_number, 2)}), which {verdict}."]
        for pair in (summary["reader_pairs"] or summary["pairs"])[:6]:
            title = "{other} against {reference}, {n:,} fish".format(**pair)
            tests = messages.SYMMETRY_TEST_NAMES.items()
            symmetry = ", ".join(f"{name} {messages.format_p_value(pair['symmetry'][key]['p'])}" for key, name in tests)
            lines.append(f"{title}: {messages.format_accuracy(pair)}. Symmetry: {symmetry}.")
        return lines


@dataclass(frozen=True, repr=False)
class ErrorEstimated(ReportResult[ErrorSummary]):
    """The result of `error`.

    Attributes
    ----------
    summary
        The contents of `metrics.json`.
    set_aside
        The rows with fewer than two reads, with the columns `file`, `row`, `id` and `reason`.
    table
        The curves, with the columns `read`, `true_age`, `expected_age`, `sd` and `cv`.
    stock_synthesis
        The ageing error definitions, for a Stock Synthesis data file.
    ageing_error_input
        The data file for the R package AgeingError.
    """

    set_aside: pl.DataFrame
    table: pl.DataFrame
    stock_synthesis: str
    ageing_error_input: str

    def format_summary_lines(self) -> list[str]:
        lines = ["Ageing error from {n:,} fish, at ages 0 to {max_age}. {assumption}".format(**self.summary)]
        supported_age = self.summary["supported_to"]
        for read, age, mean, sd, _ in self.table.filter(true_age=min(supported_age, self.summary["max_age"])).rows():
            lines.append(f"{read}: at age {age}, bias {mean - age - 0.5:+.2f} years and SD {sd:.2f}.")
        return [*lines, f"Few fish are older than {supported_age}, so the curves are extrapolated from there."]

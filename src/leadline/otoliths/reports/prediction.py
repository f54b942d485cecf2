"""The report on a batch of predicted ages."""

from collections.abc import Iterator

from leadline.core.reports.figures import render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.otoliths.domain.summaries import CompletedCheck, DriftChart, PendingCheck, PredictSummary
from leadline.otoliths.messages import FLAG_DESCRIPTIONS, collect_model_warnings, describe_check, describe_drift
from leadline.otoliths.reports.age_figures import draw_age_composition, draw_drift_chart, render_agreement
from leadline.otoliths.reports.tables import build_accuracy_table, build_age_band_table

_VERDICTS = {None: "Not judged", True: "Passed", False: "Failed"}


def build_page(summary: PredictSummary) -> Page:
    check, fish_count = summary["judged"], summary["fish"]
    is_drifting = [day["drifting"] for chart in summary["drift"] if chart["limits"] for day in chart["days"]]
    drift_label = f"drifting day{'s' * (sum(is_drifting) != 1)}"
    tiles = [
        Tile(f"{fish_count:,}", "fish aged"),
        Tile(f"{summary['needs_reader']:,}", "need a reader", f"{summary['needs_reader'] / fish_count:.0%}"),
        Tile(_VERDICTS[check["passed"]], f"by the {check['of']}", f"{check['read']:,} of {check['size']:,} read"),
        Tile(str(sum(is_drifting)) if is_drifting else "-", drift_label, f"of {len(is_drifting)} with control limits"),
    ]
    drift_blocks = [block for chart in summary["drift"] for block in _build_drift_blocks(chart)]
    sections = [
        Section("The ages", list(_build_age_blocks(summary))),
        Section("The check", list(_build_check_blocks(check))),
        Section("Drift", drift_blocks or ["The batch has no dated scans of reference otoliths."]),
        Section("What was read", [summary["notes"]]),
    ]
    lead = f"{fish_count:,} fish, each with a {summary['level']:.0%} interval for its read age."
    warnings = collect_model_warnings(summary) + [describe_check(check)] * (check["passed"] is False)
    return Page("A batch of predicted ages", lead, warnings, tiles, sections)


def _build_age_blocks(summary: PredictSummary) -> Iterator[Block]:
    yield render_figure("The predicted ages.", draw_age_composition, summary["ages"])
    counts = {FLAG_DESCRIPTIONS[name]: count for name, count in summary["doubts"].items()}
    counts["are picked for the budget"] = summary["picked"]
    if rows := [[reason, f"{count:,}"] for reason, count in counts.items() if count]:
        yield ReportTable("Why fish need a reader. A fish may have several reasons.", ["Fish that", "Count"], rows)


def _build_check_blocks(check: PendingCheck | CompletedCheck) -> Iterator[Block]:
    yield describe_check(check) or "No check sample was drawn. Ask for one with --budget or --check."
    if check["passed"] is not None:
        yield (
            f"From its training record, the model expected an MAE of {check['expected_mae']:.2f} years for "
            "these fish. A small sample can pass a batch with a modest fault. Flagged and picked fish are "
            "not counted, unless the random draw took them too."
        )
        yield build_accuracy_table("The reads against the predicted ages.", "Sample", {str(check["of"]): check})
        yield build_age_band_table("Predicted age", check["by_predicted_age"])
        yield render_agreement(check)


def _build_drift_blocks(chart: DriftChart) -> Iterator[Block]:
    yield describe_drift(chart)
    if chart["days"]:
        caption = (
            f"The daily mean of {chart['otoliths']} reference otoliths, each against its own baseline. Hollow days "
            "are the baseline, and dashed lines the control limits. Fish scanned on an orange day need a reader."
        )
        yield render_figure(caption, draw_drift_chart, chart, panel_count=2)

"""The training report."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from leadline.core.formatting import format_auc, format_percent, format_proportion, format_range
from leadline.core.reports.figures import BLUE, INK, ORANGE, render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.core.results import collect_warnings
from leadline.fleets.domain.summaries import RunMetrics, TrainSummary, VariableImportance
from leadline.fleets.domain.variables import VARIABLE_LABELS
from leadline.fleets.messages import format_verdict_lines
from leadline.fleets.reports.audit import build_auc_tiles, build_evaluation_sections, build_limits_section

_MAX_FLEET_COUNT = 30  # fleets with cases are always listed
_FOREST_DESCRIPTIONS = {"fast": "5,000 trees, each with its own sample", "paper": "100 bags of 1,000 trees"}


def build_training_page(summary: TrainSummary) -> Page:
    first_year, last_year = summary["years"]
    years = f"of {first_year}" if first_year == last_year else f"from {first_year} to {last_year}"
    introduction = (
        f"{summary['rows']:,} vessel-years {years}, with {summary['cases']['hulls']:,} reported hulls. Every score "
        "here comes from a forest that saw neither the vessel nor any case from its source."
    )
    recall, share_flagged = format_percent(summary["recall"]["value"], 0), format_percent(summary["share_flagged"], 0)
    tiles = [*build_auc_tiles(summary), Tile(recall, "Cases found", f"flagging {share_flagged} of all")]
    sections = [
        Section("Verdict", [format_verdict_lines(summary)]),
        _build_model_section(summary),
        _build_recall_section(summary),
        *build_evaluation_sections(summary),
        _build_robustness_section(summary),
        build_limits_section(summary),
    ]
    return Page("Forced-labour risk model", introduction, collect_warnings(summary), tiles, sections)


def _build_model_section(summary: TrainSummary) -> Section:
    cases, importances = summary["cases"], summary["importances"]
    text = (
        f"The forest has {_FOREST_DESCRIPTIONS[summary['method']]}. It learns from {cases['rows']:,} case years, in "
        f"{cases['sources']:,} sources; {cases['other_years']:,} other years of reported hulls are left out. A score "
        f"of {summary['threshold']} or more is high risk. A score ranks vessels, and is not a probability."
    )
    caption = "Variable importance. Shuffling understates a variable that is correlated with another."
    figure = render_figure(caption, _draw_importances, importances, panel_count=2, height=0.9 + 0.22 * len(importances))
    columns_by_reason: dict[str, list[str]] = {}
    for column, reason in summary["dropped_columns"].items():
        columns_by_reason.setdefault(reason, []).append(column)
    bullets = [f"Dropped as {reason}: {', '.join(columns)}." for reason, columns in columns_by_reason.items()]
    if imputed := [f"{name} ({format_percent(share)})" for name, share in summary["filled"].items()]:
        bullets.append(f"Missing, and given the fleet's typical value: {', '.join(imputed)}.")
    return Section("The model", [text, figure, *([bullets] if bullets else [])])


def _draw_importances(panels: Sequence[Axes], importances: Sequence[VariableImportance]) -> None:
    positions = range(len(importances))
    panels[0].barh(positions, [importance["impurity"] for importance in importances], color=BLUE)
    panels[1].barh(positions, [importance["auc_lost"] for importance in importances], color=ORANGE)
    for axes, title in zip(panels, ("Share of the impurity removed", "Held-out AUC lost when shuffled"), strict=True):
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set(title=title, ylim=(len(importances) - 0.5, -0.5), yticks=[])
    names = [importance["variable"] for importance in importances]
    panels[0].set_yticks(positions, [VARIABLE_LABELS.get(name, name) for name in names])


def _build_recall_section(summary: TrainSummary) -> Section:
    recall, fleets, rows = summary["recall"], summary["by_fleet"], []
    for index, fleet in enumerate(fleets):
        if index < _MAX_FLEET_COUNT or fleet["recall"]["of"]:
            shares = format_percent(fleet["share_flagged"], 0), format_proportion(fleet["recall"], 0)
            rows.append([fleet["flag"], fleet["gear"], f"{fleet['rows']:,}", *shares])
    text = (
        f"In {summary['folds']} folds grouped by source, the model found {format_proportion(recall)} case years "
        f"({format_range(recall, format_percent, 0)}) and flagged {format_percent(summary['share_flagged'])} of all "
        "vessel-years. Each fold's threshold was selected on the other folds."
    )
    caption = f"Fleets with cases, and the largest others: {len(rows):,} of {len(fleets):,}. Small fleets are pooled."
    header = ["Flag", "Gear", "Vessel-years", "Flagged", "Case years found"]
    return Section("Recall by fleet", [text, ReportTable(caption, header, rows, text_column_count=2)])


def _build_robustness_section(summary: TrainSummary) -> Section:
    header = ["Case years", "Threshold", "Found", "Flagged", "Vessels ever flagged", "AUC", "Within fleet"]
    caption = "A case counts for the years before its report, with the vessel's traits (power, size, crew) and without."
    if summary["cases"]["years_listed"]:
        caption += " Where a case lists its years, they are counted back from its report or its last listed year."
    blocks: list[Block] = []
    if runs := summary["robustness"]:
        rows = [[str(run["years_before"]), "with" if run["traits"] else "without", *_format_run(run)] for run in runs]
        blocks.append(ReportTable(caption, ["Years", "Traits", *header], rows, text_column_count=2))
    rows = [[str(run["seed"]), *_format_run(run)] for run in summary["seeds"]]
    blocks.append(ReportTable("Five seeds, each with its own folds and forests.", ["Seed", *header], rows))
    if summary["side_run_rows"] < summary["rows"]:
        blocks.append(
            f"All but the first seed's run take {summary['side_run_rows']:,} of the rows: those of every "
            "reported hull, and of a random sample of the others."
        )
    return Section("Robustness", blocks)


def _format_run(run: RunMetrics) -> list[str]:
    shares = run["recall"]["value"], run["share_flagged"], run["vessels_flagged"]
    aucs = format_auc(run["auc"], 2), format_auc(run["within_fleet_auc"], 2)
    return [f"{run['cases']:,}", f"{run['threshold']:.2f}", *(format_percent(share, 0) for share in shares), *aucs]

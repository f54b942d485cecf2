"""The audit report. The training report reuses its sections."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from leadline.core.formatting import format_auc, format_number, format_percent, format_range
from leadline.core.reports.figures import BLUE, GREY, INK, ORANGE, render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.core.results import Summary, collect_warnings
from leadline.fleets.domain import summaries
from leadline.fleets.messages import format_verdict_lines

_LIMITS = [
    "The other vessels are unlabelled, not cleared. Any of them that use forced labour pull each AUC down.",
    "Reported cases are no random sample. They show where investigators looked, and other fleets may differ.",
    "The intervals take hulls as independent. Sister ships from one report are not, so the truth may lie wider.",
    "A score is no evidence that a vessel used forced labour, or that it did not.",
]
# The label and colour of each AUC, by its key in the summary or in the summary's `rules`.
_AUC_STYLES = {
    "auc": ("Against all vessels", BLUE),
    "gear": ("Gear rule", GREY),
    "gear_and_flag": ("Gear-and-flag rule", GREY),
    "between_fleet_auc": ("Each fleet's mean score", BLUE),
    "within_gear_auc": ("Within gear", ORANGE),
    "within_fleet_auc": ("Within fleet", ORANGE),
}


def build_audit_page(summary: summaries.AuditSummary) -> Page:
    introduction = (
        f"{summary['cases']['hulls']:,} hulls that were reported later, against {summary['compared_with']:,} other "
        "vessel-years. Only scores from before each report are used."
    )
    min_auc = format_number(summary["smallest_detectable_auc"], 2)
    tiles = [*build_auc_tiles(summary), Tile(min_auc, "Least within-fleet AUC", "that these cases would detect")]
    sections = [_build_cases_section(summary), *build_evaluation_sections(summary), build_limits_section(summary)]
    sections.append(Section("Verdict", [format_verdict_lines(summary)]))
    return Page("Audit of forced-labour risk scores", introduction, collect_warnings(summary), tiles, sections)


def build_auc_tiles(evaluation: summaries.Evaluation) -> list[Tile]:
    aucs = {"AUC against all vessels": evaluation["auc"]}
    if baseline := evaluation["rules"].get("gear_and_flag"):
        aucs["AUC of the gear-and-flag rule"] = baseline["auc"]
    return [
        Tile(format_number(auc["value"], 2), label, f"95% interval {format_range(auc, format_number, 2)}")
        for label, auc in (aucs | {"AUC within a fleet": evaluation["within_fleet_auc"]}).items()
    ]


def build_limits_section(summary: Summary) -> Section:
    return Section("Limits and inputs", [_LIMITS, "What was read:", list(summary["notes"])])


def build_evaluation_sections(evaluation: summaries.Evaluation) -> list[Section]:
    builders = (_build_ranking_section, _build_groups_section, _build_gain_section, _build_subsets_section)
    return [build_section(evaluation) for build_section in builders]


def _build_cases_section(summary: summaries.AuditSummary) -> Section:
    cases = summary["cases"]
    matches = ", ".join(f"{count:,} by {name.replace('_', ' ')}" for name, count in cases["matched_by"].items())
    counts = "Of {listed:,} listed cases, {used:,} test the scores, in {rows:,} vessel-years.".format(**cases)
    blocks: list[Block] = [f"{counts} Matched: {matches}."]
    if rows := [[str(case["row"]), case["reason"], case["detail"] or ""] for case in summary["dropped"]]:
        caption = "Each case that was dropped, by its row in the case list. cases.csv gives their identifiers."
        blocks.append(ReportTable(caption, ["Row", "Reason", "Detail"], rows, text_column_count=3))
    return Section("Cases", blocks)


def _build_ranking_section(evaluation: summaries.Evaluation) -> Section:
    aucs = {
        "auc": evaluation["auc"],
        **{key: baseline["auc"] for key, baseline in evaluation["rules"].items()},
        "between_fleet_auc": evaluation["between_fleet_auc"],
        "within_gear_auc": evaluation["within_gear_auc"],
        "within_fleet_auc": evaluation["within_fleet_auc"],
    }
    differences = {key: format_auc(baseline["lead"], 2) for key, baseline in evaluation["rules"].items()}
    rows = [
        [_AUC_STYLES[key][0], format_auc(auc, 2), differences.get(key, ""), f"{auc['cases']:,}", f"{auc['hulls']:,}"]
        for key, auc in aucs.items()
    ]
    text = (
        "The AUC is the chance that a case outscores another vessel of the same year. A model that knows only which "
        "fleets get reported scores well against all vessels, and 0.5 within a fleet (a gear and a flag)."
    )
    caption = (
        "Intervals leave out one hull at a time. A rule ranks by the share of cases in the training data. A case with "
        "no vessel to be compared with is not counted."
    )
    figure = render_figure("Each AUC with its 95% interval.", _draw_auc_intervals, aucs, height=2.4)
    table = ReportTable(caption, ["Comparison", "AUC", "The scores' lead", "Case years", "Hulls"], rows)
    return Section("Ranking", [text, figure, table])


def _build_groups_section(evaluation: summaries.Evaluation) -> Section:
    blocks: list[Block] = []
    if flagged := evaluation["flagged"]:
        blocks.append(
            f"{flagged['count']:,} of {flagged['of']:,} case years were flagged high risk. So were "
            f"{format_percent(flagged['base_rate'], 0)} of the other vessels in their fleets, which by itself "
            f"would flag {format_number(flagged['expected'], 1)} of them."
        )
    caption = "The spread of scores. On the right, each case's fleet weighs the same."
    blocks.append(render_figure(caption, _draw_histograms, evaluation["distributions"], panel_count=2, height=2.8))
    blocks += [_build_group_table("gear", evaluation["gears"]), _build_group_table("fleet", evaluation["fleets"])]
    return Section("Within gears and fleets", blocks)


def _build_group_table(level: Literal["gear", "fleet"], groups: Sequence[summaries.GroupMetrics]) -> ReportTable:
    rows = []
    for group in groups:
        counts, flagged = [f"{group['cases']:,}", f"{group['others']:,}"], group["flagged"]
        medians = f"{format_number(group['median_case'])} / {format_number(group['median_other'])}"
        flagged_cases = f"{flagged['count']:,} of {flagged['of']:,}" if flagged else "-"
        base_rate = format_percent(flagged["base_rate"] if flagged else None, 0)
        rows.append([group[level], *counts, format_auc(group["auc"], 2), medians, flagged_cases, base_rate])
    header = ["Case years", "Compared with", "AUC", "Median score: cases / others", "Cases flagged", "Others flagged"]
    return ReportTable(f"Each {level} that has a case.", [level.title(), *header], rows)


def _build_gain_section(evaluation: summaries.Evaluation) -> Section:
    def format_gain(curve: summaries.GainCurve) -> str:
        template = "finds {top_quarter:,.1f} of {cases:,} case years, and random order {random_quarter:,.1f}"
        return template.format(**curve)

    curves = evaluation["inspector"]
    text = (
        f"Inspecting the top quarter of each fleet's list {format_gain(curves['within_fleet'])}. In the fleet with "
        f"most cases ({curves['largest_fleet']['fleet']}) it {format_gain(curves['largest_fleet'])}. The top quarter "
        f"of one list of all vessels {format_gain(curves['all_vessels'])}."
    )
    caption = "Cases found by an inspector who works down a list. Tied vessels are taken at random."
    figure = render_figure(caption, _draw_gain_curves, curves, panel_count=3, height=2.8)
    return Section("The inspector's curve", [text, figure])


def _build_subsets_section(evaluation: summaries.Evaluation) -> Section:
    def format_row(name: str, subset: summaries.SubsetMetrics) -> list[str]:
        aucs = (subset["auc"], subset["within_gear_auc"], subset["within_fleet_auc"])
        return [name, f"{subset['auc']['cases']:,}", *(format_auc(auc, 2) for auc in aucs)]

    header, tables = ["Case years", "AUC", "Within gear", "Within fleet"], []
    if rows := [format_row(subset["left_out"], subset) for subset in evaluation["without"]]:
        caption = "The results without a group of cases, such as those found by a signal that the model also uses."
        tables.append(ReportTable(caption, ["Without the cases", *header], rows))
    rows = [format_row(subset["period"], subset) for subset in evaluation["periods"]]
    return Section("Groups and periods", [*tables, ReportTable("The results by period.", ["Period", *header], rows)])


def _draw_auc_intervals(axes: Axes, aucs: Mapping[str, summaries.AucInterval]) -> None:
    """Draw the defined AUCs with their intervals. `aucs` has the keys of `_AUC_STYLES`."""
    keys = [key for key, auc in aucs.items() if auc["value"] is not None]
    for index, key in enumerate(keys):
        auc, colour = aucs[key], _AUC_STYLES[key][1]
        axes.plot(np.array([auc["low"], auc["high"]]), [index, index], color=colour, linewidth=2)
        axes.plot(np.array(auc["value"]), index, "o", color=colour)
    axes.axvline(0.5, color=INK, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(keys)), [_AUC_STYLES[key][0] for key in keys])
    axes.set(xlim=(0, 1.005), ylim=(len(keys) - 0.4, -0.6), xlabel="AUC (0.5 is chance)")


def _draw_histograms(panels: Sequence[Axes], histograms: summaries.ScoreHistograms) -> None:
    titles = ("all other vessels", "the rest of their own fleets")
    for axes, title, shares in zip(
        panels, titles, (histograms["all_vessels"], histograms["their_fleets"]), strict=True
    ):
        axes.stairs(shares, histograms["edges"], fill=True, color=GREY, alpha=0.5, label="Other vessels")
        axes.stairs(histograms["cases"], histograms["edges"], color=ORANGE, linewidth=1.6, label="Cases")
        axes.set(title=f"Cases beside {title}", xlabel="Score")
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels[0].legend()


def _draw_gain_curves(panels: Sequence[Axes], curves: summaries.GainCurves) -> None:
    titles = ("One list of all vessels", "Each fleet's own list", curves["largest_fleet"]["fleet"])
    panel_curves = (curves["all_vessels"], curves["within_fleet"], curves["largest_fleet"])
    shares = np.array(curves["effort"])
    for axes, title, curve in zip(panels, titles, panel_curves, strict=True):
        axes.plot(shares, shares * curve["cases"], color=GREY, linestyle="--", label="Random order")
        axes.plot(shares, curve["found"], color=BLUE, label="Highest score first")
        axes.set(title=title, xlabel="Share of the list inspected")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels[0].set_ylabel("Cases found")
    panels[0].legend(loc="lower right")

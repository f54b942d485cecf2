"""Text for the parts of summaries that several results display."""

from collections.abc import Sequence

from leadline.core.formatting import format_auc, format_number, format_percent
from leadline.fleets.domain import summaries

MAX_DISPLAYED_COUNT = 5


def format_verdict_lines(evaluation: summaries.Evaluation) -> list[str]:
    return [evaluation["verdict"]["fleets"], evaluation["verdict"]["boats"], evaluation["verdict"]["power"]]


def format_evaluation_lines(evaluation: summaries.Evaluation) -> list[str]:
    lines = [f"AUC {format_auc(evaluation['auc'], 2)}; within fleets {format_auc(evaluation['within_fleet_auc'], 2)}."]
    for name, baseline in evaluation["rules"].items():
        auc, difference = format_auc(baseline["auc"], 2), format_auc(baseline["lead"], 2)
        lines.append(f"A rule of {name.replace('_', ' ')}: {auc}; the scores' lead {difference}.")
    return lines + format_verdict_lines(evaluation)


def format_comparison_lines(comparison: summaries.SourceComparison) -> list[str]:
    return [
        f"The two sources share {comparison['vessel_years']:,} vessel-years. Their scores correlate at "
        f"{format_number(comparison['correlation'], 2)}, and {format_percent(comparison['same_verdict'])} get the "
        f"same verdict; {format_percent(comparison['high_risk'])} are high risk here and "
        f"{format_percent(comparison['other_high_risk'])} there.",
        *(
            f"  {variable['variable']}: rank correlation {format_number(variable['rank_correlation'], 2)}; "
            f"mean {format_number(variable['mean'], 1)} here and {format_number(variable['other_mean'], 1)} there"
            for variable in comparison["variables"]
        ),
    ]


def format_group_lines(groups: Sequence[summaries.ReflaggedGroup]) -> list[str]:
    template = "  {hulls} hulls moved from {from_flag} to {to_flag} between {first} and {last}"
    lines = [template.format(**group) for group in groups[:MAX_DISPLAYED_COUNT]]
    return lines + ([f"  and {len(groups) - len(lines):,} more groups"] if len(groups) > len(lines) else [])


def format_reflagging_lines(groups: Sequence[summaries.RatedGroup] | None) -> list[str]:
    if not groups:
        return [] if groups is None else ["No recent mass reflagging affects these fleets."]
    return ["Recent mass reflagging; each group keeps its former fleet's rating:", *format_group_lines(groups)]


def select_port_views(summary: summaries.PortsSummary) -> dict[str, summaries.Concentration]:
    """Return the non-empty subsets of visits by title, foreign-flagged first."""
    views: dict[str, summaries.Concentration | None] = {"Foreign-flagged": summary["foreign"], "All flags": summary}
    return {title: view for title, view in views.items() if view and view["visits"]}

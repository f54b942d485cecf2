"""Summaries as text, for the terminal and the reports."""

from leadline.core.formatting import format_auc, format_number, format_percent, format_proportion
from leadline.landings.domain.summaries import ClusterSummary, ScoreSummary, TrainSummary


def format_training_summary(summary: TrainSummary) -> list[str]:
    test = summary["test"]
    lines = [
        "Trained on {federal:,} federal and {state:,} state tickets.".format(**summary["tickets"]),
        f"Candidates: {', '.join(summary['candidates'])}.",
        f"Carried and never modelled: {', '.join(summary['carried'])}.",
    ]
    for role, model in summary["models"].items():
        variables = "them all" if model["kept"] == "all" else ", ".join(model["variables"])
        lines.append(f"The {role} model uses {variables}.")
    evaluations = {
        f"Held out {test['n']:,} tickets ({test['source']})": test,
        "Each year held out": summary["years_held_out"],
        "Whole ports held out": summary["ports_held_out"],
    }
    lines += [
        f"{title}: accuracy {format_number(metrics['accuracy']['value'])}, AUC {format_auc(metrics['auc'])}."
        for title, metrics in evaluations.items()
        if metrics
    ]
    for name in ("likely_federal", "paper_rule"):
        recall, false_flags = format_proportion(test[name]["found"]), format_proportion(test[name]["false_flags"], 2)
        lines.append(f"{name} found {recall} held-out federal tickets, and flagged {false_flags} state ones.")
    return lines


def format_scoring_summary(summary: ScoreSummary) -> list[str]:
    rate, expected = summary["thresholds"]["false_flag_rate"], summary["expected_false_flags"]
    flag_count, (low, high) = summary["likely_federal"], summary["false_flags_range"]
    return [
        f"Scored {summary['tickets']:,} tickets: {flag_count:,} are likely federal, "
        f"and the paper's rule flags {summary['paper_rule']:,}.",
        f"Expect about {format_number(expected, 0 if expected >= 10 else 1)} of the {flag_count:,} flags to be false "
        f"(likely {low:,} to {high:,}), with thresholds set for {format_percent(rate, 2)} of state trips.",
        f"{summary['not_judged']:,} tickets could not be classified and are not flagged; see their note.",
        *format_findings(summary),
        "A flag is a reason to look, not proof: most federal-waters fishing is lawful.",
    ]


def format_findings(summary: ScoreSummary) -> list[str]:
    if "findings" not in summary:
        return []
    counts = ", ".join(f"{count:,} {name}" for name, count in summary["findings"].items() if count)
    expected = format_number(summary["expected_false_findings"], 1)
    return [
        f"Findings on the likely-federal tickets: {counts or 'none'}.",
        f"{summary['flagged']:,} are flagged for review; expect about {expected} of them to be state trips.",
    ]


def format_common_species(group: ClusterSummary) -> str:
    """Format the three most frequent species of `group`."""
    frequencies = sorted(group["species"].items(), key=lambda pair: -pair[1])[:3]
    return ", ".join(f"{name} ({format_percent(frequency, 0)})" for name, frequency in frequencies if frequency)

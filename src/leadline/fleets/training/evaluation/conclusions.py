"""The conclusions that the AUC intervals support."""

from collections.abc import Sequence

from leadline.core.formatting import format_auc, format_number
from leadline.core.ml.metrics import Interval
from leadline.fleets.domain.summaries import AucInterval, BaselineMetrics, Verdict

_MIN_USEFUL_AUC = 0.6  # an interval that extends below this is compatible with a signal too weak to use


def build_verdict(
    overall: Interval, between: Interval, within: list[AucInterval], rule: BaselineMetrics | None, min_auc: float | None
) -> Verdict:
    """State whether the scores rank fleets, whether they rank boats, and the power of the test.

    `between` is the AUC of fleet means. `within` has the reported within-fleet AUC, followed by those of other seeds,
    which must all agree. `rule` is the gear-and-flag baseline, and `min_auc` the smallest detectable AUC.
    """
    ranks_fleets = _are_all_above([overall, between], 0.5)
    fleets_text = (
        f"Can these scores rank fleets? {'Yes' if ranks_fleets else 'That is not shown'}: the AUC is "
        f"{format_auc(overall, 2)} overall, and {format_auc(between, 2)} if each vessel takes its fleet's "
        f"mean score.{_format_baseline_comparison(rule) if rule else ''}"
    )
    return Verdict(
        ranks_fleets=ranks_fleets,
        ranks_boats=_are_all_above(within, 0.5),
        fleets=fleets_text,
        boats=f"Can they rank boats? {_format_boat_conclusion(within)}",
        power=_format_power(within[0]["hulls"], min_auc),
    )


def _are_all_above(intervals: Sequence[Interval], bound: float) -> bool:
    return all(interval["low"] is not None and interval["low"] > bound for interval in intervals)


def _format_baseline_comparison(baseline: BaselineMetrics) -> str:
    low, high = baseline["lead"]["low"], baseline["lead"]["high"]
    if low is None or high is None:
        return ""
    comparison = "better than" if low > 0 else "worse than" if high < 0 else "not clearly different from"
    return f" That is {comparison} a rule of gear and flag alone, at {format_number(baseline['auc']['value'], 2)}."


def _format_boat_conclusion(aucs: Sequence[Interval]) -> str:
    if (upper_bound := aucs[0]["high"]) is None:
        return "That could not be tested: no case had another vessel in its fleet."
    evidence = f"within a fleet the AUC is {format_auc(aucs[0], 2)}"
    if seed_values := [auc["value"] for auc in aucs[1:] if auc["value"] is not None]:
        evidence += f", or from {min(seed_values):.2f} to {max(seed_values):.2f} with other seeds"
    if _are_all_above(aucs, _MIN_USEFUL_AUC):
        return f"Yes, on these cases: {evidence}. A high score is still no evidence against a vessel."
    if _are_all_above(aucs, 0.5):
        return f"Perhaps only weakly: {evidence}. Go on drawing vessels at random inside a fleet."
    if len(aucs) == 1 and upper_bound < 0.5:
        return f"No: {evidence}, which is worse than chance. Draw vessels at random inside a fleet."
    return f"That is not shown: {evidence}, and chance is 0.50. Draw vessels at random inside a fleet."


def _format_power(hull_count: int, min_auc: float | None) -> str:
    question = "How small an effect could these cases have shown?"
    prefix = f"{question} With {hull_count:,} case hull{'' if hull_count == 1 else 's'}"
    if min_auc is None:
        return f"{prefix}, even a strong signal within fleets could have been missed."
    return (
        f"{prefix}, a true within-fleet AUC of {format_number(min_auc, 2)} would be detected four times in five. "
        "A weaker signal could well have been missed."
    )

"""Sentences that the terminal and the reports both derive from a summary."""

from leadline.core import results
from leadline.core.formatting import format_number, format_proportion
from leadline.otoliths.domain.summaries import Comparison, CompletedCheck, DriftChart, PendingCheck, TrainSummary

FLAG_DESCRIPTIONS = {
    "defect": "fail a quality rule",
    "unlike": "have a scan unlike the training scans",
    "new_instrument": "were scanned on a new instrument",
    "drifting": "were scanned on a drifting day",
    "implausible": "have an implausible measurement",
    "no_skill": "were aged by a model with no skill",
    "too_wide": "have an interval too wide to use",
}
SYMMETRY_TEST_NAMES = {"mcnemar": "McNemar", "evans_hoenig": "Evans-Hoenig", "bowker": "Bowker"}
_NO_SKILL_WARNING = (
    "No skill: out of fold, the model is not clearly better than giving every fish the median age. "
    "Do not use its ages. Check that the ages belong to these scans."
)
_SMALL_SAMPLE_WARNING = "With {fish} training fish the metrics and intervals are imprecise. Labs use 1,500 or more."
_SMALL_SAMPLE_SIZE = 200


def collect_model_warnings(summary: results.Summary) -> list[str]:
    """Return the warnings for the summary of `train` or `predict`."""
    return results.collect_warnings(summary) + [_NO_SKILL_WARNING] * (not summary.get("skilful"))


def collect_training_warnings(summary: TrainSummary) -> list[str]:
    is_small = summary["fish"] < _SMALL_SAMPLE_SIZE
    return collect_model_warnings(summary) + [_SMALL_SAMPLE_WARNING.format(**summary)] * is_small


def format_accuracy(scores: Comparison) -> str:
    errors = "MAE {mae:,.2f} years, RMSE {rmse:,.2f}, APE {ape:,.1f}%, bias {bias:+.2f}".format(**scores)
    return f"{errors}, R squared {format_number(scores['r_squared'])}"


def describe_model(summary: TrainSummary) -> str:
    weights, wavenumbers = summary["weights"].items(), summary["wavenumbers"]
    blend = " and ".join(name if weight == 1 else f"{weight:.0%} {name}" for name, weight in weights if weight)
    inputs = ["spectra from {} to {}".format(*wavenumbers)] if wavenumbers else []
    inputs += [f"{name} ({unit})" if unit else name for name, unit in summary["units"].items()]
    return f"The model is {blend}. It uses {', '.join(inputs)}{'' if wavenumbers else ', and no spectra'}."


def describe_check(check: PendingCheck | CompletedCheck) -> str:
    """Return the outcome of a batch's check, or an empty string if it has neither a check sample nor reads."""
    if check["passed"] is not None:
        verdict = "agrees with the model's record" if check["passed"] else f"FAILS: {'; '.join(check['problems'])}"
        accuracy = f"{format_accuracy(check)}; the intervals hold {format_proportion(check['coverage'], 0)}"
        return f"The {check['of']} ({check['read']:,} read fish) {verdict}. {accuracy}."
    if check["size"]:
        status = "{read:,} of the {size:,} fish in the {of} are read".format(**check)
        return f"The batch is not judged yet: {status}. It needs four in five, and at least 10."
    count = check["other_reads"]
    return f"{count:,} fish have read ages, but are not a random sample and so do not judge the batch." if count else ""


def describe_drift(chart: DriftChart) -> str:
    name, days = chart["instrument"] or "the instrument", chart["days"]
    if not chart["limits"]:
        return f"Drift on {name} is not judged: limits need the same reference otoliths on five days."
    drifting = [day["day"] for day in days if day["drifting"]]
    dates = f": {', '.join(drifting[:8])}{', ...' * (len(drifting) > 8)}" if drifting else ""
    return f"Drift on {name}: {len(drifting)} of {len(days)} days are outside the control limits{dates}."


def format_p_value(p: float | None) -> str:
    return "-" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"

"""The metrics that `train` and `audit` report, and the baseline rules that scores are compared with."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.ml.metrics import compute_proportion_interval
from leadline.fleets.domain import summaries
from leadline.fleets.options import MIN_FLEET_SIZE
from leadline.fleets.training.evaluation.conclusions import build_verdict
from leadline.fleets.training.evaluation.stratified_auc import StratumLevel, add_strata, estimate_auc

_CASE, _SCORE = pl.col("case"), pl.col("score")
_INSPECTED_SHARES = np.linspace(0, 1, 101)
_MAX_TAG_COUNT = 12


def evaluate_scores(
    rows: pl.DataFrame, period_starts: Sequence[int] = (), seed_aucs: Sequence[summaries.AucInterval] = ()
) -> summaries.Evaluation:
    """Compute all metrics for `rows` with the columns hull, year, flag, gear, score and case.

    Optional columns are fold, flagged, gear_rule, fleet_rule, tags and source. Without `period_starts`, each year
    is a period. `seed_aucs` are the within-fleet AUCs of other seeds, so that one seed cannot decide the verdict.
    """
    rows = add_strata(rows).with_columns(
        fleet_score=_SCORE.filter(~_CASE).mean().over("fleet_stratum").fill_null(_SCORE),  # constant within a fleet
        fleet=pl.when(is_large_group("gear", "flag"))
        .then(pl.format("{} {}", "flag", "gear"))
        .otherwise(pl.lit("small fleets, pooled")),
        gear_label=pl.when(is_large_group("gear")).then("gear").otherwise(pl.lit("small gears, pooled")),
    )
    overall, within_fleet = estimate_auc(rows, "overall"), estimate_auc(rows, "fleet")
    baselines: dict[str, summaries.BaselineMetrics] = {}
    for name, column in {"gear": "gear_rule", "gear_and_flag": "fleet_rule"}.items():
        if column in rows:
            baseline = estimate_auc(rows, "overall", column)
            baselines[name] = {"auc": baseline.to_interval(), "lead": overall.compute_difference(baseline)}
    case_fleet_rows = rows.filter(_CASE.any().over("fleet_stratum"))
    fleets = _split_groups(case_fleet_rows, "fleet")
    gears = _split_groups(rows.filter(_CASE.any().over("gear_stratum")), "gear_label")
    overall_auc, between_fleet_auc = overall.to_interval(), estimate_auc(rows, "overall", "fleet_score").to_interval()
    within_aucs, min_auc = [within_fleet.to_interval(), *seed_aucs], within_fleet.compute_min_detectable()
    return {
        "auc": overall_auc,
        "between_fleet_auc": between_fleet_auc,
        "within_gear_auc": estimate_auc(rows, "gear").to_interval(),
        "within_fleet_auc": within_aucs[0],
        "smallest_detectable_auc": min_auc,
        "compared_with": rows.filter(_CASE.any().over("year") & ~_CASE).height,
        "rules": baselines,
        "flagged": _count_flagged_cases(case_fleet_rows, "fleet"),
        "gears": [{"gear": name, **_evaluate_group(group, "gear")} for name, group in gears],
        "fleets": [{"fleet": name, **_evaluate_group(group, "fleet")} for name, group in fleets],
        "distributions": _compute_histograms(rows.filter(_CASE.any().over("year")), case_fleet_rows),
        "inspector": {
            "effort": _INSPECTED_SHARES.round(2).tolist(),
            "all_vessels": _compute_gain_curve(rows, "overall"),
            "within_fleet": _compute_gain_curve(case_fleet_rows, "fleet"),
            "largest_fleet": {"fleet": fleets[0][0], **_compute_gain_curve(fleets[0][1], "fleet")},
        },
        "without": [{"left_out": name, **_evaluate_subset(subset)} for name, subset in _exclude_case_groups(rows)],
        "periods": [
            {"period": name, **_evaluate_subset(subset)} for name, subset in _split_periods(rows, period_starts)
        ],
        "verdict": build_verdict(overall_auc, between_fleet_auc, within_aucs, baselines.get("gear_and_flag"), min_auc),
    }


def is_large_group(*keys: str) -> pl.Expr:
    """Test whether a row's group has enough unlabelled hulls that a report can name it without identifying a case."""
    return pl.col("hull").filter(~_CASE).n_unique().over(keys) >= MIN_FLEET_SIZE


def _split_groups(rows: pl.DataFrame, column: str) -> list[tuple[str, pl.DataFrame]]:
    """Return the name and rows of each group, in descending order of case count."""
    groups = [(str(name), group) for (name,), group in rows.group_by(column)]
    return sorted(groups, key=lambda item: (-item[1]["case"].sum(), item[0]))


def _evaluate_subset(rows: pl.DataFrame) -> summaries.SubsetMetrics:
    return {
        "auc": estimate_auc(rows, "overall").to_interval(),
        "within_gear_auc": estimate_auc(rows, "gear").to_interval(),
        "within_fleet_auc": estimate_auc(rows, "fleet").to_interval(),
    }


def _evaluate_group(rows: pl.DataFrame, level: StratumLevel) -> summaries.GroupMetrics:
    return {
        "cases": int(rows["case"].sum()),
        "others": int((~rows["case"]).sum()),
        "median_case": rows.select(_SCORE.filter(_CASE).median()).item(),
        "median_other": rows.select(_SCORE.filter(~_CASE).median()).item(),
        "auc": estimate_auc(rows, level).to_interval(),
        "flagged": _count_flagged_cases(rows, level),
    }


def _count_flagged_cases(rows: pl.DataFrame, level: StratumLevel) -> summaries.FlaggedCases | None:
    """Count the flagged cases, and those expected at the flag rate of the unlabelled rows of their strata."""
    if "flagged" not in rows:
        return None
    base_rate = pl.col("flagged").filter(~_CASE).mean().over(f"{level}_stratum").fill_null(pl.col("flagged"))
    cases = rows.with_columns(base_rate=base_rate).filter(_CASE)
    proportion = compute_proportion_interval(int(cases["flagged"].sum()), len(cases))
    expected_count = float(cases["base_rate"].sum())
    return {**proportion, "expected": expected_count, "base_rate": expected_count / len(cases)}


def _compute_histograms(rows: pl.DataFrame, case_fleet_rows: pl.DataFrame) -> summaries.ScoreHistograms:
    """Return normalised histograms. In `their_fleets`, each case's fleet has the same weight, whatever its size."""
    edges = np.histogram_bin_edges(rows["score"].to_numpy(), 25)

    def compute_shares(group: pl.DataFrame) -> list[float]:
        counts = np.histogram(group["score"], edges, weights=group["weight"])[0]
        return list((counts / (group["weight"].sum() or 1)).round(5).tolist())

    fleet_weight = _CASE.sum().over("fleet_stratum") / (~_CASE).sum().over("fleet_stratum")
    return {
        "edges": edges.tolist(),
        "cases": compute_shares(rows.filter(_CASE).with_columns(weight=1.0)),
        "their_fleets": compute_shares(case_fleet_rows.with_columns(weight=fleet_weight).filter(~_CASE)),
        "all_vessels": compute_shares(rows.filter(~_CASE).with_columns(weight=1.0)),
    }


def _compute_gain_curve(rows: pl.DataFrame, level: StratumLevel) -> summaries.GainCurve:
    """Return the expected cases found when each stratum is inspected by descending score, with ties in random order."""
    stratum = f"{level}_stratum"
    start = (_SCORE.rank("min", descending=True).over(stratum) - 1) / pl.len().over(stratum)
    end = _SCORE.rank("max", descending=True).over(stratum) / pl.len().over(stratum)
    cases = rows.filter(_CASE.any().over(stratum)).with_columns(start=start, end=end).filter(_CASE)
    starts, ends = cases["start"].to_numpy(), cases["end"].to_numpy()
    counts = ((_INSPECTED_SHARES[:, None] - starts) / (ends - starts)).clip(0, 1).sum(axis=1).round(3).tolist()
    return {"cases": len(cases), "found": counts, "top_quarter": counts[25], "random_quarter": len(cases) / 4}


def _exclude_case_groups(rows: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    """Return the rows without the cases of each tag, and without those of the largest source."""
    cases, masks = rows.filter(_CASE), {}
    if "tags" in cases:
        for tag in _sort_by_frequency(cases["tags"].explode())[:_MAX_TAG_COUNT]:
            masks[f"tagged {tag}"] = pl.col("tags").list.contains(tag)
    if "source" in cases and len(sources := _sort_by_frequency(cases["source"])) > 1:
        masks["of the largest source"] = pl.col("source") == sources[0]
    return [(name, rows.filter(~(_CASE & mask.fill_null(False)))) for name, mask in masks.items()]


def _sort_by_frequency(values: pl.Series) -> list[str]:
    counts = values.drop_nulls().value_counts().rows()
    return [value for value, _ in sorted(counts, key=lambda item: (-item[1], item[0]))]


def _split_periods(rows: pl.DataFrame, period_starts: Sequence[int]) -> list[tuple[str, pl.DataFrame]]:
    years_by_period: dict[int, list[int]] = {}
    for year in rows.filter(_CASE)["year"].unique().sort():
        period = sum(start <= year for start in period_starts) if period_starts else year
        years_by_period.setdefault(period, []).append(year)
    return [
        (f"{years[0]} to {years[-1]}" if years[1:] else str(years[0]), rows.filter(pl.col("year").is_in(years)))
        for years in years_by_period.values()
    ]


def count_fleet_cases(rows: pl.DataFrame) -> pl.DataFrame:
    """Count the `cases` and all `rows` of each fleet."""
    return rows.group_by("gear", "flag").agg(cases=pl.col("case").sum(), rows=pl.len()).sort("gear", "flag")


def add_baseline_scores(rows: pl.DataFrame, fleet_counts: pl.DataFrame) -> pl.DataFrame:
    """Add `gear_rule` and `fleet_rule`: the share of cases among the training rows of the gear and of the fleet.

    Ties between fleets, such as all those without a case, are broken by the share of their gear.
    """
    case_share = pl.col("cases").sum() / pl.col("rows").sum()
    for name, keys in {"gear_rule": ["gear"], "fleet_rule": ["gear", "flag"]}.items():
        shares = fleet_counts.group_by(keys).agg(case_share.alias(name))
        rows = rows.join(shares, on=keys, how="left", maintain_order="left")
    gear_share = pl.col("gear_rule").fill_null(0)
    return rows.with_columns(gear_share, fleet_rule=pl.col("fleet_rule").fill_null(0) + gear_share * 1e-9)

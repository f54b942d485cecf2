"""The risk model on real vessel-years, and the audit's intervals on simulated scores."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks.measure import DATA_DIRECTORY
from leadline import fleets
from leadline.core.formatting import format_auc, format_percent, format_proportion

AUDIT_COUNT, VESSEL_COUNT = 500, 2000


def measure_held_out_accuracy(directory):
    """vessel_years.csv with McDonald's cases, each source held out"""
    cases = DATA_DIRECTORY / "fleets" / "mcdonald2021" / "s3_suspected_forced_labor_database.csv"
    table = DATA_DIRECTORY / "fleets" / "vessel_years.csv"
    for options in (
        {},
        {"near_constant": 0.05},
        {"method": "paper"},
        {"method": "paper", "threshold": 0.5},
        {"threshold": 0.5},
    ):
        trained = fleets.train(table, cases=cases, **options)
        summary, metadata = trained.summary, trained.model.metadata
        rules = {name: format_auc(rule["auc"], 2) for name, rule in summary["rules"].items()}
        print(f"  {options or 'default'}: AUC {format_auc(summary['auc'], 2)}; rules {rules}")
        print(f"    within fleet {format_auc(summary['within_fleet_auc'], 2)}; threshold {summary['threshold']}")
        print(f"    found {format_proportion(summary['recall'])}, flagging {format_percent(summary['share_flagged'])}")
        excluded_flags = [
            *metadata.encoder.levels["flag"],
            *(fleet.flag for fleet in metadata.fleet_counts if fleet.cases),
            "other",
        ]
        rare_fleets = fleets.score(trained.model, table).table.filter(~pl.col("flag").is_in(excluded_flags))
        high_count = (rare_fleets["high_risk_share"] >= 0.9).sum()
        print(f"    fleet-years of rare flags with no case, rated 90% or more: {high_count} of {len(rare_fleets)}")
        for name in ("auc", "within_fleet_auc"):
            print(f"    {name} by seed:", *(f"{run[name]['value']:.3f}" for run in summary["seeds"]))


def measure_interval_coverage(directory):
    """500 audits of simulated scores: ten fleets, and the case hulls all in the top three"""
    for case_count, true_auc in ((30, 0.5), (30, 0.75), (10, 0.5)):
        rng, summaries = np.random.default_rng([case_count, int(100 * true_auc)]), []
        for _ in range(AUDIT_COUNT):
            fleet = rng.integers(10, size=VESSEL_COUNT)
            score = 3 * fleet + rng.normal(size=VESSEL_COUNT)
            case_indices = rng.choice(np.flatnonzero(fleet >= 7), case_count, replace=False)
            score[case_indices] += 2**0.5 * ndtri(true_auc)
            scores = pl.DataFrame({"flag": [f"XA{chr(65 + index)}" for index in fleet], "score": score})
            scores = scores.with_row_index("mmsi", 700_100_001).with_columns(year=2018, gear=pl.lit("trawlers"))
            summaries.append(fleets.audit(scores, cases=scores[case_indices].select("mmsi", reported=2020)).summary)
        low, high = (
            np.array([summary["within_fleet_auc"][bound] for summary in summaries]) for bound in ("low", "high")
        )
        print(
            f"  {case_count} case hulls, true within-fleet AUC {true_auc}: covered in "
            f"{format_percent(np.mean((low <= true_auc) & (true_auc <= high)))}, detected in "
            f"{format_percent(np.mean(low > 0.5))}; mean overall AUC "
            f"{np.mean([summary['auc']['value'] for summary in summaries]):.2f}",
            flush=True,
        )


STUDIES = {"fleets-held-out": measure_held_out_accuracy, "fleets-intervals": measure_interval_coverage}

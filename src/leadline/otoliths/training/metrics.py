"""Accuracy metrics for a table with `read_age`, `predicted_age`, `age_low` and `age_high`."""

from itertools import pairwise

import numpy as np
import polars as pl

from leadline.core.ml.metrics import compute_proportion_interval
from leadline.otoliths.domain.agreement_statistics import compare_ages, compute_distribution, compute_mean_interval
from leadline.otoliths.domain.summaries import AgeBand, Coverage, DetailedScores, Scores, Skill

_BAND_EDGES_YEARS = (0, 3, 10, 20, 1000)


def compute_scores(table: pl.DataFrame) -> Scores:
    read, predicted = table["read_age"].to_numpy(), table["predicted_age"].to_numpy()
    mae, bias = compute_mean_interval(np.abs(predicted - read)), compute_mean_interval(predicted - read)
    return {**compare_ages(read, predicted), "mae_interval": mae, "bias_interval": bias, **_compute_coverage(table)}


def compute_detailed_scores(table: pl.DataFrame) -> DetailedScores:
    distribution = compute_distribution(table["read_age"].to_numpy(), table["predicted_age"].to_numpy())
    by_predicted_age, by_read_age = _score_age_bands(table, "predicted_age"), _score_age_bands(table, "read_age")
    return {**compute_scores(table), "by_predicted_age": by_predicted_age, "by_read_age": by_read_age, **distribution}


def compute_skill(table: pl.DataFrame) -> Skill:
    """Return the relative reduction in MAE, compared with predicting the median age for every fish."""
    read, predicted = table["read_age"].to_numpy(), table["predicted_age"].to_numpy()
    baseline_errors = np.abs(read - np.median(read))
    reduction = compute_mean_interval((baseline_errors - np.abs(predicted - read)) / baseline_errors.mean())
    return {**reduction, "guess_mae": float(baseline_errors.mean()), "clear": (reduction["low"] or 0) > 0}


def _compute_coverage(table: pl.DataFrame) -> Coverage:
    covered_count = table.select(pl.col("read_age").is_between("age_low", "age_high").sum()).item()
    mean_width = table.select((pl.col("age_high") - pl.col("age_low")).mean()).item()
    return {"coverage": compute_proportion_interval(covered_count, len(table)), "mean_width": mean_width}


def _score_age_bands(table: pl.DataFrame, age_column: str) -> list[AgeBand]:
    bands: list[AgeBand] = []
    for low, high in pairwise(_BAND_EDGES_YEARS):
        if len(rows := table.filter(pl.col(age_column).is_between(low, high - 1))):
            errors = (rows["predicted_age"] - rows["read_age"]).to_numpy()
            mae, bias = float(np.abs(errors).mean()), float(errors.mean())
            label = f"{low}+" if high == _BAND_EDGES_YEARS[-1] else f"{low}-{high - 1}"
            bands.append({"ages": label, "n": len(rows), "mae": mae, "bias": bias, **_compute_coverage(rows)})
    return bands

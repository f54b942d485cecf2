"""The agreement between two sources on the same vessel-years."""

from collections.abc import Sequence
from typing import cast

import polars as pl

from leadline.core.errors import InputError
from leadline.fleets.domain.summaries import SourceComparison


def compare_sources(
    rows: pl.DataFrame, other_rows: pl.DataFrame, variables: Sequence[str], threshold: float
) -> SourceComparison:
    """Compare `score`, and each of the numeric `variables` that both tables have."""
    variables, keys = [name for name in variables if name in rows and name in other_rows], ["mmsi", "year"]
    left, right = (frame.group_by(keys).agg(pl.col("score", *variables).mean()) for frame in (rows, other_rows))
    pairs = left.join(right, on=keys, suffix="_other").sort(keys)
    if len(pairs) < 3:
        raise InputError(f"The two tables share {len(pairs)} vessel-years", "Compare the same vessels and years")
    is_high_risk, is_other_high_risk = pl.col("score") >= threshold, pl.col("score_other") >= threshold
    overall = pairs.select(
        vessel_years=pl.len(),
        correlation=pl.corr("score", "score_other").fill_nan(None),
        same_verdict=(is_high_risk == is_other_high_risk).mean(),
        high_risk=is_high_risk.mean(),
        other_high_risk=is_other_high_risk.mean(),
    )
    agreements = []
    for name in variables:
        values = pairs.select(mean=name, other_mean=f"{name}_other").drop_nulls()
        correlation = pl.corr("mean", "other_mean", method="spearman").fill_nan(None).alias("rank_correlation")
        agreements.append({"variable": name, **values.select(correlation, pl.all().mean()).row(0, named=True)})
    return cast(SourceComparison, {**overall.row(0, named=True), "variables": agreements})

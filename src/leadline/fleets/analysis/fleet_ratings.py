"""Aggregation of vessel scores to fleet ratings."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import betaincinv

from leadline.core.typing import Floats
from leadline.fleets.domain.variables import POOLED

_KEY_COLUMNS = ["flag", "gear", "year"]


def rate_fleets(rows: pl.DataFrame, threshold: float, fold_scores: Sequence[Floats], min_vessels: int) -> pl.DataFrame:
    """Return the vessel count and high-risk share of each fleet and year, from rows with `hull` and `score`.

    `low` and `high` span the exact 95% intervals of the share under `score` and under each of `fold_scores`. Fleets
    with fewer than `min_vessels` hulls are pooled by gear, then across gears. A smaller pool gets a null rating.
    """
    scores = {f"score_{index}": values for index, values in enumerate([rows["score"].to_numpy(), *fold_scores])}
    rows, score_columns = rows.select(*_KEY_COLUMNS, "hull").with_columns(**scores), pl.col(list(scores))
    is_large = pl.col("hull").n_unique().over(_KEY_COLUMNS) >= min_vessels
    for name in ("flag", "gear"):
        rows = rows.with_columns(pl.when(is_large).then(name).otherwise(pl.lit(POOLED)))
    hulls = rows.group_by(*_KEY_COLUMNS, "hull").agg(score_columns.mean())
    fleets = hulls.group_by(_KEY_COLUMNS).agg((score_columns >= threshold).sum(), vessels=pl.len().cast(pl.Int64))
    flagged_counts, sizes = fleets.select(score_columns).to_numpy().astype(float), fleets["vessels"].to_numpy()
    min_counts, max_counts = flagged_counts.min(axis=1), flagged_counts.max(axis=1)
    estimates = {
        "high_risk_share": flagged_counts[:, 0] / sizes,
        "low": np.where(min_counts > 0, betaincinv(min_counts, sizes - min_counts + 1, 0.025), 0),
        "high": np.where(max_counts < sizes, betaincinv(max_counts + 1, sizes - max_counts, 0.975), 1),
    }
    if_large = pl.when(pl.col("vessels") >= min_vessels)
    ratings = {name: if_large.then(values.round(6)) for name, values in estimates.items()}
    descending = {"year": True, "high_risk_share": True, "vessels": True, "flag": False, "gear": False}
    fleets = fleets.select(*_KEY_COLUMNS, "vessels", **ratings)
    return fleets.sort(list(descending), descending=list(descending.values()), nulls_last=True)

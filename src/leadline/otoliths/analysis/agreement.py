"""Agreement between columns of age reads, and between named readers."""

from itertools import combinations

import numpy as np
import polars as pl

from leadline.core.typing import Floats
from leadline.otoliths.domain import agreement_statistics as statistics
from leadline.otoliths.domain.dataset import AgeReads
from leadline.otoliths.domain.summaries import AgreeSummary, PairComparison


def summarise_agreement(reads: AgeReads, target_ape: float) -> AgreeSummary:
    ages, pairs = reads.ages, []
    for i, j in combinations(range(len(reads.names)), 2):
        if (has_both := ~np.isnan(ages[:, [i, j]]).any(axis=1)).any():
            pairs.append(_compare_pair(reads.names[i], reads.names[j], ages[has_both, i], ages[has_both, j]))
    precision, fish_apes = statistics.compute_precision(ages)
    unnamed_count = sum(names.filter(~np.isnan(ages[:, i])).null_count() for i, names in enumerate(reads.readers))
    summary: AgreeSummary = {
        "simulated": reads.simulated,
        "reads": reads.names,
        **precision,  # type: ignore[typeddict-item]  # mypy expects a ** item to have the optional keys
        "ape_interval": statistics.compute_mean_interval(fish_apes),
        "target": target_ape,
        "meets_target": precision["ape"] < target_ape,
        "pairs": pairs,
        "reader_pairs": _compare_readers(reads) if reads.readers.width else None,
        "warnings": [f"{unnamed_count:,} reads name no reader, and are compared by column only."]
        if unnamed_count
        else [],
        "notes": list(reads.notes),
    }
    if len(reads.names) == 2:
        return {**summary, **statistics.compare_ages(*ages.T), "symmetry": pairs[0]["symmetry"]}
    return summary


def _compare_pair(reference_name: str, other_name: str, reference: Floats, other: Floats) -> PairComparison:
    comparison, symmetry = statistics.compare_ages(reference, other), statistics.run_symmetry_tests(reference, other)
    distribution = statistics.compute_distribution(reference, other)
    return {"reference": reference_name, "other": other_name, **comparison, "symmetry": symmetry, **distribution}


def _compare_readers(reads: AgeReads) -> list[PairComparison]:
    """Compare each pair of named readers across all columns, the most frequent pair first.

    If readers alternate between columns, a bias between them cancels out in the comparison of the columns.
    """
    frames = (
        pl.DataFrame([reads.readers[:, i], reads.readers[:, j]]).select(
            first=pl.nth(0), second=pl.nth(1), first_age=reads.ages[:, i], second_age=reads.ages[:, j]
        )
        for i, j in combinations(range(len(reads.names)), 2)
    )
    swaps = {"first": "second", "second": "first", "first_age": "second_age", "second_age": "first_age"}
    is_reversed = pl.col("first") > pl.col("second")
    ordered = (pl.when(is_reversed).then(other).otherwise(name).alias(name) for name, other in swaps.items())
    pairs = pl.concat(frames).drop_nulls().drop_nans().select(ordered).sort("first", "second", maintain_order=True)
    comparisons = []
    for (first, second), rows in pairs.group_by("first", "second", maintain_order=True):
        second_name = f"{second} again" if first == second else second
        comparisons.append(_compare_pair(first, second_name, *rows["first_age", "second_age"].to_numpy().T))
    return sorted(comparisons, key=lambda pair: -pair["n"])

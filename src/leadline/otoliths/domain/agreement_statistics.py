"""Statistics of agreement between reads of the same fish. An undefined statistic is None.

The tests compare them with the published results of FishNIRS and of the R package FSA.
"""

import numpy as np

from leadline.core.ml.metrics import Interval
from leadline.core.typing import Floats, Ints
from leadline.otoliths.domain.summaries import AgeBias, Comparison, Distribution, Precision, SymmetryTest

Ages = Floats | Ints


def compute_precision(reads: Ages) -> tuple[Precision, Floats]:
    """Return FSA's statistics and each fish's APE. `reads` has a row per fish, with two or more non-NaN values.

    >>> compute_precision(np.array([[4, 6], [0, 0]]))[0]["ape"]
    10.0
    """
    mean, sd = np.nanmean(reads, axis=1), np.nanstd(reads, axis=1, ddof=1)
    absolute_deviation = np.nanmean(np.abs(reads - mean[:, None]), axis=1)
    percent_per_year = 100 / np.where(mean > 0, mean, np.inf)  # a fish whose reads are all 0 has no error
    return {
        "n": len(reads),
        "percent_agreement": float(100 * np.mean(sd == 0)),
        "ape": float(np.mean(absolute_deviation * percent_per_year)),
        "acv": float(np.mean(sd * percent_per_year)),
        "aad": float(absolute_deviation.mean()),
        "asd": float(sd.mean()),
    }, absolute_deviation * percent_per_year


def compare_ages(reference: Ages, other: Ages) -> Comparison:
    errors = (other - reference).astype(np.float64)
    has_variance = np.ptp(reference) > 0 and np.ptp(other) > 0
    correlation = float(np.corrcoef(reference, other)[0, 1]) if has_variance else None
    return {
        **compute_precision(np.column_stack([reference, other]).astype(np.float64))[0],
        "sad": int(np.abs(errors).sum()),
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "bias": float(errors.mean()),
        "within_one": float(100 * np.mean(np.abs(errors) <= 1)),
        "correlation": correlation,
        "r_squared": None if correlation is None else correlation**2,
    }


def count_read_patterns(reads: Ages) -> tuple[Ints, Ints]:
    """Return the sorted distinct rows of `reads`, with -1 for NaN, and their counts. Faster than `np.unique`."""
    integer_reads = np.nan_to_num(reads, nan=-1).astype(np.int64)
    rows = integer_reads[np.lexsort(integer_reads.T[::-1])]
    starts = np.flatnonzero(np.diff(rows, axis=0, prepend=-2).any(axis=1))
    return rows[starts], np.diff(starts, append=len(rows))


def compute_mean_interval(values: Ages) -> Interval:
    """Return the mean with its 95% Student's t interval."""
    from scipy.special import stdtrit

    mean = float(np.mean(values))
    if len(values) < 2:
        return {"value": mean, "low": None, "high": None}
    margin = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return {"value": mean, "low": mean - margin, "high": mean + margin}


def compute_distribution(reference: Ages, other: Ages) -> Distribution:
    """Return the count of each pair of ages, and the mean of `other - reference` at each reference age."""
    order = np.argsort(reference, kind="stable")
    ages, starts = np.unique(reference[order], return_index=True)
    groups = zip(ages, np.split((other - reference)[order], starts[1:]), strict=True)
    age_bias: list[AgeBias] = [{"age": int(age), "n": len(bias), **compute_mean_interval(bias)} for age, bias in groups]
    cells = np.column_stack(count_read_patterns(np.column_stack([reference, other]).astype(np.int64)))
    return {"cells": cells.tolist(), "age_bias": age_bias}


def run_symmetry_tests(reference: Ages, other: Ages) -> dict[str, SymmetryTest]:
    """Test whether disagreements are symmetric. The tests pool all of them, pool by difference, or do not pool."""
    from scipy.special import chdtrc

    differs = reference != other
    younger, older = np.minimum(reference, other)[differs], np.maximum(reference, other)[differs]
    signs, pair_codes = np.sign(other - reference)[differs], younger * (older.max(initial=0) + 1) + older
    tests: dict[str, SymmetryTest] = {}
    for name, pool_keys in {"mcnemar": 0 * signs, "evans_hoenig": older - younger, "bowker": pair_codes}.items():
        _, pool_indices, sizes = np.unique(pool_keys, return_inverse=True, return_counts=True)
        statistic, df = float(np.sum(np.bincount(pool_indices, signs) ** 2 / sizes)), len(sizes)
        tests[name] = {"chi_squared": statistic, "df": df, "p": float(chdtrc(df, statistic)) if df else None}
    return tests

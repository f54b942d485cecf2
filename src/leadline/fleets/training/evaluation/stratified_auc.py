"""The stratified AUC, with jackknife intervals.

Each case is compared only with the unlabelled rows of its stratum, such as its fleet in its year. The AUC is the
mean share of those rows that it outscores, with ties counted as half; with one stratum this is the usual AUC.
The jackknife leaves out one hull at a time, with all its rows.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from leadline.core.ml.metrics import Interval
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain.summaries import AucInterval

# Cases with equal ranks have zero sample variance, although a new case could differ. The effective sample size per
# hull is therefore capped. For a score no better than chance, it is 3.
_MAX_EFFECTIVE_SIZE_PER_HULL = 5
StratumLevel = Literal["overall", "gear", "fleet"]

# A case is compared only with rows of its own year that the same forest scored. Each level subdivides the previous.
_KEYS_BY_LEVEL = {"overall": ("year", "fold"), "gear": ("gear",), "fleet": ("flag",)}


@dataclass(frozen=True)
class AucEstimate:
    value: float | None
    case_count: int  # the case rows whose stratum has an unlabelled row
    case_deltas: Floats  # the change in AUC when each case hull is left out
    unlabelled_deltas: Floats  # the same for each unlabelled hull
    null_standard_error: float  # under the hypothesis that scores are random

    @classmethod
    def from_scores(cls, is_case: Bools, scores: Floats, strata: Ints, hulls: Ints) -> Self:
        """Rank the cases within their strata. `strata` and `hulls` are zero-based integer codes."""
        stratum_count = int(strata.max(initial=0)) + 1
        case_counts = np.bincount(strata[is_case], minlength=stratum_count)
        unlabelled_counts = np.bincount(strata[~is_case], minlength=stratum_count)
        if not (is_used := ((case_counts > 0) & (unlabelled_counts > 0))[strata]).any():
            return cls(None, 0, np.zeros(0), np.zeros(0), np.inf)
        is_case, scores, hulls = is_case[is_used], scores[is_used], hulls[is_used]
        strata = strata[is_used].astype(np.int64)
        # Integer keys that order the rows by stratum, then by their rank relative to the distinct case scores.
        case_scores = np.unique(scores[is_case])
        offsets = strata * (2 * len(case_scores) + 1)
        keys = offsets + np.searchsorted(case_scores, scores, "left") + np.searchsorted(case_scores, scores, "right")
        case_strata, unlabelled_strata, case_count = strata[is_case], strata[~is_case], int(is_case.sum())
        percentiles = _count_lower(keys[is_case], offsets[is_case], keys[~is_case]) / unlabelled_counts[case_strata]
        value = float(percentiles.mean())

        case_hulls = np.unique(hulls[is_case], return_inverse=True)[1]
        hull_sizes, hull_sums = np.bincount(case_hulls), np.bincount(case_hulls, percentiles)
        case_deltas = (hull_sizes * value - hull_sums) / np.maximum(case_count - hull_sizes, 1)
        higher_counts = case_counts[unlabelled_strata] - _count_lower(keys[~is_case], offsets[~is_case], keys[is_case])
        stratum_sums = np.bincount(case_strata, percentiles, stratum_count)[unlabelled_strata]
        stratum_sizes = unlabelled_counts[unlabelled_strata]
        row_deltas = (stratum_sums - higher_counts) / np.sqrt(stratum_sizes * np.maximum(stratum_sizes - 1, 1))
        unlabelled_deltas = np.bincount(hulls[~is_case], row_deltas) / case_count
        null_variance = (np.sum(hull_sizes**2) + np.sum(case_counts[case_strata] / unlabelled_counts[case_strata])) / 12
        return cls(value, case_count, case_deltas, unlabelled_deltas, null_variance**0.5 / case_count)

    @property
    def hull_count(self) -> int:
        return len(self.case_deltas)

    def to_interval(self) -> AucInterval:
        """Return the AUC with a 95% Wilson interval, for the binomial sample size that has the same variance."""
        value, hull_count, low, high = self.value, self.hull_count, 0.0, 1.0
        if value is None:
            return AucInterval(value=None, low=None, high=None, cases=self.case_count, hulls=hull_count)
        if hull_count > 1:
            variance = _compute_jackknife_variance(self.case_deltas, self.unlabelled_deltas)
            effective_size = value * (1 - value) / variance if variance > 1e-15 else hull_count * 3
            scale = stdtrit(hull_count - 1, 0.975) ** 2 / min(effective_size, _MAX_EFFECTIVE_SIZE_PER_HULL * hull_count)
            margin = np.sqrt(scale * value * (1 - value) + scale**2 / 4)
            low, high = ((value + scale / 2 + sign * margin) / (1 + scale) for sign in (-1, 1))
        low, high = float(np.clip(low, 0, value)), float(np.clip(high, value, 1))
        return AucInterval(value=value, low=low, high=high, cases=self.case_count, hulls=hull_count)

    def compute_difference(self, baseline: Self) -> Interval:
        """Return this AUC minus that of `baseline` on the same rows, with a paired 95% interval."""
        if self.value is None or baseline.value is None:
            return Interval(value=None, low=None, high=None)
        difference, margin = self.value - baseline.value, 2.0
        if self.hull_count > 1:
            deltas = self.case_deltas - baseline.case_deltas, self.unlabelled_deltas - baseline.unlabelled_deltas
            margin = float(stdtrit(self.hull_count - 1, 0.975)) * _compute_jackknife_variance(*deltas) ** 0.5
        return Interval(value=difference, low=max(difference - margin, -1.0), high=min(difference + margin, 1.0))

    def compute_min_detectable(self) -> float | None:
        """Return the smallest true AUC whose interval excludes 0.5 with 80% power, or None if there is none."""
        if self.hull_count < 2:
            return None
        min_auc = 0.5 + float(stdtrit(self.hull_count - 1, 0.975) + ndtri(0.8)) * self.null_standard_error
        return min_auc if min_auc < 1 else None


def _count_lower(keys: Ints, offsets: Ints, reference_keys: Ints) -> Floats:
    """Count the `reference_keys` from each offset up to each key. Those equal to the key count as half."""
    reference_keys = np.sort(reference_keys)
    midranks = (np.searchsorted(reference_keys, keys, "left") + np.searchsorted(reference_keys, keys, "right")) / 2
    return np.asarray(midranks - np.searchsorted(reference_keys, offsets))


def _compute_jackknife_variance(case_deltas: Floats, unlabelled_deltas: Floats) -> float:
    return float((len(case_deltas) - 1) * case_deltas.var() + unlabelled_deltas @ unlabelled_deltas)


def add_strata(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a `<level>_stratum` code for each level, and replace `hull` with a code. `fold` is optional."""
    rows = rows if "fold" in rows else rows.with_columns(fold=0)
    strata: Ints = np.zeros(len(rows), np.int64)
    columns = {}
    for level, keys in _KEYS_BY_LEVEL.items():
        for key in keys:
            codes = _encode_values(rows[key])
            strata = strata * (codes.max(initial=0) + 1) + codes
        strata = columns[f"{level}_stratum"] = _compress_codes(strata)
    return rows.with_columns(hull=_encode_values(rows["hull"]), **columns)


def estimate_auc(rows: pl.DataFrame, level: StratumLevel, score_column: str = "score") -> AucEstimate:
    """Estimate the AUC of `score_column` within the strata of `level`. `rows` must come from `add_strata`."""
    columns = rows.select("case", score_column, f"{level}_stratum", "hull")
    return AucEstimate.from_scores(*(column.to_numpy() for column in columns))


def _encode_values(values: pl.Series) -> Ints:
    """Return zero-based dense ranks."""
    if isinstance(values.dtype, pl.Enum) or values.dtype.is_integer():  # counting is faster than sorting
        codes = values.to_physical().to_numpy().astype(np.int64)
        return _compress_codes(codes - codes.min(initial=0))
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def _compress_codes(codes: Ints) -> Ints:
    return np.asarray(((np.bincount(codes) > 0).cumsum() - 1)[codes])

"""Removal of near-constant and highly correlated columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from leadline.core.typing import Floats

MAX_CORRELATION = 0.75


@dataclass(frozen=True)
class CorrelationFilter:
    columns: Sequence[str]
    varying_shares: Floats  # the share of rows that differ from each column's median
    correlations: Floats  # absolute values, with a zero diagonal

    @classmethod
    def fit(cls, x: Floats, columns: Sequence[str], flag_indices: Sequence[int] = ()) -> Self:
        """Compute the statistics. Unknown flags count as 0: otherwise they would correlate all flag columns."""
        values = x.T.copy()
        for index in flag_indices:
            values[index] = values[index] == 1
        # A value in more than half the rows is the median. `np.sort` is faster than `np.median` here.
        varying_shares = np.array([np.mean(column != np.sort(column)[len(x) // 2]) for column in values])
        covariances = np.atleast_2d(np.cov(values))
        deviations = np.where(varying_shares > 0, np.sqrt(covariances.diagonal()), np.inf)
        correlations = np.abs(covariances / np.outer(deviations, deviations)).round(9)
        np.fill_diagonal(correlations, 0)
        return cls(columns, varying_shares, correlations)

    def select_dropped(self, near_constant: float, ignored: Collection[str] = ()) -> dict[str, str]:
        """Return the reason for each column to drop: the near-constant columns, then one of each correlated pair.

        Gear columns are always kept, however rare, because fleets are rated by gear.
        """
        is_gear = np.array([name.startswith("gear=") for name in self.columns], dtype=bool)
        is_ignored = np.array([name in ignored for name in self.columns], dtype=bool)
        is_constant = ((self.varying_shares == 0) | (self.varying_shares < near_constant)) & ~is_gear & ~is_ignored
        reasons = dict.fromkeys(compress(self.columns, is_constant), "near constant")
        is_candidate = ~(is_constant | is_ignored)
        correlations = self.correlations * (np.outer(is_candidate, is_candidate) & ~np.outer(is_gear, is_gear))
        while correlations.max(initial=0) > MAX_CORRELATION:
            pair = np.unravel_index(correlations.argmax(), correlations.shape)
            kept, dropped = sorted(pair, key=lambda index: (not is_gear[index], correlations[index].sum()))
            reasons[self.columns[dropped]] = f"correlated with {self.columns[kept]}"
            correlations[dropped, :] = correlations[:, dropped] = 0
        return reasons

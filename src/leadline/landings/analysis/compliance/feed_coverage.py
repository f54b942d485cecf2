"""The hours in which the VMS feed was active. A vessel's gap is not a fault while the whole feed is inactive."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from leadline.core.typing import Ints
from leadline.landings.domain.pings import SECONDS_PER_HOUR, expand_ranges

_MIN_OUTAGE_HOURS = 24  # all the units of a small fleet may be off for a night


@dataclass(frozen=True)
class FeedCoverage:
    """The `start` and `end` arguments of the methods are Unix timestamps in seconds."""

    active_hours: Ints  # the sorted hours since 1970 that have a ping from any vessel
    list_days: Callable[[pl.Series], pl.DataFrame]  # see `Pings.list_days`

    def count_inactive_hours(self, start: Ints, end: Ints) -> Ints:
        """Count the whole hours from `start` to `end` that have no ping from any vessel."""
        first, stop = -(-start // SECONDS_PER_HOUR), end // SECONDS_PER_HOUR
        return np.asarray((stop - first - _count_in_range(self.active_hours, first, stop)).clip(0))

    def count_covered_hours(self, start: Ints, end: Ints) -> Ints:
        """Count the hours from `start` to `end` that are within the feed and outside its outages."""
        return _count_in_range(self._covered_hours, start // SECONDS_PER_HOUR, end // SECONDS_PER_HOUR)

    @cached_property
    def _covered_hours(self) -> Ints:
        steps = np.diff(self.active_hours, append=self.active_hours[-1:] + 1)
        return expand_ranges(self.active_hours, np.where(steps > _MIN_OUTAGE_HOURS, 1, steps))


def _count_in_range(sorted_values: Ints, low: Ints, high: Ints) -> Ints:
    return np.asarray(np.searchsorted(sorted_values, high) - np.searchsorted(sorted_values, low))

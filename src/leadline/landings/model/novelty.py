"""Nearest-neighbour queries against the observed tickets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from leadline.core.parallel.executor import get_thread_count
from leadline.core.typing import Bools, Floats, Ints

NEIGHBOUR_COUNT = 20
_MAX_RANGE_FACTOR = 2  # times the largest observed value


@dataclass(frozen=True)
class NeighbourIndex:
    """The main variables and labels of the observed tickets. Distances are Euclidean on a log scale."""

    values: Floats
    is_federal: Bools

    @cached_property
    def _scale(self) -> Floats:
        """The lower quartile of each variable's positive values."""
        return np.array([np.quantile(x[x > 0], 0.25) if (x > 0).any() else 1.0 for x in self.values.T])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._to_log_scale(self.values), balanced_tree=False)

    def _to_log_scale(self, values: Floats) -> Floats:
        return np.asarray(np.log1p(values.clip(0) / self._scale))

    def compute_novelty_radius(self) -> float:
        """Return 1.5 times the 99.9th percentile of the observed nearest-neighbour distances, and at least 1."""
        distances = self._tree.query(self._tree.data, k=[2], workers=get_thread_count())[0]
        return max(1.5 * float(np.quantile(distances, 0.999)), 1.0)

    def is_novel(self, values: Floats, radius: float) -> Bools:
        """Return whether each row of `values` is further than `radius` from every observed ticket."""
        points, workers = self._to_log_scale(values), get_thread_count()
        # An approximate search resolves nearly every row, and an exact search the remainder.
        is_far = np.isinf(self._tree.query(points, eps=3, distance_upper_bound=radius, workers=workers)[0])
        is_far[is_far] = self._tree.query(points[is_far], workers=workers)[0] > radius
        return np.asarray(is_far)

    def is_out_of_range(self, values: Floats) -> Bools:
        """Return whether each element of `values` is over `_MAX_RANGE_FACTOR` times its observed maximum."""
        return np.asarray(values > _MAX_RANGE_FACTOR * self.values.max(axis=0))

    def count_federal_neighbours(self, values: Floats) -> Ints:
        indices = self._tree.query(self._to_log_scale(values), k=NEIGHBOUR_COUNT, workers=get_thread_count())[1]
        return np.asarray(self.is_federal[indices].sum(axis=1))

"""Tree ensembles stored as arrays, and the Numba kernel that evaluates them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from leadline.core.ml.array_state import ArrayState
from leadline.core.parallel.executor import create_thread_pool
from leadline.core.typing import Bools, Floats, Ints

_ROWS_PER_TASK = 16_384


@dataclass(frozen=True)
class TreeEnsemble(ArrayState):
    """Trees whose leaf values and `base` sum to a probability, or to log odds if `logistic`.

    A row goes to `children[node, 1]` if its feature value exceeds the threshold. Children have higher indices than
    their parent, and a leaf is its own child. An internal node's value is the weighted mean of its leaves.
    """

    roots: Ints
    children: Ints
    feature: Ints
    threshold: Floats
    value: Floats
    base: Floats
    logistic: Bools

    def predict(self, x: Floats) -> Floats:
        """Return the probability of the positive class for each row."""
        total = self._evaluate_rows(x, by_feature=False)[:, 0] + self.base
        return np.asarray(expit(total) if self.logistic else total.clip(0, 1))

    def compute_contributions(self, x: Floats) -> Floats:
        """Return each feature's additive contribution to each row's sum, relative to the sum of the root values."""
        return self._evaluate_rows(x, by_feature=True)

    def _evaluate_rows(self, x: Floats, *, by_feature: bool) -> Floats:
        if self.feature.max() >= x.shape[1]:
            raise ValueError(f"the trees use feature {self.feature.max()}, but x has {x.shape[1]} columns")
        arrays = (self.roots, self.children, self.feature, self.threshold, self.value)
        sums = np.empty((x.shape[1] if by_feature else 1, len(x)))

        def evaluate_batch(start: int) -> None:
            batch = slice(start, start + _ROWS_PER_TASK)
            sums[:, batch] = _evaluate_trees(*arrays, np.ascontiguousarray(x[batch].T, dtype=np.float32), by_feature)

        with create_thread_pool() as pool:
            list(pool.map(evaluate_batch, range(0, len(x), _ROWS_PER_TASK)))
        return sums.T

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        """Load an ensemble and validate its structure, because the kernel does no bounds checking."""
        trees = super().from_arrays(arrays, prefix)
        node_count = len(trees.value)
        child_offsets = trees.children - np.arange(node_count)[:, None]
        if not (
            trees.children.shape == (node_count, 2)
            and trees.feature.shape == trees.threshold.shape == (node_count,)
            and all(indices.dtype == np.uint32 for indices in (trees.roots, trees.children, trees.feature))
            and max(trees.roots.max(), trees.children.max()) < node_count
            and ((child_offsets > 0).all(axis=1) | (child_offsets == 0).all(axis=1)).all()
        ):
            raise ValueError(f"the arrays of {prefix!r} are not trees")
        return trees


@numba.njit(cache=True, nogil=True)
def _evaluate_trees(
    roots: Ints, children: Ints, feature: Ints, threshold: Floats, value: Floats, columns: Floats, by_feature: bool
) -> Floats:
    """Traverse each tree with all rows at once, using a branchless partition at each node.

    A node's row indices occupy a range of one of two buffers, and are partitioned into the same range of the
    other: the left child's rows from its start, and the right child's from its end.
    """
    row_count = columns.shape[1]
    sums = np.zeros((len(columns) if by_feature else 1, row_count))
    buffers = np.empty((2, row_count), dtype=np.uint32)
    for root in roots:
        for i in range(row_count):
            buffers[0, i] = i
        stack: list[tuple[Any, Any, Any, int]] = [(np.int64(root), 0, row_count, 0)]
        while stack:
            node, start, end, source = stack.pop()
            rows, partitioned_rows = buffers[source, start:end], buffers[1 - source, start:end]
            if children[node, 0] == node:
                if not by_feature:
                    _add_to_rows(sums[0], rows, value[node])
                continue
            column, node_threshold = columns[feature[node]], threshold[node]
            low, high = np.uint64(0), np.uint64(end - start - 1)
            for row in rows:
                goes_right = np.uint64(column[row] > node_threshold)
                partitioned_rows[low] = partitioned_rows[high] = row
                low += np.uint64(1) - goes_right
                high -= goes_right
            middle = start + np.int64(low)
            for child, first, stop in ((children[node, 0], start, middle), (children[node, 1], middle, end)):
                if first < stop:
                    stack.append((np.int64(child), first, stop, 1 - source))
                    if by_feature:
                        _add_to_rows(sums[feature[node]], buffers[1 - source, first:stop], value[child] - value[node])
    return sums


@numba.njit(inline="always")
def _add_to_rows(sums: Floats, rows: Ints, increment: float) -> None:
    for row in rows:
        sums[row] += increment

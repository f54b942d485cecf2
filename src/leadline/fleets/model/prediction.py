"""Inference for forests of very small trees.

With only a few splits per tree, evaluating every split for every row with SIMD instructions is about four times
faster than following each row's path, as `TreeEnsemble.predict` does.
"""

import numba
import numpy as np

from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.parallel.executor import create_thread_pool
from leadline.core.typing import Floats, Ints

_SCORE_DECIMALS = 6  # rounding keeps a written score consistent with its `high_risk` value
_BLOCK_SIZE = 512  # rows; the columns of one block fit in the CPU cache
_ROWS_PER_TASK = 16 * _BLOCK_SIZE


def predict_scores(trees: TreeEnsemble, x: Floats) -> Floats:
    """Return the score of each row of `x`. `trees` must satisfy `has_contiguous_trees`."""

    def score_chunk(start: int) -> Floats:
        chunk = np.ascontiguousarray(x[start : start + _ROWS_PER_TASK], dtype=np.float32)
        return _sum_leaf_values(trees.roots, trees.children, trees.feature, trees.threshold, trees.value, chunk)

    with create_thread_pool() as pool:
        scores = np.concatenate([np.zeros(0), *pool.map(score_chunk, range(0, len(x), _ROWS_PER_TASK))])
    return scores.clip(0, 1).round(_SCORE_DECIMALS)


def has_contiguous_trees(trees: TreeEnsemble) -> bool:
    """Return whether each tree's nodes are contiguous and start with its root. `predict_scores` does not check."""
    tree_index = np.searchsorted(trees.roots, np.arange(len(trees.value)), "right")
    are_roots_sorted = trees.roots[0] == 0 and (np.diff(trees.roots.astype(np.int64)) > 0).all()
    return bool(are_roots_sorted and (tree_index[trees.children] == tree_index[:, None]).all())


@numba.njit(cache=True, nogil=True)
def _sum_leaf_values(roots: Ints, children: Ints, feature: Ints, threshold: Floats, value: Floats, x: Floats) -> Floats:
    """Evaluate the nodes bottom-up. A node's output is `leaf_value[node] + outputs[slot[node]]`; slot 0 is zeros."""
    starts = roots.astype(np.int64)
    ends = np.append(starts[1:], len(value))
    slot, leaf_value = np.zeros(len(value), np.int64), value.astype(np.float32)
    for tree, root in enumerate(starts):
        split_count = 0
        for node in range(root, ends[tree]):
            if children[node, 0] != node:
                split_count += 1
                slot[node], leaf_value[node] = split_count, 0
    outputs = np.zeros((slot.max() + 1, _BLOCK_SIZE), np.float32)
    columns, sums = np.zeros((x.shape[1], _BLOCK_SIZE), np.float32), np.zeros((-(-len(x) // _BLOCK_SIZE), _BLOCK_SIZE))
    for block in range(len(sums)):
        for i, row in enumerate(x[block * _BLOCK_SIZE : (block + 1) * _BLOCK_SIZE]):
            for column in range(len(row)):
                columns[column, i] = row[column]
        for tree, root in enumerate(starts):
            for node in range(ends[tree] - 1, root - 1, -1):
                node_slot = slot[node]
                if node_slot:
                    left_slot, left_value = slot[children[node, 0]], leaf_value[children[node, 0]]
                    right_slot, right_value = slot[children[node, 1]], leaf_value[children[node, 1]]
                    column, split_value = feature[node], threshold[node]
                    for i in range(_BLOCK_SIZE):
                        left, right = outputs[left_slot, i] + left_value, outputs[right_slot, i] + right_value
                        outputs[node_slot, i] = right if columns[column, i] > split_value else left
            root_slot, root_value = slot[root], leaf_value[root]
            for i in range(_BLOCK_SIZE):
                sums[block, i] += outputs[root_slot, i] + root_value
    return sums.ravel()[: len(x)]

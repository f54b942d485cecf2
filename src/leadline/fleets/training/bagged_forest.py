"""Positive-unlabelled bagged forests.

Each tree is fitted on the positive rows and an equal number of unlabelled rows, so per-tree overhead would dominate
the run time of a general library. One compiled loop fits all trees, with the rules of scikit-learn's random forest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator

from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.model.encoding import UNKNOWN_FLAG_VALUE

_MAX_LEAF_SIZE = 10  # a node with at most this many distinct rows is not split
_MAX_PAIRWISE_SIZE = 600  # up to this many rows, pairwise comparison is faster than sorting
_SIMD_WIDTH = 32  # a loop over a multiple of this length is fully vectorised


class ForestSize(NamedTuple):
    bag_count: int  # each bag has all positive rows and a new sample of unlabelled rows
    trees_per_bag: int


def fit_forest(
    x: Floats, positives: Ints, unlabelled: Ints, size: ForestSize, rng: Generator, flag_indices: Sequence[int] = ()
) -> tuple[TreeEnsemble, Floats]:
    """Return a forest and each column's share of its impurity decrease. `positives` and `unlabelled` index `x`.

    The columns at `flag_indices` contain 0, 1 or `UNKNOWN_FLAG_VALUE`. At a split on such a column, an unknown row
    takes each branch at the rate of the node's other unlabelled rows, so that being unknown carries no information.
    """
    x, gain = np.ascontiguousarray(x, dtype=np.float32), np.zeros(x.shape[1])
    is_flag = np.isin(np.arange(x.shape[1]), flag_indices)
    roots, nodes = _fit_trees(x, is_flag, positives.astype(np.int64), unlabelled.astype(np.int64), size, rng, gain)
    trees = TreeEnsemble(
        roots=roots.astype(np.uint32),
        children=(nodes[:, :1] + np.outer(nodes[:, 0] != np.arange(len(nodes)), [0, 1])).astype(np.uint32),
        feature=nodes[:, 1].astype(np.uint32),
        threshold=nodes[:, 2].astype(np.float32),
        value=nodes[:, 3] / len(roots),
        base=np.zeros(1),
        logistic=np.array([False]),
    )
    return trees, gain / (gain.sum() or 1)


@numba.njit(cache=True, nogil=True)
def _fit_trees(
    x: Floats, is_flag: Bools, positives: Ints, unlabelled: Ints, size: ForestSize, rng: Generator, gain: Floats
) -> tuple[Ints, Floats]:
    """Return the roots, and a row per node: left child, column, threshold and share of positives."""
    bag_size = len(positives) + min(len(positives), len(unlabelled))
    bag = np.empty((x.shape[1], bag_size), dtype=np.float32)
    for i, row in enumerate(positives):
        for column in range(x.shape[1]):
            bag[column, i] = x[row, column]
    roots = np.empty(size.bag_count * size.trees_per_bag, dtype=np.int64)
    nodes, node_count = np.empty((4 * bag_size, 4)), 0
    for tree in range(len(roots)):
        if tree % size.trees_per_bag == 0:
            for i in range(bag_size - len(positives)):
                row = _sample_without_replacement(unlabelled, i, rng)
                for column in range(x.shape[1]):
                    bag[column, len(positives) + i] = x[row, column]
        if node_count + 2 * bag_size > len(nodes):
            nodes = np.concatenate((nodes, np.empty_like(nodes)))
        roots[tree] = node_count
        node_count = _fit_tree(bag, is_flag, len(positives), nodes, node_count, rng, gain)
    return roots, nodes[:node_count]


@numba.njit(inline="always")
def _sample_without_replacement(population: Ints, drawn_count: int, rng: Generator) -> int:
    """Do one Fisher-Yates step: swap a random remaining item to index `drawn_count`, and return it."""
    index = drawn_count + int(rng.random() * (len(population) - drawn_count))
    population[drawn_count], population[index] = population[index], population[drawn_count]
    return int(population[drawn_count])


@numba.njit(error_model="numpy")
def _fit_tree(
    bag: Floats, is_flag: Bools, positive_count: int, nodes: Floats, root: int, rng: Generator, gain: Floats
) -> int:
    """Fit a tree on a bootstrap sample of `bag`, whose positive rows come first. Return the next free node index."""
    column_count, bag_size = bag.shape
    draw_counts = np.zeros(bag_size)
    for _ in range(bag_size):
        draw_counts[int(rng.random() * bag_size)] += 1
    rows, columns = np.nonzero(draw_counts)[0], np.arange(column_count)
    buffers = np.zeros((6, bag_size + _SIMD_WIDTH), np.float32)
    weights, positive_weights, values, best_values = buffers[0], buffers[1], buffers[2], buffers[3]
    left_totals, left_positives = buffers[4], buffers[5]
    max_features, next_node = max(1, int(np.sqrt(column_count))), root + 1
    max_leaf_size = min(_MAX_LEAF_SIZE, positive_count - 1)  # otherwise a very small bag would never be split
    stack = [(root, 0, len(rows))]
    while stack:
        node, start, end = stack.pop()
        node_rows, size = rows[start:end], end - start
        total = positive = 0.0
        for i, row in enumerate(node_rows):
            weights[i], positive_weights[i] = draw_counts[row], draw_counts[row] * (row < positive_count)
            total, positive = total + weights[i], positive + positive_weights[i]
        nodes[node, 0], nodes[node, 1], nodes[node, 2], nodes[node, 3] = node, 0, 0, positive / total
        if size <= max_leaf_size or positive == 0 or positive == total:
            continue
        best_purity, best_column, best_left_max, best_flag_share = -1.0, -1, np.float32(0), 0.0
        for attempt in range(column_count):
            if attempt >= max_features and best_column >= 0:  # continue only while every column was constant
                break
            column = _sample_without_replacement(columns, attempt, rng)
            for i, row in enumerate(node_rows):
                values[i] = bag[column, row]
            flag_share = _impute_flags(values, weights, positive_weights, size, rng) if is_flag[column] else 0.0
            _accumulate_weights(values, weights, positive_weights, size, left_totals, left_positives)
            purity, left_max = _find_best_split(values, left_totals, left_positives, size, total, positive)
            if purity > best_purity:
                best_purity, best_column, best_left_max, best_flag_share = purity, column, left_max, flag_share
                values, best_values = best_values, values
        if best_column >= 0:
            left_size, threshold = _partition_rows(node_rows, best_values, best_left_max)
            if is_flag[best_column]:
                threshold = UNKNOWN_FLAG_VALUE / 2 if rng.random() < best_flag_share else (UNKNOWN_FLAG_VALUE + 1) / 2
            nodes[node, 0], nodes[node, 1], nodes[node, 2] = next_node, best_column, threshold
            gain[best_column] += best_purity - positive * positive / total
            stack.append((next_node, start, start + left_size))
            stack.append((next_node + 1, start + left_size, end))
            next_node += 2
    return next_node


@numba.njit(inline="always")
def _impute_flags(values: Floats, weights: Floats, positive_weights: Floats, size: int, rng: Generator) -> float:
    """Set each unknown value to 1 at the rate of ones among the known unlabelled rows, and return that rate."""
    known_weight = one_weight = 0.0
    for i in range(size):
        unlabelled_weight = weights[i] - positive_weights[i]
        known_weight += unlabelled_weight * (values[i] != UNKNOWN_FLAG_VALUE)
        one_weight += unlabelled_weight * (values[i] == 1)
    for i in range(size):
        if not known_weight:  # a split would only separate known from unknown rows
            values[i] = 0
        elif values[i] == UNKNOWN_FLAG_VALUE:
            values[i] = rng.random() * known_weight < one_weight
    return one_weight / max(known_weight, 1)


@numba.njit(inline="always")
def _accumulate_weights(
    values: Floats, weights: Floats, positive_weights: Floats, size: int, left_totals: Floats, left_positives: Floats
) -> None:
    """For each row, sum the weights of all rows, and of the positive rows, whose value is at most its own."""
    if size > _MAX_PAIRWISE_SIZE:
        order = np.argsort(values[:size])
        last_tie = np.searchsorted(values[order], values[:size], "right") - 1
        total_sums, positive_sums = weights[order].cumsum(), positive_weights[order].cumsum()
        for i in range(size):
            left_totals[i], left_positives[i] = total_sums[last_tie[i]], positive_sums[last_tie[i]]
        return
    padded_size = -(-size // _SIMD_WIDTH) * _SIMD_WIDTH
    for i in range(padded_size):
        left_totals[i] = left_positives[i] = 0
    for j in range(size):
        value, weight, positive_weight = values[j], weights[j], positive_weights[j]
        for i in range(padded_size):
            is_left = np.float32(value <= values[i])
            left_totals[i] += weight * is_left
            left_positives[i] += positive_weight * is_left


@numba.njit(inline="always")
def _find_best_split(
    values: Floats, left_totals: Floats, left_positives: Floats, size: int, total: float, positive: float
) -> tuple[float, np.float32]:
    """Return the Gini purity of the best split, or -1 if there is none, and the largest value on its left."""
    best_purity, left_max = -1.0, np.float32(0)
    for i in range(size):
        left, left_positive = np.float64(left_totals[i]), np.float64(left_positives[i])
        right, right_positive = total - left, positive - left_positive
        purity = left_positive * left_positive / left + right_positive**2 / right if left < total else -1.0
        if purity > best_purity or (purity == best_purity and values[i] < left_max):
            best_purity, left_max = purity, values[i]
    return best_purity, left_max


@numba.njit(inline="always")
def _partition_rows(rows: Ints, values: Floats, left_max: np.float32) -> tuple[int, float]:
    """Move the rows whose value is at most `left_max` to the front. Return their count and the split threshold."""
    left_size, right_min = 0, np.float32(np.inf)
    for i in range(len(rows)):
        if values[i] <= left_max:
            rows[left_size], rows[i] = rows[i], rows[left_size]
            left_size += 1
        else:
            right_min = min(right_min, values[i])
    midpoint = np.float32(left_max / 2 + right_min / 2)
    return left_size, float(midpoint if midpoint < right_min else left_max)

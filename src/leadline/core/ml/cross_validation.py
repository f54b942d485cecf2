"""Grouped, stratified fold assignment."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leadline.core.typing import Bools, Floats, Ints


def find_linked_groups(keys: Sequence[pl.Series]) -> Ints:
    """Label the connected components of rows, where two rows are linked if they share a non-null value of any key.

    >>> find_linked_groups([pl.Series(["a", "a", None, None]), pl.Series([None, "x", "x", None])]).tolist()
    [0, 0, 0, 1]
    """
    row_count = len(keys[0])
    first_match = pl.when(pl.col("key").is_not_null()).then(pl.col("row").min().over("key")).otherwise("row")
    targets = [key.to_frame("key").with_row_index("row").select(first_match).to_series() for key in keys]
    sources = np.tile(np.arange(row_count), len(keys))
    adjacency = coo_array((np.ones(len(sources)), (sources, np.concatenate(targets))), shape=(row_count, row_count))
    return np.asarray(connected_components(adjacency, directed=False)[1])


def assign_grouped_folds(y: Bools | Floats, groups: Ints, fold_count: int, seed: int) -> Ints:
    """Assign each row a fold from 0 to `fold_count` - 1, keeping groups whole and balancing the mean of `y`.

    Groups are sorted by mean `y`, then by size, then randomly, and are assigned to folds round-robin.
    """
    rng = np.random.default_rng(seed)
    _, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(sizes)), sizes, np.bincount(group_indices, y) / sizes))
    fold_by_group = np.empty(len(sizes), dtype=np.int64)
    fold_by_group[order] = rng.permutation(fold_count)[np.arange(len(sizes)) % fold_count]
    return fold_by_group[group_indices]

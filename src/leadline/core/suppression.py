"""Small-cell suppression across tables, so that no linear combination of cells isolates a vessel or a dealer.

A cell is a 0/1 vector over the rows of a frame, and a reader can compute any vector in the span of the published
cells. The span is safe if each of its nonzero vectors has nonzero entries for at least three entities.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl
from scipy.linalg.lapack import dpotrf
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from leadline.core.typing import Floats

_TOLERANCE = 1e-7  # far above the rounding error of an eigenvalue

_Cell = tuple[str, str]  # a group column, and one of its labels


def satisfies_rule_of_three(frame: pl.DataFrame, entity_columns: Sequence[str]) -> bool:
    """Return whether each of `entity_columns` has at least three distinct values other than null."""
    return all(frame[name].drop_nulls().n_unique() >= 3 for name in entity_columns)


def suppress_small_cells(
    frame: pl.DataFrame, *, group_columns: Sequence[str], entity_columns: Sequence[str], value_columns: Sequence[str]
) -> pl.DataFrame:
    """Return `group_columns`, which are strings, with null for each label that must be pooled.

    The caller may publish the row count and the sums of `value_columns` for the whole frame and for each group of
    each returned column, including the null group. Every nonzero linear combination of those cells then depends on
    at least three values of each of `entity_columns`. A null entity is not counted, nor is a row whose value is 0.
    Earlier columns take precedence, and within a column larger groups do.

    Raises
    ------
    ValueError
        If a total of the whole frame does not satisfy the rule of three.

    Examples
    --------
    Each port and each gear has three vessels, but port A minus gear X would be vessel 4 alone.

    >>> frame = pl.DataFrame({"port": [*"AAAABBB"], "gear": [*"XXXYYYY"], "vessel": range(1, 8)})
    >>> labels = suppress_small_cells(
    ...     frame, group_columns=["port", "gear"], entity_columns=["vessel"], value_columns=[]
    ... )
    >>> labels["port"].null_count(), labels["gear"].null_count()
    (0, 7)
    """
    contributors = [frame, *(frame.filter(pl.col(name) != 0) for name in value_columns)]
    if not all(satisfies_rule_of_three(rows, entity_columns) for rows in contributors):
        raise ValueError(f"a total of frame has fewer than 3 distinct values in one of {list(entity_columns)}")
    distinct_rows = [
        rows.select(*group_columns, entity).unique().sort(entity, *group_columns)
        for rows in (frame, *(rows for rows in contributors if len(rows) < len(frame)))
        for entity in entity_columns
    ]

    def add_safe_cells(published: list[_Cell], candidates: list[_Cell]) -> list[_Cell]:
        """Add each candidate that keeps the span safe. Bisection is valid, as a subspace of a safe span is safe."""
        cells = published + candidates
        if not any(_can_isolate_entities(rows, cells) for rows in distinct_rows):
            return cells
        if not (middle := len(candidates) // 2):
            return published
        return add_safe_cells(add_safe_cells(published, candidates[:middle]), candidates[middle:])

    with threadpool_limits(1):  # BLAS threads slow down matrices this small
        published = add_safe_cells([], list(_list_candidate_cells(frame, group_columns, entity_columns)))
    return frame.select(
        pl.when(pl.col(name).is_in([label for column, label in published if column == name])).then(name)
        for name in group_columns
    )


def _list_candidate_cells(
    frame: pl.DataFrame, group_columns: Sequence[str], entity_columns: Sequence[str]
) -> Iterator[_Cell]:
    for name in group_columns:
        groups = frame.drop_nulls(name).partition_by(name)
        for group in sorted(groups, key=lambda group: (-len(group), group[name][0])):
            if satisfies_rule_of_three(group, entity_columns):
                yield name, group[name][0]


def _can_isolate_entities(rows: pl.DataFrame, cells: Sequence[_Cell]) -> bool:
    """Return whether a nonzero combination of `cells` and the total is zero for all but two known entities.

    The last column of `rows` is the entity, by which they are sorted.
    """
    matrix, entities = _build_indicator_matrix(rows, cells), rows.to_series(-1)
    known = matrix[entities.is_not_null().to_numpy()]
    eigenvalues, eigenvectors = np.linalg.eigh((known.T @ known).toarray())
    is_nonzero = eigenvalues > _TOLERANCE
    if is_nonzero.sum() < np.linalg.matrix_rank((matrix.T @ matrix).toarray(), _TOLERANCE, hermitian=True):
        return True  # a combination depends on null entities alone
    basis = known @ (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))
    return _has_isolated_pair(basis, entities.drop_nulls().is_first_distinct().arg_true().to_list())


def _build_indicator_matrix(rows: pl.DataFrame, cells: Sequence[_Cell]) -> csr_array:
    """Return a matrix with a row for each of `rows`, a column of ones, and a column for each of `cells`."""
    members = [np.arange(len(rows)), *((rows[name] == label).arg_true().to_numpy() for name, label in cells)]
    column_indices = np.repeat(np.arange(len(members)), [len(indices) for indices in members])
    return csr_array((np.ones(len(column_indices)), (np.concatenate(members), column_indices)))


def _has_isolated_pair(basis: Floats, start_indices: list[int]) -> bool:
    """Return whether a unit vector in the span of the orthonormal `basis` is zero outside two entities' rows.

    Each entity's rows start at one of `start_indices`. The largest squared norm that a unit vector can have on some
    rows is the largest eigenvalue of their Gram matrix, so a pair is isolated if that is 1. It is at most the sum
    of the two entities' own, and those are at most their traces, which rules out nearly all pairs.
    """
    blocks, limit = np.split(basis, start_indices[1:]), 1 - _TOLERANCE

    @cache
    def get_gram_matrix(entity: int) -> Floats:
        return blocks[entity].T @ blocks[entity]

    bounds = np.add.reduceat(np.square(basis).sum(axis=1), start_indices)
    for entity in np.flatnonzero(bounds >= limit / 2):
        bounds[entity] = np.linalg.eigvalsh(get_gram_matrix(entity))[-1]
    scaled_identity = limit * np.eye(basis.shape[1])
    return any(  # the Cholesky factorisation fails if an eigenvalue reaches `limit`, and is faster than finding it
        dpotrf(scaled_identity - get_gram_matrix(first) - get_gram_matrix(second))[1] > 0
        for first in np.flatnonzero(bounds >= limit / 2)
        for second in np.flatnonzero(bounds >= limit - bounds[first])
        if first != second
    )

"""Detection of totals that have no conclusive label, by comparing their numbers with those of the other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from leadline.core.tables.summary_labels import SUM_PATTERN
from leadline.core.typing import Bools, Floats, Ints

_RELATIVE_TOLERANCE = 1e-6
_MEAN_TOLERANCE = 0.0501  # a mean is shown with one decimal or more
_MIN_ADDEND_COUNT = 5  # in a table of numbers only, a last row can equal the sum of fewer rows by coincidence
_HEAD_ROW_COUNT = 10_000
_MAX_GROUP_COUNT = 5  # bounds the time spent on coincidences


class _Candidates(NamedTuple):
    """For each row, the evidence that it is not a record."""

    keys: pl.DataFrame  # which descriptors are missing, and which are a word such as "Sum"
    is_candidate: Bools
    is_unlabelled: Bools  # it has no descriptor
    is_likely: Bools  # one matching sum is sufficient evidence
    can_repeat_row: Bools  # so is a sum of one row


def find_computed_rows(measures: pl.DataFrame, descriptors: pl.DataFrame, label_names: Sequence[str]) -> Ints:
    """Return the indices of the rows whose `measures` are the sum of the rows above or below them, or their mean.

    A candidate lacks one of `descriptors`, or has a word such as "Sum" in one of the columns `label_names`.
    Candidates of the same form are a group, and a group is dropped only if each of its rows is a total.
    """
    has_unlabelled_end = any(all(series[index] is None for series in descriptors) for index in (0, -1))
    if not (has_unlabelled_end or any(map(_has_running_total, measures))):  # the fast path for a table with no total
        return np.empty(0, np.intp)
    candidates = _find_candidates(descriptors, label_names, len(measures))
    values, indices = measures.to_numpy(), np.arange(len(measures))
    min_addend_count = 2 if descriptors.width else _MIN_ADDEND_COUNT
    for step in (1, -1):  # totals below their rows, and then totals above them
        indices = indices[::step]
        while len(subtotals := _find_subtotals(values, indices, candidates)):
            indices = np.delete(indices, subtotals)
        while len(indices) > min_addend_count and candidates.is_unlabelled[indices[-1]]:
            if not _is_last_row_aggregate(values[indices]):
                break
            indices = indices[:-1]
    is_computed = np.ones(len(measures), bool)
    is_computed[indices] = False
    return np.flatnonzero(is_computed)


def _has_running_total(numbers: pl.Series) -> bool:
    """Return whether one of `numbers` is the sum of all those before it, or of all those after it."""
    values = numbers.drop_nulls().to_numpy()
    limit = (1 + _RELATIVE_TOLERANCE) * values.max(initial=0)
    for ordered in (values, values[::-1]):
        # No number can match a sum that exceeds the largest, which the first rows usually do.
        sums = (ordered[:_HEAD_ROW_COUNT] if ordered[:_HEAD_ROW_COUNT].sum() > limit else ordered).cumsum()
        indices = np.flatnonzero(sums[:-1] <= limit)
        if _match_rows(ordered[indices + 1, None], sums[indices, None]).any():
            return True
    return False


def _find_candidates(descriptors: pl.DataFrame, label_names: Sequence[str], row_count: int) -> _Candidates:
    is_missing = [series.is_null() for series in descriptors if series.has_nulls()]
    is_label = {name: descriptors[name].str.contains(SUM_PATTERN).fill_null(False) for name in label_names}
    missing_count = sum((series.to_numpy() for series in is_missing), np.zeros(row_count, np.int16))
    has_label = sum((series.to_numpy() for series in is_label.values()), np.zeros(row_count, np.int16)) > 0
    is_unlabelled = missing_count == descriptors.width
    is_likely = is_unlabelled | (missing_count >= max(descriptors.width / 2, 2))
    if has_label.any():  # a ticket's "Sum" line repeats the other values of the line above it
        repeats = ((pl.col(name) == pl.col(name).shift()) | is_label.get(name, False) for name in descriptors.columns)
        is_likely |= has_label & descriptors.select(pl.all_horizontal(repeats).fill_null(True)).to_series().to_numpy()
    keys = pl.DataFrame({str(index): series for index, series in enumerate([*is_missing, *is_label.values()])})
    is_code = descriptors.select(pl.any_horizontal(False, *(pl.col(name) == "SUM" for name in label_names)))
    can_repeat_row = is_unlabelled | (has_label & ~is_code.to_series().fill_null(False).to_numpy())
    return _Candidates(keys, has_label | (missing_count > 0), is_unlabelled, is_likely, can_repeat_row)


def _find_subtotals(values: Floats, indices: Ints, candidates: _Candidates) -> Ints:
    """Return the positions in `indices` of the first group in which each row is a subtotal or the grand total."""
    positions = np.flatnonzero(candidates.is_candidate[indices])
    if not len(positions):
        return positions
    values = values[indices]
    addends = np.nan_to_num(values)
    sums = addends.cumsum(axis=0) - addends  # of the preceding rows
    # The first subtotal of a group is the sum of all rows before it.
    for index in indices[positions[_match_rows(values[positions], sums[positions])][:_MAX_GROUP_COUNT]]:
        key = candidates.keys.row(index, named=True)
        is_member = candidates.keys.select(pl.all_horizontal(pl.col(name) == value for name, value in key.items()))
        group = np.flatnonzero(is_member.to_series().to_numpy()[indices])
        run_sums = sums[group] - np.vstack([np.zeros(values.shape[1]), sums[group[:-1]] + addends[group[:-1]]])
        is_total = _match_rows(values[group], run_sums) | _match_rows(values[group], run_sums.cumsum(axis=0))
        has_addends = (np.diff(group, prepend=-1) > 2).any() or candidates.can_repeat_row[index]
        if is_total.all() and has_addends and (len(group) > 1 or candidates.is_likely[index]):
            return group
    return positions[:0]


def _is_last_row_aggregate(values: Floats) -> bool:
    last, sums = values[-1:], np.nansum(values[:-1], axis=0, keepdims=True)
    means = sums / np.maximum(np.isfinite(values[:-1]).sum(axis=0), 1)
    is_mean = (np.abs(last - means) <= _MEAN_TOLERANCE)[np.isfinite(last)].all() and (last % 1 > 0).any()
    # The mean of small or nearly equal numbers is within the tolerance of any of them.
    is_distinctive = (np.fmax.reduce(values) - np.fmin.reduce(values) >= 2)[np.isfinite(last[0])].sum() >= 2
    return bool(_match_rows(last, sums)[0] or (is_mean and is_distinctive))


def _match_rows(values: Floats, sums: Floats) -> Bools:
    """Return whether most of the non-zero numbers in each row of `values` equal those in `sums`."""
    is_compared = np.nan_to_num(values) != 0
    is_equal = is_compared & (np.abs(values - sums) <= _RELATIVE_TOLERANCE * np.abs(sums))
    return np.asarray(2 * is_equal.sum(axis=1) > is_compared.sum(axis=1))

"""VMS pings, sorted by vessel id and time for range queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats, Ints

SECONDS_PER_HOUR, SECONDS_PER_DAY = 3600, 86_400
TIME_BITS = 34  # the width of a Unix timestamp in `Pings.key`
MAX_TIMESTAMP = (1 << TIME_BITS) - 1


@dataclass(frozen=True)
class Pings:
    """Distinct pings, sorted by `key` and then by position. Times are Unix timestamps in seconds."""

    ids: pl.Series  # sorted
    key: Ints  # (index into `ids`) << TIME_BITS | time
    lat: Floats  # float32, like `lon`
    lon: Floats

    @classmethod
    def from_unsorted(cls, ids: pl.Series, id_index: Ints, time: Ints, lat: Floats, lon: Floats) -> Self:
        """Sort and deduplicate pings whose ids are `ids[id_index]`. `ids` may contain duplicates."""
        sorted_ids = ids.unique().sort()
        id_count = len(sorted_ids)
        # A feed is mostly in time order, and a stable sort of 16-bit integers is a radix sort.
        id_index = sorted_ids.search_sorted(ids).to_numpy().astype(np.min_scalar_type(id_count)).take(id_index)
        order = np.argsort(id_index, kind="stable")
        key = time.take(order)
        key |= np.repeat(np.arange(id_count) << TIME_BITS, np.bincount(id_index, minlength=id_count))
        if (key[1:] <= key[:-1]).any():
            indices = _sort_and_deduplicate(key, order, lat, lon)
            key, order = key.take(indices), order.take(indices)
        return cls(sorted_ids, key, lat.take(order), lon.take(order))

    @classmethod
    def from_parts(cls, parts: Sequence[Self]) -> Self:
        if not (parts := [part for part in parts if len(part)]):
            return cls(pl.Series(dtype=pl.String), np.zeros(0, np.int64), *np.zeros((2, 0), np.float32))
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(len(part.ids) for part in parts)])
        columns = ((part.id_index + offsets[index], part.time, part.lat, part.lon) for index, part in enumerate(parts))
        ids = pl.concat(part.ids for part in parts)
        return cls.from_unsorted(ids, *map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.key)

    @property
    def id_index(self) -> Ints:
        return self.key >> TIME_BITS

    @property
    def time(self) -> Ints:
        return self.key & MAX_TIMESTAMP

    def find_ranges(self, ids: pl.Series, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Return the first index and the count of each id's pings with `start` <= time < `end`."""
        prefix = self.ids.search_sorted(ids).to_numpy().astype(np.int64) << TIME_BITS
        first, stop = (np.searchsorted(self.key, prefix + time.clip(0, MAX_TIMESTAMP)) for time in (start, end))
        return first, (stop - first) * ids.is_in(self.ids.implode()).to_numpy()

    def list_hours(self) -> Ints:
        """Return the hours since 1970 that have a ping from any id."""
        return np.flatnonzero(np.bincount(self.time // SECONDS_PER_HOUR))

    def list_days(self, ids: pl.Series) -> pl.DataFrame:
        """Return a row for each `id` of `ids` and each UTC `day` since 1970 on which it has a ping."""
        first, count = self.find_ranges(ids, np.zeros(1, np.int64), np.full(1, MAX_TIMESTAMP))
        day = (self.key.take(expand_ranges(first, count)) & MAX_TIMESTAMP) // SECONDS_PER_DAY
        id_index = np.repeat(np.arange(len(ids)), count)
        is_first = _mark_run_starts(day) | _mark_run_starts(id_index)
        return pl.DataFrame({"id": ids.gather(id_index[is_first]), "day": day[is_first]})


def expand_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate the integer ranges that have these starts and lengths.

    >>> expand_ranges(np.array([10, 20]), np.array([3, 2])).tolist()
    [10, 11, 12, 20, 21]
    """
    return np.asarray(np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum()))


def _sort_and_deduplicate(key: Ints, order: Ints, lat: Floats, lon: Floats) -> Ints:
    """Return the indices that sort `key` and omit duplicate pings. `key[i]` has the position at `order[i]`."""
    indices = np.argsort(key, kind="stable")
    is_distinct = _mark_run_starts(key.take(indices))
    ties = np.flatnonzero(~(is_distinct & np.roll(is_distinct, -1)))
    tied_rows = indices[ties]
    columns = lon[order[tied_rows]], lat[order[tied_rows]], key[tied_rows]
    tie_order = np.lexsort(columns)
    indices[ties] = tied_rows[tie_order]
    is_distinct[ties] = np.any([_mark_run_starts(column[tie_order]) for column in columns], axis=0)
    return indices[is_distinct]


def _mark_run_starts(values: Ints | Floats) -> Bools:
    is_start = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start

"""Detection of encounters between vessels.

Each slow vessel's position is interpolated at every tick of a common clock. Ticks are grouped in windows as long as
the shortest encounter, so an encounter includes the first or last tick of each window that it overlaps, and only
those two ticks are searched. Windows are sorted by time on disk, so that one task has all the vessels of a period,
whichever tasks processed their tracks.

A contact is a run of ticks, from `first` to `end` exclusive, during which two vessels are close together.
"""

from collections.abc import Sequence
from pathlib import Path

import numba
import numpy as np
import polars as pl
from scipy.spatial import KDTree

from leadline.core.geo.distance import convert_to_lon_lat
from leadline.core.parallel.external_sort import Partition, Records, SortedRun, write_sorted_run
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.preprocessing.ais.events import find_true_runs
from leadline.fleets.preprocessing.ais.tracks import SECONDS_PER_HOUR, Tracks, find_run_starts

WINDOWS_PER_BATCH = 100_000
_MAX_SEPARATION_KM, _MIN_ENCOUNTER_SECONDS = 0.5, 2 * SECONDS_PER_HOUR  # McDonald et al. (2021)
_HARBOUR_NEIGHBOUR_COUNT = 20  # a vessel with this many neighbours is in a harbour that the port list lacks
_TICK_SECONDS = 600
_TICKS_PER_WINDOW = _MIN_ENCOUNTER_SECONDS // _TICK_SECONDS
_WINDOW_DTYPE = np.dtype([("key", "u4"), ("vessel", "i8"), ("points", "f4", (_TICKS_PER_WINDOW, 3))])
_CONTACT_SCHEMA = dict.fromkeys(("vessel", "other", "first", "end"), pl.Int64) | dict.fromkeys("xyz", pl.Float32)
_HAS_MIN_DURATION = pl.col("end") - pl.col("first") >= _TICKS_PER_WINDOW


def write_windows(tracks: Tracks, is_slow: Bools, scratch_directory: Path) -> list[SortedRun]:
    """Write each vessel's position at every tick of its slow intervals. Other ticks of a window are NaN."""
    ticks = -(-tracks.time // _TICK_SECONDS)  # the first tick at or after each position
    first, last = find_true_runs(is_slow).filter_by_duration(ticks, _TICKS_PER_WINDOW)
    first_keys = ticks[first] // _TICKS_PER_WINDOW
    window_counts = (ticks[last] - 1) // _TICKS_PER_WINDOW - first_keys + 1
    interval_indices = np.repeat(np.arange(len(first)), window_counts)
    offsets = first_keys - (window_counts.cumsum() - window_counts)
    runs = []
    for start in range(0, len(interval_indices), WINDOWS_PER_BATCH):
        batch = interval_indices[start : start + WINDOWS_PER_BATCH]
        keys = start + np.arange(len(batch)) + offsets[batch]
        windows = np.empty(len(keys), _WINDOW_DTYPE)
        windows["key"], windows["vessel"] = keys, tracks.vessel[first[batch]]
        windows["points"] = _interpolate_at_ticks(tracks.points, tracks.time, first[batch], last[batch], keys)
        runs += write_sorted_run(windows, scratch_directory)
    return runs


@numba.njit(cache=True, nogil=True)
def _interpolate_at_ticks(points: Floats, time: Ints, first: Ints, last: Ints, window_keys: Ints) -> Floats:
    positions = np.full((len(window_keys), _TICKS_PER_WINDOW, 3), np.nan, np.float32)
    segment = 0
    for i in range(len(window_keys)):
        segment = max(segment, first[i])
        for tick in range(_TICKS_PER_WINDOW):
            tick_time = (window_keys[i] * _TICKS_PER_WINDOW + tick) * _TICK_SECONDS
            if time[first[i]] <= tick_time < time[last[i]]:
                while time[segment + 1] <= tick_time:
                    segment += 1
                weight = (tick_time - time[segment]) / (time[segment + 1] - time[segment])
                for axis in range(3):
                    positions[i, tick, axis] = points[segment, axis] * (1 - weight) + points[segment + 1, axis] * weight
    return positions


def find_contacts(partition: Partition) -> pl.DataFrame:
    """Return a period's contacts that are long enough to be encounters, or that may continue outside the period."""
    windows = partition.load_records()
    order = np.argsort(windows["key"])
    starts = find_run_starts(windows["key"][order])
    batches = np.split(order, starts[find_run_starts(starts * 4 // WINDOWS_PER_BATCH)[1:]])
    contacts = _merge_contacts([_merge_contacts([_find_window_contacts(windows.take(rows))]) for rows in batches])
    first_tick, end_tick = partition.low * _TICKS_PER_WINDOW, partition.high * _TICKS_PER_WINDOW
    return contacts.filter(_HAS_MIN_DURATION | (pl.col("first") == first_tick) | (pl.col("end") == end_tick))


def _find_window_contacts(windows: Records) -> pl.DataFrame:
    keys, vessel, points = windows["key"].astype(np.int64), windows["vessel"], windows["points"]
    pairs = np.concatenate([_find_close_pairs(points[:, tick], keys) for tick in (0, -1)])
    left, right = np.divmod(np.unique(pairs[:, 0] * len(windows) + pairs[:, 1]), len(windows))
    left, right = np.where(vessel[left] < vessel[right], (left, right), (right, left))
    is_close = np.zeros((len(left), _TICKS_PER_WINDOW + 1), bool)  # the last column separates consecutive pairs
    is_close[:, :-1] = np.square(points[left] - points[right]).sum(axis=2) <= _MAX_SEPARATION_KM**2
    run_starts, run_ends = find_true_runs(is_close.ravel())
    pair_indices, ticks = np.divmod(run_starts, _TICKS_PER_WINDOW + 1)
    left, right = left[pair_indices], right[pair_indices]
    first_ticks = keys[left] * _TICKS_PER_WINDOW + ticks
    columns = [vessel[left], vessel[right], first_ticks, first_ticks + run_ends - run_starts, *points[left, ticks].T]
    return pl.DataFrame(dict(zip(_CONTACT_SCHEMA, columns, strict=True)))


def _find_close_pairs(points: Floats, window_keys: Ints) -> Ints:
    """Return the index pairs of vessels that are close together in the same window, outside harbours."""
    rows = np.flatnonzero(~np.isnan(points[:, 0]))
    # Time is a fourth coordinate, scaled so that windows are further apart than any two points on Earth.
    coordinates = np.column_stack([points[rows], window_keys[rows] * 2e4])
    tree = KDTree(coordinates, balanced_tree=False, compact_nodes=False)
    ranks = [2, _HARBOUR_NEIGHBOUR_COUNT + 1]  # rank 1 is the vessel itself
    nearest_km, kth_nearest_km = tree.query(coordinates, ranks, distance_upper_bound=_MAX_SEPARATION_KM)[0].T
    is_candidate = np.isfinite(nearest_km) & np.isinf(kth_nearest_km)
    tree = KDTree(coordinates[is_candidate], balanced_tree=False, compact_nodes=False)
    return np.asarray(rows[is_candidate][tree.query_pairs(_MAX_SEPARATION_KM, output_type="ndarray")])


def _merge_contacts(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Merge the contacts of a pair of vessels where one starts at the tick at which the previous one ends."""
    contacts = pl.concat([pl.DataFrame(schema=_CONTACT_SCHEMA), *frames]).sort("vessel", "other", "first")
    is_same_pair = (pl.col("vessel") == pl.col("vessel").shift()) & (pl.col("other") == pl.col("other").shift())
    is_continuation = (is_same_pair & (pl.col("first") == pl.col("end").shift())).fill_null(False)
    is_start = contacts.select(~is_continuation).to_series()
    return contacts.filter(is_start).with_columns(contacts["end"].filter(is_start.shift(-1, fill_value=True)))


def build_encounters(contact_frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return each encounter once per vessel, with the columns vessel, other, start, end, lat and lon."""
    contacts = _merge_contacts(contact_frames).filter(_HAS_MIN_DURATION)
    lon, lat = convert_to_lon_lat(contacts.select("x", "y", "z").cast(pl.Float64).to_numpy())
    start, end = ((pl.col(name) * _TICK_SECONDS * 10**6).cast(pl.Datetime("us")) for name in ("first", "end"))
    encounters = contacts.select("vessel", "other", start=start, end=end, lat=lat, lon=lon)
    return pl.concat([encounters, encounters.with_columns(vessel="other", other="vessel")])

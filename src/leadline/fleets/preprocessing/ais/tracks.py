"""The cleaned positions of many vessels in columnar form, and the segments between consecutive positions."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from leadline.core.geo.distance import KM_PER_NAUTICAL_MILE, compute_chord_km, convert_chord_to_arc_km, convert_to_ecef
from leadline.core.parallel.external_sort import Records
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain import exclusions
from leadline.fleets.domain.positions import UNITS_PER_DEGREE, UNITS_PER_KNOT, UNKNOWN_SPEED
from leadline.fleets.preprocessing.ais import cleaning
from leadline.fleets.preprocessing.hull_resolution import REISSUE_DAYS
from leadline.fleets.preprocessing.registry import Registry

SECONDS_PER_HOUR, SECONDS_PER_DAY = 3600, 86_400
SPEED_WINDOW_SECONDS = 300  # over a shorter time, position error would be mistaken for speed
_MIN_SPEED_CHECK_SEGMENTS = 20
_MIN_HULL_CONFLICTS = 3  # infeasible segments between a hull's transponders that show them to be on two ships
_REASON_BY_STATUS = {
    cleaning.REPEAT: exclusions.REPEAT,
    cleaning.JUMP: exclusions.JUMP,
    cleaning.SECOND_SHIP: exclusions.SECOND_SHIP,
    cleaning.MANY_SHIPS: exclusions.MANY_SHIPS,
    cleaning.NO_POSITION: exclusions.NO_POSITION,
}


@dataclass(frozen=True)
class Tracks:
    """Positions sorted by vessel and time. Segment `i` joins position `i` to position `i + 1`."""

    vessel: Ints  # the code of the hull if it is known, otherwise of the MMSI
    mmsi: Ints
    time: Ints
    lon: Floats
    lat: Floats
    points: Floats  # ECEF, in km
    reported_knots: Floats
    fishing: Ints
    ais_type: Ints
    is_handover: Bools  # another ship uses the MMSI from this position onwards

    def __len__(self) -> int:
        return len(self.time)

    def take_rows(self, indices: Ints) -> Self:
        return type(self)(*(getattr(self, field.name).take(indices, axis=0) for field in fields(self)))

    @cached_property
    def is_feasible(self) -> Bools:
        return cleaning.find_feasible_segments((self.points, self.time, self.reported_knots))

    @cached_property
    def is_linked(self) -> Bools:
        """Whether each segment was travelled by one ship."""
        is_linked = self.is_feasible.copy()
        is_linked[:-1] |= self.mmsi[1:] == self.mmsi[:-1]
        is_linked[:-1] &= (self.vessel[1:] == self.vessel[:-1]) & ~self.is_handover[1:]
        is_linked[:-1] &= np.diff(self.time) <= REISSUE_DAYS * SECONDS_PER_DAY
        return is_linked

    @cached_property
    def segment_seconds(self) -> Ints:
        return np.diff(self.time, append=0) * self.is_linked

    @cached_property
    def _chords_and_speeds(self) -> tuple[Floats, Floats]:
        return _compute_chords_and_speeds(self.points, self.time, self.is_linked)

    @cached_property
    def segment_km(self) -> Floats:
        return convert_chord_to_arc_km(self._chords_and_speeds[0])

    @property
    def segment_knots(self) -> Floats:
        """The speed made good on each segment, averaged over at least `SPEED_WINDOW_SECONDS`."""
        return self._chords_and_speeds[1]

    @cached_property
    def knots(self) -> Floats:
        """The reported speed at each position or, where that is missing, the speed of the adjacent segment."""
        derived_knots = np.where(self.is_linked, self.segment_knots, np.roll(self.segment_knots, 1))
        return np.where(np.isnan(self.reported_knots), derived_knots, self.reported_knots)


@numba.njit(cache=True, nogil=True)
def _compute_chords_and_speeds(points: Floats, time: Ints, is_linked: Bools) -> tuple[Floats, Floats]:
    chords_km, speeds_knots = np.zeros(len(time)), np.full(len(time), np.nan)
    window_start = window_end = 0
    for i in range(len(time)):
        if not is_linked[i]:
            window_start = i + 1
            continue
        chords_km[i] = compute_chord_km(points, i, i + 1)
        window_end = max(window_end, i + 1)
        while time[window_end] - time[i] < SPEED_WINDOW_SECONDS and is_linked[window_end]:
            window_end += 1
        while window_start < i and time[i + 1] - time[window_start + 1] >= SPEED_WINDOW_SECONDS:
            window_start += 1
        # Use the lower speed, so that the approach to a stop and the departure from it do not shorten the stop.
        forward_speed = compute_chord_km(points, i, window_end) / max(time[window_end] - time[i], 1)
        backward_speed = compute_chord_km(points, window_start, i + 1) / max(time[i + 1] - time[window_start], 1)
        speeds_knots[i] = min(forward_speed, backward_speed) * SECONDS_PER_HOUR / KM_PER_NAUTICAL_MILE
    return chords_km, speeds_knots


def find_run_starts(*keys: Ints) -> Ints:
    """Return the indices at which any of `keys` changes, including 0."""
    is_start = np.ones(len(keys[0]), bool)
    is_start[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(is_start)


def expand_runs(values: NDArray[Any], starts: Ints, row_count: int) -> NDArray[Any]:
    """Repeat each of `values` over the rows of its run."""
    return np.repeat(values, np.diff(starts, append=row_count))


def to_datetimes(unix_seconds: Ints) -> pl.Series:
    return pl.Series(unix_seconds.astype(np.int64) * 10**6).cast(pl.Datetime("us"))


def build_clean_tracks(records: Records) -> tuple[Tracks, pl.DataFrame]:
    """Return one track per MMSI and the counts of excluded positions. `records` may be in any order."""
    records, is_duplicate = _sort_records(records)
    mmsi, time, lon, lat = (records[name] for name in ("mmsi", "time", "lon", "lat"))
    statuses = np.where(is_duplicate, np.int8(cleaning.REPEAT), np.int8(cleaning.KEPT))
    statuses[_is_missing_fix(mmsi, lon, lat)] = cleaning.NO_POSITION
    candidates = np.flatnonzero(statuses == cleaning.KEPT)
    tracks = _unpack_records(records.take(candidates))
    if len(tracks):
        arrays = (tracks.points, tracks.time, tracks.reported_knots)
        candidate_statuses, is_handover = cleaning.classify_positions(arrays, find_run_starts(tracks.mmsi))
        statuses[candidates] = candidate_statuses
        tracks = replace(tracks, is_handover=is_handover)
        if candidate_statuses.any():
            tracks = tracks.take_rows(np.flatnonzero(candidate_statuses == cleaning.KEPT))
    rejected = np.flatnonzero(statuses)
    reasons = pl.Series(statuses[rejected]).replace_strict(_REASON_BY_STATUS, return_dtype=pl.String)
    excluded = pl.DataFrame({"mmsi": mmsi[rejected], "time": to_datetimes(time[rejected]), "reason": reasons})
    return tracks, exclusions.count_exclusions(excluded)


def _pack_sort_key(group: Ints, time: Ints) -> Ints:
    """Return one integer per row that sorts like the pair (`group`, `time`)."""
    return np.searchsorted(pl.Series(group).unique().sort().to_numpy(), group) << 32 | time


def _sort_records(records: Records) -> tuple[Records, Bools]:
    """Sort by MMSI, time and then all other fields. Also return which records duplicate their predecessor."""
    keys = _pack_sort_key(np.ascontiguousarray(records["mmsi"]), records["time"])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    is_duplicate = np.append(False, keys[1:] == keys[:-1])
    tie_indices = np.flatnonzero(is_duplicate | np.roll(is_duplicate, -1))
    ties = records.take(order[tie_indices])
    location_keys = ties["lat"].astype(np.int64) << 32 | ties["lon"].astype(np.uint32)
    attribute_keys = ties["speed"].astype(np.int64) << 16 | ties["fishing"].astype(np.int64) << 8 | ties["ais_type"]
    tie_order = np.lexsort((attribute_keys, location_keys, keys[tie_indices]))
    order[tie_indices] = order[tie_indices][tie_order]
    is_duplicate[tie_indices[1:]] &= np.diff(location_keys[tie_order]) == 0
    return records.take(order), is_duplicate


def _is_missing_fix(mmsi: Ints, lon: Ints, lat: Ints) -> Bools:
    """Detect 0°, 0°, which a receiver with no fix sends. It is valid only for a ship also seen within 1° of it."""
    is_origin = (lon == 0) & (lat == 0)
    if is_origin.any():
        is_near_origin = (np.abs(lon) < UNITS_PER_DEGREE) & (np.abs(lat) < UNITS_PER_DEGREE) & ~is_origin
        is_origin &= ~np.isin(mmsi, mmsi[is_near_origin])
    return np.asarray(is_origin)


def _unpack_records(records: Records) -> Tracks:
    mmsi, fishing, ais_type = (records[name].copy() for name in ("mmsi", "fishing", "ais_type"))
    lon, lat, speed = records["lon"] / UNITS_PER_DEGREE, records["lat"] / UNITS_PER_DEGREE, records["speed"]
    knots = np.where(speed == UNKNOWN_SPEED, np.float32("nan"), speed / np.float32(UNITS_PER_KNOT))
    time, is_handover = records["time"].astype(np.int64), np.zeros(len(records), bool)
    return Tracks(mmsi, mmsi, time, lon, lat, convert_to_ecef(lon, lat), knots, fishing, ais_type, is_handover)


def drop_inconsistent_speeds(tracks: Tracks) -> tuple[Tracks, int]:
    """Clear the reported speeds of each vessel whose track contradicts them, and count those vessels.

    The usual causes are a stuck sensor and a file whose speeds are not in knots.
    """
    starts, reported, derived = find_run_starts(tracks.vessel), tracks.reported_knots, tracks.segment_knots
    is_comparable = (derived >= 4) & (tracks.segment_seconds <= SECONDS_PER_HOUR) & ~np.isnan(reported)
    is_match = is_comparable & (reported > derived / 1.4) & (reported < derived * 1.4)
    sample_sizes, match_counts = (np.add.reduceat(mask, starts, dtype=np.int64) for mask in (is_comparable, is_match))
    is_inconsistent = (sample_sizes >= _MIN_SPEED_CHECK_SEGMENTS) & (match_counts * 4 < sample_sizes)
    if is_inconsistent.any():
        should_clear = expand_runs(is_inconsistent, starts, len(tracks))
        tracks = replace(tracks, reported_knots=np.where(should_clear, np.float32("nan"), reported))
    return tracks, int(is_inconsistent.sum())


def merge_hull_tracks(tracks: Tracks, registry: Registry) -> tuple[Tracks, int]:
    """Merge the tracks of each hull's transponders, and count the hulls left unmerged because their tracks conflict."""
    if registry.hulls is None:
        return tracks, 0
    starts = find_run_starts(tracks.mmsi, tracks.time // SECONDS_PER_DAY)
    vessel_codes = registry.resolve_vessels(pl.Series(tracks.mmsi[starts]), to_datetimes(tracks.time[starts]).dt.date())
    vessel = expand_runs(vessel_codes.to_numpy(), starts, len(tracks))

    def group_by_vessel(vessel: Ints) -> Tracks:
        return replace(tracks, vessel=vessel).take_rows(np.argsort(_pack_sort_key(vessel, tracks.time), kind="stable"))

    merged = group_by_vessel(vessel)
    is_mmsi_change = (merged.vessel[1:] == merged.vessel[:-1]) & (merged.mmsi[1:] != merged.mmsi[:-1])
    is_conflict = is_mmsi_change & ~merged.is_feasible[:-1]
    hulls, conflict_counts = np.unique(merged.vessel[:-1][is_conflict], return_counts=True)
    if len(conflicting_hulls := hulls[conflict_counts >= _MIN_HULL_CONFLICTS]):
        merged = group_by_vessel(np.where(np.isin(vessel, conflicting_hulls), tracks.mmsi, vessel))
    return merged, len(conflicting_hulls)

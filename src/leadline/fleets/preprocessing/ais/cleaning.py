"""Separation of a ship's positions from duplicates, outliers and other ships that use the same MMSI.

Each position is first assigned to the nearest tracklet from which it is reachable. The longest tracklet is accepted
as the ship's track. The others, longest first, then contribute the positions that are consistent with it.
"""

import numba
import numpy as np

from leadline.core.geo.distance import KM_PER_NAUTICAL_MILE, compute_chord_km
from leadline.core.typing import Bools, Floats, Ints

KEPT, REPEAT, JUMP, SECOND_SHIP, MANY_SHIPS, NO_POSITION, _DEFERRED = range(7)

# The speed limit between two positions is 1.5 times the reported speed, clamped to this range.
_MIN_LIMIT_KNOTS, _MAX_LIMIT_KNOTS, _DEFAULT_LIMIT_KNOTS = 30.0, 75.0, 50.0
_TOLERANCE_KM = 0.2  # for position error and receiver clock error
_DISTANT_KM = 100.0  # more than a delayed timestamp can displace a ship
_MIN_TRACKLET_SIZE = 5  # fewer positions are treated as a fault, not as a ship
_MAX_REJECTED_PER_KEPT = 3
_MAX_PENALTY_HOURS, _PENALTY_KM_PER_HOUR, _SMALL_TRACKLET_PENALTY_KM = 6, 10, 20
_MAX_SECOND_SHIP_STRIDE = 25  # a second ship sends at least one position in this many
_MAX_SPIKE_SECONDS = 3 * 3600
_MIN_TOP_SPEED_KNOTS = 5  # a lower top speed is no evidence of the ship's capability
_MAX_ACTIVE_TRACKLETS = 16
_SECONDS_PER_DAY = 86_400
_KM_PER_KNOT_SECOND = KM_PER_NAUTICAL_MILE / 3600
_Track = tuple[Floats, Ints, Floats]  # ECEF points, times and reported speeds


@numba.njit(inline="always")
def _is_reachable(track: _Track, source: int, target: int) -> bool:
    points, time, speed = track
    distance_km = compute_chord_km(points, source, target)
    return _is_within_speed_limit(distance_km, time[target] - time[source], speed[source], speed[target])


@numba.njit()
def _is_within_speed_limit(distance_km: float, seconds: int, source_speed: float, target_speed: float) -> bool:
    limit_knots = min(max(1.5 * source_speed, 1.5 * target_speed, _MIN_LIMIT_KNOTS), _MAX_LIMIT_KNOTS)
    if np.isnan(source_speed + target_speed):
        limit_knots = _DEFAULT_LIMIT_KNOTS
    return distance_km <= _TOLERANCE_KM + limit_knots * _KM_PER_KNOT_SECOND * abs(seconds)


@numba.njit(cache=True, nogil=True)
def find_feasible_segments(track: _Track) -> Bools:
    """Return whether a ship could travel from each position to the next."""
    is_feasible = np.zeros(len(track[1]), np.bool_)
    for i in range(len(is_feasible) - 1):
        is_feasible[i] = _is_reachable(track, i, i + 1)
    return is_feasible


def classify_positions(track: _Track, starts: Ints) -> tuple[Ints, Bools]:
    """Return each position's status code, and whether another ship takes over the MMSI at that position.

    The positions are sorted by time within each MMSI, and `starts` holds the first index of each MMSI.
    """
    points, time, speed = track
    statuses, is_handover = np.full(len(time), KEPT, np.int8), np.zeros(len(time), bool)
    is_suspect = ~find_feasible_segments(track) | (np.diff(time, append=0) == 0)
    ends = np.append(starts[1:], len(time))
    is_suspect[ends - 1] = False
    for mmsi_index in np.flatnonzero(np.logical_or.reduceat(is_suspect, starts)):
        rows = slice(starts[mmsi_index], ends[mmsi_index])
        mmsi_track = (points[rows], time[rows], speed[rows])
        statuses[rows], is_handover[rows] = _merge_tracklets(mmsi_track, *_sort_by_size(_assign_tracklets(mmsi_track)))
        if _has_many_ships(points[rows], statuses[rows]):
            statuses[rows] = np.where(statuses[rows] == REPEAT, REPEAT, MANY_SHIPS)
    _reject_spikes(track, starts, ends, statuses)
    return statuses, is_handover


def _has_many_ships(points: Floats, statuses: Ints) -> bool:
    """Return whether the rejected positions are so numerous and dispersed that the rest are not one ship's track."""
    kept, rejected = np.flatnonzero(statuses == KEPT), np.flatnonzero(statuses > REPEAT)
    if len(rejected) <= max(_MAX_REJECTED_PER_KEPT * len(kept), 4 * _MIN_TRACKLET_SIZE):
        return False
    next_kept = kept[np.searchsorted(kept, rejected).clip(max=len(kept) - 1)]
    return bool(np.median(np.linalg.norm(points[rejected] - points[next_kept], axis=1)) > _DISTANT_KM / 4)


@numba.njit(cache=True, nogil=True)
def _reject_spikes(track: _Track, starts: Ints, ends: Ints, statuses: Ints) -> None:
    speed = track[2]
    for mmsi_index, start in enumerate(starts):
        top_speed = 0.0
        for i in range(start, ends[mmsi_index]):
            top_speed = speed[i] if statuses[i] == KEPT and speed[i] > top_speed else top_speed
        before = middle = -1
        for i in range(start, ends[mmsi_index]):
            if statuses[i] == KEPT and top_speed >= _MIN_TOP_SPEED_KNOTS:
                if before >= 0 and _is_spike(track, before, middle, i, top_speed):
                    statuses[middle], middle = JUMP, before
                before, middle = middle, i


@numba.njit(inline="always")
def _is_spike(track: _Track, before: int, middle: int, after: int, top_speed: float) -> bool:
    """Return whether the detour to `middle` needs far more than `top_speed`, or than the current speed under way."""
    points, time, speed = track
    seconds = time[after] - time[before]
    is_under_way = (speed[before] >= 2) & (speed[middle] >= 2) & (speed[after] >= 2) & (seconds <= _MAX_SPIKE_SECONDS)
    limit_knots = min(2 * max(speed[before], speed[middle], speed[after]) if is_under_way else np.inf, 1.25 * top_speed)
    detour_km = compute_chord_km(points, before, middle) + compute_chord_km(points, middle, after)
    is_too_fast = detour_km > 2 + limit_knots * _KM_PER_KNOT_SECOND * seconds
    return bool(is_too_fast & (detour_km > 1.5 * compute_chord_km(points, before, after)))


@numba.njit(cache=True, nogil=True)
def _assign_tracklets(track: _Track) -> Ints:
    """Return each position's tracklet id, or -1 for a duplicate report of the same time and location."""
    points, time, _ = track
    tracklet_ids = np.full(len(time), -1)
    last, penultimate = np.full(_MAX_ACTIVE_TRACKLETS, -1), np.full(_MAX_ACTIVE_TRACKLETS, -1)
    sizes, tracklet_count = np.zeros(_MAX_ACTIVE_TRACKLETS, np.int64), 0
    for i in range(len(time)):
        best_slot, best_source, min_cost = -1, -1, np.inf
        for slot in range(min(tracklet_count, _MAX_ACTIVE_TRACKLETS)):
            source = last[slot]
            if not _is_reachable(track, source, i):
                # The tracklet's last position may be an outlier that was reachable only because of a long gap.
                source = penultimate[slot]
                if (
                    source < 0
                    or compute_chord_km(points, source, i) > compute_chord_km(points, source, last[slot]) / 2
                    or not _is_reachable(track, source, i)
                ):
                    continue
            # Penalise stale and small tracklets, which would otherwise capture a passing ship.
            age_penalty = _PENALTY_KM_PER_HOUR * min((time[i] - time[source]) / 3600, _MAX_PENALTY_HOURS)
            size_penalty = _SMALL_TRACKLET_PENALTY_KM * (sizes[slot] < _MIN_TRACKLET_SIZE)
            cost = compute_chord_km(points, source, i) + age_penalty + size_penalty
            if cost < min_cost:
                best_slot, best_source, min_cost = slot, source, cost
        if best_slot >= 0 and time[best_source] == time[i]:
            continue
        if best_slot >= 0 and best_source != last[best_slot]:
            tracklet_ids[last[best_slot]] = len(time) + last[best_slot]  # the outlier becomes its own tracklet
            last[best_slot], sizes[best_slot] = best_source, sizes[best_slot] - 1
        if best_slot >= 0:
            tracklet_ids[i], penultimate[best_slot] = tracklet_ids[last[best_slot]], last[best_slot]
        else:
            best_slot = tracklet_count if tracklet_count < _MAX_ACTIVE_TRACKLETS else _select_slot_to_evict(last, sizes)
            tracklet_ids[i], penultimate[best_slot], sizes[best_slot] = i, -1, 0
            tracklet_count += 1
        last[best_slot] = i
        sizes[best_slot] += 1
    return tracklet_ids


@numba.njit(inline="always")
def _select_slot_to_evict(last: Ints, sizes: Ints) -> int:
    """Return the least recently extended small tracklet or, if none is small, the least recently extended one."""
    evicted = 0
    for slot in range(1, _MAX_ACTIVE_TRACKLETS):
        if (sizes[slot] >= _MIN_TRACKLET_SIZE, last[slot]) < (sizes[evicted] >= _MIN_TRACKLET_SIZE, last[evicted]):
            evicted = slot
    return evicted


def _sort_by_size(tracklet_ids: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the position indices grouped by tracklet, and each tracklet's start and end in them, largest first."""
    members = np.argsort(tracklet_ids, kind="stable")[np.count_nonzero(tracklet_ids < 0) :]
    starts = np.flatnonzero(np.diff(tracklet_ids[members], prepend=-1))
    ends = np.append(starts[1:], len(members))
    order = np.argsort(starts - ends, kind="stable")
    return members, starts[order], ends[order]


@numba.njit(cache=True, nogil=True)
def _merge_tracklets(track: _Track, members: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Bools]:
    position_count = len(track[1])
    statuses, is_handover = np.full(position_count, REPEAT, np.int8), np.zeros(position_count, np.bool_)
    previous_kept, next_kept = np.full(position_count, -1), np.full(position_count, -1)
    for rank, start in enumerate(starts):
        tracklet = members[start : ends[rank]]
        _classify_tracklet(track, tracklet, previous_kept, next_kept, statuses, is_handover)
        _defer_isolated_positions(tracklet, statuses, is_handover)
        _update_neighbours(tracklet, previous_kept, next_kept, statuses)
    for rank, start in enumerate(starts):
        for index in range(start, ends[rank]):
            if statuses[members[index]] == _DEFERRED:
                _classify_tracklet(track, members[index : index + 1], previous_kept, next_kept, statuses, is_handover)
                _update_neighbours(members[index : index + 1], previous_kept, next_kept, statuses)
    return statuses, is_handover


@numba.njit()
def _defer_isolated_positions(tracklet: Ints, statuses: Ints, is_handover: Bools) -> None:
    """Defer sparse positions, which may be outliers that would exclude the ship's true positions in other tracklets."""
    window = _MIN_TRACKLET_SIZE - 1
    if len(tracklet) > _MIN_TRACKLET_SIZE:
        max_span = 3 * window * np.median(np.diff(tracklet))
        for index, i in enumerate(tracklet):
            backward_span = i - tracklet[index - window] if index >= window else np.inf
            forward_span = tracklet[index + window] - i if index + window < len(tracklet) else np.inf
            if statuses[i] == KEPT and max_span < min(backward_span, forward_span) < np.inf and not is_handover[i]:
                statuses[i] = _DEFERRED


@numba.njit()
def _update_neighbours(tracklet: Ints, previous_kept: Ints, next_kept: Ints, statuses: Ints) -> None:
    """Record the tracklet's kept positions as the nearest kept neighbours of the other positions around them."""
    for kept_index in tracklet:
        if statuses[kept_index] == KEPT:
            _fill_neighbours(kept_index, 1, previous_kept, statuses)
            _fill_neighbours(kept_index, -1, next_kept, statuses)


@numba.njit(inline="always")
def _fill_neighbours(kept_index: int, step: int, nearest_kept: Ints, statuses: Ints) -> None:
    i = kept_index + step
    while 0 <= i < len(statuses) and statuses[i] != KEPT:
        nearest_kept[i] = kept_index
        i += step


@numba.njit()
def _classify_tracklet(
    track: _Track, tracklet: Ints, previous_kept: Ints, next_kept: Ints, statuses: Ints, is_handover: Bools
) -> None:
    """Set the status of each position of `tracklet` by comparing it with the positions already kept."""
    points, time, _ = track
    distant_counts = np.zeros(3, np.int64)  # before, between and after the kept positions
    conflict_count, leading_count, trailing_count = 0, 0, 0
    for index, i in enumerate(tracklet):
        side = 0 if previous_kept[i] < 0 else 2 if next_kept[i] < 0 else 1
        leading_count, trailing_count = leading_count + (side == 0), trailing_count + (side == 2)
        statuses[i], jump_km = KEPT, 0.0
        for neighbour in (previous_kept[i], next_kept[i]):
            if neighbour >= 0 and not _is_reachable(track, neighbour, i):
                statuses[i], jump_km = JUMP, max(jump_km, compute_chord_km(points, neighbour, i))
            elif neighbour >= 0 and time[neighbour] == time[i] and statuses[i] == KEPT:
                statuses[i] = REPEAT
        # Outliers can also form a tracklet, but unlike a second ship they are infrequent and far apart.
        previous = tracklet[index - 1]
        is_frequent = index > 0 and i - previous <= _MAX_SECOND_SHIP_STRIDE
        if is_frequent and compute_chord_km(points, previous, i) < max(jump_km / 2, _TOLERANCE_KM):
            conflict_count += statuses[i] == JUMP
            distant_counts[side] += jump_km > _DISTANT_KM
    size, min_size = len(tracklet), _MIN_TRACKLET_SIZE
    is_conflicting = _has_full_day(time, tracklet) and conflict_count >= max(min_size, size / 2)
    is_second_ship = is_conflicting or distant_counts.sum() >= max(min_size, size / 10)
    if is_second_ship:
        for i in tracklet:
            statuses[i] = SECOND_SHIP
    # A ship that is the only user of the MMSI for a day or more is kept, but is not linked to the other ship.
    for side, exclusive in ((0, tracklet[:leading_count]), (2, tracklet[size - trailing_count :])):
        is_other_ship = is_second_ship or distant_counts[side] >= min_size
        if is_other_ship and len(exclusive) >= min_size and _has_full_day(time, exclusive):
            for i in exclusive:
                statuses[i] = KEPT
            is_handover[next_kept[exclusive[-1]] if side == 0 else exclusive[0]] = True


@numba.njit(inline="always")
def _has_full_day(time: Ints, indices: Ints) -> bool:
    return bool(time[indices[-1]] - time[indices[0]] >= _SECONDS_PER_DAY)

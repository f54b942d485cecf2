"""Detection of single-vessel events: port visits, voyages, loitering and gaps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leadline.core.typing import Bools, Ints
from leadline.fleets.preprocessing.ais.geography import GeographicLayers
from leadline.fleets.preprocessing.ais.tracks import SECONDS_PER_HOUR, SPEED_WINDOW_SECONDS, Tracks

# Thresholds from McDonald et al. (2021)
_SLOW_KNOTS = 2.0
_MIN_LOITERING_SECONDS, _MIN_OFFSHORE_KM = SECONDS_PER_HOUR, 1.0
GAP_SECONDS, _MIN_GAP_OFFSHORE_KM = 24 * SECONDS_PER_HOUR, 10.0
# Thresholds that the paper does not specify
MAX_INTERPOLATION_SECONDS = 6 * SECONDS_PER_HOUR  # the longest segment that is assumed to be a straight line
_STOP_KNOTS = 0.5
_MIN_PORT_SILENCE_SECONDS = 4 * SECONDS_PER_HOUR  # counts as a stop, because many ships switch AIS off in port
_EXIT_RADIUS_FACTOR = 4 / 3  # hysteresis, so that a ship moored at the port's boundary makes one visit
_MAX_VISIT_SEGMENT_KM = 20.0  # a longer segment ends a visit even if both of its ends are in a port
_ANCHORAGE_KM = 10.0  # ships together within this distance of a port are at anchor, not in an encounter
_IN_PORT_RADIUS, _IN_EXIT_RADIUS, _IN_ANCHORAGE, _BEYOND_ANCHORAGE = range(4)


class Intervals(NamedTuple):
    """Intervals of a track, as the indices of their first and last positions."""

    first: Ints
    last: Ints

    def take_rows(self, selector: Bools | Ints) -> "Intervals":
        return Intervals(self.first[selector], self.last[selector])

    def filter_by_duration(self, time: Ints, min_duration: int) -> "Intervals":
        return self.take_rows(time[self.last] - time[self.first] >= min_duration)

    def to_segment_mask(self, segment_count: int) -> Bools:
        """Return whether each segment lies inside an interval."""
        deltas = np.zeros(segment_count, np.int8)
        deltas[self.first] += 1
        deltas[self.last] -= 1
        return deltas.cumsum(dtype=np.int8).view(bool)


def find_true_runs(segment_mask: Bools) -> Intervals:
    """Return the maximal intervals in which `segment_mask` is true. Its last element must be false."""
    edges = np.flatnonzero(np.diff(segment_mask, prepend=False))
    return Intervals(edges[::2], edges[1::2])


def is_true_at_both_ends(position_mask: Bools) -> Bools:
    """Return whether `position_mask` holds at both ends of each segment."""
    return position_mask & np.roll(position_mask, -1)


@dataclass(frozen=True)
class PositionContext:
    """The location of each position relative to land and ports, and the port visits."""

    is_on_water: Bools
    is_offshore: Bools  # out of port, and far enough from land to loiter or fish
    is_beyond_anchorage: Bools
    is_in_port: Bools
    visits: Intervals
    stop_indices: Ints  # the first stationary position of each visit


def compute_position_context(tracks: Tracks, layers: GeographicLayers) -> PositionContext:
    is_on_water = layers.land.find_containing(tracks.lon, tracks.lat)[:, 0] < 0
    port_bands: Ints = np.full(len(tracks), _BEYOND_ANCHORAGE, np.int8)
    if layers.port_index:
        exit_km = layers.port_radius_km * _EXIT_RADIUS_FACTOR
        radii_km = (layers.port_radius_km, exit_km, max(exit_km, _ANCHORAGE_KM))
        port_bands = layers.port_index.classify_distances(tracks.points, radii_km)
    visits, stop_indices = _find_port_visits(tracks, port_bands)
    is_in_port = visits.to_segment_mask(len(tracks))
    is_in_port[visits.last] = True
    is_offshore = is_on_water & ~is_in_port
    is_offshore[is_offshore] = layers.coastline.classify_distances(tracks.points[is_offshore], (_MIN_OFFSHORE_KM,)) > 0
    return PositionContext(is_on_water, is_offshore, port_bands == _BEYOND_ANCHORAGE, is_in_port, visits, stop_indices)


def _find_port_visits(tracks: Tracks, port_bands: Ints) -> tuple[Intervals, Ints]:
    is_near = port_bands <= _IN_EXIT_RADIUS
    stays_near = is_true_at_both_ends(is_near) & tracks.is_linked & (tracks.segment_km < _MAX_VISIT_SEGMENT_KM)
    first, last = np.flatnonzero(is_near & ~np.roll(stays_near, 1)), np.flatnonzero(is_near & ~stays_near)
    is_silent = (tracks.segment_seconds >= _MIN_PORT_SILENCE_SECONDS) & (tracks.segment_knots < _SLOW_KNOTS)
    inside = np.flatnonzero(port_bands == _IN_PORT_RADIUS)
    stationary = inside[((tracks.knots < _STOP_KNOTS) | is_silent | np.roll(is_silent, 1))[inside]]
    stop_indices = np.append(stationary, len(tracks))[np.searchsorted(stationary, first)]
    has_stop = stop_indices <= last
    return Intervals(inside[np.searchsorted(inside, first[has_stop])], last[has_stop]), stop_indices[has_stop]


def find_voyages(tracks: Tracks, visits: Intervals) -> tuple[Intervals, Ints]:
    """Return the intervals between a ship's consecutive visits, and the index of the visit at which each starts."""
    breaks = np.flatnonzero(~tracks.is_linked)
    candidates = Intervals(visits.last[:-1], visits.first[1:])
    origins = np.flatnonzero(np.searchsorted(breaks, candidates.first) == np.searchsorted(breaks, candidates.last))
    return candidates.take_rows(origins), origins


def find_slow_segments(tracks: Tracks, context: PositionContext) -> Bools:
    """Return whether each segment is offshore and slower than 2 knots."""
    # A ship that reports speed at both ends of a long segment may have made a round trip between them.
    seconds = tracks.segment_seconds
    is_under_way = is_true_at_both_ends(tracks.reported_knots >= _SLOW_KNOTS) & (seconds >= SPEED_WINDOW_SECONDS)
    is_slow = (tracks.segment_knots < _SLOW_KNOTS) & ~is_under_way & (seconds <= MAX_INTERPOLATION_SECONDS)
    return is_slow & is_true_at_both_ends(context.is_offshore)


def find_loitering(tracks: Tracks, is_slow: Bools) -> Intervals:
    return find_true_runs(is_slow).filter_by_duration(tracks.time, _MIN_LOITERING_SECONDS)


def find_gaps(tracks: Tracks, context: PositionContext, layers: GeographicLayers) -> Intervals:
    """Return the segments of over 24 hours that start offshore. `FeedCoverage` classifies their reception later."""
    first = np.flatnonzero((tracks.segment_seconds > GAP_SECONDS) & context.is_offshore)
    first = first[layers.coastline.classify_distances(tracks.points[first], (_MIN_GAP_OFFSHORE_KM,)) > 0]
    return Intervals(first, first + 1)

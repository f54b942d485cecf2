"""Geodesic distances and nearest-point queries. ECEF coordinates are Earth-centred Cartesian, in kilometres."""

import math

import numba
import numpy as np
import shapely
from pyproj import Geod
from scipy.spatial import KDTree

from leadline.core.geo.geometry import Geometry
from leadline.core.parallel.executor import get_thread_count
from leadline.core.typing import Floats, Ints

KM_PER_NAUTICAL_MILE = 1.852
_MEAN_RADIUS_KM, _EQUATORIAL_RADIUS_KM, _ECCENTRICITY_SQUARED = 6371.0088, 6378.137, 6.69437999014e-3  # WGS 84
_TOLERANCE_KM = 1e-6


def wrap_longitude(lon: Floats) -> Floats:
    return np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)


@numba.njit(cache=True, nogil=True)
def convert_to_ecef(lon: Floats, lat: Floats) -> Floats:
    points = np.empty((len(lon), 3))
    for i in range(len(lon)):
        lon_radians, lat_radians = math.radians(lon[i]), math.radians(lat[i])
        sin_lat = math.sin(lat_radians)
        normal_radius = _EQUATORIAL_RADIUS_KM / math.sqrt(1 - _ECCENTRICITY_SQUARED * sin_lat * sin_lat)
        axis_distance = normal_radius * math.cos(lat_radians)
        points[i, 0], points[i, 1] = axis_distance * math.cos(lon_radians), axis_distance * math.sin(lon_radians)
        points[i, 2] = normal_radius * (1 - _ECCENTRICITY_SQUARED) * sin_lat
    return points


def convert_to_lon_lat(points: Floats) -> tuple[Floats, Floats]:
    """Invert `convert_to_ecef` for points on the ellipsoid."""
    x, y, z = points.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, (1 - _ECCENTRICITY_SQUARED) * np.hypot(x, y)))


@numba.njit(inline="always")
def compute_chord_km(points: Floats, i: int, j: int) -> float:
    """Return the straight-line distance between rows `i` and `j` of the ECEF array `points`."""
    x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
    return math.sqrt(x * x + y * y + z * z)


def convert_chord_to_arc_km(chords: Floats) -> Floats:
    """Convert chord lengths to geodesic distances. The error is under 1 m up to 300 km, and 0.1% up to 7,000 km.

    >>> endpoints = convert_to_ecef(np.array([179.5, -179.5]), np.zeros(2))
    >>> round(float(convert_chord_to_arc_km(np.linalg.norm(endpoints[0] - endpoints[1]))), 3)
    111.319
    """
    return np.asarray(2 * _MEAN_RADIUS_KM * np.arcsin(np.minimum(chords / (2 * _MEAN_RADIUS_KM), 1)))


class Outline:
    """The boundary of a shape, sampled at intervals of at most `step_deg` and indexed for distance queries."""

    def __init__(self, shape: Geometry, step_deg: float) -> None:
        self._points = shapely.get_coordinates(shapely.segmentize(shape, step_deg))
        self._tree = KDTree(_convert_to_unit_vectors(*self._points.T), compact_nodes=False, balanced_tree=False)

    def compute_distance_km(self, lon: Floats, lat: Floats) -> Floats:
        """Return the geodesic distance from each position to the nearest sampled point."""
        nearest = self._points[self._tree.query(_convert_to_unit_vectors(lon, lat), workers=get_thread_count())[1]]
        return np.asarray(Geod(ellps="WGS84").inv(lon, lat, *nearest.T)[2] / 1000)


def _convert_to_unit_vectors(lon: Floats, lat: Floats) -> Floats:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


class NearestPointIndex:
    """An index of fixed points, such as ports, for distance queries from the ECEF positions of a track.

    By the triangle inequality, one tree query bounds the distance for all nearby positions. Only the positions
    that the bounds leave undecided are queried again with a smaller radius, so the results are exact.
    """

    def __init__(self, lon: Floats, lat: Floats) -> None:
        self._tree = KDTree(convert_to_ecef(lon, lat), 32, compact_nodes=False, balanced_tree=False)

    def find_nearest(self, points: Floats) -> Ints:
        return np.asarray(self._tree.query(points)[1])

    def classify_distances(self, points: Floats, limits_km: tuple[float, ...]) -> Ints:
        """Count the ascending `limits_km` that each point's distance reaches. Limits are compared with chords."""
        bands, rows = np.zeros(len(points), np.int8), np.arange(len(points))
        for radius_km in (100.0, 8.0, 0.5, 0.02, 0.0):
            bounds = self._compute_bounds(points, rows, radius_km, limits_km[-1] + radius_km + 1)
            min_band, max_band = (sum((bound >= limit).view(np.int8) for limit in limits_km) for bound in bounds)
            bands[rows] = min_band
            rows = rows[min_band != max_band]
        return bands

    def compute_max_distance_km(self, points: Floats, rows: Ints, groups: Ints, group_count: int) -> Floats:
        """Return the maximum distance of each group over `rows`, or 0 for a group with no row."""
        max_chords = np.zeros(group_count)
        for radius_km in (500.0, 60.0, 8.0, 1.0, 0.1, 0.01, 0.0):
            lower_bounds, upper_bounds = self._compute_bounds(points, rows, radius_km, np.inf)
            row_groups = groups[rows]
            np.maximum.at(max_chords, row_groups, lower_bounds)
            rows = rows[upper_bounds >= max_chords[row_groups]]
        return convert_chord_to_arc_km(max_chords)

    def _compute_bounds(self, points: Floats, rows: Ints, radius_km: float, cutoff_km: float) -> tuple[Floats, Floats]:
        centre_rows, clusters, offsets_km = _group_consecutive_rows(points, rows, radius_km)
        distances_km = self._tree.query(points[centre_rows], distance_upper_bound=cutoff_km)[0][clusters]
        offsets_km += _TOLERANCE_KM if radius_km else 0
        return distances_km - offsets_km, distances_km + offsets_km


@numba.njit(cache=True, nogil=True)
def _group_consecutive_rows(points: Floats, rows: Ints, radius_km: float) -> tuple[Ints, Ints, Floats]:
    """Start a new cluster at each row that is over `radius_km` from the current cluster's first row, its centre.

    Returns the centre rows, each row's cluster index, and each row's distance from its centre.
    """
    centre_rows, clusters = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    offsets_km, cluster_count = np.zeros(len(rows)), 0
    for i, row in enumerate(rows):
        distance_km = compute_chord_km(points, row, centre_rows[cluster_count - 1]) if cluster_count else np.inf
        if distance_km > radius_km:
            centre_rows[cluster_count] = row
            cluster_count += 1
        else:
            offsets_km[i] = distance_km
        clusters[i] = cluster_count - 1
    return centre_rows[:cluster_count], clusters, offsets_km

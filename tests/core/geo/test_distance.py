import numpy as np
import pytest
import shapely
from pyproj import Geod

from leadline.core.geo.distance import NearestPointIndex, Outline, convert_chord_to_arc_km, convert_to_ecef

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("distance_km", "tolerance_km"), [(0.01, 1e-6), (300, 0.001), (7000, 7)])
def test_convert_chord_to_arc_km_random_pairs_match_geodesics(distance_km, tolerance_km):
    lon, lat, bearing = RNG.uniform([-180, -90, 0], [180, 90, 360], (2000, 3)).T.copy()
    destinations = Geod(ellps="WGS84").fwd(lon, lat, bearing, np.full(2000, distance_km * 1000.0))[:2]
    chords_km = np.linalg.norm(convert_to_ecef(lon, lat) - convert_to_ecef(*destinations), axis=1)
    assert np.abs(convert_chord_to_arc_km(chords_km) - distance_km).max() < tolerance_km


@pytest.mark.parametrize("step_deg", [1e-4, 0.01, 0.5])
def test_nearest_point_index_random_walk_matches_brute_force(step_deg):
    lon, lat = (RNG.normal(0, step_deg, (2, 4000)).cumsum(axis=1) + np.array([[179.9], [50]])).copy()
    ports = np.array([lon[::400], lat[::400]]) + RNG.normal(0, 0.02, (2, 10))
    points, groups = convert_to_ecef(lon, lat), np.arange(4000) // 500
    brute_force_km = np.linalg.norm(points[:, None] - convert_to_ecef(*ports), axis=2).min(axis=1)
    limits = tuple(np.quantile(brute_force_km, [0.1, 0.5]))
    bands = NearestPointIndex(*ports).classify_distances(points, limits)
    assert (bands == np.searchsorted(limits, brute_force_km, "right")).all()
    max_distances = NearestPointIndex(*ports).compute_max_distance_km(points, np.arange(3500), groups, 8)
    assert max_distances == pytest.approx(
        [*convert_chord_to_arc_km(brute_force_km.reshape(8, -1).max(axis=1))[:7], 0], abs=1e-9
    )


def test_outline_across_antimeridian_measures_to_segment_interior():
    meridian = Outline(shapely.LineString([(179.5, -5), (179.5, 5)]), 0.001)
    assert meridian.compute_distance_km(np.array([-179.5]), np.array([0.0])) == pytest.approx(111.319, abs=0.01)

import numpy as np
import shapely

from leadline.core.geo.polygon_index import PolygonIndex

RNG = np.random.default_rng(0)


def test_find_containing_away_from_boundaries_matches_shapely():
    ring = shapely.Point(0, 0).buffer(2).difference(shapely.Point(0.5, 0).buffer(0.7))
    shapes = np.array([ring, shapely.Polygon([(-3, -3), (3, 2.9), (3, 3)]), shapely.box(1.02, 1.02, 1.05, 1.05)])
    lon, lat = RNG.uniform(-3, 3, (2, 200_000))
    matches = PolygonIndex(shapes).find_containing(lon, lat)
    for index, shape in enumerate(shapes):
        is_mismatch = (matches == index).any(axis=1) != shapely.contains_xy(shape, lon, lat)
        assert (shapely.distance(shape.boundary, shapely.points(lon[is_mismatch], lat[is_mismatch])) < 0.001).all()
        assert (matches == index).any()

"""Synthetic waters along the real West Coast, for the simulated fishery. They are not legal boundaries."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import Transformer

from leadline.core.geo.geometry import Geometry
from leadline.core.geo.land import clip_land
from leadline.core.typing import Floats

CRS = "EPSG:3310"  # California Albers, in metres
_STATE_WATERS_WIDTH_M = 5556  # three nautical miles


class Port(NamedTuple):
    code: str
    agency: str
    lat: float
    lon: float
    shelf_km: float  # from the shore to 200 m
    traffic: float


PORTS = (
    Port("AST", "O", 46.2, -123.9, 45, 8),
    Port("NEW", "O", 44.6, -124.05, 42, 14),
    Port("COS", "O", 43.35, -124.3, 24, 9),
    Port("ORF", "O", 42.75, -124.5, 14, 12),
    Port("CRS", "C", 41.75, -124.2, 28, 9),
    Port("BRG", "C", 39.45, -123.8, 12, 11),
    Port("ARE", "C", 38.9, -123.7, 15, 0.4),  # too few observed tickets for a threshold
    Port("SF", "C", 37.8, -122.45, 46, 7),
    Port("MOS", "C", 36.8, -121.8, 20, 14),
    Port("MRO", "C", 35.35, -120.85, 17, 11),
    Port("SB", "C", 34.4, -119.7, 13, 6),
)
CANYON_PORT_INDEX = [port.code for port in PORTS].index("MOS")


@dataclass(frozen=True)
class Coast:
    """Geometries in `CRS`."""

    land: Geometry
    state: Geometry
    federal: Geometry
    contours: dict[int, Geometry]  # by depth in metres

    def sample_grounds(self, port: Port, area: Geometry, rng: np.random.Generator) -> Floats:
        """Return the longitudes and latitudes of 200 random points near `port`, at least 600 m inside `area`."""
        region = area.intersection(_project_port(port).buffer(70_000)).buffer(-600)
        west, south, east, north = region.bounds
        x, y = rng.uniform((west, south), (east, north), (8000, 2)).T
        points = np.column_stack([x, y])[shapely.contains_xy(region, x, y)]
        x, y = rng.choice(points, 200).T
        return np.column_stack(_get_transformer().transform(x, y, direction="INVERSE"))

    def sample_reachable_grounds(self, port: Port, is_federal: bool, rng: np.random.Generator) -> Floats:
        """Return the 20 sampled grounds whose straight course from `port` crosses the least land.

        Courses to state grounds also avoid federal waters.
        """
        points = self.sample_grounds(port, self.federal if is_federal else self.state, rng)
        origin, vicinity = _project_port(port), _project_port(port).buffer(80_000)
        ends = np.column_stack(_get_transformer().transform(*points.T))
        lines = shapely.linestrings(np.stack([np.broadcast_to([origin.x, origin.y], ends.shape), ends], axis=1))
        cost = shapely.length(shapely.intersection(lines, self.land & vicinity)).round(-3)
        if not is_federal:
            cost += 1e6 * (shapely.dwithin(lines, self.federal & vicinity, 200) | (shapely.length(lines) < 3000))
        return np.asarray(points[np.argsort(cost, kind="stable")[:20]])


@cache
def _get_transformer() -> Transformer:
    return Transformer.from_crs("EPSG:4326", CRS, always_xy=True)


def _project_port(port: Port) -> Geometry:
    return shapely.Point(_get_transformer().transform(port.lon, port.lat))


@cache
def build_west_coast() -> Coast:
    def project_shape(shape: Geometry) -> Geometry:
        return shapely.transform(shapely.segmentize(shape, 0.2), _get_transformer().transform, interleaved=False)

    land, window = project_shape(clip_land(-130, 31, -112, 49)), project_shape(shapely.box(-130, 33.2, -117, 47.2))
    mainland = max(shapely.get_parts(land), key=shapely.area)
    shore = shapely.get_coordinates(shapely.segmentize(mainland.exterior.intersection(window), 4000))
    shelf_by_northing = sorted((_project_port(port).y, port.shelf_km) for port in PORTS)
    shelf_m = 1000 * np.interp(shore[:, 1], *zip(*shelf_by_northing, strict=True))
    head = _project_port(PORTS[CANYON_PORT_INDEX])  # of the canyon
    contours = {}
    for depth, width_factor in {100: 0.6, 200: 1.0, 500: 1.5}.items():
        shallows = shapely.union_all([mainland, *shapely.buffer(shapely.points(shore), shelf_m * width_factor)])
        canyon = shapely.LineString([(head.x - 2500 - depth * 4, head.y), (head.x - 70_000, head.y - 15_000)])
        contours[depth] = (shallows - canyon.buffer(2500)).boundary.intersection(window).simplify(200)
    inshore = land.buffer(_STATE_WATERS_WIDTH_M)
    return Coast(land, (inshore - land) & window, (land.buffer(370_000) - inshore) & window, contours)

"""The bundled Natural Earth land polygons."""

from functools import cache
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from leadline.core.geo.geometry import Geometry
from leadline.core.io.gis import read_layer


@cache
def load_world_land() -> NDArray[np.object_]:
    """Return the land polygons. The coastline is accurate to a few kilometres."""
    return read_layer(Path(__file__).with_name("land-50m.json"), "polygons").shapes


@cache
def _build_land_index() -> shapely.STRtree:
    return shapely.STRtree(load_world_land())


def clip_land(west: float, south: float, east: float, north: float) -> Geometry:
    """Return the land inside a bounding box."""
    box = shapely.box(west, south, east, north)
    return shapely.union_all(shapely.intersection(load_world_land()[_build_land_index().query(box)], box))

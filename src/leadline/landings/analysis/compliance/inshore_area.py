"""The area in which a ping is not in federal waters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from leadline.core.geo.geometry import Geometry
from leadline.core.geo.land import clip_land

_COAST_BUFFER_DEG = 0.02  # covers the harbours that the coarse coastline omits; federal waters begin at 0.05 or more
_MAX_INLET_WIDTH_DEG = 0.14  # the state waters of its two shores close a narrower inlet
_MAX_BAY_AREA_DEG2 = 0.3  # about 3,000 km²
_LAND_MARGIN_DEG = 15  # includes the harbours of states whose waters were not given
_MAX_OFFSHORE_DEG = 5  # federal waters end within this distance of the shore


@dataclass(frozen=True)
class InshoreArea:
    state_waters: Geometry

    @cached_property
    def geometry(self) -> Geometry:
        """State waters, the land and its harbours, and the bays that they enclose.

        If a quay counted as open sea, a unit that is off overnight would be a VMS fault.
        """
        land = clip_land(*shapely.envelope(self.state_waters).buffer(_LAND_MARGIN_DEG, quad_segs=1).bounds)
        radius = _MAX_INLET_WIDTH_DEG / 2
        shore = land.buffer(radius, quad_segs=2).buffer(_COAST_BUFFER_DEG - radius, quad_segs=2)
        parts, polygons = shapely.get_parts(self.state_waters | shore), []
        for part in parts[shapely.get_dimensions(parts) == 2]:
            holes = [ring for ring in part.interiors if shapely.Polygon(ring).area > _MAX_BAY_AREA_DEG2]
            polygons.append(shapely.Polygon(part.exterior, holes))
        shapely.prepare(area := shapely.union_all(polygons))
        return area

    def restore_longitude_sign(self, pings: pl.DataFrame) -> pl.DataFrame:
        """Negate each positive `lon` that is near the state waters only as a western longitude."""
        west, _, east, _ = shapely.bounds(shapely.get_parts(self.state_waters)).T
        low, high, degrees = west - _MAX_OFFSHORE_DEG, east + _MAX_OFFSHORE_DEG, np.arange(181)[:, None]
        is_near_west, is_near_east = (((low <= x) & (x <= high)).any(axis=1) for x in (-degrees, degrees))
        lon = pl.col("lon")
        is_unsigned = lon.floor().cast(pl.Int64).is_in(np.flatnonzero(is_near_west & ~is_near_east).tolist())
        return pings.with_columns(lon=pl.when(is_unsigned).then(-lon).otherwise(lon))

    def is_outside(self, pings: pl.DataFrame) -> pl.Series:
        return pl.Series(~shapely.intersects_xy(self.geometry, pings["lon"].to_numpy(), pings["lat"].to_numpy()))

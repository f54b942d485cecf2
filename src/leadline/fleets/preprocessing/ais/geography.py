"""Spatial indexes of the land, ports and exclusive economic zones against which positions are classified."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from leadline.core.geo.distance import NearestPointIndex
from leadline.core.geo.polygon_index import PolygonIndex
from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain.countries import get_sovereign_state


@dataclass(frozen=True)
class EconomicZones:
    """Exclusive economic zones and the sovereign states that claim them.

    `is_claimed` is indexed by polygon and state. Its last row and column, for the index -1, are false.
    """

    polygons: PolygonIndex
    states: pl.Series
    is_claimed: Bools

    def classify_positions(self, lon: Floats, lat: Floats, state_indices: Ints) -> tuple[Bools, Bools]:
        """Return whether each position is in any zone, and whether it is in a zone claimed by its own state."""
        polygon_indices = self.polygons.find_containing(lon, lat)
        is_domestic = self.is_claimed[polygon_indices, state_indices[:, None]].any(axis=1)
        return polygon_indices[:, 0] >= 0, np.asarray(is_domestic)

    def get_state_indices(self, flags: pl.Series) -> Ints:
        """Return the index in `states` of each flag's sovereign, or -1."""
        index_by_state = {state: index for index, state in enumerate(self.states)}
        sovereigns = pl.select(get_sovereign_state(pl.lit(flags))).to_series()
        return sovereigns.replace_strict(index_by_state, default=-1, return_dtype=pl.Int32).to_numpy()


@dataclass(frozen=True)
class GeographicLayers:
    """The geographic inputs of `features`. `port_index` indexes the rows of `ports` (port, country, lat, lon)."""

    land: PolygonIndex
    coastline: NearestPointIndex
    ports: pl.DataFrame | None
    port_index: NearestPointIndex | None
    port_radius_km: float
    zones: EconomicZones | None
    treaty_dates: pl.DataFrame | None

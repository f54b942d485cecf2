"""Assignment of observed trips to state or federal waters."""

import numpy as np
import polars as pl
import shapely

from leadline.core.geo.distance import Outline, wrap_longitude
from leadline.core.geo.geometry import Geometry
from leadline.core.geo.land import clip_land
from leadline.core.typing import Bools, Floats
from leadline.landings.domain.codes import LabelIssue
from leadline.landings.domain.schemas import LABELS

_MAX_OFFSHORE_KM = 500  # federal waters end 370 km from shore


def assign_trip_zones(hauls: pl.DataFrame, state: Geometry, federal: Geometry | None) -> tuple[pl.DataFrame, int]:
    """Return each `trip` with its `zone` (a label or a `LabelIssue`), and the number of negated longitudes."""
    prefixes = [prefix for prefix in ("set", "up") if {f"{prefix}_lat", f"{prefix}_lon"} <= set(hauls.columns)]
    positions = pl.concat(hauls.select("trip", lon=f"{prefix}_lon", lat=f"{prefix}_lat") for prefix in prefixes)
    complete = positions.drop_nulls()
    lon, lat = wrap_longitude(complete["lon"].to_numpy()), complete["lat"].to_numpy()
    boundary = Outline(state, step_deg=0.1)

    def is_in_region(lon: Floats, lat: Floats) -> Bools:
        is_near = _is_inside(state, lon, lat) | (boundary.compute_distance_km(lon, lat) < _MAX_OFFSHORE_KM)
        return is_near if federal is None else is_near | _is_inside(federal, lon, lat)

    in_region = is_in_region(lon, lat)
    is_unsigned = ~in_region & (lon > 0)
    is_unsigned[is_unsigned] = is_in_region(-lon[is_unsigned], lat[is_unsigned])
    lon = np.where(is_unsigned, -lon, lon)

    if federal is not None:
        is_federal = _is_inside(federal, lon, lat)
    else:  # state waters are often a coastal strip, and the land behind it is not federal waters
        land = clip_land(-180, lat.min(initial=90) - 1, 180, lat.max(initial=-90) + 1)
        is_federal = (in_region | is_unsigned) & ~_is_inside(land, lon, lat)
    zone = np.select([_is_inside(state, lon, lat), is_federal], ["state", "federal"], LabelIssue.OUTSIDE_ZONES.value)
    incomplete = positions.filter(pl.any_horizontal(pl.col("lon", "lat").is_null()))
    issues = incomplete.select("trip", zone=pl.lit(LabelIssue.NO_POSITION.value))
    zones = pl.concat([complete.select("trip", zone=pl.Series(zone)), issues])
    return zones.group_by("trip").agg(aggregate_zone()), int(is_unsigned.sum())


def aggregate_zone() -> pl.Expr:
    """Aggregate `zone` to a `LabelIssue` if there is any, else to the only label, else to `MIXED_ZONES`."""
    zone = pl.col("zone")
    label = pl.when(zone.n_unique() == 1).then(zone.first()).otherwise(pl.lit(LabelIssue.MIXED_ZONES.value))
    return pl.coalesce(zone.filter(~zone.is_in(LABELS)).min(), label).alias("zone")


def _is_inside(area: Geometry, lon: Floats, lat: Floats) -> Bools:
    shapely.prepare(area)
    return np.asarray(shapely.intersects_xy(area, lon, lat))

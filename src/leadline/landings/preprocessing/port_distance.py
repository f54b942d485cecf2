"""The distance from each port to a depth contour."""

import re

import numpy as np
import polars as pl
import shapely

from leadline.core.errors import InputError
from leadline.core.geo.distance import Outline, wrap_longitude
from leadline.core.geo.geometry import Geometry, Layer
from leadline.core.tables import ROW, Table
from leadline.core.typing import Floats
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Isobath, Line

_MIN_HAUL_COUNT = 20
_DEPTH_FIELD = re.compile(r"contour|depth|elev|isobath|bathy|level|^z$", re.IGNORECASE)


def estimate_fishing_depth(landings: Landings, hauls: pl.DataFrame, deep_species: str) -> float | None:
    """Return the 5th percentile of the depths of hauls that targeted `deep_species`, or None if they are too few."""
    species = landings.find_species(deep_species)
    if species is None or "depth" not in hauls.columns:
        return None
    weights = landings.catch[:, landings.species.index(species)].toarray()
    is_targeted = (weights > 0) & (weights == landings.compute_max_weights())
    trips = landings.get_column("trip").filter(is_targeted).drop_nulls().str.split(";").explode()
    depths = hauls.filter(pl.col("trip").is_in(trips.implode()))["depth"].drop_nulls().abs().to_numpy()
    depths = depths[depths > 0]
    return float(np.quantile(depths, 0.05)) if len(depths) >= _MIN_HAUL_COUNT else None


def build_isobath(contours: Layer, depth_m: float, ports: Table, state: Geometry | None) -> Isobath:
    """Measure the distance from each port to the contour whose depth is nearest to `depth_m`."""
    shapes, contour_depth_m = contours.shapes, None
    if (depths := _find_depth_field(contours)) is not None:
        contour_depth_m = float(depths[np.nanargmin(np.abs(depths - depth_m))])
        shapes = shapes[depths == contour_depth_m]
    line = shapely.multilinestrings(shapely.get_parts(shapes))
    positions = _validate_port_positions(ports)
    names, lon, lat = positions["port"], wrap_longitude(positions["lon"].to_numpy()), positions["lat"].to_numpy()
    outline = Outline(line, step_deg=0.001)
    # Some files omit the sign of western longitudes.
    if np.median(outline.compute_distance_km(lon, lat)) > 1000 > np.median(outline.compute_distance_km(-lon, lat)):
        lon = -lon
    line = line.intersection(shapely.multipoints(np.column_stack([lon, lat])).buffer(3))
    lines_by_zone = {"unknown": line} if state is None else {"federal": line - state, "state": line & state}
    return Isobath(
        depth_m=contour_depth_m,
        distance_km=dict(zip(names, outline.compute_distance_km(lon, lat).round(3).tolist(), strict=True)),
        positions=dict(zip(names, zip(lon.tolist(), lat.tolist(), strict=True), strict=True)),
        lines={zone: _simplify_lines(lines) for zone, lines in lines_by_zone.items()},
    )


def _find_depth_field(contours: Layer) -> Floats | None:
    for name, values in contours.fields.items():
        if _DEPTH_FIELD.search(name) and not name.lower().endswith("id"):
            depths = pl.Series(values.tolist(), strict=False).cast(pl.Float64, strict=False).to_numpy()
            if np.isfinite(depths).any():
                # If depths are negative, the positive values are elevations on land.
                return np.where(depths < 0, -depths, np.nan) if (depths < 0).any() else depths
    return None


def _validate_port_positions(ports: Table) -> pl.DataFrame:
    """Return one row per port that has a position."""
    positions = ports.frame.drop_nulls().with_columns(pl.col("port").str.to_uppercase())
    positions = positions.unique(["port", "lon", "lat"], keep="first", maintain_order=True)
    if positions.is_empty():
        raise InputError("has no port with a position", "Fill in lat and lon", file=ports.file)
    for row, port in positions.filter(~pl.col("port").is_first_distinct()).select(ROW, "port").iter_rows():
        raise InputError(f"port {port!r} has a second position", "Remove one of them", file=ports.file, row=row)
    return positions


def _simplify_lines(lines: Geometry) -> list[Line]:
    parts = shapely.get_parts(shapely.simplify(lines, 0.01))
    return [shapely.get_coordinates(part).round(3).tolist() for part in parts if part.length > 0]

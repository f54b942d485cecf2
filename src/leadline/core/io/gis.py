"""The reader of polygons and lines, for any GDAL vector format and coordinate reference system."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from shapely.affinity import translate

from leadline.core.errors import InputError
from leadline.core.geo.geometry import Geometry, Layer
from leadline.core.typing import Floats

_DIMENSIONS = {"lines": 1, "polygons": 2}


def read_layer(path: Path, kind: Literal["lines", "polygons"]) -> Layer:
    """Read the shapes of one `kind`, converted to longitude and latitude and split at the antimeridian."""
    if not path.exists():  # this also prevents GDAL from interpreting the path as a URL
        raise InputError("no such file", "Check the path", file=path)
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
            if len(layers) != 1:
                problem = f"has {len(layers)} layers of shapes {layers}"
                raise InputError(problem, f"Provide a GIS file with one layer of {kind}", file=path)
            metadata, _, wkb, field_values = pyogrio.raw.read(path, layer=layers[0], force_2d=True)
        parts, feature_indices = shapely.get_parts(shapely.from_wkb(wkb), return_index=True)
        parts, part_indices = shapely.get_parts(parts, return_index=True)  # a collection can contain multi-geometries
        is_selected = (shapely.get_dimensions(parts) == _DIMENSIONS[kind]) & ~shapely.is_empty(parts)
        if not is_selected.any():
            raise InputError(f"contains no {kind}", f"Provide a GIS file of {kind}", file=path)
        shapes = list(map(_split_at_antimeridian, _project_to_degrees(parts[is_selected], metadata["crs"], path)))
    except (RuntimeError, shapely.errors.ShapelyError, ProjError) as error:
        remedy = "Provide a GIS file; a shapefile needs its .shx, .dbf and .prj in the same directory"
        raise InputError(f"cannot be read ({str(error).partition(';')[0]})", remedy, file=path) from None
    rows = feature_indices[part_indices][is_selected]
    fields = {name: column[rows] for name, column in zip(metadata["fields"], field_values, strict=True)}
    return Layer(np.array(shapes, dtype=object), fields)


def read_area(paths: list[Path]) -> Geometry:
    """Return the union of the polygons in `paths`, as a prepared geometry."""
    area = shapely.union_all(np.concatenate([read_layer(path, "polygons").shapes for path in paths]))
    shapely.prepare(area)
    return area


def _project_to_degrees(shapes: NDArray[np.object_], crs_name: str | None, path: Path) -> NDArray[np.object_]:
    if crs_name is not None:
        crs = CRS(crs_name).to_2d()
        if crs.is_projected:  # a long straight edge is a curve in degrees, so add a vertex every 2 km
            shapes = shapely.segmentize(shapes, 2000 / crs.axis_info[0].unit_conversion_factor)
        transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    if not (np.abs(shapely.total_bounds(shapes)) <= [361, 90.001, 361, 90.001]).all():
        remedy = "Save it with its projection (for a shapefile, the .prj file)"
        raise InputError("coordinates are not degrees, and the projection is not specified", remedy, file=path)
    return shapes


def _split_at_antimeridian(shape: Geometry) -> Geometry:
    west, _, east, _ = shape.bounds
    if east - west <= 180 and west >= -180 and east <= 180:
        return _repair_geometry(shape)
    if shape.geom_type == "Polygon":
        shell, *holes = (_wrap_geometry(shapely.Polygon(_unwrap_ring(ring))) for ring in shapely.get_rings(shape))
        return shapely.difference(shell, shapely.union_all(holes)) if holes else shell
    return _wrap_geometry(shapely.LineString(_unwrap_longitudes(shapely.get_coordinates(shape))))


def _unwrap_longitudes(points: Floats) -> Floats:
    """Remove longitude jumps of over 180°, except those of exactly 360°, which are edges around the globe."""
    steps = np.diff(points[:, 0], prepend=points[0, 0])
    turns = np.where((np.abs(steps) > 180) & (np.abs(steps) != 360), -np.sign(steps), 0)
    return np.column_stack([points[:, 0] + 360 * turns.cumsum(), points[:, 1]])


def _unwrap_ring(ring: Geometry) -> Floats:
    unwrapped = _unwrap_longitudes(points := shapely.get_coordinates(ring))
    if abs(unwrapped[0, 0] - unwrapped[-1, 0]) < 1:
        return unwrapped
    # The unwrapped ring is not closed, so its 360° steps are antimeridian crossings and not edges.
    return np.column_stack([np.unwrap(points[:, 0], period=360), points[:, 1]])


def _wrap_geometry(shape: Geometry) -> Geometry:
    """Shift the parts of `shape` that lie beyond the antimeridian back into the range -180 to 180."""
    world, shape = shapely.box(-180, -90, 180, 90), _repair_geometry(shape)
    return shapely.union_all([world.intersection(translate(shape, offset)) for offset in (-360, 0, 360)])


def _repair_geometry(shape: Geometry) -> Geometry:
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)

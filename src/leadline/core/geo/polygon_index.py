"""Point-in-polygon queries for large numbers of positions."""

import threading

import numpy as np
import shapely
from numpy.typing import NDArray

from leadline.core.typing import Floats, Ints

_CELLS_PER_DEGREE = 1000  # a position is tested at the centre of its cell, which is about 100 m wide
_TILE_SIZE = 100  # in cells per side
_COLUMN_COUNT, _ROW_COUNT = 360 * _CELLS_PER_DEGREE, 180 * _CELLS_PER_DEGREE
_GEOS_LOCK = threading.Lock()  # GEOS indexes a prepared geometry on first use, which is not thread-safe


def sample_outline_points(shapes: NDArray[np.object_], step_deg: float) -> tuple[Floats, Ints]:
    """Return points on the polygon boundaries, at most `step_deg` apart, and the ring index of each."""
    vertices, rings = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shapes)), return_index=True)
    edges = np.diff(vertices, axis=0, append=vertices[-1:]) * (np.diff(rings, append=-1) == 0)[:, None]
    counts = np.maximum(np.ceil(np.hypot(*edges.T) / step_deg), 1).astype(np.int64)
    fractions = (np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)) / np.repeat(counts, counts)
    points = np.repeat(edges, counts, axis=0) * fractions[:, None] + np.repeat(vertices, counts, axis=0)
    return points, np.repeat(rings, counts)


class PolygonIndex:
    """An index of polygons, which may overlap. A tile that no boundary crosses needs only one query."""

    def __init__(self, shapes: NDArray[np.object_]) -> None:
        self._tree = shapely.STRtree(shapes)
        points, rings = sample_outline_points(shapes, _TILE_SIZE / _CELLS_PER_DEGREE / 2)
        columns, rows = (cells // _TILE_SIZE for cells in _locate_cells(points[:, 0], points[:, 1]))
        segment_starts = np.flatnonzero(np.diff(rings) == 0)
        self._is_boundary_tile = np.zeros((_COLUMN_COUNT // _TILE_SIZE, _ROW_COUNT // _TILE_SIZE), bool)
        for i, j in ((0, 0), (0, 1), (1, 0)):  # a segment between two tiles can cross the corner of a third
            self._is_boundary_tile[columns[segment_starts + i], rows[segment_starts + j]] = True

    def find_containing(self, lon: Floats, lat: Floats) -> Ints:
        """Return one row per position, with the indices of the polygons that contain it, padded with -1."""
        columns, rows = _locate_cells(lon, lat)
        is_uniform_tile = ~self._is_boundary_tile[columns // _TILE_SIZE, rows // _TILE_SIZE]
        for indices in (columns, rows):
            indices -= indices % _TILE_SIZE * is_uniform_tile
        cell_ids = columns.astype(np.int64) * _ROW_COUNT + rows
        is_run_start = np.diff(cell_ids, prepend=-1) != 0  # consecutive positions of a track often share a cell
        unique_ids, inverse = np.unique(cell_ids[is_run_start], return_inverse=True)
        x, y = ((indices + 0.5) / _CELLS_PER_DEGREE for indices in np.divmod(unique_ids, _ROW_COUNT))
        return np.asarray(self._query_points(x - 180, y - 90).take(inverse[is_run_start.cumsum() - 1], axis=0))

    def _query_points(self, lon: Floats, lat: Floats) -> Ints:
        point_ids, polygon_ids = self._tree.query(shapely.points(lon, lat))
        with _GEOS_LOCK:
            shapely.prepare(self._tree.geometries[np.unique(polygon_ids)])
            is_inside = shapely.intersects_xy(self._tree.geometries[polygon_ids], lon[point_ids], lat[point_ids])
        point_ids, polygon_ids = point_ids[is_inside], polygon_ids[is_inside]
        match_ranks = np.arange(len(point_ids)) - np.searchsorted(point_ids, point_ids)
        matches = np.full((len(lon), match_ranks.max(initial=0) + 1), -1, np.int32)
        matches[point_ids, match_ranks] = polygon_ids
        return matches


def _locate_cells(lon: Floats, lat: Floats) -> tuple[Ints, Ints]:
    columns, rows = (lon + 180) * _CELLS_PER_DEGREE, (lat + 90) * _CELLS_PER_DEGREE
    return columns.astype(np.int32).clip(0, _COLUMN_COUNT - 1), rows.astype(np.int32).clip(0, _ROW_COUNT - 1)

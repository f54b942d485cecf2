import pyogrio
import pytest
import shapely
from pyproj import Transformer

from leadline import InputError
from leadline.core.io.gis import read_area


def contains_points(area, *points):
    return shapely.intersects_xy(area, points).tolist()


def write_shape(path, shape, crs="EPSG:4326"):
    pyogrio.raw.write(path, shapely.to_wkb([shape]), [], [], crs=crs, geometry_type=shape.geom_type)
    return path


def project_to_alaska_albers(shape):
    project = Transformer.from_crs("EPSG:4326", "EPSG:3338", always_xy=True).transform
    return shapely.transform(shape, project, interleaved=False)


@pytest.mark.parametrize(
    ("name", "shape", "crs"),
    [
        ("wrapped.geojson", shapely.box(178, 50, -178, 53), "EPSG:4326"),
        ("east.gpkg", shapely.box(178, 50, 182, 53), "EPSG:4326"),
        ("split.shp", shapely.box(178, 50, 180, 53) | shapely.box(-180, 50, -178, 53), "EPSG:4326"),
        ("projected.shp", project_to_alaska_albers(shapely.box(178, 50, 182, 53)), "EPSG:3338"),
    ],
)
def test_read_area_polygon_across_antimeridian_covers_both_sides(tmp_path, name, shape, crs):
    area = read_area([write_shape(tmp_path / name, shape, crs)])
    assert contains_points(area, (179, 51), (-179, 51), (0, 51), (-170, 51)) == [True, True, False, False]


def test_read_area_hole_across_antimeridian_is_excluded(tmp_path):
    shape = shapely.Polygon(shapely.box(170, 50, -170, 56).exterior, [shapely.box(-179, 52, 179, 54).exterior])
    area = read_area([write_shape(tmp_path / "a.geojson", shape)])
    assert contains_points(area, (175, 53), (179.5, 53), (-179.5, 53)) == [True, False, False]


def test_read_area_invalid_file_raises(tmp_path, write_file):
    write_shape(tmp_path / "no_crs.shp", project_to_alaska_albers(shapely.box(-150, 55, -149, 56)), "EPSG:3338")
    (tmp_path / "no_crs.prj").unlink()
    message_by_path = {
        tmp_path / "no_crs.shp": "not degrees",
        tmp_path / "none.shp": "no such file",
        write_file("invalid", "a.geojson"): "cannot be read",
        write_shape(tmp_path / "line.gpkg", shapely.LineString([(0, 0), (1, 1)])): "contains no polygons",
    }
    for path, message in message_by_path.items():
        with pytest.raises(InputError, match=message):
            read_area([path])

import polars as pl
import pytest

from leadline.core.io.gis import read_area
from leadline.landings.analysis.compliance.inshore_area import InshoreArea


@pytest.mark.parametrize("states", ["*", "ca"])
def test_is_outside_real_ports_returns_false(data, states):
    directory = data / "landings" / "west_coast"
    files = [path for kind in ("shp", "geojson") for path in directory.rglob(f"{states}_state_waters.{kind}")]
    area, ports = InshoreArea(read_area(files)), pl.read_csv(directory / "ports.csv").rename(str.lower)
    assert ports.filter(area.is_outside(ports))["port_code"].to_list() == []
    grounds = pl.DataFrame({"lon": [-124.3, -122.05, -119.9, -122.85], "lat": [44.6, 36.78, 34.25, 37.7]})
    assert area.is_outside(grounds).all()

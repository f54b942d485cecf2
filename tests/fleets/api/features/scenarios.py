"""A synthetic geography on the equator, and a builder for scripted ship tracks.

Mauritius is a square from 10°E to 11°E, Réunion one from 14°E to 15°E and Taiwan one from 20°E to 21°E. Each
has a port in the middle of a side, and a zone that extends one degree offshore. A degree is 111.3 km.
"""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import shapely
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")
HOME_PORT, REUNION_PORT, TAIWAN_PORT = (11.0, 0.0), (14.0, 0.0), (20.0, 0.0)
OPEN_SEA = (12.5, 0.0)
MAURITIAN_MMSI, FRENCH_MMSI, CHINESE_MMSI = 645000001, 226000001, 412000001
_WEST_LON_BY_COUNTRY = {"MUS": 10, "REU": 14, "TWN": 20}


def write_polygons(path, shapes):
    features = [
        {"type": "Feature", "properties": fields, "geometry": shapely.geometry.mapping(shape)}
        for shape, fields in shapes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_geography(directory):
    """Write the layers and tables, and return them as options for `features`."""
    (directory / "ports.csv").write_text("port,country,lat,lon\nHOME,MUS,0,11\nAWAY,REU,0,14\nFAR,TWN,0,20\n")
    (directory / "psma.csv").write_text("iso3,date\nMUS,2016-06-05\nFRA,2024-03-10\n")
    land = [(shapely.box(west, -0.5, west + 1, 0.5), {}) for west in _WEST_LON_BY_COUNTRY.values()]
    zones = [
        (shapely.box(west - 1, -1.5, west + 2, 1.5), {"iso3": state}) for state, west in _WEST_LON_BY_COUNTRY.items()
    ]
    return {
        "ports": directory / "ports.csv",
        "psma": directory / "psma.csv",
        "land": write_polygons(directory / "land.geojson", land),
        "eez": write_polygons(directory / "eez.geojson", zones),
    }


def offset_location(location, distance_km, bearing=90):
    return WGS84.fwd(*location, bearing, distance_km * 1000)[:2]


class Ship:
    """Records a position every `minutes`. Each action returns the ship, for chaining."""

    def __init__(self, mmsi=MAURITIAN_MMSI, location=OPEN_SEA, start="2024-03-01", minutes=10):
        self.mmsi, self.location, self.time = mmsi, location, datetime.fromisoformat(start)
        self.rows, self.knots, self.step_hours = [], 0.0, minutes / 60

    def sail_on_bearing(self, knots, hours, bearing=90):
        self.knots = float(knots)
        for hour in np.arange(0, hours - 1e-9, self.step_hours):
            location = offset_location(self.location, knots * 1.852 * hour, bearing)
            self.rows.append((self.mmsi, self.time + timedelta(hours=hour), *location, self.knots))
        self.location = offset_location(self.location, knots * 1.852 * hours, bearing)
        self.time += timedelta(hours=hours)
        return self

    def hold_position(self, hours):
        return self.sail_on_bearing(0, hours)

    def sail_to(self, destination, hours):
        bearing, _, metres = WGS84.inv(*self.location, *destination)
        return self.sail_on_bearing(metres / 1852 / hours, hours, bearing)

    def disable_ais(self, hours, destination=None):
        self.rows.append(self._get_current_row())
        self.location, self.time = destination or self.location, self.time + timedelta(hours=hours)
        return self

    def _get_current_row(self):
        return (self.mmsi, self.time, *self.location, self.knots)

    @property
    def frame(self):
        return pl.DataFrame(
            [*self.rows, self._get_current_row()], ["mmsi", "timestamp", "lon", "lat", "speed"], orient="row"
        )

"""Readers for the geographic inputs of `features`: ports, land and exclusive economic zones."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leadline.core.errors import InputError
from leadline.core.formatting import format_truncated_list
from leadline.core.geo.distance import NearestPointIndex
from leadline.core.geo.land import load_world_land
from leadline.core.geo.polygon_index import PolygonIndex, sample_outline_points
from leadline.core.io.gis import read_layer
from leadline.core.tables import normalise_header
from leadline.fleets.domain.countries import get_country_names, get_sovereign_state, to_country_codes
from leadline.fleets.io.ports import read_ports, read_treaty_dates
from leadline.fleets.io.standardisation import read_list
from leadline.fleets.options import FeatureOptions
from leadline.fleets.preprocessing.ais.geography import EconomicZones, GeographicLayers
from leadline.fleets.preprocessing.event_aggregation import ANTARCTICA

_COASTLINE_STEP_DEGREES = 0.01
# Marine Regions names up to three sovereigns and territories for a zone that is disputed or jointly held.
_CODE_FIELD_PATTERN = r"iso(sov|ter)?\d?|isoa[23]|iso3(code|digit)?|(adm0|sov)a3|countrycode"
_NAME_FIELD_PATTERN = r"(sovereign|territory)\d?|country|name|admin"


def read_geographic_layers(options: FeatureOptions) -> tuple[GeographicLayers, list[str]]:
    """Return the layers that `options` names, and the notes about reading them."""
    port_tables = [read_list(read_ports, source, options) for source in options.ports]
    treaty = read_list(read_treaty_dates, options.psma, options) if options.psma else None
    notes = [note for table in (*port_tables, treaty) if table for note in table.notes]
    ports = port_index = None
    if port_tables:
        ports = pl.concat(table.frame for table in port_tables).sort(pl.all(), nulls_last=True)
        ports = ports.unique(["lat", "lon"], keep="first", maintain_order=True)
        port_index = NearestPointIndex(*(ports[name].to_numpy(writable=True) for name in ("lon", "lat")))
    zones, zone_notes = _read_zones(options.eez) if options.eez else (None, [])
    land = _index_land(read_layer(options.land, "polygons").shapes) if options.land else _index_default_land()
    layers = GeographicLayers(*land, ports, port_index, options.port_km, zones, treaty.frame if treaty else None)
    return layers, notes + zone_notes


def _index_land(polygons: NDArray[np.object_]) -> tuple[PolygonIndex, NearestPointIndex]:
    coastline_points = sample_outline_points(polygons, _COASTLINE_STEP_DEGREES)[0]
    return PolygonIndex(polygons), NearestPointIndex(*coastline_points.T.copy())


@cache
def _index_default_land() -> tuple[PolygonIndex, NearestPointIndex]:
    return _index_land(load_world_land())


def _read_zones(path: Path) -> tuple[EconomicZones, list[str]]:
    layer = read_layer(path, "polygons")
    country_fields = {
        name: _parse_known_countries(values)
        for name, values in layer.fields.items()
        if re.fullmatch(f"{_CODE_FIELD_PATTERN}|{_NAME_FIELD_PATTERN}", normalise_header(name))
    }
    claimants = pl.DataFrame({name: codes for name, codes in country_fields.items() if codes.count()})
    if claimants.is_empty():
        problem = f"has no country field; its fields are: {format_truncated_list(layer.fields, 20) or 'none'}"
        raise InputError(problem, "Add a field named iso3, with three-letter country codes", file=path)
    field_names = format_truncated_list(claimants.columns)
    notes = [f"{path}: {len(layer.shapes):,} zone polygons; read their countries from {field_names}."]
    if unclaimed_count := claimants.select(pl.all_horizontal(pl.all().is_null()).sum()).item():
        notes.append(f"{path}: {unclaimed_count:,} polygons have no known country, and are foreign to every flag.")
    is_zone = ~claimants.select(pl.any_horizontal(pl.all() == ANTARCTICA).fill_null(False)).to_series()
    if not is_zone.any():
        raise InputError("contains no zone of any state", "Provide a file of exclusive economic zones", file=path)
    claims = claimants.filter(is_zone).with_row_index("_polygon").unpivot(index="_polygon").drop_nulls()
    claims = claims.select("_polygon", state=get_sovereign_state(pl.col("value")))
    states = claims["state"].unique().sort()
    is_claimed = np.zeros((int(is_zone.sum()) + 1, len(states) + 1), bool)
    is_claimed[claims["_polygon"], states.search_sorted(claims["state"])] = True
    return EconomicZones(PolygonIndex(layer.shapes[is_zone.to_numpy()]), states, is_claimed), notes


def _parse_known_countries(values: Iterable[object]) -> pl.Series:
    """Return the ISO code of each value, or null if the value is not a known country."""
    codes = to_country_codes(pl.Series([text if isinstance(text, str) else None for text in values], dtype=pl.String))
    return codes.set(~codes.is_in(list(get_country_names())).fill_null(True), None)

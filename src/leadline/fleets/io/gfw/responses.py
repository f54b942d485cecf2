"""Parsing of API responses into frames. Numbers may arrive as text, and any field may be absent, null or empty."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from leadline.core.errors import InputError
from leadline.fleets.domain.countries import get_sovereign_state, to_country_codes
from leadline.fleets.domain.gears import to_gear_classes

# Each column's dotted JSON path, with fallbacks after "|", and its type.
_Fields = Mapping[str, tuple[str, type[pl.DataType]]]

_IDENTITY_FIELDS: _Fields = {
    "id": ("id", pl.String),
    "mmsi": ("ssvid", pl.String),
    "imo": ("imo", pl.String),
    "call_sign": ("callsign", pl.String),
    "name": ("shipname", pl.String),
    "flag": ("flag", pl.String),
    "first_seen": ("transmissionDateFrom", pl.Date),
    "last_seen": ("transmissionDateTo", pl.Date),
    "registered_imo": ("registry.imo", pl.String),
    "length_m": ("registry.lengthM", pl.Float64),
    "tonnage_gt": ("registry.tonnageGt", pl.Float64),
    "pair": ("entry", pl.String),
}
_GEAR_FIELDS: _Fields = {
    "id": ("id", pl.String),
    "gear": ("name", pl.String),
    "first_year": ("yearFrom", pl.Int32),
    "last_year": ("yearTo", pl.Int32),
}
_COMMON_EVENT_FIELDS: _Fields = {
    "event": ("id", pl.String),
    "id": ("vessel.id", pl.String),
    "start": ("start", pl.Datetime),
    "end": ("end", pl.Datetime),
    "lat": ("position.lat", pl.Float64),
    "lon": ("position.lon", pl.Float64),
    "start_shore_km": ("distances.startDistanceFromShoreKm", pl.Float64),
    "start_port_km": ("distances.startDistanceFromPortKm", pl.Float64),
    "end_shore_km": ("distances.endDistanceFromShoreKm", pl.Float64),
    "end_port_km": ("distances.endDistanceFromPortKm", pl.Float64),
}
_ANCHORAGE_PATHS = [f"port_visit.{stage}Anchorage" for stage in ("intermediate", "start", "end")]
FIELDS_BY_EVENT_KIND: dict[str, _Fields] = {
    "port-visits": {
        "port": ("|".join(f"{path}.{key}" for key in ("name", "id") for path in _ANCHORAGE_PATHS), pl.String),
        "country": ("|".join(f"{path}.flag" for path in _ANCHORAGE_PATHS), pl.String),
    },
    "encounters": {
        "other_mmsi": ("encounter.vessel.ssvid", pl.String),
        "other_flag": ("encounter.vessel.flag", pl.String),
    },
    "loitering": {},
    "gaps": {},
    "fishing": {"zones": ("regions.eez", pl.String)},
}
_EFFORT_FIELDS: _Fields = {
    "id": ("vesselId|vessel_id", pl.String),
    "date": ("date", pl.Date),
    "hours": ("hours", pl.Float64),
}
_CLAIMANT_KEYS = ("iso3", "isoSov1", "isoSov2", "isoSov3")
_ZONE_FIELDS = {"zone": ("id", pl.String)} | {key: (key, pl.String) for key in _CLAIMANT_KEYS}


def build_format_error(problem: str) -> InputError:
    return InputError(f"The response from Global Fishing Watch {problem}", "Its API may have changed; try again later")


def get_entries(response: Any) -> list[Any]:
    if not isinstance(response, dict) or not isinstance(response.get("entries", ...), list | None):
        raise build_format_error("has no list of entries")
    return response["entries"] or []


def _validate_records(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list | None) or not all(isinstance(record, dict) for record in value or ()):
        raise build_format_error("has another type where a list of records is expected")
    return value or []


def _to_text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _build_frame(records: Iterable[dict[str, Any]], fields: _Fields, *required: str) -> pl.DataFrame:
    """Return one column per field, from the first of its paths that has a value. Lists are joined with spaces."""
    values_by_path: dict[str, list[Any]] = {"": list(records)}

    def get_values(path: str) -> list[Any]:
        if path not in values_by_path:
            parent_path, _, key = path.rpartition(".")
            values_by_path[path] = [node.get(key) if type(node) is dict else None for node in get_values(parent_path)]
        return values_by_path[path]

    def get_text(path: str) -> pl.Expr:
        strings = [value if type(value) is str or value is None else _to_text(value) for value in get_values(path)]
        return pl.lit(pl.Series(strings, dtype=pl.String)).str.strip_chars().replace("", None)

    texts = pl.select(pl.coalesce(map(get_text, path.split("|"))).alias(name) for name, (path, _) in fields.items())
    frame = texts.select(_cast_text(pl.col(name), dtype) for name, (_, dtype) in fields.items())
    for name, (path, _) in fields.items():
        if frame[name].null_count() > (0 if name in required else texts[name].null_count()):
            invalid = texts[name].filter(frame[name].is_null()).sort(nulls_last=True)[0]
            raise build_format_error(f"has {'no value' if invalid is None else repr(invalid[:40])} for {path!r}")
    return frame


def _cast_text(text: pl.Expr, dtype: type[pl.DataType]) -> pl.Expr:
    """Cast to `dtype`, with null for invalid or out-of-range values. The API's times are always in UTC."""
    if dtype == pl.Date:
        value = text.str.head(10).str.to_date("%F", strict=False)
    elif dtype == pl.Datetime:
        iso_text = text.str.head(19).str.replace(" ", "T", literal=True)
        value = iso_text.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False, cache=False)
    else:
        value = text.cast(dtype, strict=False)
        return pl.when(value.abs() < 1e15).then(value) if dtype == pl.Float64 else value
    return pl.when(value.dt.year().is_between(1900, 9999)).then(value)


def parse_identities(entries: list[Any]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one record per vessel id, of which a hull may have several, and each id's gear by range of years."""
    identity_rows, gear_rows = [], []
    for entry in _validate_records(entries):
        registered, reported = (_validate_records(entry.get(key)) for key in ("registryInfo", "selfReportedInfo"))
        for identity in reported:
            matches = [record for record in registered if record.get("ssvid") == identity.get("ssvid")] or registered
            entry_id = min(str(record.get("id")) for record in reported)
            identity_rows.append(identity | {"registry": matches[0] if matches else None, "entry": entry_id})
        for source in _validate_records(entry.get("combinedSourcesInfo")):
            gear_rows += [gear | {"id": source.get("vesselId")} for gear in _validate_records(source.get("geartypes"))]
    records, gears = _build_frame(identity_rows, _IDENTITY_FIELDS, "id"), _build_frame(gear_rows, _GEAR_FIELDS)
    sizes, imo = pl.col("length_m", "tonnage_gt"), pl.coalesce("registered_imo", "imo")
    records = records.with_columns(to_country_codes(records["flag"]), pl.when(sizes > 0).then(sizes), imo=imo)
    return records.drop("registered_imo"), gears.with_columns(to_gear_classes(gears["gear"]))


def parse_events(entries: list[Any], kind: str) -> pl.DataFrame:
    """Return one row per event. An end before the start, and a negative distance, become null."""
    fields = {**_COMMON_EVENT_FIELDS, **FIELDS_BY_EVENT_KIND[kind]}
    events = _build_frame(_validate_records(entries), fields, "id", "start")
    end, distances = pl.col("end"), pl.col("^.*_km$")
    return events.with_columns(pl.when(end >= pl.col("start")).then(end), pl.when(distances >= 0).then(distances))


def parse_effort(response: Any) -> pl.DataFrame:
    """Return fishing hours by vessel id and date. Each entry holds them under the name of a data set version."""
    datasets = (dataset for entry in _validate_records(get_entries(response)) for dataset in entry.values())
    return _build_frame((row for rows in datasets for row in _validate_records(rows)), _EFFORT_FIELDS, "id", "date")


def parse_zones(response: Any) -> pl.DataFrame:
    """Return one row per zone and sovereign state that holds or claims it."""
    records = _validate_records(response if isinstance(response, list) else get_entries(response))
    claims = _build_frame(records, _ZONE_FIELDS, "zone").unpivot(index="zone")
    return claims.select("zone", state=get_sovereign_state(pl.col("value"))).drop_nulls().unique()


def parse_integer(response: dict[str, Any], key: str) -> int:
    """Return a top-level integer of the response, or 0 if it is absent."""
    return _build_frame([response], {key: (key, pl.Int64)}).item() or 0

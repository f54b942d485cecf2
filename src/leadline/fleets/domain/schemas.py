"""The schemas of all input tables."""

import math
from dataclasses import replace
from functools import partial

import polars as pl

from leadline.core.provenance import SIMULATED_COLUMN
from leadline.core.tables import Column, Schema
from leadline.core.tables.schema import NULL_VALUES
from leadline.core.units import METRES_PER_UNIT
from leadline.fleets.domain.variables import BEHAVIOUR_VARIABLES, BOOLEAN_VARIABLES

# Placeholders that must be read as null, because they would link unrelated vessels.
_PLACEHOLDERS = ("unknown", "unk", "not known", "not available", "n.a.", "nil", "tba", "tbc", "tbd", "?", "--")
_NULL_IDS = (*NULL_VALUES, *_PLACEHOLDERS)
# In a registry, a column named "hull" may contain the hull material.
_MATERIALS = ("steel", "metal", "wood", "aluminium", "aluminum", "fibreglass", "fiberglass", "grp", "frp", "plastic")

MMSI = Column("mmsi", "id", ("ssvid", "mmsi_number", "mmsi_no", "mmsi_anonymous"), null_values=_NULL_IDS)
IMO = Column("imo", "id", ("imo_number", "imo_no"), null_values=_NULL_IDS)
CALL_SIGN = Column("call_sign", "id", ("n_callsign", "ircs", "radio_call_sign"), null_values=_NULL_IDS)
NAME = Column("name", "text", ("vessel_name", "ship_name", "n_shipname", "vessel"), null_values=_NULL_IDS)
HULL = Column("hull", "id", null_values=(*NULL_VALUES, *_MATERIALS, "other", "unknown"))
FLAG = Column("flag", "text", ("flag_gfw", "flag_state", "vessel_flag", "flag_iso3", "best_flag"))
GEAR = Column("gear", "text", ("gear_type", "vessel_class_gfw", "best_vessel_class", "fishing_gear"))
YEAR = Column("year", "number", limits=(1900, 2200))
DATE = Column("date", "date", ("eta", "arrival_date", "arrival", "arrived", "visit_date", "start"))
PORT = Column("port", "text", ("label", "port_label", "port_name", "main_port_name"), null_values=NULL_VALUES)
COUNTRY = Column("country", "text", ("iso3", "port_iso3", "port_country", "port_state", "country_code"))
LAT = Column("lat", "number", ("latitude",), limits=(-90, 90))
LON = Column("lon", "number", ("longitude", "long", "lng"), limits=(-180, 360))

_NonNegativeColumn = partial(Column, kind="number", limits=(0, math.inf))


def _require_column(column: Column, *, non_null: bool = True) -> Column:
    return replace(column, required=True, non_null=non_null)


def _add_aliases(column: Column, *aliases: str) -> Column:
    return replace(column, aliases=(*column.aliases, *aliases))


_NULLABLE_MMSI, _NULLABLE_FLAG = _require_column(MMSI, non_null=False), _require_column(FLAG, non_null=False)

ARRIVALS = Schema(
    "arrivals",
    (
        *(_NULLABLE_MMSI, IMO, NAME, _require_column(PORT), _require_column(DATE), _NULLABLE_FLAG, GEAR),
        Column("chance", "number", limits=(0, 1)),
        Column("inspect", "boolean"),
    ),
)

_REPORTED = ("date_reported", "reported_date", "report_date", "reported_on", "year_reported", "report_year", "date")
CASES = Schema(
    "cases",
    (
        *(MMSI, IMO, CALL_SIGN, NAME, FLAG, GEAR, YEAR),
        Column("reported", "text", _REPORTED, null_values=NULL_VALUES),
        Column("source", "text", ("source_id", "source_1"), null_values=NULL_VALUES),
        Column("vessel_id", "id", ("fldb_vessel_id",), null_values=NULL_VALUES),
        Column("company", "text", ("owner", "operator"), null_values=NULL_VALUES),
        Column("kind", "text", ("entity_type", "entity", "type"), null_values=NULL_VALUES),
        Column("tag", "text", ("tags", "group"), null_values=NULL_VALUES),
    ),
)
CASE_DTYPES = {column.name: pl.Int32 if column.name in ("year", "reported") else pl.String for column in CASES.columns}

FLEET_RATINGS = Schema(
    "fleet scores",
    (
        *(_require_column(FLAG), _require_column(GEAR), YEAR, SIMULATED_COLUMN, _NonNegativeColumn("vessels")),
        Column("high_risk_share", "number", required=True, limits=(0, 1)),
    ),
)

PORTS = Schema(
    "ports",
    (
        _require_column(_add_aliases(PORT, "name"), non_null=False),
        COUNTRY,
        _require_column(LAT, non_null=False),
        _require_column(replace(LON, limits=(-math.inf, math.inf)), non_null=False),
    ),
)
_IN_FORCE = Column("in_force", "date", ("entry_into_force_date", "entry_into_force", "date"), required=True)
TREATY_DATES = Schema("treaty dates", (_require_column(_add_aliases(COUNTRY, "state", "party")), _IN_FORCE))

_START_ALIASES = ("first_timestamp", "first_transmission_date", "transmission_date_from", "start_date", "start", "from")
_END_ALIASES = ("last_timestamp", "last_transmission_date", "transmission_date_to", "end_date", "end", "to")
_FIRST_SEEN, _LAST_SEEN = Column("first_seen", "date", _START_ALIASES), Column("last_seen", "date", _END_ALIASES)
_IDENTITY_COLUMNS = (MMSI, IMO, CALL_SIGN, NAME, FLAG, GEAR, _FIRST_SEEN, _LAST_SEEN)
_PAIR_COLUMNS = tuple(
    replace(column, name=f"pair_{column.name}", aliases=tuple(f"pair_{alias}" for alias in column.aliases))
    for column in _IDENTITY_COLUMNS
)
IDENTITY_RECORDS = Schema("identity records", (*_IDENTITY_COLUMNS, *_PAIR_COLUMNS, YEAR, HULL, SIMULATED_COLUMN))
IDENTITY_DTYPES = {column.name: pl.Date if column.kind == "date" else pl.String for column in _IDENTITY_COLUMNS}

_KEY_COLUMNS = (_require_column(MMSI), _require_column(YEAR), _NULLABLE_FLAG, _require_column(GEAR, non_null=False))
_CHARACTERISTIC_COLUMNS = (
    _NonNegativeColumn("engine_power_kw", aliases=("engine_power_kw_gfw",)),
    _NonNegativeColumn("tonnage_gt", aliases=("tonnage_gt_gfw", "gross_tonnage", "gt", "tonnage")),
    _NonNegativeColumn(
        "length_m",
        aliases=("length", "loa", "length_overall"),
        units={unit: METRES_PER_UNIT[unit] for unit in ("m", "ft")},  # required in the header: US lists use feet
        known_units={"length_m_gfw": "m"},
    ),
    _NonNegativeColumn("crew_size", aliases=("crew_size_gfw",)),
)
VESSEL_YEARS = Schema(
    "vessel-years",
    (
        *_KEY_COLUMNS,
        *_CHARACTERISTIC_COLUMNS,
        *map(_NonNegativeColumn, BEHAVIOUR_VARIABLES),
        *(Column(name, "boolean") for name in BOOLEAN_VARIABLES),
        Column("ais_type", null_values=NULL_VALUES),
        # The remaining columns are never model variables.
        *(HULL, IMO, NAME, SIMULATED_COLUMN),
        Column("other_mmsis", "id"),
        Column("offender", "boolean"),
        Column("years_until_caught", "number"),
        Column("source_id", "id", null_values=NULL_VALUES),
        Column("fldb_vessel_id", "id", null_values=NULL_VALUES),
    ),
)
_SCORE = Column("score", "number", ("risk_score", "risk", "probability", "prediction"), required=True)
_HIGH_RISK = Column("high_risk", "boolean")
VESSEL_SCORES = Schema("vessel scores", (*_KEY_COLUMNS, _SCORE, _HIGH_RISK, HULL, IMO, NAME, SIMULATED_COLUMN))

VISITS = Schema(
    "port visits",
    (
        *(PORT, _require_column(COUNTRY, non_null=False), LAT, LON, FLAG, GEAR, MMSI, YEAR, DATE, SIMULATED_COLUMN),
        _NonNegativeColumn("visits", aliases=("total_visits", "n_visits_fishing_vessel", "n_visits", "count")),
        _NonNegativeColumn("high_risk_visits"),
        Column("other_name", "text", ("port_name",)),
        Column("visitor", "text", ("type",)),
        Column("vessel_class", "text", ("vessel_type",)),
        Column("psma", "boolean", ("is_psma_state", "psma_country")),
        Column("designated", "boolean", ("is_psma_port",)),
    ),
)

_TIMESTAMP_ALIASES = ("timestamp", "base_date_time", "datetime", "date_time_utc", "timestamp_utc", "time_utc")
_FISHING_SCORE_ALIASES = ("nnet_score", "measure_new_score", "logistic_score", "is_fishing", "fishing")
_AIS_TYPE_ALIASES = ("type_of_mobile", "transceiver_class", "transceiver", "ais_class")
_NULL_TIMESTAMPS = ("0", "0000-00-00 00:00:00")
_COORDINATE_LIMITS = (-math.inf, 999)  # cleaning counts impossible values; larger ones imply another unit
POSITIONS = Schema(
    "positions",
    (
        _NULLABLE_MMSI,
        # A date-and-time header takes precedence over a bare "time", which may be only a time of day.
        Column("timestamp", "time", (*_TIMESTAMP_ALIASES, "time", "date"), required=True, null_values=_NULL_TIMESTAMPS),
        replace(_require_column(LAT, non_null=False), limits=_COORDINATE_LIMITS),
        replace(_require_column(LON, non_null=False), limits=_COORDINATE_LIMITS),
        Column("date"),  # used if the timestamp is only a time of day
        Column("speed", "number", ("sog", "speed_knots", "speed_kn", "speed_over_ground")),
        Column("fishing_score", "number", _FISHING_SCORE_ALIASES, limits=(-1, 1)),
        Column("ais_type", "text", _AIS_TYPE_ALIASES),
    ),
)

_LISTED_GEAR = _add_aliases(GEAR, "vessel_class")
VESSELS = Schema("vessels", (_NULLABLE_MMSI, YEAR, IMO, FLAG, _LISTED_GEAR, *_CHARACTERISTIC_COLUMNS, SIMULATED_COLUMN))
_LISTING_DATES = (Column("listed", "date", ("date_listed",)), Column("delisted", "date", ("date_delisted",)))
LISTED_VESSELS = Schema("listed vessels", (MMSI, IMO, *_LISTING_DATES))

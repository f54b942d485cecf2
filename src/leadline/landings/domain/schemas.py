"""The tables that the landings workflow reads, under PacFIN's, WCGOP's and plain names."""

import math
from dataclasses import replace

from leadline.core.provenance import SIMULATED_COLUMN
from leadline.core.tables import Column, Schema
from leadline.core.units import KG_PER_UNIT, METRES_PER_UNIT

WORKFLOW = "landings"
TOTAL, DAY_TOTAL, MONTH, DISTANCE = "total_kg", "day_total_kg", "month", "port_distance_km"
MEASURES = (TOTAL, DAY_TOTAL, MONTH, DISTANCE)
LABELS = ("federal", "state")

_UNKNOWN = ("unknown", "missing", "na", "n/a", "null", "none", "nan")
_TICKET_NAMES = ("fish_ticket_id", "ticket_id", "fish_ticket", "ticket_number", "ticket_no", "ftid")
_SPECIES_CODES = ("pacfin_species_code", "spid", "species_code", "nominal_to_actual_pacfin_species_code")
_SPECIES_NAMES = ("pacfin_species_common_name", "species_name", "common_name")
_VERSION_NAMES = (
    *("ticket_version", "version_number", "version_num", "version_no"),
    *("revision", "ticket_revision", "revision_number", "revision_num", "revision_no"),
)
_REVISION_DATE_NAMES = (
    *("revised_date", "date_revised", "revised_on", "revised_at", "amended_date", "amendment_date", "correction_date"),
    *("modified_date", "date_modified", "modified_at", "last_modified", "updated_date", "updated_at", "last_updated"),
)

_TICKET = Column("ticket", "id", _TICKET_NAMES, required=True, non_null=True)
_LABEL = Column("label", choices=LABELS, null_values=_UNKNOWN)
_TRIP = Column("trip", "id", ("trip_id",), null_values=_UNKNOWN)
_VESSEL = Column("vessel", "id", ("vessel_num", "drvid", "vessel_id"), null_values=_UNKNOWN)
_DEALER = Column("dealer", "id", ("dealer_id", "dealer_num", "procid"), null_values=_UNKNOWN)
_PORT = Column("port", "id", ("pacfin_port_code", "pcid", "port_code"), null_values=_UNKNOWN)
_DATE = Column("date", "date", ("landing_date", "tdate"))
_REVENUE = Column("revenue", "number", ("exvessel_revenue", "rev"))
_LATITUDE = Column("lat", "number", ("latitude",), required=True, limits=(-90, 90))
_LONGITUDE = Column("lon", "number", ("long", "longitude"), required=True, limits=(-360, 360))

LINES = Schema(
    "ticket lines",
    (
        _TICKET,
        Column("ftid", "id", ("ticket_number",)),
        Column("agency", aliases=("agency_code", "agid")),
        replace(_DATE, required=True),
        *(_VESSEL, _DEALER, _PORT),
        Column("species", aliases=(*_SPECIES_CODES, *_SPECIES_NAMES), required=True, null_values=("na", "null")),
        Column("actual_species", aliases=("nominal_to_actual_pacfin_species_code",), null_values=_UNKNOWN),
        Column("species_name", aliases=_SPECIES_NAMES, null_values=_UNKNOWN),
        Column("species_group", aliases=("management_group_code", "mgrp")),
        Column("gear", aliases=("pacfin_group_gear_code", "grgroup", "pacfin_gear_code", "grid", "gear_code")),
        Column(
            "weight",
            "number",
            ("landed_weight", "lwt", "landed", "round_weight", "rwt"),
            required=True,
            units=KG_PER_UNIT,
            known_units={"kg": "kg", "kilograms": "kg", "lbs": "lb", "pounds": "lb"},
            limits=(0, math.inf),
        ),
        _REVENUE,
        Column("fleet", aliases=("fleet_code",)),
        Column("participation", aliases=("participation_group_code", "pargrp")),
        Column("removal", aliases=("removal_type_code", "removal_type")),
        Column("version", aliases=_VERSION_NAMES, null_values=_UNKNOWN),
        Column("revision_date", "time", _REVISION_DATE_NAMES, null_values=_UNKNOWN),
        Column("ticket_status", aliases=("status", "version_status", "record_status")),
        *(_LABEL, _TRIP, SIMULATED_COLUMN),
    ),
)

PREPARED = Schema(
    "tickets",
    (
        *(_TICKET, _LABEL, _TRIP, _VESSEL, _DEALER, _PORT, _DATE),
        Column("year", "number", ("landing_year",), limits=(0, 9999)),
        *(_REVENUE, SIMULATED_COLUMN),
        Column(TOTAL, "number", ("total_receipt_kg", "ticket_total_kg", "total"), non_null=True),
        Column(DAY_TOTAL, "number", ("total_daily_kg", "day_total"), non_null=True),
        Column(MONTH, "number", ("landing_month",), non_null=True),
        Column(DISTANCE, "number", ("distance_202m_depth", "port_distance", "distance_km")),
    ),
)

HAULS = Schema(
    "hauls",
    (
        replace(_TRIP, non_null=True),
        Column("ticket", "id", ("fish_tickets", "tickets", *_TICKET_NAMES), required=True, null_values=_UNKNOWN),
        replace(_LATITUDE, name="set_lat", aliases=("set_latitude", "lat", "latitude")),
        replace(_LONGITUDE, name="set_lon", aliases=("set_long", "set_longitude", "lon", "longitude")),
        replace(_LATITUDE, name="up_lat", aliases=("up_latitude",), required=False),
        replace(_LONGITUDE, name="up_lon", aliases=("up_long", "up_longitude"), required=False),
        Column(
            "depth",
            "number",
            ("avg_depth", "set_depth", "bottom_depth"),
            units=METRES_PER_UNIT,
            known_units={"avg_depth": "fm", "set_depth": "fm"},  # WCGOP records fathoms
        ),
        Column("date", "date", ("landing_date", "r_date", "return_date", "up_date", "set_date")),
        _VESSEL,
    ),
)

PORTS = Schema("ports", (replace(_PORT, required=True), _LATITUDE, _LONGITUDE))

_STATE_NUMBER = ("state_number", "state_num", "state_id", "state_no", "state_registration", "state_reg")
_DOCNUM = ("docnum", "doc_num", "document_number", "official_number", "uscg_number", "uscg", "cg_num")
# A feed's VESSEL_ID is often its own database's key, so a registration number takes precedence.
_FEED_VESSEL = replace(_VESSEL, aliases=("vessel_num", "drvid", *_DOCNUM, "vessel_id", *_STATE_NUMBER), required=True)
_START = Column("start", "date", ("start_date", "from", "valid_from", "begin", "begin_date", "effective_date"))
_END = Column(
    "end",
    "date",
    ("end_date", "to", "valid_to", "until", "expires", "expiry", "expiry_date", "expiration_date"),
    null_values=("open", "current", "present", "ongoing"),
    open_ended=True,
)

PERMITS = Schema(
    "permits",
    (
        _FEED_VESSEL,
        Column("kind", aliases=("type", "permit_kind", "permit_type", "exemption_kind", "exemption_type")),
        replace(_START, required=True),
        replace(_END, required=True),
    ),
)
EXEMPTIONS = replace(PERMITS, description="exemptions")

VESSELS = Schema(
    "vessels",
    (
        replace(_VESSEL, required=True),
        Column("state_number", "id", _STATE_NUMBER, null_values=_UNKNOWN),
        Column("docnum", "id", _DOCNUM, null_values=_UNKNOWN),
        Column("other_id", "id", ("other_ids", "vms_id", "alias", "aliases"), null_values=_UNKNOWN),
        Column("name", aliases=("vessel_name",)),
        Column("length", "number", ("vessel_length", "loa"), units=METRES_PER_UNIT, limits=(0, 500)),
        *(_START, _END),
    ),
)

PINGS = Schema(
    "VMS pings",
    (
        _FEED_VESSEL,
        Column("time", "time", ("utcdatetime", "utc_time", "time_utc", "timestamp", "datetime"), required=True),
        # One out-of-range position among millions must not reject the file. `io.vms` drops such pings.
        replace(_LATITUDE, limits=(-999, 999.9)),
        replace(_LONGITUDE, limits=(-999, 999.9)),
    ),
)

ALL_SCHEMAS = (LINES, PREPARED, HAULS, PORTS, PERMITS, VESSELS, PINGS)

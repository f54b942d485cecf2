"""The schema that tables of spectra, lab workbooks and survey tables share."""

from collections.abc import Sequence

from leadline.core.errors import SettingError
from leadline.core.provenance import SIMULATED_COLUMN
from leadline.core.tables import Column, Schema, normalise_header
from leadline.core.tables.schema import validate_column_mapping
from leadline.otoliths.domain.dataset import METADATA_SCHEMA
from leadline.otoliths.domain.measurements import MAX_AGE, MEASUREMENTS, is_prediction_header
from leadline.otoliths.options import ScanOptions

_METADATA_COLUMNS = (
    Column("id", "id", ("file_name", "filenames", "NWFSC_NIR_Filename", "file", "scan_id"), null_values=("na",)),
    Column("fish", "id", ("specimen_id", "barcode", "fish_id"), null_values=("na",)),
    Column("species", aliases=("pacfin_code_id", "common_name"), null_values=("na",)),
    Column("year", "number", ("sample_year", "collection_year", "catch_year")),
    Column("age", "number", ("age_best", "TMA", "final_age", "read_age", "age_years"), limits=(-9999, MAX_AGE)),
    Column("scan_type", aliases=("NWFSC_NIR_Project",)),
    Column("instrument", aliases=("instrument_name",), null_values=("na",)),
    Column("scan_date", "date"),
    Column("catch_date", "date", ("collection_date", "date_collected")),
    Column("check_sample", "boolean"),
    SIMULATED_COLUMN,
)
_MEASUREMENT_COLUMNS = (
    Column(headers[0], "text" if name in ("sex", "month") else "number", headers)
    for name, measurement in MEASUREMENTS.items()
    for headers in map(measurement.list_headers, (*measurement.units, None))
)
_CRYSTALLISED_ALIASES = [f"percent_{word}{end}" for word in ("crystallized", "crystalized") for end in ("_scan", "")]
_QUALITY_COLUMNS = (
    Column("percent_crystallised", aliases=tuple(_CRYSTALLISED_ALIASES)),
    Column("percent_missing", aliases=("percent_missing_scan",)),
    Column("tissue", aliases=("tissue_present_scan", "tissue_present")),
    Column("tissue_level", aliases=("tissue_level_scan",)),
    Column("unscannable"),
)
BASE_SCHEMA = Schema("fish", (*_METADATA_COLUMNS, *_MEASUREMENT_COLUMNS, *_QUALITY_COLUMNS))
_INTERNAL_COLUMNS = ("file", "row", "scans", "row_index", "key", "scan", "scanned", "origin", "new")


def build_fish_schema(measurement_names: Sequence[str], options: ScanOptions) -> Schema:
    """Return `BASE_SCHEMA` with a numeric column for each of `measurement_names` that it does not recognise."""
    extra_names = [name for name in measurement_names if name not in MEASUREMENTS]
    reserved = {normalise_header(name) for name in (*options.columns.values(), *METADATA_SCHEMA, *_INTERNAL_COLUMNS)}
    for name in extra_names:
        is_reserved = normalise_header(name) in reserved and name not in options.columns
        if not normalise_header(name) or BASE_SCHEMA.resolve_column(name) or is_reserved:
            raise SettingError(f"{name!r} cannot be used as a measurement", "Name another column")
    for name, header in options.columns.items():
        if BASE_SCHEMA.resolve_column(name) == BASE_SCHEMA.resolve_column("age") and is_prediction_header(header):
            raise SettingError(f"{header!r} contains predicted ages", "Map age to a column of read ages")
    schema = Schema("fish", (*BASE_SCHEMA.columns, *(Column(name, "number") for name in extra_names)))
    validate_column_mapping(options.columns, [schema])
    return schema

"""Input validation and loading steps that several commands share."""

from pathlib import Path

import polars as pl

from leadline.core.options import ReadOptions
from leadline.core.tables import write_table
from leadline.core.tables.schema import validate_column_mapping
from leadline.fleets.domain import schemas
from leadline.fleets.io.identity_records import read_identity_records
from leadline.fleets.options import HullOptions
from leadline.fleets.preprocessing.hull_resolution import resolve_hulls

_VESSEL_SCHEMAS = (schemas.VESSEL_YEARS, schemas.VESSEL_SCORES, schemas.CASES, schemas.IDENTITY_RECORDS)
_PORT_SCHEMAS = (schemas.FLEET_RATINGS, schemas.VISITS, schemas.ARRIVALS, schemas.PORTS, schemas.TREATY_DATES)


def validate_columns_option(options: ReadOptions) -> None:
    """Accept the columns of every fleets table, because `leadline.toml` shares one mapping between commands."""
    validate_column_mapping(options.columns, _VESSEL_SCHEMAS + _PORT_SCHEMAS)


def load_hulls(options: HullOptions, rows: pl.DataFrame) -> tuple[pl.DataFrame | None, list[str]]:
    """Return the resolved identity records, or None, and notes that include their coverage of `rows`."""
    if not options.identity:
        return None, []
    records = read_identity_records(options.identity, options)
    hulls = resolve_hulls(records.frame)
    notes = [*records.notes, f"The identity records resolve to {hulls['hull'].n_unique():,} hulls."]
    if "mmsi" in rows:
        is_covered = rows["mmsi"].drop_nulls().unique().is_in(hulls["mmsi"].implode())
        notes.append(f"They contain {is_covered.sum():,} of the table's {len(is_covered):,} MMSIs.")
    return hulls, notes


def write_optional_tables(*tables: tuple[pl.DataFrame, Path | None]) -> None:
    """Write each frame whose path is not None."""
    for frame, path in tables:
        if path:
            write_table(frame, path)

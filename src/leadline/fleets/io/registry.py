"""Readers for the vessel reference data: the vessel list, identity records, and the IUU and case lists."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.core.options import ReadOptions
from leadline.core.provenance import is_simulated
from leadline.core.tables import Table, TableSource
from leadline.fleets.domain.identifiers import build_imo_key, build_mmsi_key, encode_mmsis
from leadline.fleets.domain.schemas import LISTED_VESSELS, VESSELS
from leadline.fleets.domain.variables import VESSEL_CHARACTERISTICS
from leadline.fleets.io import standardisation
from leadline.fleets.io.identity_records import read_identity_records
from leadline.fleets.io.standardisation import append_notes, read_list
from leadline.fleets.options import TableOptions
from leadline.fleets.preprocessing.registry import ATTRIBUTE_TYPES, Registry, build_hull_table


def read_registry(options: TableOptions, identity: Sequence[TableSource] = ()) -> tuple[Registry, list[str]]:
    """Return the registry of the lists in `options` and the `identity` records, and the notes about reading them."""
    tables = [
        read_list(_read_vessel_list, options.vessels, options) if options.vessels else None,
        read_list(read_identity_records, identity, options) if identity else None,
        read_list(_read_listings, options.iuu, options) if options.iuu else None,
        read_list(_read_listings, options.cases, options) if options.cases else None,
    ]
    vessels, records, iuu, cases = (table.frame if table else None for table in tables)
    vessels = pl.DataFrame(schema={"mmsi": pl.Int64}) if vessels is None else vessels
    attributes = add_missing_columns(vessels, year=pl.Int32, **ATTRIBUTE_TYPES).select("mmsi", "year", *ATTRIBUTE_TYPES)
    hulls = None if records is None else build_hull_table(records)
    notes = [note for table in tables if table for note in table.notes]
    return Registry(attributes, hulls, iuu, cases, is_simulated(vessels)), notes


def _read_vessel_list(source: TableSource, options: ReadOptions) -> Table:
    """Read the vessel list, in which a size of 0 means unknown."""
    table = standardisation.read_all_known(source, VESSELS, options)
    frame = add_missing_columns(table.frame, imo=pl.String)
    sizes = (pl.when(pl.col(name) > 0).then(name) for name in VESSEL_CHARACTERISTICS if name in frame)
    frame = frame.with_columns(encode_mmsis(frame["mmsi"]), *sizes, imo=build_imo_key(pl.col("imo")))
    return append_notes(table, frame)


def _read_listings(source: TableSource, options: ReadOptions) -> Table:
    table = standardisation.read_standardised_table(source, LISTED_VESSELS, options)
    standardisation.require_any_column(table, "mmsi", "imo")
    frame = add_missing_columns(table.frame, mmsi=pl.String, imo=pl.String, listed=pl.Date, delisted=pl.Date)
    frame = frame.with_columns(mmsi=build_mmsi_key(pl.col("mmsi")), imo=build_imo_key(pl.col("imo")))
    valid_rows = frame.filter(pl.any_horizontal(pl.col("mmsi", "imo").is_not_null()))
    invalid_count = len(frame) - len(valid_rows)
    notes = [f"excluded {invalid_count:,} rows with no valid MMSI or IMO number"] if invalid_count else []
    dates = pl.col("listed").fill_null(date.min), pl.col("delisted").fill_null(date.max)
    return append_notes(table, valid_rows.select(encode_mmsis(valid_rows["mmsi"]), "imo", *dates), *notes)

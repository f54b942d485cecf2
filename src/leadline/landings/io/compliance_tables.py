"""Readers of the permits, the exemptions and the vessel list."""

from collections.abc import Callable

import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.core.io.gis import read_area
from leadline.core.options import TableOption
from leadline.core.tables import ROW, Schema, Table, normalise_header, open_table
from leadline.core.tables.reader import convert_possibly_empty_table
from leadline.landings.analysis.compliance.inshore_area import InshoreArea
from leadline.landings.analysis.compliance.permits import PERIOD_SCHEMA
from leadline.landings.analysis.compliance.reference_data import ReferenceData
from leadline.landings.analysis.compliance.trips import validate_time_zone
from leadline.landings.analysis.compliance.vessel_ids import REGISTER_SCHEMA, normalise_vessel_ids
from leadline.landings.domain import schemas
from leadline.landings.options import ClassificationOptions

_ID_COLUMNS = ("vessel", "state_number", "docnum", "other_id")
_GROUPED_DIGITS = r"^\d{1,3}(,\d{3})+$"  # one number with thousands separators, and not a list of ids
_Converter = Callable[[pl.DataFrame], pl.DataFrame]


def read_reference_data(options: ClassificationOptions) -> ReferenceData:
    validate_time_zone(options)
    notes: list[str] = []

    def read_optional(source: TableOption | None, schema: Schema, convert: _Converter) -> pl.DataFrame | None:
        if not source:
            return None
        table = convert_possibly_empty_table(open_table(source, [schema], options), schema, options)
        if table.frame.is_empty():  # valid, as in the export of a month with no records
            notes.append(f"{source}: lists no {schema.description}.")
            return None
        rows, table_notes = _validate_rows(table, schema)
        notes.extend(table_notes)
        return convert(rows)

    register = read_optional(options.vessels, schemas.VESSELS, _to_register)
    permits = read_optional(options.permits, schemas.PERMITS, _to_periods)
    exemptions = read_optional(options.exemptions, schemas.EXEMPTIONS, _to_periods)
    inshore_area = InshoreArea(read_area(list(options.state_waters))) if options.state_waters else None
    if permits is not None and options.permit_kinds:
        kinds = sorted(set(permits["kind"].drop_nulls()))
        if set(map(normalise_header, kinds)).isdisjoint(map(normalise_header, options.permit_kinds)):
            raise SettingError("--permit-kinds matches no kind in the permits", f"They are {', '.join(kinds[:10])}")
    return ReferenceData(register, permits, exemptions, inshore_area, tuple(notes))


def _validate_rows(table: Table, schema: Schema) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows that have a vessel id, with all of them normalised in `ids`; and notes."""
    rows, description = table.frame, schema.description
    if {"start", "end"} <= set(table.headers):
        for row, start, end in rows.filter(pl.col("end") < pl.col("start"))[ROW, "start", "end"].rows():
            problem = f"ends on {end}, before its start on {start}"
            raise InputError(problem, "Correct it", file=table.file, row=row, column=table.headers["end"])
    columns = [pl.col(name) for name in _ID_COLUMNS if name in rows.columns]
    texts = (pl.when(x.str.contains(_GROUPED_DIGITS)).then(x.str.replace_all(",", "")).otherwise(x) for x in columns)
    ids = rows.select(ROW, ids=pl.concat_str(texts, separator=";", ignore_nulls=True).str.extract_all("[^;|,]+"))
    ids = ids.explode("ids")
    ids = ids.with_columns(normalise_vessel_ids(ids["ids"])).drop_nulls().group_by(ROW).agg("ids")
    dropped = rows.join(ids, ROW, "anti")[ROW]
    if len(dropped) > len(rows) / 2:
        problem = f"{len(dropped):,} of its {len(rows):,} {description} have no vessel id"
        raise InputError(problem, "Give the vessel on every row", file=table.file, column=table.headers["vessel"])
    notes = [f"{table.file}: set aside {len(dropped):,} rows with no vessel, such as row {row}." for row in dropped[:1]]
    if schema is not schemas.VESSELS and (unbounded_count := rows["end"].null_count()):
        notes.append(f"{table.file}: {unbounded_count:,} {description} have no end date, and so never expire.")
    return rows.join(ids, ROW, maintain_order="left"), [*table.notes, *notes]


def _to_periods(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.rename({"ids": "id"}).explode("id")
    rows = rows.match_to_schema(PERIOD_SCHEMA, missing_columns="insert", extra_columns="ignore")
    return rows.with_columns(pl.col("kind").str.replace_all(r"[\s\x00]+", " ").str.strip_chars())


def _to_register(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.rename({"length": "length_m"}, strict=False).with_columns(vessel=pl.col("ids").list.first())
    return rows.match_to_schema(REGISTER_SCHEMA, missing_columns="insert", extra_columns="ignore")

"""Joining metadata tables to scans by file name or barcode, and reconciling their units."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_first_values
from leadline.otoliths.domain.dataset import EXCLUSION_SCHEMA, SourceTable
from leadline.otoliths.domain.measurements import MEASUREMENTS, SIZE_TOLERANCES, list_units
from leadline.otoliths.domain.scan_names import IS_FISH, normalise_file_name, normalise_file_stem

_LOCATION_COLUMNS = ("file", "row", "id")  # these identify a record, and are not copied to its scan
_BARCODE = pl.coalesce("fish", "named_fish", "id_stem").str.to_uppercase()
# The scan's key, the record column that is required, and the record's key; the most specific match is first.
_JOIN_KEYS = (
    (normalise_file_name(pl.col("id")), "id", normalise_file_name(pl.col("id"))),
    (pl.col("id_stem").str.to_uppercase(), "id", normalise_file_name(pl.col("id"))),
    (pl.col("id_stem").str.to_uppercase(), "id", normalise_file_stem(pl.col("id"))),
    (_BARCODE, "fish", pl.col("fish").str.to_uppercase()),
    (_BARCODE, "id", pl.col("id").str.to_uppercase()),
)


def resolve_units(sources: Sequence[SourceTable]) -> dict[str, str | None]:
    """Return each measurement's unit. If a source states no unit for a size, its scale must match the others."""
    units: dict[str, str | None] = {}
    for name in dict.fromkeys(name for source in sources for name in source.units):
        if providers := [source for source in sources if name in source.units and source.frame[name].count()]:
            units[name] = next(filter(None, (source.units[name] for source in providers)), None)
        for first, second in combinations(providers if name in SIZE_TOLERANCES else [], 2):
            medians = [float(np.nanmedian(source.frame[name].to_numpy())) for source in (first, second)]
            is_unstated = not (first.units[name] and second.units[name])
            if is_unstated and max(medians) / min(medians) > 1 + SIZE_TOLERANCES[name] ** 2:
                problem = f"{name} is about {medians[0]:.3g} in {first.name} but {medians[1]:.3g} in {second.name}"
                headers = " or ".join(f"{name}_{unit}" for unit in list_units(name))
                raise InputError(f"{problem}, so their units differ", f"State each unit in its header: {headers}")
    return units


def format_unit_notes(sources: Sequence[SourceTable], units: Mapping[str, str | None]) -> Iterator[str]:
    """Yield a note for each source that has measurements with no stated unit."""
    for source in sources:
        names = [name for name in units if list_units(name) and name in source.units and not source.units[name]]
        labels = [f"{name} (taken as {units[name]}, like the other tables)" if units[name] else name for name in names]
        if labels:
            yield f"{source.name}: no unit is stated for {', '.join(labels)}, so nothing was converted."


def join_metadata(scans: pl.DataFrame, tables: Sequence[SourceTable]) -> tuple[pl.DataFrame, list[str], pl.DataFrame]:
    """Fill the null values of `scans` from `tables`. Also return notes, and the unmatched scans and records."""
    notes, unmatched = [], [pl.DataFrame(schema=EXCLUSION_SCHEMA)]
    is_matched = pl.repeat(False, len(scans), eager=True)
    value_columns = [pl.col(name).is_not_null() for name in ("age", *MEASUREMENTS) if name in scans]
    has_values = scans.select(pl.any_horizontal(value_columns)).to_series()
    # Tables with file names are joined first, since they may supply the barcodes that a survey table needs.
    for table in sorted(tables, key=lambda table: "id" not in table.frame):
        row_indices = _match_rows(scans, table)
        is_matched |= row_indices.is_not_null()
        scans, conflict_note = _fill_nulls(scans, table.frame[row_indices])
        notes.append(f"{table.name}: matched {row_indices.count():,} of {len(scans):,} scans.{conflict_note}")
        if len(fish := _find_unscanned_fish(scans, table, row_indices)) and row_indices.count():
            notes.append(f"{table.name}: {len(fish):,} fish without a scan: {format_first_values(fish['id'])}.")
            unmatched.append(fish)
    if tables and not is_matched.any():
        keys, ids = (format_first_values(names.drop_nulls().head(2)) for names in (_get_keys(tables[0]), scans["id"]))
        remedy = "Name its column of file names with --columns.id, or of barcodes with --columns.fish"
        raise InputError(f"matches no scan: it has {keys}, and the scans are {ids}", remedy, file=tables[0].name)
    if tables and len(orphans := scans.filter(~is_matched, ~has_values, IS_FISH)):
        notes.append(f"{len(orphans):,} scans without a fish: {format_first_values(orphans['id'])}.")
        unmatched.insert(1, orphans.select(*_LOCATION_COLUMNS, reason=pl.lit("a scan without a fish")))
    return scans, notes, pl.concat(unmatched)


def _match_rows(scans: pl.DataFrame, table: SourceTable) -> pl.Series:
    """Return, for each scan, the index of its row in `table`, or null."""
    records = table.frame.with_row_index("row_index")
    if "id" not in records and "fish" not in records:
        remedy = 'Name it with --columns.id "YOUR HEADER" or --columns.fish "YOUR HEADER"'
        raise InputError("has no column of file names or barcodes", remedy, file=table.name)
    row_indices = pl.repeat(None, len(scans), dtype=records["row_index"].dtype, eager=True)
    for scan_key, required_column, record_key in _JOIN_KEYS:
        if required_column not in records:
            continue
        pending_key = pl.when(row_indices.is_null()).then(scan_key)
        pending = scans.select(key=pending_key, scanned=pl.coalesce("year", "named_year")).with_row_index("scan")
        pairs = pending.join(records.with_columns(key=record_key), on="key").rename({"fish": "barcode"}, strict=False)
        # If specimen numbers are reused in other years, the years must match too.
        keys = records.select(pl.col("^year$"), key=record_key).drop_nulls().unique()["key"]
        if keys.is_duplicated().any():
            pairs = pairs.filter((pl.col("year") == pl.col("scanned")).fill_null(True))
        pairs = pairs.sort("scan", "row_index")
        _validate_matches(pairs, table)
        first_matches = pairs.unique("scan", keep="first")
        row_indices.scatter(first_matches["scan"], first_matches["row_index"])
    return row_indices


def _get_keys(table: SourceTable) -> pl.Series:
    return table.frame.select(pl.coalesce(name for name in ("fish", "id") if name in table.frame)).to_series()


def _validate_matches(pairs: pl.DataFrame, table: SourceTable) -> None:
    """Raise `InputError` if a scan matches several records with conflicting values."""
    for name in filter(pairs.__contains__, ("age", "length", "weight", "barcode")):
        if len(conflicts := pairs.filter(pl.col(name).drop_nulls().n_unique().over("scan") > 1)):
            rows = conflicts.filter(pl.col("scan") == conflicts["scan"][0])
            problem = f"{rows['key'][0]} has a different {name} in row {format_first_values(rows['row'][1:])}"
            raise InputError(problem, "Keep one row for each fish", file=table.name, row=rows["row"][0])


def _fill_nulls(scans: pl.DataFrame, records: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Fill `scans` from the row-aligned `records`. Also return a note on values that differ by over 1%."""
    conflicts = []
    for column in records.drop(_LOCATION_COLUMNS, strict=False):
        existing = scans.get_column(column.name, default=column)
        if column.dtype.is_numeric() and (count := ((existing - column).abs() > 0.01 * existing.abs()).sum()):
            conflicts.append(f"{column.name} for {count:,}")
        scans = scans.with_columns(existing.fill_null(column))
    return scans, f" It differs on {', '.join(conflicts)}; the earlier values are kept." if conflicts else ""


def _find_unscanned_fish(scans: pl.DataFrame, table: SourceTable, row_indices: pl.Series) -> pl.DataFrame:
    """Return the fish of `table` that have no scan. For a survey table, only the scanned years are considered."""
    records = table.frame.with_columns(key=_get_keys(table))
    unscanned = records.filter(~pl.col("key").is_in(records["key"][row_indices].drop_nulls().implode()))
    if "year" in records and "id" not in records and len(years := scans["year"].drop_nulls().unique()):
        unscanned = unscanned.filter(pl.col("year").is_in(years.implode()).fill_null(True))
    return unscanned.select("file", "row", id="key", reason=pl.lit("a fish without a scan"))

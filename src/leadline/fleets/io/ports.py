"""Reading port positions, port visits, and the dates of the Port State Measures Agreement."""

import re
from dataclasses import replace

import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_truncated_list
from leadline.core.frames import add_missing_columns, wrap_longitude_column
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, RawTable, Table, TableSource, convert_table, normalise_header, open_table
from leadline.fleets.domain.countries import get_sovereign_state
from leadline.fleets.domain.normalisation import unify_spellings
from leadline.fleets.domain.schemas import PORTS, TREATY_DATES, VISITS
from leadline.fleets.io.standardisation import append_notes, read_standardised_table, reject_values, standardise_table

_VISIT_DTYPES = {
    **dict.fromkeys(("port", "other_name", "flag", "gear", "visitor", "vessel_class"), pl.String),
    **{"year": pl.Int32, "date": pl.Date, "lat": pl.Float64, "lon": pl.Float64},
    **dict.fromkeys(("psma", "designated"), pl.Boolean),
}
_NON_FISHING_PATTERN = "carrier|bunker|reefer|cargo|tanker|support|passenger"
_MIN_DESCRIPTOR_COUNT = 3  # with fewer columns, a row of blanks can be the visits to unknown ports
_COUNT_HEADER_PATTERN = re.compile("visits|calls$|landings|arrivals")


def read_ports(source: TableSource, options: ReadOptions | None = None) -> Table:
    """Return port, country, lat and lon. A port may have one row per anchorage.

    Published lists contain a few rows without a valid position, so such rows are dropped with a note.
    """
    table = read_standardised_table(source, PORTS, options)
    frame = add_missing_columns(table.frame, country=pl.String)
    is_valid = (pl.col("lat").is_not_null() & pl.col("lon").is_between(-180, 360)).fill_null(False)
    ports = frame.filter(is_valid).select("port", "country", "lat", lon=wrap_longitude_column(pl.col("lon")))
    if ports.is_empty():
        raise InputError("has no port with a position", "Fill in lat and lon, in degrees", file=table.file)
    invalid_rows = frame.filter(~is_valid)[ROW]
    note = f"dropped {len(invalid_rows):,} rows without a valid position ({format_truncated_list(invalid_rows)})"
    return append_notes(table, ports, *([note] if len(invalid_rows) else []))


def read_treaty_dates(source: TableSource, options: ReadOptions | None = None) -> Table:
    """Return country and in_force, the earliest date on which the Agreement bound each party."""
    table = read_standardised_table(source, TREATY_DATES, options)
    parties = table.frame.drop_nulls().group_by("country").agg(pl.col("in_force").min())
    return append_notes(table, parties.sort("country"))


def read_visits(source: TableSource, options: ReadOptions, count_column: str | None) -> Table:
    """Read counted or individual visits, GFW's summary or McDonald's table. `foreign` is null for an unknown flag."""
    if count_column:
        options = replace(options, columns=options.columns | {"visits": count_column})
    raw_table = open_table(source, [VISITS], options)
    if count_column and normalise_header(count_column) not in map(normalise_header, raw_table.header):
        remedy = f"Choose from {format_truncated_list(raw_table.header, 20)}"
        raise InputError(f"has no column {count_column!r}", remedy, file=raw_table.name)
    table = _validate_counts(standardise_table(convert_table(raw_table, VISITS, options)), raw_table.header)
    table = _drop_facility_repeats(table, raw_table)
    _reject_unidentified_counts(table)
    declared = pl.col("visitor").str.to_lowercase().replace_strict({"foreign": True, "domestic": False}, default=None)
    vessel_class = pl.col("vessel_class").str.to_lowercase()
    frame = add_missing_columns(table.frame, **_VISIT_DTYPES)
    frame = frame.with_columns(
        year=pl.col("year").fill_null(pl.col("date").dt.year()),
        lon=wrap_longitude_column(pl.col("lon")),
        foreign=declared.fill_null(get_sovereign_state(pl.col("flag")) != get_sovereign_state(pl.col("country"))),
        # With a null gear, a tanker would take the rating of its flag's fishing vessels.
        gear=pl.col("gear").fill_null(pl.when(vessel_class.str.contains(_NON_FISHING_PATTERN)).then(vessel_class)),
        port=unify_spellings(frame, "port", "country"),
    )
    return replace(table, frame=frame.filter(pl.col("visits") > 0))


def _drop_facility_repeats(table: Table, raw_table: RawTable) -> Table:
    """Keep one of the rows that differ only in `other_name`. GFW repeats a port's row for each of its facilities."""
    if not {"port", "other_name"} <= table.headers.keys():
        return table
    # Unused columns are compared too, because they can distinguish two rows. An unnamed one is a row index.
    ignored_keys = ("", "unnamed0", normalise_header(table.headers["other_name"]))
    positions = [i for i, title in enumerate(raw_table.header) if normalise_header(title) not in ignored_keys]
    cells = raw_table.load_columns(positions).select(pl.exclude(pl.Object))[table.frame[ROW] - raw_table.first_row]
    rows = table.frame.with_columns(_cells=cells.to_struct())
    occurrence = pl.int_range(pl.len()).over("_cells", "other_name")  # identical rows of one facility all count
    is_repeat = ~pl.struct("_cells", "_occurrence").is_first_distinct() & pl.col("port").is_not_null()
    # The row that remains has the first facility name in alphabetical order, whatever the order of the file.
    rows = rows.with_columns(_occurrence=occurrence).sort("other_name", ROW, nulls_last=True).filter(~is_repeat)
    if not (repeat_count := len(table.frame) - len(rows)):
        return table
    note = f"removed {repeat_count:,} rows that differ from another only in {table.headers['other_name']}"
    return append_notes(table, rows.sort(ROW).select(table.frame.columns), note)


def _reject_unidentified_counts(table: Table) -> None:
    """Reject a count with no other value. The total of a table that was later filtered or edited looks like this."""
    names = [name for name in ("port", "country", "flag", "gear", "mmsi", "year", "date") if name in table.frame]
    if len(names) >= _MIN_DESCRIPTOR_COUNT and "visits" in table.headers:
        is_unidentified = table.frame.select(pl.all_horizontal(pl.col(names).is_null()) & (pl.col("visits") > 0))
        problem = "has no port, country or flag, and is not the total of the other rows"
        reject_values(table, "visits", is_unidentified.to_series(), problem, "Remove the row, or complete it")


def _validate_counts(table: Table, header: list[str]) -> Table:
    """Validate `visits`. A table with no count column, but with an MMSI or a date, has one row per visit."""
    frame = table.frame
    if "visits" not in frame:
        has_count_header = any(_COUNT_HEADER_PATTERN.search(normalise_header(name)) for name in header)
        if has_count_header or not {"mmsi", "date"} & set(frame.columns):
            remedy = f"Name the count with --count; the header is: {format_truncated_list(header, 20)}"
            raise InputError("has no 'visits' column", remedy, file=table.file)
        return append_notes(table, frame.with_columns(visits=1.0), "counted each row as one visit")
    reject_values(table, "visits", frame["visits"].is_null(), "is not a count", "Write 0 for no visits")
    if "high_risk_visits" in frame:
        reject_values(table, "high_risk_visits", frame["high_risk_visits"] > frame["visits"], "exceeds 'visits'")
    return table

"""Reading arrival notices, which may be an earlier plan with new rows appended."""

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.core.options import ReadOptions
from leadline.core.tables import Table, TableSource
from leadline.fleets.domain.identifiers import build_name_key, extract_imo_digits, mask_zero_mmsi
from leadline.fleets.domain.normalisation import map_distinct, unify_spellings
from leadline.fleets.domain.schemas import ARRIVALS
from leadline.fleets.io.standardisation import append_notes, read_standardised_table, reject_values

_DTYPES = {"gear": pl.String, "imo": pl.String, "name": pl.String, "chance": pl.Float64, "inspect": pl.Boolean}
_KEY_COLUMNS = ("vessel", "port", "date")


def read_arrivals(source: TableSource, options: ReadOptions) -> Table:
    """Return the distinct arrivals, with `vessel`: the first available of the MMSI, the IMO number and the name."""
    table = read_standardised_table(source, ARRIVALS, options)
    # In an earlier plan, a row with a chance of zero was waiting, and is still undecided.
    is_decided = pl.col("inspect") | (pl.col("chance") != 0).fill_null(True)
    frame = add_missing_columns(table.frame, **_DTYPES)
    fallback_ids = map_distinct(frame["imo"], extract_imo_digits), map_distinct(frame["name"], build_name_key)
    frame = frame.with_columns(
        vessel=pl.coalesce(mask_zero_mmsi(pl.col("mmsi")), *fallback_ids),
        port=unify_spellings(frame, "port"),
        inspect=pl.when(is_decided).then("inspect"),
    )
    remedy = "Provide an MMSI, an IMO number or a name"
    reject_values(table, "mmsi", frame["vessel"].is_null(), "does not identify a vessel", remedy)
    is_first = frame.select(pl.struct(_KEY_COLUMNS).is_first_distinct()).to_series()
    if is_first.all():
        return append_notes(table, frame)
    is_conflict = frame.select(pl.struct(*_KEY_COLUMNS, "flag", "gear").is_first_distinct()).to_series() & ~is_first
    reject_values(table, "mmsi", is_conflict, "arrives twice on one day with different flags or gears", "Keep one row")
    distinct = frame.with_columns(pl.col("chance", "inspect").max().over(_KEY_COLUMNS)).filter(is_first)
    return append_notes(table, distinct, f"removed {len(frame) - len(distinct):,} duplicate arrivals")

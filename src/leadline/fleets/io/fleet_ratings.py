"""Reading fleet ratings, from `score` or from another source."""

from dataclasses import replace

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, Table, TableSource
from leadline.fleets.domain.schemas import FLEET_RATINGS
from leadline.fleets.io.standardisation import read_standardised_table, reject_values

_DTYPES = {"flag": pl.String, "gear": pl.String, "year": pl.Int32, "vessels": pl.Float64, "high_risk_share": pl.Float64}
EMPTY_RATINGS = pl.DataFrame(schema=_DTYPES)


def read_fleet_ratings(source: TableSource, options: ReadOptions) -> Table:
    """Return one row per flag, gear and year, with the columns of `EMPTY_RATINGS`."""
    table = read_standardised_table(source, FLEET_RATINGS, options)
    frame = add_missing_columns(table.frame, **_DTYPES)
    is_first_key = frame.select(pl.struct("flag", "gear", "year").is_first_distinct()).to_series()
    is_first_row = frame.select(pl.struct(pl.exclude(ROW)).is_first_distinct()).to_series()
    reject_values(table, "flag", is_first_row & ~is_first_key, "is rated twice for one gear and year", "Keep one row")
    return replace(table, frame=frame.filter(is_first_row))

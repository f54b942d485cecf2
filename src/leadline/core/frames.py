"""Helpers for polars data frames."""

import polars as pl


def add_missing_columns(frame: pl.DataFrame, **dtypes: pl.DataType | type[pl.DataType]) -> pl.DataFrame:
    """Add an all-null column for each name in `dtypes` that `frame` lacks."""
    return frame.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in dtypes.items() if name not in frame)


def wrap_longitude_column(lon: pl.Expr) -> pl.Expr:
    return pl.when(lon > 180).then(lon - 360).otherwise(lon)

"""Conversion of pandas frames to polars, without importing pandas or requiring pyarrow."""

from typing import Any, Protocol, runtime_checkable

import polars as pl


@runtime_checkable
class PandasFrame(Protocol):
    """The structural type of a pandas data frame."""

    def reset_index(self) -> Any: ...

    def itertuples(self) -> Any: ...


def from_pandas(frame: Any) -> tuple[list[str], pl.DataFrame]:
    """Return the header, and a frame whose columns are named by position. A named index becomes a column."""
    if index_names := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(index_names)
    columns = [_convert_series(column).alias(str(i)) for i, (_, column) in enumerate(frame.items())]
    return [str(name) for name in frame.columns], pl.DataFrame(columns)


def _convert_series(column: Any) -> pl.Series:
    if column.dtype.kind == "M":
        time_zone = getattr(column.dtype, "tz", None)
        times = pl.Series((column.dt.tz_convert(None) if time_zone else column).to_numpy("datetime64[us]"))
        return _format_with_utc_offset(times, column) if time_zone else times
    if column.dtype.kind in "biuf":
        values = pl.Series(column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    cells = column.astype(object).where(column.notna(), None).tolist()
    cell_types = set(map(type, cells)) - {type(None)}
    if cell_types & {list, tuple, dict, set}:
        return pl.Series(cells, dtype=pl.Object)
    texts = cells if cell_types <= {str} else [None if cell is None else str(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String)


def _format_with_utc_offset(utc_times: pl.Series, column: Any) -> pl.Series:
    """Format as local time with its offset, which preserves the local date. Polars supports only named time zones."""
    local_times = pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]"))
    if not (minutes := (local_times - utc_times).dt.total_minutes()).abs().max():
        return utc_times
    sign = pl.when(minutes < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    offset = (minutes.abs() // 60 * 100 + minutes.abs() % 60).cast(pl.String).str.zfill(4)
    return pl.select(pl.concat_str(local_times.dt.to_string("%F %T%.f"), sign, offset)).to_series()

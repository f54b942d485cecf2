"""Writing of a table in the format given by its file suffix."""

import io
import re
import zipfile
from pathlib import Path, PurePath

import polars as pl

from leadline.core.errors import OutputError
from leadline.core.io.atomic import stage_directory
from leadline.core.tables.compression import CODECS

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
FORMULA_PREFIX_PATTERN = r"[=+\-@\t\r]"
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS = 1_048_575, 16_384


def get_output_format(path: Path) -> str:
    """Return the format suffix of `path`. Call it early, to reject an invalid name before any computation."""
    is_compressed = path.suffix.lower() in (*CODECS, ".zip")
    suffix = PurePath(path.stem if is_compressed else path.name).suffix.lower()
    if suffix not in FORMATS:
        raise OutputError("has no supported format suffix", f"End it in {', '.join(FORMATS)}", file=path)
    return suffix


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write `frame` atomically, compressed if the last suffix of `path` names a codec."""
    content, last_suffix = serialize_table(frame, path), path.suffix.lower()
    with stage_directory(path.parent) as staging_directory:
        if last_suffix == ".zip":
            with zipfile.ZipFile(staging_directory / path.name, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(path.stem, content)
        else:
            with CODECS.get(last_suffix, open)(staging_directory / path.name, "wb") as stream:
                stream.write(content)


def serialize_table(frame: pl.DataFrame, path: Path) -> memoryview:
    """Serialise `frame` in the format of `path`, uncompressed. Text is never stored as a spreadsheet formula."""
    suffix = get_output_format(path)
    if suffix == ".xlsx" and (frame.height > _MAX_SHEET_ROWS or frame.width > _MAX_SHEET_COLUMNS):
        raise OutputError("the table is too large for a worksheet", "Write .csv or .parquet", file=path)
    content = io.BytesIO()
    if suffix == ".parquet":
        frame.write_parquet(content)
    elif suffix == ".jsonl":
        frame.write_ndjson(content)
    elif suffix == ".xlsx":
        _write_workbook(frame, content)
    else:
        _escape_formulas(frame).write_csv(content, separator="\t" if suffix == ".tsv" else ",")
    return content.getbuffer()


def _escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Prefix formula-like text with an apostrophe, which makes a spreadsheet treat it as text."""
    pattern = rf"^(\s*{FORMULA_PREFIX_PATTERN})"
    # Searching is three times as fast as replacing, and few columns have a match.
    has_match = frame.select(pl.col(pl.String, pl.Categorical).cast(pl.String).str.contains(pattern).any())
    names = [series.name for series in has_match if series.item()]
    frame = frame.with_columns(frame[name].cast(pl.String).str.replace(pattern, "'${1}") for name in names)
    return frame.rename(lambda name: re.sub(pattern, r"'\1", name))


def _write_workbook(frame: pl.DataFrame, stream: io.BytesIO) -> None:
    import xlsxwriter

    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(stream, {**options, "in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        # Without this handler, text of the form {=...} becomes an array formula regardless of the options.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
        for row_index, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(row_index, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
        sheet.set_column(0, frame.width - 1, 14)

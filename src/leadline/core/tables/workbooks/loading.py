"""Loading of a workbook's sheets as text, within the limits and with error cells as their error text."""

import io
import struct
import zipfile
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import ReadOptions, get_file_values
from leadline.core.tables.compression import translate_read_errors
from leadline.core.tables.limits import check_size
from leadline.core.tables.workbooks import ods, xls, xlsx
from leadline.core.tables.workbooks.scan import SheetScan, WorkbookScan

if TYPE_CHECKING:
    import fastexcel


def load_sheets(data: bytes, name: str, options: ReadOptions) -> dict[str, pl.DataFrame]:
    """Return the sheets that `options.sheet` names for this file, or else all sheets, by title."""
    import fastexcel

    with translate_read_errors(name, fastexcel.FastExcelError, ValueError):
        scan = _scan_workbook(data, name)
        workbook = fastexcel.read_excel(data)
        sheets = dict(zip(workbook.sheet_names, scan.sheets, strict=True))
        titles = _resolve_titles(list(sheets), name, options)
        return {title: _load_sheet(workbook, title, sheets[title]) for title in titles}


def _scan_workbook(data: bytes, name: str) -> WorkbookScan:
    """The format is identified by content, as fastexcel does."""
    scan = WorkbookScan(name, len(data))
    try:
        if data.startswith(xls.SIGNATURE):
            xls.scan_xls(data, scan)
        else:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(name, sum(member.file_size for member in archive.infolist()), len(data))
                (ods.scan_ods if "content.xml" in archive.namelist() else xlsx.scan_xlsx)(archive, scan)
    except (LookupError, ValueError, OverflowError, struct.error, ElementTree.ParseError):
        scan.sheets.clear()
    if not scan.sheets:
        remedy = "Save it again as an XLSX workbook with no password"
        raise InputError("cannot be read (it is damaged, encrypted or not a workbook)", remedy, file=name)
    return scan


def _resolve_titles(titles: Sequence[str], name: str, options: ReadOptions) -> list[str]:
    """Letter case is ignored, as in Excel, and so is surrounding whitespace."""
    file_titles, general_titles = get_file_values(options.sheet, name)
    resolved_titles = []
    for requested in file_titles or general_titles:
        matches = [title for title in titles if title.strip().casefold() == requested.strip().casefold()]
        if requested not in titles and len(matches) != 1:
            remedy = 'Correct --sheet. If it is meant for another workbook, write --sheet "FILE.xlsx:SHEET"'
            raise InputError(f"has no sheet {requested!r}; its sheets are {list(titles)}", remedy, file=name)
        resolved_titles.append(requested if requested in titles else matches[0])
    return resolved_titles or list(titles)


def _load_sheet(workbook: "fastexcel.ExcelReader", title: str, scan: SheetScan) -> pl.DataFrame:
    if not scan.row_count:
        return pl.DataFrame()
    sheet = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    frame = sheet.to_polars()
    if not scan.error_cells:
        return frame
    # The loaded rectangle starts at the first column with a value, and omits outlying uncomputed formulas.
    frame = pl.concat([frame, frame.clear(max(scan.row_count - len(frame), 0))])
    columns = {info.absolute_index: series for info, series in zip(sheet.selected_columns, frame, strict=True)}
    errors = pl.DataFrame(scan.error_cells, ["row", "column", "text"], orient="row").sort("row")
    for (index,), cells in errors.group_by("column"):
        if index in columns:
            columns[index].scatter(cells["row"], cells["text"])
    return pl.DataFrame(list(columns.values()))

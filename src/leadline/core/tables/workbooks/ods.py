"""Scanning of OpenDocument spreadsheets."""

import zipfile
from itertools import product
from xml.etree import ElementTree

from leadline.core.tables.workbooks.scan import UNCOMPUTED_FORMULA, WorkbookScan

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_EXTENDED_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def scan_ods(archive: zipfile.ZipFile, scan: WorkbookScan) -> None:
    row_index = 0
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table" and (title := element.get(f"{_TABLE}name")):
                scan.add_sheet(title)
                row_index = 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows = range(row_index, row_index + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                _scan_row(element, rows, scan)
                row_index = rows.stop
                element.clear()


def _scan_row(row: ElementTree.Element, rows: range, scan: WorkbookScan) -> None:
    column_index = column_count = 0
    errors = []
    for cell in row:
        start, column_index = column_index, column_index + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        has_formula = f"{_TABLE}formula" in cell.attrib
        if has_formula or any(key.endswith(("value", "value-type")) for key in cell.attrib):
            column_count = column_index
            if (repeat_count := len(rows) * (column_index - start)) > 1:
                scan.add_repeated_text(repeat_count * sum(map(len, cell.itertext())))
        if "error" in (cell.get(_VALUE_TYPE), cell.get(_EXTENDED_VALUE_TYPE)):
            text = "".join(cell.itertext()).strip()
            errors.append((range(start, column_index), text if text.startswith("#") else "#VALUE!"))  # as for Err:502
        elif has_formula and _VALUE_TYPE not in cell.attrib and not len(cell):
            errors.append((range(start, column_index), UNCOMPUTED_FORMULA))
    if column_count:
        scan.extend_sheet(rows.stop, column_count)
    for columns, text in errors:
        scan.sheets[-1].error_cells += product(rows, columns, [text])

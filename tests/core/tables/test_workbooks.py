"""Sheet selection, error cells and size limits, in XLSX, XLS and ODS workbooks."""

import io
import re
import struct
import zipfile
from datetime import date, datetime

import fastexcel
import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import Column, Schema, open_table, read_table
from leadline.core.tables.chunked_reader import split_source, stream_raw_tables
from leadline.core.tables.workbooks import xlsx
from leadline.core.tables.workbooks.scan import UNCOMPUTED_FORMULA, WorkbookScan

REQUIRED_COLUMNS = (Column("vessel", "id", required=True), Column("end", "date", required=True, open_ended=True))
SCHEMA = Schema("permits", (*REQUIRED_COLUMNS, Column("kind"), Column("start", "date"), Column("fee", "number")))
HEADER, ROW = ["vessel", "kind", "start", "end", "fee"], ["V1", "crab", "2024-01-01", "2024-06-30", 5]
OTHER_ROW = ["V2", *ROW[1:]]
# Valid XML that other programs write.
XML_DIALECTS = {
    "canonical": lambda xml: xml,
    "wrong dimension": lambda xml: re.sub('dimension ref="[^"]*"', 'dimension ref="A1:B2"', xml),
    "prefixed": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "reference last": lambda xml: re.sub(r'<c( r="\w+")([^>/]*)', r"<c\2\1", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
}


def build_xlsx(sheets, dialect=XML_DIALECTS["canonical"]):
    """Each sheet is a list of rows, or a mapping from (row number, column number) to value."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for (row, column), value in get_cells(rows).items():
            sheet.cell(row, column, value)
    workbook.calculation.fullCalcOnLoad = False
    workbook.save(original := io.BytesIO())
    with zipfile.ZipFile(original) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    return build_zip({name: dialect(xml) if "worksheets/" in name else xml for name, xml in members.items()})


def get_cells(rows):
    if isinstance(rows, dict):
        return rows
    return {(i, j): value for i, row in enumerate(rows, 1) for j, value in enumerate(row, 1) if value is not None}


def build_zip(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def build_ods(sheets):
    def build_cell(value):
        if value.startswith("#"):  # as LibreOffice writes an error
            attributes = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
        else:
            attributes = 'office:value-type="string"'
        return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"

    def build_gap(tag, dimension, count):
        return f'<table:table-{tag} table:number-{dimension}-repeated="{count}"></table:table-{tag}>' * (count > 0)

    tables = ""
    for title, rows in sheets.items():
        cells, previous_row = get_cells(rows), 0
        tables += f'<table:table table:name="{title}">'
        for row in sorted({row for row, _ in cells}):
            tables += build_gap("row", "rows", row - previous_row - 1) + "<table:table-row>"
            previous_row, previous_column = row, 0
            for column in sorted(j for i, j in cells if i == row):
                tables += build_gap("cell", "columns", column - previous_column - 1)
                tables, previous_column = tables + build_cell(str(cells[row, column])), column
            tables += "</table:table-row>"
        tables += "</table:table>"
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    namespaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    content = f"<office:document-content {namespaces}>{tables}</office:document-content>"
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return build_zip({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def build_xls(sheets):
    def build_record(record_type, data=b""):
        return struct.pack("<HH", record_type, len(data)) + data

    def build_substream(kind, records):
        return build_record(0x809, struct.pack("<HH12x", 0x600, kind)) + b"".join(records) + build_record(0x0A)

    def build_cell(row, column, value):
        position = struct.pack("<HH2x", row - 1, column - 1)
        if value == "#N/A":
            return build_record(0x205, position + b"\x2a\x01")
        if value == "#REF!":  # the result of a formula
            return build_record(0x06, position + b"\x02\0\x17\0\0\0\xff\xff" + bytes(6) + b"\x02\0\x1c\x17")
        return build_record(0x204, position + struct.pack("<HB", len(value), 0) + value.encode())

    def build_entry(name, kind, child, start, size):
        title = name.encode("utf-16-le")
        return struct.pack("<64sHBx3i36xiQ", title, len(title) + 2, kind, -1, -1, child, start, size)

    offset, directory, bodies = 24 + sum(12 + len(title) for title in sheets), [], b""
    for title, rows in sheets.items():
        directory.append(build_record(0x85, struct.pack("<I2xBx", offset + len(bodies), len(title)) + title.encode()))
        bodies += build_substream(0x10, (build_cell(*key, str(value)) for key, value in get_cells(rows).items()))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x2i4x5i", 62, 3, 0xFFFE, 9, 6, 1, 1, 4096, -2, 0, -2, 0
    )
    header = (header + bytes(4)).ljust(512, b"\xff")
    allocation_table = struct.pack("<10i", -3, -2, *range(3, 10), -2).ljust(512, b"\xff")
    entries = build_entry("Root Entry", 5, 1, -2, 0) + build_entry("Workbook", 2, -1, 2, 4096)
    stream = build_substream(0x05, directory) + bodies
    return header + allocation_table + entries.ljust(512, b"\0") + stream.ljust(4096, b"\0")


@pytest.fixture(params=["xlsx", "xls", "ods"])
def write_workbook(request, write_file):
    build_workbook = {"xlsx": build_xlsx, "xls": build_xls, "ods": build_ods}[request.param]
    return lambda sheets: write_file(build_workbook(sheets), f"book.{request.param}")


def load_raw_rows(path):
    table = open_table(path, [SCHEMA], ReadOptions())
    return table.load_columns(list(range(len(table.header)))).rows()


def read_vessels(path, sheet=None):
    return read_table(path, SCHEMA, ReadOptions(sheet=sheet)).frame["vessel"].to_list()


@pytest.mark.parametrize(
    "second_sheet",
    [
        [HEADER[:4], OTHER_ROW[:4]],
        [["vessel", "end"], ["V2", "2024-06-30"]],
        [["Boat", *HEADER[1:]], OTHER_ROW],
        [["a", "b", "c", "d", "e"], OTHER_ROW],
        [OTHER_ROW],
    ],
    ids=["no optional column", "required columns only", "no required column", "unknown header", "no header"],
)
def test_readers_second_sheet_of_data_raises(write_workbook, second_sheet):
    path = write_workbook({"Second": second_sheet, "First": [HEADER, ROW]})
    with pytest.raises(InputError, match=r"\['First', 'Second'\] may each hold permits.*--sheet"):
        read_vessels(path)
    with pytest.raises(InputError, match="may each hold permits"):
        list(stream_raw_tables(split_source(path)[0], [SCHEMA], ReadOptions()))
    assert read_vessels(path, "First") == ["V1"]


def test_read_table_unrelated_and_empty_sheets_are_skipped(write_workbook):
    codes = [["kind", "meaning"], ["crab", "Dungeness crab"]]
    path = write_workbook({"Template": [HEADER], "Codes": codes, "Blank": [], "Data": [HEADER, ROW]})
    assert read_vessels(path) == ["V1"]
    assert open_table(path, [SCHEMA], ReadOptions()).notes == (f"{path}: read the sheet 'Data', and not ['Codes'].",)


@pytest.mark.parametrize("sheet", ["New 2024", "new 2024 ", "book.xlsx:New 2024", "Old;BOOK.xlsx:New 2024;b.xls:X"])
def test_read_table_sheet_option_selects_that_sheet(write_file, sheet):
    path = write_file(build_xlsx({"Old": [HEADER, ROW], "New 2024": [HEADER[:4], OTHER_ROW[:4]]}), "book.xlsx")
    assert read_vessels(path, sheet) == ["V2"]


def test_read_table_absent_sheet_raises_unless_it_names_another_file(write_workbook, write_file):
    path = write_workbook({"Old": [HEADER, ROW]})
    for sheet in ("New", "Permits: 2024", f"{path.name}:New"):
        with pytest.raises(InputError, match=r"has no sheet .* its sheets are \['Old'\]"):
            read_vessels(path, sheet)
    assert read_vessels(path, "tickets.xlsx:New") == ["V1"]
    assert read_vessels(write_file("vessel,end\nV3,2024-06-30\n"), "New") == ["V3"]


def test_open_table_error_cells_become_error_text(write_workbook):
    rows = [[], [None, "vessel", "end"], [None, "V1", "#N/A"], [None, "V2"], [None, "#REF!", "#N/A"]]
    assert load_raw_rows(write_workbook({"Notes": [["x"]], "A": rows})) == [
        ("V1", "#N/A"),
        ("V2", None),
        ("#REF!", "#N/A"),
    ]


@pytest.mark.parametrize("value", ["#VALUE!", "#DIV/0!", "=C2+180"])
def test_read_table_error_cell_raises_only_in_a_used_column(write_file, value):
    rows = [["vessel", "end", "remark"], ["V1", datetime(2024, 6, 30), value]]
    table = read_table(write_file(build_xlsx({"A": rows}), "a.xlsx"), SCHEMA)
    assert table.frame["end"].to_list() == [date(2024, 6, 30)]
    with pytest.raises(InputError, match="row 3, column 'end': '#"):
        read_vessels(write_file(build_xlsx({"A": [*rows, ["V2", value]]}), "a.xlsx"))


@pytest.mark.parametrize(
    "dialect",
    [*XML_DIALECTS.values(), lambda xml: re.sub(r' r="\w+"', "", xml)],
    ids=[*XML_DIALECTS, "no references"],
)
def test_open_table_any_xml_dialect_locates_errors_and_formulas(write_file, monkeypatch, dialect):
    monkeypatch.setattr(xlsx, "BYTES_PER_BLOCK", 200)
    rows = [["vessel", "end"], ["V1", "#NUM!"], ["V2", datetime(2024, 6, 30)], ["=A3", "=B3"]]
    expected = [("V1", "#NUM!"), ("V2", "2024-06-30 00:00:00"), (UNCOMPUTED_FORMULA, UNCOMPUTED_FORMULA)]
    assert load_raw_rows(write_file(build_xlsx({"A": rows}, dialect), "a.xlsx")) == expected


@pytest.mark.parametrize(("result", "expected"), [('t="str"><f>X</f><v></v>', None), ("><f>X</f><v>0</v>", "0")])
def test_open_table_computed_empty_or_zero_formula_keeps_its_result(write_file, result, expected):
    data = build_xlsx({"A": [HEADER[:2], ["V1", "=X"]]}, lambda xml: re.sub("><f>X</f><v ?/>", f" {result}", xml))
    assert (load_raw_rows(write_file(data, "a.xlsx"))[0][1] or None) == expected


def test_open_table_placeholder_zero_is_an_uncomputed_formula(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["fee", 0, "=2+3"])
        sheet.write_formula("A4", "=2+3", value=5)
    assert load_raw_rows(tmp_path / "a.xlsx") == [("0",), (UNCOMPUTED_FORMULA,), ("5",)]


@settings(derandomize=True, max_examples=25)
@given(
    st.dictionaries(st.tuples(st.integers(1, 1100), st.integers(1, 60)), st.sampled_from([7, "#N/A"]), min_size=1),
    st.sampled_from(list(XML_DIALECTS)),
    st.integers(100, 1000),
)
def test_scan_xlsx_any_cells_gives_exact_extent_and_errors(cells, dialect, block_size):
    data, scan = build_xlsx({"A": cells}, XML_DIALECTS[dialect]), WorkbookScan("a.xlsx", 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xlsx, "BYTES_PER_BLOCK", block_size)
        patch.setattr(xlsx, "_TAIL_LENGTH", 150)
        xlsx.scan_xlsx(zipfile.ZipFile(io.BytesIO(data)), scan)
    (sheet,) = scan.sheets
    assert (sheet.row_count, sheet.column_count) == tuple(map(max, zip(*cells, strict=True)))
    assert sheet.error_cells == sorted((i - 1, j - 1, value) for (i, j), value in cells.items() if value != 7)


def test_read_table_sparse_sheets_over_the_limit_together_raise_before_loading(write_workbook, monkeypatch):
    monkeypatch.delattr(fastexcel, "read_excel")
    path = write_workbook({title: {(1, 1): "vessel", (60_000, 100): "x"} for title in "ABCDE"})
    with pytest.raises(InputError, match=r"'D' has values out to CV60000.* 20,000,000 cells"):
        read_vessels(path)


@pytest.mark.parametrize("dialect", XML_DIALECTS)
def test_read_table_distant_cell_in_any_xml_dialect_raises_before_loading(write_file, monkeypatch, dialect):
    monkeypatch.delattr(fastexcel, "read_excel")
    data = build_xlsx({"A": {(1, 1): "vessel", (2, 150): 1, (1_000_000, 1): 1}}, XML_DIALECTS[dialect])
    with pytest.raises(InputError, match="out to ET1000000"):
        read_vessels(write_file(data, "a.xlsx"))


def test_read_table_long_string_shared_by_many_cells_raises(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet().write_column("A1", ["x" * 32_000] * 9000)
    with pytest.raises(InputError, match="500 times its size"):
        read_vessels(tmp_path / "a.xlsx")


def test_read_table_truncated_workbook_raises(write_workbook):
    path = write_workbook({"A": [HEADER, ROW]})
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="cannot be read"):
        read_vessels(path)


def test_read_table_schema_with_no_required_column_skips_only_sheets_with_no_id(write_file):
    schema = Schema("fish", (Column("id", "id"), *map(Column, ["year", "species", "age", "sex"])))
    fish = [["id", "year", "species", "age", "sex"], ["F1", 2020, "SABL", 7, "M"]]
    path = write_file(build_xlsx({"Summary": [["year", "species"], [2020, "SABL"]], "Fish": fish}), "a.xlsx")
    assert read_table(path, schema).frame["id"].to_list() == ["F1"]
    with pytest.raises(InputError, match="may each hold fish"):
        read_table(write_file(build_xlsx({"More": [["id", "age"], ["F2", 9]], "Fish": fish}), "a.xlsx"), schema)

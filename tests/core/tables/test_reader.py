import bz2
import gzip
import zipfile
from contextlib import nullcontext
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import ROW, Column, Schema, read_table
from leadline.core.units import KG_PER_UNIT

SCHEMA = Schema(
    "lines",
    (
        Column("ticket", "id", ("ftid",), required=True, non_null=True),
        Column("date", "date", required=True),
        Column("vessel"),
        Column("weight", "number", required=True, units=KG_PER_UNIT, limits=(0, 1e9)),
    ),
)
CLEAN_CSV = "ticket,date,vessel,weight_kg\n001,2024-03-31,Señora,1234.5\n002,2024-01-02,Total Eclipse,7\n"
EXPECTED_ROWS = [("001", date(2024, 3, 31), "Señora", 1234.5), ("002", date(2024, 1, 2), "Total Eclipse", 7.0)]
HEADER = "ticket,date,vessel,weight_kg\n"


def read_rows(source, **options):
    return read_table(source, SCHEMA, ReadOptions(**options)).frame.drop(ROW).rows()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV,
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", "|"),
        CLEAN_CSV.replace(",", " , "),
        CLEAN_CSV.replace("ñ", "n\u0303"),
        CLEAN_CSV.replace("ra,", "ra\0\0,").replace("002", "\ufeff002\u200b") + "\x1a",
        CLEAN_CSV.replace("\n", ",,\n"),
        CLEAN_CSV.replace("\n", "\n\n,,,\n"),
        "sep=;\n" + CLEAN_CSV.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN_CSV.replace(",", ";").replace("1234.5", "1\u00a0234,5"),
        CLEAN_CSV.replace("1234.5", '"1,234.5"'),
        'Landings, by ticket\n"Run on\nMonday"\n\n' + CLEAN_CSV,
        CLEAN_CSV + "Total,,,1241.5\n",
        CLEAN_CSV + "Grand total for 2024,,,1241.5\n\n2 rows selected.\n",
        CLEAN_CSV.replace("002", HEADER + "002"),
        CLEAN_CSV.replace(HEADER, "FTID,Date,VESSEL,Weight (kg)\n"),
    ],
)
def test_read_table_formatting_variant_equals_clean_file(write_file, text):
    assert read_rows(write_file(text)) == EXPECTED_ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_table_supported_encoding_is_detected(write_file, encoding):
    assert read_rows(write_file(CLEAN_CSV, encoding=encoding)) == EXPECTED_ROWS


@given(st.text("\u2212é℃№徽🐟Лâ\u02c6", min_size=1))
def test_read_table_utf8_is_never_decoded_as_cp1252(tmp_path_factory, vessel):
    path = tmp_path_factory.getbasetemp() / "utf8.csv"
    path.write_text(f"{HEADER}1,2024-01-02,{vessel},5\n", encoding="utf-8")
    assert read_rows(path)[0][2] == vessel


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["12.0", "13.0"], ["12", "13"]),
        (["12.0", "12.1"], ["12.0", "12.1"]),
        (["100,002", "1,200,300"], ["100002", "1200300"]),
        (["412.345.678"], ["412345678"]),
        (["101,102", "103"], ["101,102", "103"]),
        (["12.001"], ["12.001"]),
    ],
)
def test_read_table_ids_formatted_as_numbers_are_restored(ids, expected):
    frame = pl.DataFrame({"ticket": ids}).with_columns(date=20240102, weight_kg=1)
    assert [row[0] for row in read_rows(frame)] == expected


def test_read_table_compressed_file_equals_clean_file(write_file, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner.csv", CLEAN_CSV)
    assert read_rows(tmp_path / "a.zip") == EXPECTED_ROWS
    assert read_rows(write_file(gzip.compress(CLEAN_CSV.encode()), "a.CSV.GZ")) == EXPECTED_ROWS
    assert read_rows(write_file(bz2.compress(CLEAN_CSV.encode()), "a.csv.bz2")) == EXPECTED_ROWS


def test_read_table_workbook_with_cover_sheet_selects_matching_sheet(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Lines")
    for row in [[], ["Landings"], HEADER.strip().split(","), ["001", datetime(2024, 3, 31, 23), 42, 1234.5]]:
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", SCHEMA).frame.rows() == [(4, "001", date(2024, 3, 31), "42", 1234.5)]

    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        read_rows(tmp_path / "a.xlsx")
    assert len(read_rows(tmp_path / "a.xlsx", sheet="Lines")) == 1


def test_read_table_numeric_ids_have_no_decimals():
    frame = pl.DataFrame({"ticket": [12.0], "date": [datetime(2024, 1, 2)], "vessel": [7], "weight_lb": [100]})
    assert read_rows(frame) == [("12", date(2024, 1, 2), "7", pytest.approx(45.359237))]


def test_read_table_column_mapping_sets_column_and_unit(write_file):
    path = write_file("no,date,Net wt\n1,2024-01-02,2\n")
    assert read_rows(path, columns={"ticket": "No", "weight_t": "net wt"}) == [("1", date(2024, 1, 2), 2000.0)]


DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT23:30:00-08:00"]


@given(st.lists(st.dates(date(1970, 1, 1), date(2068, 1, 1)), min_size=1), st.sampled_from(DATE_FORMATS))
def test_parse_dates_unambiguous_format_round_trips(dates, date_format):
    frame = pl.DataFrame({"date": [day.strftime(date_format).upper() for day in dates]})
    assert [row[1] for row in read_rows(frame.with_columns(ticket=1, weight_kg=1))] == dates


@given(
    st.lists(st.dates(date(2024, 1, 1), date(2024, 12, 31)), min_size=1, max_size=3),
    st.sampled_from([("%d/%m/%Y", "day-first"), ("%m/%d/%y %H:%M", "month-first"), ("%d.%m.%y", "day-first")]),
)
def test_parse_dates_numeric_format_infers_order_or_raises(dates, format_and_order):
    date_format, date_order = format_and_order
    frame = pl.DataFrame({"date": [day.strftime(date_format) for day in dates]}).with_columns(ticket=1, weight_kg=1)
    assert [row[1] for row in read_rows(frame, date_order=date_order)] == dates
    if any(day.day > 12 for day in dates) or all(day.day == day.month for day in dates):
        assert [row[1] for row in read_rows(frame)] == dates
    else:
        with pytest.raises(InputError, match="--date-order"):
            read_rows(frame)


@given(st.lists(st.integers(0, 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_parse_numbers_any_locale_round_trips(cents, separators):
    texts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", separators)) for value in cents]
    frame = pl.DataFrame({"weight_kg": texts}).with_columns(ticket=1, date=date(2024, 1, 2))
    assert [row[2] for row in read_rows(frame)] == [value / 100 for value in cents]


@pytest.mark.parametrize(("value", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_parse_numbers_ambiguous_separator_requires_option(write_file, value, point, comma):
    path = write_file(f"ticket;date;weight_kg\n1;2024-01-02;{value}\n")
    with pytest.raises(InputError, match="--decimal"):
        read_rows(path)
    assert [read_rows(path, decimal=decimal)[0][2] for decimal in ("point", "comma")] == [point, comma]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "contains no lines"),
        ("Title\n\n" + CLEAN_CSV + "3,2024-01-02,A,12 fish\n", "row 6, column 'weight_kg': '12 fish' is not a number"),
        (CLEAN_CSV + "3,2024-01-02,A,inf\n", "'inf' is not a usable number"),
        (CLEAN_CSV + "3,2024-01-02,A,-5\n", "'-5' is below 0"),
        (CLEAN_CSV + '3,2024-01-02,A,"1,5"\n4,2024-01-02,A,2.5\n', "'1,5' is not a number with a decimal point"),
        (CLEAN_CSV + "3,2024-01-02,A,1,5\n", "row 4: has more cells than the header"),
        (CLEAN_CSV + "3,2024-02-30,A,1\n", "'2024-02-30' is not a date"),
        (HEADER + "1,13/01/2024,A,1\n2,01/13/2024,A,1\n", "one order"),
        (CLEAN_CSV + ",2024-01-02,A,1\n", "row 4, column 'ticket': required value is missing"),
        (CLEAN_CSV + "1.23457E+11,2024-01-02,A,1\n", "a spreadsheet rounded"),
        (CLEAN_CSV + '3,2024-01-02,"A,1\n4,2024-01-02,A,1\n', "row 4: a quotation mark"),
        (CLEAN_CSV.replace("weight_kg", "Weight"), "does not specify its unit"),
        (CLEAN_CSV.replace("date", "when"), "has no 'date' column"),
        (CLEAN_CSV.replace("vessel", "Ticket"), "appears twice"),
    ],
)
def test_read_table_invalid_input_raises_specific_message(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_file(text))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.zip", "a.jsonl", "a.csv.zst"])
def test_read_table_content_mismatching_suffix_raises(write_file, name):
    with pytest.raises(InputError, match="cannot be read"):
        read_rows(write_file(CLEAN_CSV, name))


@pytest.mark.parametrize(
    "label", ["Total", "Summe", "Gesamt:", "TOTAAL", "Totale", "Sum", "Total for 2024", "Summe 2024", "Morro Bay Total"]
)
def test_read_table_complete_total_row_is_skipped(write_file, label):
    schema = Schema("tickets", (Column("ticket", "id", required=True, non_null=True), Column("cod", "number")))
    assert read_table(write_file(f"ticket,cod\n1,5\n{label},5\n"), schema).frame["ticket"].to_list() == ["1"]


def test_read_table_float_codes_have_no_decimals():
    frame = pl.DataFrame({"species": [200.0, 710.0]})
    assert read_table(frame, Schema("lines", (Column("species"),))).frame["species"].to_list() == ["200", "710"]


def test_read_table_vessel_named_total_with_open_end_is_kept(write_file):
    end = Column("end", "date", required=True, open_ended=True)
    schema = Schema("permits", (Column("vessel", "id", required=True), Column("start", "date"), end))
    table = read_table(write_file("vessel,start,end\nTotal Eclipse,2024-01-02,\n"), schema)
    assert table.frame["vessel"].to_list() == ["Total Eclipse"]


@pytest.mark.parametrize("vessel", [" Señora ", "'=A", "", "Total Eclipse"])
@pytest.mark.parametrize("last_line", ["", "Total,,,9\n", HEADER, "9,31 Mar 2024,A,NA\n"])
def test_read_table_long_file_equals_short_file(write_file, vessel, last_line):
    """Long columns are cleaned via their distinct values, and short columns cell by cell."""
    repeated_line, tail = "1,2024-03-31,Señora,5\n", f"2,2024-01-02,{vessel},7\n{last_line}"
    long_rows, short_rows = (read_rows(write_file(HEADER + repeated_line * count + tail)) for count in (40_000, 1))
    assert long_rows[39_999:] == short_rows


@pytest.mark.parametrize(("end", "month"), [("31/12/2024", 4), ("12/31/2024", 3), ("2024-12-31", None)])
def test_resolve_date_order_unambiguous_column_determines_order(write_file, end, month):
    schema = Schema("permits", (Column("start", "date"), Column("end", "date")))
    with nullcontext() if month else pytest.raises(InputError, match="--date-order"):
        assert read_table(write_file(f"start,end\n03/04/2024,{end}\n"), schema).frame["start"][0].month == month


def insert_bytes(position, inserted):
    return CLEAN_CSV.encode()[:position] + inserted + CLEAN_CSV.encode()[position:]


@pytest.mark.parametrize(
    ("before", "inserted", "expected"),
    [
        ("001", b"\0", EXPECTED_ROWS),
        ("001", b"\n", EXPECTED_ROWS),
        ("\n002", b"\r", EXPECTED_ROWS),
        ("\n002", b",", EXPECTED_ROWS),
        ("essel", b"x", [(ticket, day, weight) for ticket, day, _, weight in EXPECTED_ROWS]),
        ("34.5", b"9", [("001", date(2024, 3, 31), "Señora", 12934.5), EXPECTED_ROWS[1]]),
        ("icket", b"x", "has no 'ticket' column"),
        ("001", b",", "more cells than the header"),
        ("Se", b'"', "quotation mark"),
        ("34.5", b"\0", "is not a number"),
        ("-03", b"\n", "is not a date"),
        ("Total", b"\x81", "is not text"),
    ],
)
def test_read_table_inserted_byte_gives_expected_rows_or_error(write_file, before, inserted, expected):
    path = write_file(insert_bytes(CLEAN_CSV.encode().index(before.encode()), inserted))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_rows(path)
    else:
        assert read_rows(path) == expected


@given(st.integers(0, len(CLEAN_CSV)), st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"\0", b"\r"]))
@example(len(HEADER), b"\n")
@example(0, b"")
def test_read_table_random_insertion_gives_rows_or_input_error(tmp_path_factory, position, inserted):
    path = tmp_path_factory.getbasetemp() / "corrupted.csv"
    path.write_bytes(insert_bytes(position, inserted))
    is_at_line_start = position == 0 or CLEAN_CSV.encode()[position - 1] == ord("\n")
    if not inserted or (inserted == b"\n" and is_at_line_start):
        assert read_rows(path) == EXPECTED_ROWS
        return
    try:
        row_count = len(read_rows(path))
    except InputError as error:
        assert error.file in (path, str(path))
    else:
        assert 1 <= row_count <= 3


def test_read_table_booleans_in_any_spelling_are_parsed():
    def read_booleans(values):
        return read_table(pl.DataFrame({"seen": values}), Schema("rows", (Column("seen", "boolean"),))).frame["seen"]

    assert read_booleans(["TRUE", "no", "1", "Falsch"]).to_list() == [True, False, True, False]
    assert read_booleans([True, False]).to_list() == [True, False]
    with pytest.raises(InputError, match="'maybe' is neither"):
        read_booleans(["maybe"])

import random
from datetime import date, datetime, timedelta

import openpyxl
import polars as pl
import pytest

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import Column, Schema, read_table

SCHEMA = Schema("rows", (Column("start", "date"), Column("end", "date", open_ended=True), Column("time", "time")))
YEAR = [date(2023, 1, 1) + timedelta(days) for days in range(0, 365, 3)]


def read_dates(texts, **options):
    return read_table(pl.DataFrame({"start": texts}), SCHEMA, ReadOptions(**options)).frame["start"].to_list()


def format_dates(dates, date_format):
    return [day.strftime(date_format) for day in dates]


@pytest.mark.parametrize("date_format", ["%y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"])
@pytest.mark.parametrize("dates", [YEAR, YEAR[::11], [day.replace(year=1995 + i % 20) for i, day in enumerate(YEAR)]])
def test_parse_dates_two_digit_years_are_inferred(dates, date_format):
    assert read_dates(format_dates(dates, date_format)) == dates


@pytest.mark.parametrize("date_format", ["%y/%m/%d", "%y.%m.%d", "%y-%b-%d"])
def test_parse_dates_unconventional_year_first_requires_option(date_format):
    texts = format_dates(YEAR, date_format)
    with pytest.raises(InputError, match=r"row 1, column 'start': .* could start with its year.*--date-order"):
        read_dates(texts)
    with pytest.raises(InputError, match="but --date-order is day-first"):
        read_dates(texts, date_order="day-first")
    assert read_dates(texts, date_order="year-first") == YEAR


def test_parse_dates_year_first_option_does_not_affect_other_formats():
    for date_format in ("%d/%m/%y", "%m/%d/%Y", "%F"):
        assert read_dates(format_dates(YEAR, date_format), date_order="year-first") == YEAR


def test_parse_dates_annual_dates_end_with_year():
    dates = [date(year, 12, 31) for year in range(2005, 2026)]
    assert read_dates(format_dates(dates, "%d/%m/%y")) == dates


@pytest.mark.parametrize(("date_format", "typo"), [("%y-%m-%d", "23-02-30"), ("%d-%m-%y", "31-04-23")])
def test_parse_dates_typo_does_not_change_order(date_format, typo):
    with pytest.raises(InputError, match=f"'{typo}' is not a date"):
        read_dates([*format_dates(YEAR, date_format), typo])


@pytest.mark.parametrize("seed", range(60))
def test_parse_dates_hyphenated_short_dates_are_correct_or_rejected(seed):
    rng = random.Random(seed)
    start, day_count = date(rng.randint(1990, 2026), 1, 1), rng.choice([3, 30, 365, 3650])
    dates = [start + timedelta(rng.randrange(day_count)) for _ in range(rng.choice([1, 3, 10, 200]))]
    order, date_format = rng.choice([("year-first", "%y-%m-%d"), ("day-first", "%d-%m-%y")])
    assert read_dates(format_dates(dates, date_format), date_order=order) == dates
    try:
        inferred = read_dates(format_dates(dates, date_format))
    except InputError:
        assert len(dates) < 200 or day_count <= 30
    else:
        assert inferred == dates


def test_parse_timestamps_year_first_is_inferred():
    times = [datetime(day.year, day.month, day.day, 6, 30) for day in YEAR]
    frame = pl.DataFrame({"time": format_dates(times, "%y-%m-%d %H:%M")})
    assert read_table(frame, SCHEMA).frame["time"].to_list() == times


def test_parse_timestamps_serial_among_text_keeps_time_of_day():
    frame = pl.DataFrame({"time": ["2024-03-30 10:00", "45382.75"]})
    assert read_table(frame, SCHEMA).frame["time"][1] == datetime(2024, 3, 31, 18)


@pytest.mark.parametrize("text_format", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y"])
@pytest.mark.parametrize("convert", [str, lambda day: str((day - date(1899, 12, 30)).days), "{:%d-%b-%y}".format])
def test_parse_dates_half_converted_column_raises(text_format, convert):
    texts = [day.strftime(text_format) if day.day > 12 else convert(date(2023, day.day, day.month)) for day in YEAR]
    for extra in ([], ["2024-01-20"]):
        with pytest.raises(InputError, match=r"row 2, column 'start': .* day and month swapped"):
            read_dates([*texts, *extra])


def test_parse_dates_workbook_with_one_converted_column_raises(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["start", "end"], [datetime(2023, 1, 4), "31/12/2023"], [datetime(2023, 1, 6), "30/09/2023"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "permits.xlsx")
    with pytest.raises(InputError, match=r"row 2, column 'start'.*'31/12/2023' as text"):
        read_table(tmp_path / "permits.xlsx", SCHEMA)


@pytest.mark.parametrize("text_count", [1, 60, len(YEAR) - 1])
def test_parse_dates_appended_exports_in_two_formats_are_accepted(text_count):
    assert read_dates(format_dates(YEAR[:-text_count], "%F") + format_dates(YEAR[-text_count:], "%d/%m/%Y")) == YEAR


def test_parse_dates_sas_datetime_gives_its_date():
    assert read_dates(["30Nov2024:00:00:00", "01DEC2024:13:05:00"]) == [date(2024, 11, 30), date(2024, 12, 1)]

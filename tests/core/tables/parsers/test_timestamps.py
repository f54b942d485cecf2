from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leadline.core.errors import InputError
from leadline.core.tables import Column, Schema, read_table

SCHEMA = Schema("rows", (Column("time", "time", required=True),))
INSTANT = datetime(2024, 3, 31, 17, 45)


def read_timestamps(values):
    return read_table(pl.DataFrame({"time": values}), SCHEMA).frame["time"].to_list()


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-31T17:45:00", "2024-03-31 17:45:00 UTC", "2024-03-31T17:45:00.000Z", "2024-03-31 17:45"),
        *("2024-03-31T10:45:00-07:00", "2024-04-01 03:15:00+0930", "31.03.2024 17:45:00", "3/31/24 5:45 PM"),
        *("31-MAR-24 05.45.00.000000 PM", "45382.7395833333", 1711907100, 1711907100000),
        *(INSTANT, INSTANT.replace(tzinfo=UTC)),
    ],
)
def test_parse_timestamps_any_format_gives_same_instant(value):
    assert read_timestamps([value]) == [INSTANT]


@given(st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5))
def test_parse_timestamps_twelve_hour_format_round_trips(times):
    assert read_timestamps([f"{time:%d %b %Y %I:%M:%S.%f %p}" for time in times]) == times


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("03/04/2024 10:00", "day first or month first"),
        ("17:45:00", "no date"),
        ("2024-03-31", "no time of day"),
        ("2024-03-31 25:00", "not a time"),
        ("2024-03-31 13:00 PM", "not a time"),
        ("2024-03-31 10:00 PST", "not a time"),
        ("0024-03-31 10:00:00", "not a date"),
    ],
)
def test_parse_timestamps_ambiguous_or_invalid_value_raises(value, message):
    with pytest.raises(InputError, match=message):
        read_timestamps([value])

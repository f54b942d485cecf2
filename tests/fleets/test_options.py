from datetime import UTC, datetime

import pytest
from fleets.fuzzing import TEXT, fuzz_settings
from hypothesis import example, given
from hypothesis import strategies as st

from leadline import SettingError
from leadline.fleets.options import parse_year_range


def test_parse_year_range_non_consecutive_list_raises():
    assert parse_year_range([2019, 2020, 2021]) == range(2019, 2022)
    with pytest.raises(SettingError):
        parse_year_range([2015, 2019, 2022])


@fuzz_settings
@given(st.lists(st.integers(2010, 2030), max_size=4))
@example([2019, 2020, 2021])
@example([2015, 2019])
def test_parse_year_range_list_is_accepted_only_if_ordered_and_in_range(years):
    is_ordered = years == sorted(years) and (len(years) <= 2 or years == list(range(years[0], years[-1] + 1)))
    if years and is_ordered and years[0] >= 2012 and years[-1] <= datetime.now(UTC).year:
        assert parse_year_range(years) == range(years[0], years[-1] + 1)
    else:
        with pytest.raises(SettingError):
            parse_year_range(years)


@fuzz_settings
@given(st.integers(2012, 2020), st.integers(0, 4), st.sampled_from(["-", ":", "..", " to ", " \u2013 "]))
def test_parse_year_range_valid_text_or_integer_is_accepted(year, length, separator):
    assert parse_year_range(f"{year}{separator}{year + length}") == range(year, year + length + 1)
    assert parse_year_range(year) == parse_year_range(f" {year} ") == range(year, year + 1)


_JUNK = TEXT | st.lists(st.integers(2010, 2030) | TEXT, max_size=4) | st.integers() | st.floats() | st.none()


@fuzz_settings
@given(_JUNK.filter(lambda value: "20" not in str(value)))
def test_parse_year_range_value_without_year_raises(value):
    with pytest.raises(SettingError):
        parse_year_range(value)

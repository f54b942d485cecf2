import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.otoliths.domain.scan_names import parse_scan_names

NON_ASCII_YEAR = "20\u0661\u0665"  # Unicode digits, which match a regex but cannot be cast
NAME_PARTS = ["SABL", "COMBO2015", "NIR0040A", "PRD", "SREF", "10", "NA", "O1", "OT1", "94201701201", ".0", "é", "\\"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from([*NAME_PARTS, NON_ASCII_YEAR, "\n", ""]), max_size=8), min_size=1, max_size=40)
)
def test_parse_scan_names_arbitrary_names_gives_valid_year_or_null(parts):
    names = ["_".join(item) for item in parts] + [f"SABL_COMBO{NON_ASCII_YEAR}_NIR0040A_PRD_10_102052430_O1.0"]
    actual = parse_scan_names(pl.Series(names))
    assert len(actual) == len(names)
    assert actual["year"].is_between(1900, 2099).all()

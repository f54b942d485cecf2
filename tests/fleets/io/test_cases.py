import polars as pl
import pytest

from leadline.core.options import ReadOptions
from leadline.fleets.io.cases import read_cases


@pytest.mark.parametrize("reported", ["03/04/21", "4/23/21", "23.4.21", "44309", "May 2021"])
def test_read_cases_any_date_format_gives_report_year(reported):
    cases = read_cases(pl.DataFrame({"mmsi": "1", "reported": reported}), ReadOptions())
    assert cases.frame["reported"].item() == 2021

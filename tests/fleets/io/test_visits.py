import pytest

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.fleets.io.ports import read_visits

HEADER = "iso3,port_name,label,flag,season,n_visits"


def count_visits(write, *rows, header=HEADER):
    return read_visits(write("\n".join([header, *rows])), ReadOptions(), None).frame["visits"].sum()


def test_read_visits_rows_that_differ_only_in_port_name_count_once(write):
    rows = [f"PER,Pier {pier},CALLAO,{flag},1,{count}" for pier in "ABC" for flag, count in (("CHN", 9), ("KOR", 4))]
    assert count_visits(write, *rows) == count_visits(write, *reversed(rows)) == 13
    assert count_visits(write, *(f"{i},{row}" for i, row in enumerate(rows)), header=f",{HEADER}") == 13


@pytest.mark.parametrize(
    "rows",
    [
        ("PER,Pier A,CALLAO,CHN,1,9", "PER,Pier B,CALLAO,CHN,2,9"),
        ("PER,Pier A,CALLAO,CHN,1,10", "PER,Pier B,CALLAO,CHN,1,8"),
        ("PER,Pier A,CALLAO,CHN,1,9", "PER,Pier A,CALLAO,CHN,1,9"),
        ("PER,Pier A,,CHN,1,9", "PER,Pier B,,CHN,1,9"),
    ],
)
def test_read_visits_distinct_rows_all_count(write, rows):
    assert count_visits(write, *rows) == 18


def test_read_visits_port_name_as_only_port_column_distinguishes_rows(write):
    assert count_visits(write, "PER,Callao,9", "PER,Paita,9", header="iso3,port_name,visits") == 18


def test_read_visits_stale_total_raises(write):
    with pytest.raises(InputError, match="row 4, column 'n_visits': '30' has no port"):
        count_visits(write, "PER,,CALLAO,CHN,1,9", "PER,,PAITA,CHN,1,4", ",,,,,30")

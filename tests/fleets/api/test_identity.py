from datetime import date, timedelta

import polars as pl
import pytest
from fleets.fuzzing import TEXT, fuzz_settings
from hypothesis import given
from hypothesis import strategies as st

from leadline import InputError, fleets
from leadline.fleets.preprocessing.hull_resolution import match_hulls_by_year
from leadline.fleets.simulation import vessels as simulation


@pytest.mark.parametrize("placeholder", ["unknown", "N.A.", "?", "TBC"])
def test_identity_and_plan_placeholder_mmsi_links_no_vessels(placeholder):
    vessels = pl.DataFrame({"mmsi": placeholder, "name": ["Sea Star", "Sky Lark"], "flag": "ESP", "port": "Vigo"})
    assert fleets.identity(vessels.with_columns(first_seen=date(2020, 1, 1))).summary["hulls"] == 2
    ratings = pl.DataFrame({"flag": "ESP", "gear": "trawlers", "high_risk_share": 0.5})
    assert len(fleets.plan(ratings, vessels.with_columns(date=date(2025, 1, 1)), inspections=1).table) == 2


HEADER = "mmsi,imo,call_sign,name,flag,first_seen,last_seen"


EARLY, NEXT, LATE = "2012-01-01,2015-06-01", "2015-06-10,2017-01-01", "2019-01-01,2020-01-01"


@pytest.fixture
def run_identity(write):
    return lambda *rows, **options: fleets.identity(write("\n".join([HEADER, *rows])), **options)


@pytest.mark.parametrize(
    ("first_row", "second_row", "expected_rule"),
    [
        (f"412100001,9074729,BA1,A,CHN,{EARLY}", f"634100002,IMO 9074729,5Z2,B,KEN,{LATE}", "IMO number"),
        (f"412100001,,BZ1,Sea Star 8,CHN,{EARLY}", f"412100001,,,F/V SEA-STAR No.8,CHN,{LATE}", "MMSI and name"),
        (f"412100001,,BZ1,Sea Star,CHN,{EARLY}", f"412100002,,bz-1,SEASTAR,CHN,{LATE}", "call sign and name"),
        (f"412100001,,BZ1,A,CHN,{EARLY}", f"412100001,,BZ1,B,CHN,{NEXT}", "MMSI and call sign"),
        (f"412100001,,,A,CHN,{EARLY}", f"412100001,,,B,CHN,{NEXT}", "MMSI and dates"),
        (f"412100001,,,Viking,CHN,{EARLY}", f"412100002,,,Viking,CHN,{NEXT}", None),  # a name alone
        (f",,,Viking,CHN,{EARLY}", f",,,Viking,CHN,{NEXT}", None),
        (f"0,,,Viking,CHN,{EARLY}", f"0,,,Viking,CHN,{NEXT}", None),
        (f"412100001,,1234,Viking,CHN,{EARLY}", f"412100002,,1234,Viking,CHN,{NEXT}", None),
        (f"412100001,,BZ1,A,CHN,{EARLY}", f"412100001,,BZ1,B,CHN,{LATE}", None),  # reissued
        (f"412100001,,,A,CHN,{EARLY}", f"412100001,,,B,CHN,{EARLY}", None),  # two ships at once
        (f"412000000,,,A,CHN,{EARLY}", f"412000000,,,B,CHN,{NEXT}", None),  # an MMSI that many send
        (f"412100001,9074729,BZ1,A,CHN,{EARLY}", f"412100001,8814940,BZ1,A,CHN,{NEXT}", None),
        (f"412100001,9074728,,A,CHN,{EARLY}", f"412100002,9074728,,B,CHN,{NEXT}", None),  # a bad check digit
        (f"412100001,1234567,,A,CHN,{EARLY}", f"412100002,1234567,,B,CHN,{NEXT}", None),
    ],
)
def test_identity_two_records_link_by_expected_rule(run_identity, first_row, second_row, expected_rule):
    hulls = run_identity(first_row, second_row).hulls
    assert hulls["hull"].n_unique() == (1 if expected_rule else 2)
    assert not expected_rule or hulls["linked_by"].to_list() == [expected_rule, expected_rule]


def test_identity_record_between_two_imos_joins_nearer_or_neither(run_identity):
    rows = (f"412100001,9074729,,A,CHN,{EARLY}", f"412100001,8814940,,A,CHN,{LATE}")
    assert (
        run_identity(*rows, f"412100001,,,A,CHN,{NEXT}").hulls.filter(imo_status="missing")["hull"][0] == "imo-9074729"
    )
    assert run_identity(*rows, "412100001,,,A,CHN,,").summary["hulls"] == 3


def test_identity_changes_and_invalid_imos_are_listed(run_identity):
    result = run_identity(
        f"412100001,9074729,,Sea Star 8,China,{EARLY}",
        f"412100001,9074728,,SEASTAR8,CHN,{EARLY}",
        f"659100001,9074729,,Dune,NA,{NEXT}",
        "412100009,9074729,,Dune,NA,2016-01-01,2016-01-05",
        f"412100001,9074729,,Sea Star 8,CN,{LATE}",
        f"412100005,0,,Other,CHN,{LATE}",
    )
    assert result.changes.select(pl.col("date").cast(str), "change", "new", "alongside").rows() == [
        ("2015-06-10", "flag", "NAM", False),
        ("2015-06-10", "mmsi", "659100001", False),
        ("2015-06-10", "name", "Dune", False),
        ("2016-01-01", "mmsi", "412100009", True),
        ("2019-01-01", "flag", "CHN", False),
        ("2019-01-01", "mmsi", "412100001", False),
        ("2019-01-01", "name", "Sea Star 8", False),
    ]
    assert result.shared_imo.select("imo", "transponders").rows() == [("9074729", 3)]
    problems = result.imo_problems.select("imo", "hull_imo", "problem").rows()
    assert problems == [("9074728", "9074729", "bad check digit"), (None, None, "missing")]
    assert "bad check digit: 1" in repr(result)


def test_match_hulls_by_year_reissued_mmsi_gives_hull_of_that_year(run_identity):
    hulls = run_identity(f"412100001,9074729,,A,CHN,{EARLY}", f"412100001,8814940,,B,CHN,{LATE}").hulls
    queries = pl.DataFrame({"mmsi": ["412100001"] * 3 + ["5"], "year": [2013, 2019, 2030, 2013]})
    assert match_hulls_by_year(hulls, queries).to_list() == ["imo-9074729", "imo-8814940", "imo-8814940", None]


def make_move_rows(*moves):
    rows = []
    for number, (old_flag, new_flag, day) in enumerate(moves):
        move_date = date(2019, 12, 10) + timedelta(day)
        rows += [
            f"41210{number:04},,BZ{number},A,{old_flag},2012-01-01,{move_date}",
            f"63410{number:04},,BZ{number},A,{new_flag},{move_date},",
        ]
    return rows


def test_identity_moves_within_window_form_groups(run_identity):
    across_new_year = [("CHN", "KEN", day) for day in (0, 20, 30, 42)]
    too_slow, mixed = (
        [("ESP", "NAM", day) for day in (0, 40, 80)],
        [(old_flag, "PAN", 5) for old_flag in ("JPN", "KOR", "TWN")],
    )
    rows = make_move_rows(*across_new_year, ("CHN", "KEN", 400), *too_slow, *mixed)
    groups = run_identity(*rows).summary["groups"]
    assert [(group["from_flag"], group["to_flag"], group["hulls"], group["others"]) for group in groups] == [
        ("CHN", "KEN", 4, 1),
        ("several flags", "PAN", 3, 0),
    ]
    assert len(run_identity(*rows, group_weeks=12).summary["groups"]) == 3
    assert run_identity(*rows, group_size=5).summary["groups"] == []


def test_identity_own_output_as_input_gives_same_hulls(write, tmp_path):
    pairs = write("ssvid,pair_ssvid,flag,pair_flag,n_shipname,pair_n_shipname\n553100001,544100001,PNG,NRU,A,B\n")
    first = fleets.identity(pairs, out=tmp_path / "out")
    assert first.summary["hulls"] == 1
    assert fleets.identity(tmp_path / "out" / "hulls.csv").hulls.equals(first.hulls)


def test_identity_formatted_identifiers_are_normalised(write):
    rows = ["412 100 001;9.074.729;Steel", "412100001,0;IMO 9074729;Steel", "\uff14\uff11\uff12100002;;Steel"]
    hulls = fleets.identity(write("\n".join(["MMSI;IMO;Hull", *rows]))).hulls
    assert hulls.select("hull", "mmsi").rows() == [("imo-9074729", "412100001"), ("mmsi-412100002", "412100002")]


def test_identity_invalid_records_raise(run_identity, write):
    with pytest.raises(InputError, match=r"row 2, column 'last_seen'.*before the record's first date"):
        run_identity("412100001,,,A,CHN,2020-01-01,2019-01-01")
    with pytest.raises(InputError, match="no 'mmsi', 'imo' or 'call_sign'"):
        fleets.identity(write("name,flag\nA,CHN\n"))
    with pytest.raises(InputError, match="no record"):
        run_identity(",,,,CHN,,")


def test_identity_report_search_finds_hulls_and_escapes_names(tmp_path, open_report):
    records = simulation.simulate_identities(simulation.simulate_vessels(60), date(2020, 6, 1))
    markup = "</script><img src=x onerror=alert(1)>"
    fleets.identity(records.with_columns(pl.col("name").replace("SIMULATED 60", markup)), out=tmp_path)
    page = open_report(tmp_path)
    assert "5 of 60 hulls" in page.inner_text("#count")
    page.fill("#search", "group 1")
    assert page.locator("#hulls table").count() == 5 and page.locator("#hulls .bar").count() == 10
    page.fill("#search", "700100060")
    assert markup in page.inner_text("#hulls") and page.locator("img").count() == 0


@fuzz_settings
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, TEXT, st.dates() | st.none()), max_size=8))
def test_identity_arbitrary_text_is_accepted_and_gives_one_imo_per_hull(rows):
    schema = dict.fromkeys(("mmsi", "imo", "name", "flag"), pl.String) | {"first_seen": pl.Date}
    valid_row = ("412100001", "8814940", "Sea Star", "CHN", date(2020, 1, 1))
    hulls = fleets.identity(pl.DataFrame([valid_row, *rows], schema, orient="row")).hulls
    assert "imo-8814940" in hulls["hull"]
    assert not hulls.filter(imo_status="valid").unique(["hull", "imo"])["hull"].is_duplicated().any()

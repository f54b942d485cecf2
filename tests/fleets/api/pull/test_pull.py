import polars as pl
import pytest

from leadline import InputError, SettingError
from leadline.fleets.api.pull import pull
from leadline.fleets.domain.definitions import PUBLISHED_BASIS
from leadline.fleets.io.definitions_file import read_definitions
from leadline.fleets.pipeline import gfw_features


def get_row(result, year):
    return result.table.filter(year=year).row(0, named=True)


def test_pull_known_hull_gives_expected_variables(longliner_server, write, tmp_path):
    longliner_server.add_vessel(("listed", 412000888, "CHN", "2015-01-01", "2024-01-01"), imo="9076260")
    reference_tables = {
        "psma": write("iso3,date\nMUS,2016-06-05\nFRA,2016-06-05\n", "psma.csv"),
        "iuu": write("imo\n9076260\n", "iuu.csv"),
        "cases": write("mmsi\n412000777\n412000888\n", "cases.csv"),
    }
    result = pull(mmsi=226000001, years="2020-2021", events=tmp_path / "events", **reference_tables)
    assert result.table["mmsi"].to_list() == ["226000001", "645000001"]
    assert {name: value for name, value in get_row(result, 2020).items() if value is not None} == {
        **{"mmsi": "226000001", "year": 2020, "flag": "FRA", "gear": "drifting_longlines"},
        **{"hull": "imo-9074729", "imo": "9074729", "foc": False, "iuu": False, "length_m": 48.5},
        **{"fishing_hours": 20, "average_daily_fishing_hours": 10},
        # Of 100 hours of events, Réunion's and the shared zone's are domestic, and the Antarctic is high seas.
        **{"fishing_hours_foreign_eez": 2, "fishing_hours_high_seas": 12},
        **{"max_distance_from_shore_km": 500, "max_distance_from_port_km": 750},
        **{"number_encounters": 2, "average_encounter_duration_hours": 4},
        **{"number_iuu_encounters": 1, "number_forced_labor_encounters": 2},
        **{"number_port_visits": 2, "number_foreign_port_visits": 2, "number_poc_port_visits": 1},
        **{"number_voyages": 3, "average_voyage_duration_hours": 24 * (60 + 90 + 365) / 3},
        **{"gaps_24_hours": 1, "number_loitering_events": 1, "average_loitering_duration_hours": 6},
    }
    assert "9076260" not in str(longliner_server.requests)  # the lists are not sent
    next_year_row = get_row(result, 2021)
    assert (next_year_row["flag"], next_year_row["other_mmsis"], next_year_row["number_foreign_port_visits"]) == (
        "MUS",
        "226000001",
        0,
    )
    assert (next_year_row["number_voyages"], next_year_row["average_voyage_duration_hours"]) == (1, 24 * 210)
    assert (next_year_row["gaps_24_hours"], next_year_row["number_encounters"]) == (1, 0)  # a gap that has not ended
    assert (next_year_row["fishing_hours"], next_year_row["fishing_hours_high_seas"]) == (
        3,
        None,
    )  # no event gives the zone
    visits = pl.read_csv(tmp_path / "events" / "port_visits.csv")
    assert visits.select("port", "flag", "year").rows() == [
        ("PORT LOUIS", "FRA", 2020),
        ("KAOHSIUNG", "FRA", 2020),
        ("PORT LOUIS", "MUS", 2021),
    ]
    assert pl.read_csv(tmp_path / "events" / "identities.csv")["id"].sort().to_list() == ["new", "old"]


def test_pull_definitions_record_source_and_basis(longliner_server, tmp_path):
    result = pull(imo="IMO 9074729", years=2020, out=tmp_path / "table.csv")
    definitions = read_definitions(tmp_path / "table.csv")
    assert definitions == result.definitions
    assert "public-global-fishing-effort" in definitions["fishing_hours"]["source"]
    assert {name for name, definition in definitions.items() if definition["basis"] != PUBLISHED_BASIS} == {
        *("gaps_24_hours", "number_loitering_events", "average_loitering_duration_hours"),
        *("max_distance_from_shore_km", "max_distance_from_port_km"),
    }
    for name in ("hours", "positions", "distance_traveled_km", "number_poc_port_visits", "iuu"):
        assert name not in definitions and get_row(result, 2020)[name] is None


def test_pull_paginated_fleet_keeps_only_years_under_flag(longliner_server):
    longliner_server.page = 7
    for i in range(170):
        gear = "SQUID_JIGGER" if i % 2 else "DRIFTING_LONGLINES"
        longliner_server.add_vessel((f"id-{i}", 645100000 + i, "MUS", "2020-05-01", "2020-12-01"), gear=gear)
        longliner_server.add_event("loitering", f"id-{i}", "2020-06-01", 1 + i)
    table = pull(flag="Mauritius", gear="longliner", years=(2020, 2021)).table
    assert table.filter(year=2020)["average_loitering_duration_hours"].to_list() == list(range(1, 171, 2))
    assert table.filter(year=2021)["mmsi"].to_list() == ["645000001"]


def test_pull_no_events_gives_zero_if_active_else_null(gfw_server):
    gfw_server.add_vessel(("quiet", 416000001, "TWN", "2019-06-01", "2022-01-01"))
    result = pull(mmsi="416000001, 416000002", years="2019-2020")
    assert result.table["number_encounters"].to_list() == result.table["fishing_hours"].to_list() == [0, None]
    assert result.set_aside.rows() == [("416000002", None, "not found")]


def test_pull_vessel_list_selects_vessels_and_overrides_attributes(longliner_server, write):
    vessel_list = write("mmsi,gear,engine_power_kw\n226000001,squid jigger,900\n")
    vessel_year = get_row(pull(vessels=vessel_list, years=2020), 2020)
    assert (vessel_year["gear"], vessel_year["engine_power_kw"], vessel_year["length_m"]) == ("squid_jigger", 900, 48.5)


def test_pull_reassigned_mmsi_gives_two_hulls(gfw_server):
    gfw_server.add_vessel(("one", 416000001, "TWN", "2015-01-01", "2020-03-01"), imo="9074729", length=30)
    gfw_server.add_vessel(
        ("two", 416000001, "TWN", "2020-09-01", "2024-01-01"), imo="9076260", length=70, gear="TRAWLERS"
    )
    gfw_server.add_event("loitering", "two", "2020-10-01", 2)
    table = pull(mmsi=416000001, years=2020).table.sort("hull")
    assert table.select("imo", "gear", "length_m", "number_loitering_events").rows() == [
        ("9074729", "drifting_longlines", 30, 0),
        ("9076260", "trawlers", 70, 1),
    ]


def test_pull_no_matching_vessel_raises_and_writes_nothing(gfw_server, tmp_path):
    with pytest.raises(InputError, match="has no matching vessel"):
        pull(flag="NAM", years=2020, out=tmp_path / "table.csv")
    assert not (tmp_path / "table.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No vessels are selected"),
        ({"flag": "CHN", "mmsi": 1}, "Both vessels and a fleet"),
        ({"flag": "CHN' OR flag = 'TWN"}, "--flag is"),
        ({"mmsi": "41'6"}, "--mmsi is"),
        ({"imo": "12"}, "--imo is"),
        ({"flag": "CHN", "years": "2022-2019"}, "--years is"),
        ({"flag": "CHN", "years": 2011}, "--years is"),
    ],
)
def test_pull_invalid_selection_raises_before_any_request(gfw_server, options, message):
    with pytest.raises(SettingError, match=message):
        pull(**{"years": 2020} | options)
    assert not gfw_server.requests


def test_pull_bases_equal_those_in_released_models(longliner_server):
    """Stored models compare these strings, so rewording one would make them reject new tables."""
    assert gfw_features.LOITERING_BASIS == "under 2 knots on average, 20 nautical miles or more offshore"
    assert gfw_features.GAP_BASIS == (
        "silent for over 24 hours, apparently on purpose, from 50 nautical miles or more offshore"
    )
    assert gfw_features.MAX_DISTANCE_BASIS == "the furthest start or end of an event"
    definitions = pull(mmsi=226000001, years=2020).definitions
    assert definitions["fishing_hours"]["basis"] == "as published by McDonald et al. (2021)"
    assert definitions["number_loitering_events"]["basis"] == gfw_features.LOITERING_BASIS
    assert definitions["gaps_24_hours"]["basis"] == gfw_features.GAP_BASIS
    assert definitions["max_distance_from_port_km"]["basis"] == gfw_features.MAX_DISTANCE_BASIS


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_pull_frames_give_same_table_as_files(longliner_server, tmp_path, library):
    tables = {
        "vessels": {"mmsi": [226000001], "engine_power_kw": [900]},
        "psma": {"iso3": ["MUS"], "date": ["2016-06-05"]},
        "iuu": {"mmsi": [412000888]},
        "cases": {"mmsi": [412000777, 412000888]},
    }
    paths = {name: tmp_path / f"{name}.csv" for name in tables}
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(paths[name])
    frames = {name: pytest.importorskip(library).DataFrame(columns) for name, columns in tables.items()}
    result, expected = pull(years=2020, **frames), pull(years=2020, **paths)
    assert result.table.equals(expected.table) and result.definitions == expected.definitions
    variables = ("engine_power_kw", "number_poc_port_visits", "number_iuu_encounters", "number_forced_labor_encounters")
    assert result.table.select(variables).row(0) == (900, 1, 1, 2)


def test_pull_result_as_vessel_list_selects_its_vessels(longliner_server):
    result = pull(mmsi=226000001, years=2020)
    assert pull(vessels=result, years=2020).table.equals(result.table)

"""Named scenarios with known answers, for each kind of event."""

import polars as pl
import pytest
from fleets.api.features.scenarios import (
    CHINESE_MMSI,
    FRENCH_MMSI,
    HOME_PORT,
    MAURITIAN_MMSI,
    OPEN_SEA,
    REUNION_PORT,
    TAIWAN_PORT,
    Ship,
    offset_location,
)
from pytest import approx

VISIT_VARIABLES = ("number_port_visits", "number_foreign_port_visits", "number_poc_port_visits")


def build_encounter(location=OPEN_SEA, km=0.3, hours=3, knots=0, start="2024-03-01", minutes=(10, 10), bearing=0):
    """Return two ships that approach from opposite sides, stay `km` apart for `hours`, and leave."""
    ships = []
    for mmsi, stop, approach_bearing, interval_minutes in (
        (MAURITIAN_MMSI, location, 180, minutes[0]),
        (CHINESE_MMSI, offset_location(location, km, bearing), 0, minutes[1]),
    ):
        ship = Ship(mmsi, offset_location(stop, 18.52, approach_bearing), start, interval_minutes)
        ships.append(ship.sail_to(stop, 1).sail_on_bearing(knots, hours).sail_on_bearing(10, 1, approach_bearing))
    return ships


def test_port_visits_round_trip_gives_three_visits_and_two_voyages(compute_first_row, compute_events):
    ship = (
        Ship(location=HOME_PORT)
        .hold_position(5)
        .sail_to(REUNION_PORT, 18)
        .hold_position(10)
        .sail_to(HOME_PORT, 18)
        .hold_position(5)
    )
    vessel_year = compute_first_row(ship)
    assert vessel_year["distance_traveled_km"] == approx(6 * 111.3195, abs=0.01)
    assert (
        vessel_year["max_distance_from_port_km"]
        == vessel_year["max_distance_from_shore_km"]
        == approx(166.98, abs=0.01)
    )
    assert [vessel_year[name] for name in VISIT_VARIABLES] == [3, 1, 1]
    # The ship is in port for one step as it arrives, inside 3 km, and for one as it leaves, inside 4 km.
    assert (vessel_year["number_voyages"], vessel_year["average_voyage_duration_hours"]) == (
        2,
        approx(18 - 1 / 6, abs=0.001),
    )
    assert vessel_year["hours"] == approx(2 * vessel_year["average_voyage_duration_hours"], abs=0.002)
    assert vessel_year["number_loitering_events"] == vessel_year["gaps_24_hours"] == 0
    assert compute_events("voyages", ship).select("from_port", "to_port").rows() == [("HOME", "AWAY"), ("AWAY", "HOME")]


def test_port_visits_passing_ship_is_not_counted(compute_first_row):
    assert (
        compute_first_row(
            Ship(location=offset_location(offset_location(HOME_PORT, 1), 30, 180), minutes=1).sail_on_bearing(10, 3, 0)
        )["number_port_visits"]
        == 0
    )


def test_port_visits_silence_in_port_is_counted(compute_first_row):
    assert (
        compute_first_row(Ship().sail_to(offset_location(HOME_PORT, 1), 9).disable_ais(60).sail_to(OPEN_SEA, 9))[
            "number_port_visits"
        ]
        == 1
    )


def test_port_visits_oscillation_at_boundary_counts_once(compute_first_row):
    ship = Ship(location=offset_location(HOME_PORT, 2.5))
    for _ in range(4):
        ship.hold_position(2).sail_to(offset_location(HOME_PORT, 3.5), 1).hold_position(2).sail_to(
            offset_location(HOME_PORT, 2.5), 1
        )
    assert [compute_first_row(ship)[name] for name in ("number_port_visits", "number_voyages")] == [1, 0]


def test_port_visits_silent_passage_gives_two_visits_and_no_gap(compute_first_row):
    vessel_year = compute_first_row(
        Ship(location=HOME_PORT).hold_position(2).disable_ais(50, REUNION_PORT).hold_position(2)
    )
    assert [vessel_year[name] for name in ("number_port_visits", "average_voyage_duration_hours", "gaps_24_hours")] == [
        2,
        50,
        0,
    ]


def test_voyages_no_return_gives_null_duration(compute_first_row):
    vessel_year = compute_first_row(Ship(location=HOME_PORT).hold_position(2).sail_to(OPEN_SEA, 9))
    assert (vessel_year["number_voyages"], vessel_year["average_voyage_duration_hours"]) == (0, None)


def test_port_visits_territory_uses_sovereign_and_treaty_date(compute_first_row):
    def build_port_calls(mmsi):
        return (
            Ship(mmsi, REUNION_PORT, "2024-03-09")
            .hold_position(2)
            .sail_to(OPEN_SEA, 12)
            .sail_to(REUNION_PORT, 12)
            .hold_position(2)
            .sail_to(TAIWAN_PORT, 40)
            .hold_position(2)
        )

    assert [compute_first_row(build_port_calls(FRENCH_MMSI))[name] for name in VISIT_VARIABLES] == [3, 1, 2]
    assert [compute_first_row(build_port_calls(660000001))[name] for name in VISIT_VARIABLES] == [
        3,
        1,
        2,
    ]  # Réunion's own flag
    assert [compute_first_row(build_port_calls(CHINESE_MMSI))[name] for name in VISIT_VARIABLES] == [3, 3, 2]
    assert [compute_first_row(build_port_calls(1234))[name] for name in VISIT_VARIABLES] == [3, None, 2]


def test_port_visits_treaty_listing_territories_excludes_unlisted_ones(compute_first_row, write):
    psma = write("iso3,date\nFRA,2016-06-05\nGLP,2016-06-05\n")
    assert compute_first_row(Ship(location=REUNION_PORT).hold_position(2), psma=psma)["number_poc_port_visits"] == 1


@pytest.mark.parametrize("minutes", [0.25, 5, 30])
@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize(("knots", "hours", "count"), [(1.8, 3, 1), (0, 1, 1), (0, 0.5, 0), (2.2, 3, 0)])
def test_loitering_any_report_interval_gives_same_events(compute_first_row, minutes, has_speed, knots, hours, count):
    frame = Ship(minutes=minutes).sail_on_bearing(10, 1).sail_on_bearing(knots, hours).sail_on_bearing(10, 1).frame
    vessel_year = compute_first_row(frame if has_speed else frame.drop("speed"))
    assert vessel_year["number_loitering_events"] == count
    assert vessel_year["average_loitering_duration_hours"] == approx(count * hours, abs=0.04)


@pytest.mark.parametrize(("km", "count"), [(-20, 0), (0.7, 0), (1.3, 1)])
def test_loitering_within_one_km_of_land_is_not_counted(compute_first_row, km, count):
    assert (
        compute_first_row(Ship(location=offset_location((11, 0.3), km)).hold_position(3))["number_loitering_events"]
        == count
    )


def test_loitering_round_trip_between_reports_is_not_counted(compute_first_row):
    assert (
        compute_first_row(Ship().sail_on_bearing(10, 1).disable_ais(5).sail_on_bearing(10, 1))[
            "number_loitering_events"
        ]
        == 0
    )


def test_loitering_long_silence_splits_event(compute_first_row):
    vessel_year = compute_first_row(Ship().hold_position(2).disable_ais(20).hold_position(2))
    assert (vessel_year["number_loitering_events"], vessel_year["average_loitering_duration_hours"]) == (2, 2)


@pytest.mark.parametrize(("km", "hours", "count"), [(100, 24.5, 1), (100, 24, 0), (10.5, 48, 1), (9.5, 48, 0)])
def test_gaps_over_24_hours_offshore_are_counted(compute_first_row, km, hours, count):
    vessel_year = compute_first_row(
        Ship(location=offset_location((11, 0.3), km)).hold_position(1).disable_ais(hours, OPEN_SEA).hold_position(1)
    )
    assert (vessel_year["gaps_24_hours"], vessel_year["hours"]) == (count, 2 + hours * (hours <= 24))


def build_fleet(count):
    return [Ship(CHINESE_MMSI + i, (40.5 + 2 * i, 0.5), minutes=60) for i in range(count)]


def test_gaps_feed_outage_is_not_counted(run_features, compute_events):
    ships = build_fleet(12)
    ships[0].hold_position(2).disable_ais(90).hold_position(52)
    for ship in ships[1:]:
        ship.hold_position(48).disable_ais(48).hold_position(48)
    assert run_features(*ships).table["gaps_24_hours"].to_list() == [1] + [0] * 11
    assert compute_events("gaps", *ships)["reception"].to_list() == ["expected"] + ["feed down"] * 11
    assert run_features(*ships, all_gaps=True).table["gaps_24_hours"].to_list() == [1] * 12


def test_gaps_after_other_tracks_end_are_counted(compute_first_row):
    assert (
        compute_first_row(
            Ship(FRENCH_MMSI).hold_position(2).disable_ais(48).hold_position(1),
            *(ship.hold_position(3) for ship in build_fleet(12)),
        )["gaps_24_hours"]
        == 1
    )


def test_gaps_over_one_year_are_not_linked(run_features):
    result = run_features(
        Ship(location=HOME_PORT)
        .hold_position(1)
        .sail_to(OPEN_SEA, 9)
        .disable_ais(24 * 800, REUNION_PORT)
        .hold_position(1)
    )
    assert result.table.select("gaps_24_hours", "number_voyages").rows() == [(0, 0)] * 2
    assert result.table["distance_traveled_km"][1] == 0 and "2024 has 1, 2026 has 1" in repr(result)


def test_gaps_out_of_receiver_range_are_not_counted(run_features):
    departing_ships = [
        Ship(FRENCH_MMSI + i, (30.5, i / 20), f"2024-03-{1 + i:02}", 60)
        .sail_on_bearing(5, 3)
        .disable_ais(72)
        .sail_on_bearing(5, 3, 270)
        for i in range(12)
    ]
    stationary_ships = [ship.hold_position(24 * 16) for ship in build_fleet(12)]
    stationary_ships[0].disable_ais(30).hold_position(1)
    stationary_ships[1].hold_position(31)
    assert run_features(*departing_ships, *stationary_ships[:2]).table["gaps_24_hours"].to_list() == [0] * 12 + [1, 0]


def test_encounters_two_ships_count_for_both(run_features, compute_events):
    table = run_features(*build_encounter()).table
    assert table.select("number_encounters", "average_encounter_duration_hours").rows() == [(1, 3)] * 2
    encounters = compute_events("encounters", *build_encounter())
    assert encounters.select("mmsi", "other_mmsi", "start", "end").row(0) == (
        CHINESE_MMSI,
        MAURITIAN_MMSI,
        "2024-03-01T01:00:00Z",
        "2024-03-01T04:00:00Z",
    )
    assert (encounters["lon"][0], encounters["lat"][0]) == approx(OPEN_SEA, abs=0.004)


@pytest.mark.parametrize(
    ("scenario", "count"),
    [
        ({"km": 0.49}, 1),
        ({"km": 0.51}, 0),
        ({"hours": 2}, 1),
        ({"hours": 11 / 6}, 0),
        ({"knots": 1.8}, 1),
        ({"knots": 3}, 0),  # pair trawling
        ({"location": offset_location(HOME_PORT, 8)}, 0),  # an anchorage
        ({"minutes": (60, 7), "start": "2024-03-01T00:03:20"}, 1),
        ({"location": (179.999, -30), "bearing": 90}, 1),
        ({"location": (179.98, 60), "knots": 1.5}, 1),
        ({"location": (0, 88), "km": 0.45, "bearing": 90}, 1),
        ({"location": (0, 88), "km": 0.55, "bearing": 90}, 0),
    ],
    ids=str,
)
def test_encounters_scenario_gives_expected_count(run_features, scenario, count):
    assert run_features(*build_encounter(**scenario)).table["number_encounters"].to_list() == [count] * 2


def test_encounters_three_ships_count_two_each(run_features):
    ships = [Ship(CHINESE_MMSI + i, offset_location(OPEN_SEA, 0.1 * i)).hold_position(3) for i in range(3)]
    assert run_features(*ships).table["number_encounters"].to_list() == [2] * 3


@pytest.mark.parametrize(("ships", "count"), [(20, 19), (21, 0)])
def test_encounters_over_20_ships_are_not_counted(compute_first_row, ships, count):
    assert (
        compute_first_row(
            *(Ship(CHINESE_MMSI + i, offset_location(OPEN_SEA, i / 100)).hold_position(3) for i in range(ships))
        )["number_encounters"]
        == count
    )


@pytest.mark.parametrize("minute", range(0, 120, 10))
def test_encounters_any_start_time_gives_same_duration(compute_first_row, minute):
    ships = build_encounter(start=f"2024-03-01T{minute // 60:02}:{minute % 60:02}", hours=2)
    assert compute_first_row(*ships)["average_encounter_duration_hours"] == 2


def test_encounters_net_buoy_is_not_counted(compute_first_row, write):
    assert (
        compute_first_row(*build_encounter(), vessels=write(f"mmsi,gear\n{MAURITIAN_MMSI},gear\n"))["number_encounters"]
        == 0
    )


@pytest.mark.parametrize(("dates", "count"), [(",", 1), ("2020-01-01,2024-03-01", 1), ("2024-03-02,", 0)])
def test_encounters_listed_partner_counts_within_listing_dates(run_features, write, dates, count):
    reference_tables = {
        "vessels": write(f"mmsi,imo\n{CHINESE_MMSI},9074729\n", "vessels.csv"),
        "iuu": write(f"imo,listed,delisted\n9074729,{dates}\n", "iuu.csv"),
        "cases": write(f"mmsi,year\n{MAURITIAN_MMSI},2015\n", "cases.csv"),
    }
    table = run_features(*build_encounter(), **reference_tables).table
    assert table.select("iuu", "number_iuu_encounters", "number_forced_labor_encounters").rows() == [
        (True, 0, 1),
        (False, count, 0),
    ]


def test_events_across_year_boundary_count_in_start_year(run_features):
    gap = Ship(FRENCH_MMSI, (40, 0), "2023-12-31").hold_position(1).disable_ais(46, (41, 0)).hold_position(1)
    voyage = (
        Ship(FRENCH_MMSI + 1, HOME_PORT, "2023-12-31T10:00")
        .hold_position(1)
        .disable_ais(20, REUNION_PORT)
        .hold_position(1)
    )
    table = run_features(gap, voyage, *build_encounter(hours=4, start="2023-12-31T22:00")).table

    def get_values(mmsi, *names):
        return table.filter(mmsi=str(mmsi)).select(names).rows()

    assert get_values(FRENCH_MMSI, "year", "gaps_24_hours", "distance_traveled_km") == [
        (2023, 1, 55.66),
        (2024, 0, 55.66),
    ]
    assert get_values(FRENCH_MMSI + 1, "number_voyages", "average_voyage_duration_hours", "hours") == [
        (1, 20, 13),
        (0, None, 7),
    ]
    for kind, count in (("encounter", "number_encounters"), ("loitering", "number_loitering_events")):
        assert get_values(CHINESE_MMSI, count, f"average_{kind}_duration_hours", "hours") == [(1, 4, 2), (0, 0, 4)]


@pytest.mark.parametrize(("location", "bearing"), [((179, -40), 90), ((-179.5, 70), 270), ((20, 89.5), 0)])
def test_distance_across_antimeridian_or_pole_is_geodesic(run_features, location, bearing):
    frame = Ship(location=location).sail_on_bearing(12, 20, bearing).frame
    for variant in (frame, frame.with_columns(pl.col("lon") % 360)):
        result = run_features(variant)
        assert result.table["distance_traveled_km"][0] == approx(12 * 20 * 1.852, abs=0.01)
        assert not result.summary["set_aside"]

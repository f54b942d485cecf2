import pytest
from fleets.api.features.scenarios import (
    CHINESE_MMSI,
    FRENCH_MMSI,
    HOME_PORT,
    MAURITIAN_MMSI,
    OPEN_SEA,
    REUNION_PORT,
    Ship,
)

IDENTITY_HEADER = "mmsi,imo,first_seen,last_seen\n"
VANUATU_MMSI = 577000001


def test_features_vessel_list_gives_nearest_year_size_and_mmsi_flag(run_features, write):
    vessel_list = write(
        "mmsi,year,flag_gfw,vessel_class_gfw,length_m_gfw,engine_power_kw_gfw,tonnage_gt_gfw\n"
        f"{VANUATU_MMSI},2015,CHN,trawlers,30,700,0\n{VANUATU_MMSI},2023,CHN,squid_jigger,31,,\n1234,2024,NAM,,,,\n"
    )
    table = run_features(
        Ship(VANUATU_MMSI).hold_position(1),
        Ship(1234, HOME_PORT).hold_position(1),
        Ship(659000001, REUNION_PORT),
        vessels=vessel_list,
    ).table
    assert table.select("flag", "foc", "gear", "length_m", "engine_power_kw", "tonnage_gt").rows() == [
        ("NAM", False, None, None, None, None),
        ("VUT", True, "squid_jigger", 31, 700, None),
        ("NAM", False, None, None, None, None),
    ]


def test_features_transponder_change_keeps_voyage_gap_and_gear(run_features, write):
    old_transponder = Ship(MAURITIAN_MMSI, HOME_PORT).hold_position(1).sail_to(OPEN_SEA, 9)
    new_transponder = Ship(FRENCH_MMSI, OPEN_SEA, "2024-03-04").sail_to(HOME_PORT, 9).hold_position(1)
    reference_tables = {
        "identity": write(
            f"{IDENTITY_HEADER}{MAURITIAN_MMSI},9074729,2020-01-01,2024-03-01\n{FRENCH_MMSI},9074729,2024-03-04,\n",
            "ids.csv",
        ),
        "vessels": write(f"mmsi,gear\n{MAURITIAN_MMSI},trawlers\n"),
    }
    assert (
        run_features(old_transponder, new_transponder).table.select("number_voyages", "gaps_24_hours").rows()
        == [(0, 0)] * 2
    )
    table = run_features(old_transponder, new_transponder, **reference_tables).table
    assert table.select("mmsi", "other_mmsis", "hull", "flag", "gear").rows() == [
        (str(FRENCH_MMSI), str(MAURITIAN_MMSI), "imo-9074729", "FRA", "trawlers")
    ]
    # The hull left a domestic port, and returned to it under a foreign flag.
    assert table.select("number_voyages", "gaps_24_hours", "number_foreign_port_visits").rows() == [(1, 1, 1)]


def test_features_two_active_transponders_give_no_encounter(run_features, write):
    ships = (
        Ship(MAURITIAN_MMSI).sail_on_bearing(1, 5),
        Ship(FRENCH_MMSI, minutes=7).sail_on_bearing(1, 5),
        Ship(CHINESE_MMSI, (40, 0)).hold_position(5),
    )
    table = run_features(
        *ships, identity=write(f"{IDENTITY_HEADER}{MAURITIAN_MMSI},9074729,,\n{FRENCH_MMSI},9074729,,\n")
    ).table
    assert table.drop_nulls("hull").select("number_encounters", "hours", "distance_traveled_km").rows() == [
        (0, 5, pytest.approx(9.26))
    ]


def test_features_two_ships_with_one_imo_keep_separate_tracks(run_features, write):
    ships = Ship(MAURITIAN_MMSI).sail_on_bearing(1, 5), Ship(FRENCH_MMSI, (80, 0)).sail_on_bearing(2, 5)
    result = run_features(
        *ships, identity=write(f"{IDENTITY_HEADER}{MAURITIAN_MMSI},9074729,,\n{FRENCH_MMSI},9074729,,\n")
    )
    assert result.table.equals(run_features(*ships).table) and "were not merged" in repr(result)


def test_features_reassigned_mmsi_gives_one_row_per_hull(run_features, write):
    reference_tables = {
        "identity": write(
            f"{IDENTITY_HEADER}{CHINESE_MMSI},9074729,2020-01-01,2024-03-31\n{CHINESE_MMSI},9076260,2024-09-01,2025-01-01\n",
            "ids.csv",
        ),
        "vessels": write(f"mmsi,imo,length_m\n{CHINESE_MMSI},9076260,70\n"),
        "iuu": write(f"mmsi,imo\n{CHINESE_MMSI},9074729\n", "iuu.csv"),
    }
    table = run_features(
        Ship(CHINESE_MMSI).hold_position(2), Ship(CHINESE_MMSI, start="2024-10-01").hold_position(3), **reference_tables
    ).table.sort("hull")
    assert table.select("hours", "gaps_24_hours", "length_m", "iuu").rows() == [(2, 0, None, True), (3, 0, 70, False)]


def test_features_superseded_mmsi_is_separate_vessel(run_features, write):
    identity = write(
        f"{IDENTITY_HEADER}{MAURITIAN_MMSI},9074729,2015-01-01,2018-01-01\n{FRENCH_MMSI},9074729,2018-01-02,2020-01-01\n"
    )
    table = run_features(
        Ship(MAURITIAN_MMSI).hold_position(2), Ship(FRENCH_MMSI, start="2024-06-01").hold_position(3), identity=identity
    ).table
    assert table.select("mmsi", "hull").rows() == [(str(FRENCH_MMSI), "imo-9074729"), (str(MAURITIAN_MMSI), None)]

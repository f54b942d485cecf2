import polars as pl
import pytest
import shapely
from fleets.api.features.scenarios import (
    CHINESE_MMSI,
    FRENCH_MMSI,
    HOME_PORT,
    MAURITIAN_MMSI,
    Ship,
    offset_location,
    write_polygons,
)
from pytest import approx

from leadline import InputError
from leadline.fleets.domain.definitions import FISHING, PUBLISHED_BASIS


@pytest.fixture
def write_vessel_list(write):
    return lambda gear: write(
        "mmsi,gear\n" + "".join(f"{mmsi},{gear}\n" for mmsi in (MAURITIAN_MMSI, FRENCH_MMSI, CHINESE_MMSI))
    )


def add_fishing_score(ship, score=1.0):
    return ship.frame.with_columns(nnet_score=score)


def test_fishing_hours_score_overrides_gear_rule(run_features, write_vessel_list):
    frame = add_fishing_score(
        Ship().sail_on_bearing(3, 10, 0), pl.when(pl.int_range(pl.len()).is_between(10, 21)).then(0.9).otherwise(0.2)
    )
    result = run_features(frame, vessels=write_vessel_list("trawler"))
    assert (result.table["fishing_hours"][0], result.definitions["fishing_hours"]["basis"]) == (2, PUBLISHED_BASIS)
    result = run_features(frame.with_columns(nnet_score=-1), vessels=write_vessel_list("trawler"))
    assert (result.table["fishing_hours"][0], result.definitions["fishing_hours"]["basis"]) == (
        10,
        "a speed rule for each gear",
    )


@pytest.mark.parametrize(
    ("gear", "knots", "hours"),
    [
        ("trawlers", 3.5, 24),
        ("trawlers", 1, 0),
        ("trawlers", 9, 0),
        ("drifting_longlines", 6, 24),
        ("squid_jigger", 0.5, 12),
        ("tuna_purse_seines", 1, 12),
        ("carrier", 1, 0),
        ("harpoons", 1, None),
        ("", 3.5, None),
    ],
)
@pytest.mark.parametrize("has_speed", [True, False])
def test_fishing_hours_no_score_uses_gear_rule(compute_first_row, write_vessel_list, gear, knots, hours, has_speed):
    frame = Ship(location=(40, 0)).sail_on_bearing(knots, 24, 0).frame
    vessel_year = compute_first_row(frame if has_speed else frame.drop("speed"), vessels=write_vessel_list(gear))
    assert vessel_year["fishing_hours"] == (hours and approx(hours, abs=0.2))


@pytest.mark.parametrize(
    ("location", "start", "hours", "night_hours"),
    [
        ((-170, 0), "2024-03-01T08:00", 6, 6),
        ((40, 0), "2024-03-01T08:00", 6, 0),
        ((40, 75), "2024-06-20", 24, 0),
        ((40, 75), "2024-12-20", 24, 24),
    ],
)
def test_fishing_hours_night_rule_uses_local_sun_position(
    compute_first_row, write_vessel_list, location, start, hours, night_hours
):
    assert (
        compute_first_row(
            Ship(location=location, start=start).hold_position(hours), vessels=write_vessel_list("squid jigger")
        )["fishing_hours"]
        == night_hours
    )


def test_fishing_hours_in_port_are_zero(compute_first_row, write_vessel_list):
    assert (
        compute_first_row(
            Ship(location=offset_location(HOME_PORT, 2)).hold_position(48), vessels=write_vessel_list("squid jigger")
        )["fishing_hours"]
        == 0
    )


def test_daily_fishing_hours_idle_days_are_not_counted(compute_first_row, write_vessel_list):
    ship = (
        Ship(location=(40, 0))
        .sail_on_bearing(10, 1)
        .sail_on_bearing(3, 6)
        .sail_on_bearing(10, 65)
        .sail_on_bearing(3, 10)
        .sail_on_bearing(10, 1)
    )
    assert [compute_first_row(ship, vessels=write_vessel_list("trawler"))[name] for name in FISHING[:2]] == [16, 8]


def test_fishing_hours_long_silence_is_capped_at_six_hours_per_position(compute_first_row):
    assert (
        compute_first_row(add_fishing_score(Ship().sail_on_bearing(3, 1).disable_ais(20).sail_on_bearing(3, 1)))[
            "fishing_hours"
        ]
        == 14
    )


@pytest.mark.parametrize(
    ("mmsi", "foreign_hours"), [(MAURITIAN_MMSI, 5), (FRENCH_MMSI, 3), (660000001, 3), (CHINESE_MMSI, 8), (12, None)]
)
def test_foreign_hours_territory_uses_sovereign(compute_first_row, mmsi, foreign_hours):
    ship = (
        Ship(mmsi, (11.5, 0))
        .hold_position(3)
        .disable_ais(48, (12.5, 0))
        .hold_position(4)
        .disable_ais(48, (13.5, 0))
        .hold_position(5)
    )
    assert [compute_first_row(add_fishing_score(ship))[name] for name in FISHING[2:]] == [foreign_hours, 4]


def test_foreign_hours_disputed_zone_across_antimeridian_is_domestic_to_claimants(run_features, tmp_path):
    zones = [
        (shapely.box(178, -20, 182, -10), {"ISO_SOV1": "MUS", "ISO_SOV2": "FRA"}),
        (shapely.box(-20, -70, 20, -60), {"ISO_SOV1": "ATA", "ISO_SOV2": None}),
    ]
    ships = [
        add_fishing_score(Ship(mmsi, (179.9, -15)).sail_on_bearing(4, 6))
        for mmsi in (FRENCH_MMSI, CHINESE_MMSI, MAURITIAN_MMSI)
    ]
    antarctic = add_fishing_score(Ship(MAURITIAN_MMSI + 1, (0, -65)).hold_position(2))
    table = run_features(*ships, antarctic, eez=write_polygons(tmp_path / "eez.geojson", zones)).table
    assert table.select(FISHING[2:]).rows() == [(0, 0), (6, 0), (0, 0), (0, 2)]


def test_high_seas_hours_unzoned_coastal_water_is_not_counted(run_features, tmp_path):
    eez = write_polygons(tmp_path / "eez.geojson", [(shapely.box(50, 0, 51, 1), {"name": "Spain"})])
    result = run_features(add_fishing_score(Ship(location=offset_location(HOME_PORT, 15)).hold_position(5)), eez=eez)
    assert result.table.select(FISHING).row(0) == (5, 5, 0, 0)
    assert "100.0% of the fishing positions are within 12 miles of land" in repr(result)


def test_read_zones_no_country_field_raises(run_features, tmp_path):
    eez = write_polygons(tmp_path / "eez.geojson", [(shapely.box(50, 0, 51, 1), {"area": 3})])
    with pytest.raises(InputError, match="has no country field; its fields are: area"):
        run_features(Ship(), eez=eez)

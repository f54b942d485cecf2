import numpy as np
import polars as pl
import pytest
from fleets.api.features.scenarios import CHINESE_MMSI, HOME_PORT, MAURITIAN_MMSI, OPEN_SEA, Ship, offset_location
from pytest import approx

from leadline import InputError
from leadline.fleets.domain.variables import BEHAVIOUR_VARIABLES

TRANSIT_KM = 10 * 10 * 1.852


def build_transit(minutes=10):
    return Ship(location=(40, 0), minutes=minutes).sail_on_bearing(10, 10).frame


def replace_values(frame, rows, **values):
    is_selected = pl.int_range(pl.len()).is_in(rows)
    return frame.with_columns(
        pl.when(is_selected).then(value).otherwise(name).alias(name) for name, value in values.items()
    )


def get_distance_and_exclusions(result):
    return result.table["distance_traveled_km"].sum(), result.summary["set_aside"]


def test_features_invalid_rows_are_counted_by_reason(run_features, tmp_path):
    clean = build_transit()
    invalid_frames = [
        clean[3:6],
        replace_values(clean[:1], [0], speed=None),
        replace_values(clean[:1], [0], lat=1e-4),  # another receiver's rounding
        replace_values(clean[:2], [0, 1], lat=91, lon=181),
        replace_values(clean[:3], [0, 1, 2], lon=pl.Series([181, None, -999])),
        replace_values(clean[:1], [0], lat=0, lon=0),
        replace_values(clean[:2], [0, 1], mmsi=pl.Series([0, None])),
        replace_values(clean[:3], [0, 1, 2], mmsi=pl.Series([2190047, 992191234, 970123456])),
        replace_values(clean[:2], [0, 1], timestamp=pl.Series([0, None]).cast(pl.Datetime)),
    ]
    result = run_features(pl.concat([clean, *invalid_frames], how="vertical_relaxed"), events=tmp_path)
    assert result.table.equals(run_features(clean).table)
    assert result.summary["set_aside"] == {
        "no MMSI": 2,
        "base station or other non-ship": 3,
        "unknown time": 2,
        "unknown position": 6,
        "repeat": 5,
    }
    assert (
        result.summary["positions"] - result.summary["kept"]
        == 18
        == pl.read_csv(tmp_path / "set_aside.csv")["positions"].sum()
    )


def test_features_unknown_speed_keeps_position(run_features, write):
    vessels = write(f"mmsi,gear\n{MAURITIAN_MMSI},trawler\n")
    frame = Ship().sail_on_bearing(3, 10, 0).frame.with_columns(speed=102.3)
    assert run_features(frame, vessels=vessels).table.select("positions", "fishing_hours").row(0) == (61, 10)


@pytest.mark.parametrize("factor", [0, 0.514, 1, 1.852, 10])
def test_features_inconsistent_speeds_are_derived_from_track(run_features, write, factor):
    frame = (
        Ship(location=(40, 0))
        .sail_on_bearing(9, 5)
        .sail_on_bearing(3.5, 10)
        .sail_on_bearing(9, 5)
        .frame.with_columns(pl.col("speed") * factor)
    )
    result = run_features(frame, vessels=write(f"mmsi,gear\n{MAURITIAN_MMSI},trawler\n"))
    assert (result.table["fishing_hours"][0], "inconsistent with their tracks" in repr(result)) == (10, factor != 1)


def test_features_track_through_origin_is_kept(run_features):
    assert get_distance_and_exclusions(run_features(Ship(location=(0, 0)).sail_on_bearing(10, 10))) == (
        approx(TRANSIT_KM),
        {},
    )


@pytest.mark.parametrize("rows", [[30], [1], [20, 21, 22], [5, 25, 45]])
def test_features_outliers_are_excluded(run_features, rows):
    assert get_distance_and_exclusions(run_features(replace_values(build_transit(), rows, lat=9.0))) == (
        approx(TRANSIT_KM),
        {"impossible jump": len(rows)},
    )


@pytest.mark.parametrize("index", [0, 60])
def test_features_outlier_at_track_end_excludes_one_position(run_features, index):
    assert get_distance_and_exclusions(run_features(replace_values(build_transit(), [index], lat=9.0))) == (
        approx(TRANSIT_KM * 59 / 60, abs=0.01),
        {"impossible jump": 1},
    )


def test_features_reachable_outlier_after_gap_is_excluded(run_features):
    frame = Ship(location=(40, 0)).sail_on_bearing(10, 8).disable_ais(72).sail_on_bearing(10, 2).frame
    assert get_distance_and_exclusions(run_features(replace_values(frame, [49], lat=20.0))) == (
        approx(TRANSIT_KM),
        {"impossible jump": 1},
    )


def test_features_early_timestamp_does_not_capture_track(run_features):
    frame = build_transit(minutes=1)
    early = frame[300:303].with_columns(pl.col("timestamp") - pl.duration(minutes=45, seconds=30))
    assert get_distance_and_exclusions(run_features(frame, early)) == (approx(TRANSIT_KM), {"impossible jump": 3})


def test_features_spike_above_reported_speed_is_excluded(run_features):
    frame = replace_values(build_transit(minutes=60), [4], lat=0.4)  # 26 knots each way
    assert get_distance_and_exclusions(run_features(frame)) == (approx(TRANSIT_KM), {"impossible jump": 1})
    assert not run_features(frame.drop("speed")).summary["set_aside"]


@pytest.mark.parametrize(
    ("degrees", "max_delay_hours", "tolerance"), [(40, 0, 1e-4), (1, 0, 0.01), (0, 5, 0.02), (0, 200, 0.1)]
)
def test_features_two_percent_outliers_preserve_distances(
    run_features, simulated_fleet, degrees, max_delay_hours, tolerance
):
    frame, options = simulated_fleet
    outliers, rng = frame.filter(pl.col("lat") < 90).sample(fraction=0.02, seed=0), np.random.default_rng(0)
    outliers = outliers.with_columns(
        pl.col("timestamp")
        + pl.duration(seconds=pl.Series(rng.integers(1, 600 + max_delay_hours * 3600, len(outliers)))),
        pl.col("lat") + rng.uniform(-degrees, degrees, len(outliers)),
    )
    clean, dirty = (run_features(*inputs, **options).table for inputs in ([frame], [frame, outliers]))
    assert dirty["distance_traveled_km"].sum() == approx(clean["distance_traveled_km"].sum(), rel=tolerance)
    assert (dirty["positions"] >= 0.98 * clean["positions"]).all()


def test_features_high_reported_speed_raises_speed_limit(run_features):
    assert get_distance_and_exclusions(run_features(Ship(location=(40, 0)).sail_on_bearing(40, 2.5))) == (
        approx(TRANSIT_KM),
        {},
    )


def test_features_two_ships_on_one_mmsi_keeps_larger_track(run_features):
    main_ship = Ship(location=(40, 0)).sail_on_bearing(10, 30).disable_ais(24 * 9).sail_on_bearing(10, 30)
    # The second ship is reachable during the main ship's gap, and is itself silent when that gap ends.
    second_ship = (
        Ship(location=(60, 10), start="2024-03-01T00:05", minutes=120)
        .hold_position(24 * 6)
        .disable_ais(24 * 5)
        .hold_position(20)
    )
    result = run_features(main_ship, second_ship)
    assert result.table.equals(run_features(main_ship).table)
    assert result.summary["set_aside"] == {"second ship on the MMSI": len(second_ship.frame)}


def test_features_mmsi_handover_adds_no_distance_or_gap(compute_first_row):
    first, second = (
        Ship(location=OPEN_SEA).sail_to(HOME_PORT, 10).hold_position(60),
        Ship(location=(120, -40), start="2024-03-06").sail_on_bearing(10, 30),
    )
    vessel_year = compute_first_row(first, second)
    assert vessel_year["distance_traveled_km"] == approx(1.5 * 111.3195 + 3 * TRANSIT_KM, abs=0.01)
    assert (vessel_year["positions"], vessel_year["gaps_24_hours"]) == (len(first.frame) + len(second.frame), 0)


def test_features_many_ships_on_one_mmsi_keeps_at_most_one_track(compute_first_row, run_features):
    other_ships = [
        Ship(location=(40 + 3 * i, 10), start=f"2024-03-01T00:00:{i:02}", minutes=30).hold_position(10)
        for i in range(1, 40)
    ]
    assert compute_first_row(build_transit(minutes=1), *other_ships)["distance_traveled_km"] == approx(TRANSIT_KM)
    result = run_features(Ship(CHINESE_MMSI).hold_position(1), *other_ships)
    assert (len(result.table), result.summary["set_aside"]) == (1, {"many ships on the MMSI": 39 * 21})


def test_features_hourly_timestamps_preserve_distance(compute_first_row):
    frame = build_transit(minutes=5).with_columns(pl.col("timestamp").dt.truncate("1h"))
    assert compute_first_row(frame)["distance_traveled_km"] == approx(TRANSIT_KM, rel=0.1)


def test_features_single_position_has_only_location_variables(compute_first_row):
    vessel_year = compute_first_row(Ship(), Ship(CHINESE_MMSI + 300000000).hold_position(3))
    assert [name for name in BEHAVIOUR_VARIABLES if vessel_year[name] is not None] == [
        "positions",
        "max_distance_from_shore_km",
        "max_distance_from_port_km",
    ]


def test_features_daily_positions_have_null_loitering_and_encounters(run_features):
    table = run_features(
        *(
            Ship(CHINESE_MMSI + i, offset_location(OPEN_SEA, i / 10), minutes=24 * 60).hold_position(240)
            for i in range(2)
        )
    ).table
    assert table.select("hours", "number_loitering_events", "number_encounters").rows() == [(240, None, None)] * 2


def test_features_missing_layers_give_null_variables(run_features):
    result = run_features(
        Ship(location=HOME_PORT).hold_position(2).sail_to(OPEN_SEA, 9).frame.with_columns(is_fishing=1),
        ports=(),
        eez=None,
        psma=None,
    )
    non_empty = {name for name in BEHAVIOUR_VARIABLES if result.table[name].count()}
    assert non_empty == {
        *("positions", "hours", "distance_traveled_km", "max_distance_from_shore_km", "gaps_24_hours"),
        *(
            "fishing_hours",
            "average_daily_fishing_hours",
            "number_loitering_events",
            "average_loitering_duration_hours",
        ),
    }
    assert set(result.definitions) == non_empty | {"foc"}


def test_features_no_valid_positions_raises_with_reasons(run_features, tmp_path):
    with pytest.raises(InputError, match=r"Every position was set aside \(61 unknown position\)"):
        run_features(
            build_transit().with_columns(lat=91), out=tmp_path / "new" / "table.csv", events=tmp_path / "events"
        )
    assert not list(tmp_path.iterdir())

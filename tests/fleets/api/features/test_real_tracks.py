import pytest
from pytest import approx

from leadline.fleets.api.features import features


@pytest.fixture(scope="module")
def run_on_real_file(data):
    directory = data / "fleets"
    layers = {"ports": directory / "ports" / "WPI_ports.csv", "eez": directory / "geo" / "land_and_eez.geojson"}
    return lambda name: features(
        directory / "tracks" / name, psma=directory / "ports" / "psma_ratifier_full.csv", **layers
    )


def test_features_clean_tracks_keep_their_distance(run_on_real_file):
    table = run_on_real_file("adriatic.csv").table
    assert table["mmsi"][0] == "000000001"
    assert table["distance_traveled_km"].to_list() == approx([2698.7, 3382.6, 2098.6, 2106.7, 386.4, 237.1], rel=0.01)
    assert table["number_poc_port_visits"].to_list() == [table["number_port_visits"][0], 0, 0, 0, 0, 0]  # 2015


def test_features_track_with_outliers_has_plausible_distance(run_on_real_file):
    assert 1440 <= run_on_real_file("338013000.jsonl").table["distance_traveled_km"].item() <= 1530


def test_features_track_across_antimeridian_has_plausible_distance(run_on_real_file):
    table = run_on_real_file("position_messages.csv.zip").table
    assert table["flag"].to_list() == ["DNK", "MLT", "CHN"]
    assert table["distance_traveled_km"][0] == approx(15_400, rel=0.03)


def test_features_marinecadastre_accounts_for_every_row(run_on_real_file):
    result = run_on_real_file("marinecadastre.csv.gz")
    assert result.summary["kept"] + sum(result.summary["set_aside"].values()) == 99_999
    assert result.summary["kept"] > 99_500 and set(result.table["ais_type"]) == {"A", "B"}

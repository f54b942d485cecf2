import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely

from leadline import InputError, landings

STATE, FEDERAL, LAND, NULL_ISLAND = "44.5,-124.15", "44.5,-124.6", "44.5,-123.5", "0,0"
HAULS_HEADER = "TRIP_ID,SET_LAT,SET_LONG,UP_LAT,UP_LONG,FISH_TICKETS\n"


@pytest.fixture
def state_waters(write):
    return write(shapely.to_geojson(shapely.box(-124.2, 44, -124.05, 45)), "state.geojson")


def make_lines(*numbers):
    return pl.DataFrame({"ticket": numbers}).with_columns(date=20240102, species=pl.lit("SABL"), weight_kg=50)


def test_prepare_trip_wholly_in_one_zone_is_labelled(write, state_waters):
    hauls = [
        f"1,{STATE},{STATE},a",
        f"2,{FEDERAL},{FEDERAL},b; c",
        f"2,{FEDERAL},{FEDERAL},",
        f"3,{FEDERAL},{STATE},d",
        f"4,{FEDERAL},{LAND},e",
        f"5,{FEDERAL},{NULL_ISLAND},f",
        f"6,{FEDERAL},,,g",
        f"7,{STATE},{STATE},H".replace("-", ""),
        f"8,{STATE},{STATE},i",
        f"9,{FEDERAL},{FEDERAL},i",
    ]
    result = landings.prepare(
        make_lines(*"abcdefghij"), hauls=write(HAULS_HEADER + "\n".join(hauls)), state_waters=state_waters
    )
    expected = {"a": "state", "b": "federal", "c": "federal", "h": "state"}
    assert dict(result.table.select("ticket", "label").drop_nulls().rows()) == expected
    assert result.set_aside["ticket"].to_list() == list("defgi")
    assert "Gave no label to 2 tickets: fished in both" in str(result)


def test_prepare_trip_outside_federal_waters_has_no_label(write, state_waters):
    federal = write(shapely.to_geojson(shapely.box(-124.7, 44, -124.05, 45)), "eez.geojson")
    hauls = write(HAULS_HEADER + f"1,{STATE},{STATE},a\n2,{FEDERAL},{FEDERAL},b\n3,{FEDERAL},44.5,-125,c\n")
    result = landings.prepare(make_lines(*"abc"), hauls=hauls, state_waters=state_waters, federal_waters=federal)
    assert result.table["label"].to_list() == ["state", "federal", None]


def test_prepare_repeated_ticket_number_is_labelled_only_with_date(write, state_waters):
    lines = make_lines("1", "2").with_columns(FTID=pl.lit("X9"), date=pl.Series([20200102, 20240102]))
    undated = write(HAULS_HEADER + f"1,{FEDERAL},{FEDERAL},X9\n")
    assert landings.prepare(lines, hauls=undated, state_waters=state_waters).table["label"].to_list() == [None, None]
    dated = write("SET_DATE," + HAULS_HEADER + f"2023-12-31,1,{FEDERAL},{FEDERAL},X9\n")
    assert landings.prepare(lines, hauls=dated, state_waters=state_waters).table["label"].to_list() == [None, "federal"]


def test_prepare_unmatched_hauls_raises(write, state_waters):
    with pytest.raises(InputError, match="No ticket of the hauls"):
        landings.prepare(
            make_lines("001"), hauls=write(HAULS_HEADER + f"1,{STATE},{STATE},1\n"), state_waters=state_waters
        )


@pytest.mark.parametrize(("fathoms", "depth", "km"), [(None, 200, 39.8), (280, 500, 79.5)])
def test_prepare_haul_depths_select_contour(write, state_waters, fathoms, depth, km):
    features = [
        {
            "type": "Feature",
            "properties": {"Contour": level},
            "geometry": {"type": "LineString", "coordinates": [[lon, 43], [lon, 46]]},
        }
        for level, lon in [(200, -123.9), (-200, -124.5), (-500, -125)]
    ]
    hauls = "AVG_DEPTH," + HAULS_HEADER + f"{fathoms or ''},1,{FEDERAL},{FEDERAL},a\n" * 25
    result = landings.prepare(
        make_lines("a", "b").with_columns(port=pl.Series(["new", "ELSEWHERE"])),
        hauls=write(hauls),
        state_waters=state_waters,
        ports=write("port,lat,lon\nNEW,44.5,-124\n", "ports.csv"),
        isobath=write(json.dumps({"type": "FeatureCollection", "features": features}), "contours.geojson"),
    )
    assert result.recipe.isobath.depth_m == depth
    assert result.table["port_distance_km"].to_list() == [pytest.approx(km, abs=0.1), None]


def test_prepare_real_west_coast_gives_expected_labels_and_distances(data, write):
    directory = data / "landings" / "west_coast"
    positions_by_zone = {"state": ["36.79,-121.85", "44.63,-124.1", "47.0,-124.2"], "federal": ["44.6,-124.7"]}
    positions = [*positions_by_zone["state"], *positions_by_zone["federal"], "44.6,-135"]
    result = landings.prepare(
        make_lines(*"01234").with_columns(port=pl.lit("MOS")),
        hauls=write(HAULS_HEADER + "".join(f"{i},{position},{position},{i}\n" for i, position in enumerate(positions))),
        state_waters=sorted([*directory.glob("*_state_waters.shp"), *directory.glob("*.geojson")]),
        federal_waters=directory / "eez_us.shp",
        ports=directory / "ports.csv",
        isobath=directory / "bathy_contours.shp",
    )
    assert result.table["label"].to_list() == ["state"] * 3 + ["federal", None]
    distances = result.recipe.isobath.distance_km
    assert distances["MOS"] == pytest.approx(5.2, abs=0.1)
    assert np.median(list(distances.values())) == pytest.approx(32, abs=1)


@pytest.mark.parametrize("library", [pl, pd], ids=["polars", "pandas"])
def test_prepare_hauls_and_ports_as_frames_equals_files(fishery, library):
    paths = {
        "tickets": fishery / "observed_tickets.csv",
        "hauls": fishery / "hauls.csv",
        "ports": fishery / "ports.csv",
    }
    layers = {"state_waters": fishery / "state_waters.gpkg", "isobath": fishery / "contours.gpkg"}
    expected = landings.prepare(**paths, **layers)
    actual = landings.prepare(**{name: library.read_csv(path) for name, path in paths.items()}, **layers)
    assert actual.table.equals(expected.table) and actual.recipe == expected.recipe

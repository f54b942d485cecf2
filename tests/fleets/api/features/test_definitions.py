import pytest
from fleets.api.features.scenarios import HOME_PORT, MAURITIAN_MMSI, Ship

from leadline import InputError, ModelError
from leadline.fleets.domain.definitions import describe_differences, validate_definitions
from leadline.fleets.io.definitions_file import get_definitions_path, read_definitions

SHIP = Ship(location=HOME_PORT).hold_position(2).sail_on_bearing(3, 9)


def list_nonstandard_variables(result):
    lines = describe_differences({}, result.definitions, result.definitions)
    return [line.partition(" (")[0] for line in lines]


def test_features_nonstandard_options_change_only_affected_bases(run_features, write):
    scored_positions = SHIP.frame.with_columns(nnet_score=0.9)
    assert list_nonstandard_variables(run_features(scored_positions)) == []
    assert list_nonstandard_variables(run_features(scored_positions, all_gaps=True)) == ["gaps_24_hours"]
    assert list_nonstandard_variables(run_features(scored_positions, ports=())) == ["hours"]
    assert "number_voyages" in list_nonstandard_variables(run_features(scored_positions, port_km=8))[0]
    vessels = write(f"mmsi,gear\n{MAURITIAN_MMSI},trawlers\n")
    assert list_nonstandard_variables(run_features(SHIP, vessels=vessels))[0].startswith("fishing_hours, ")
    mixed_result = run_features(SHIP.frame[:40], scored_positions[40:], vessels=vessels)
    assert mixed_result.definitions["fishing_hours"]["basis"].startswith("a fishing score, or without one")


def test_validate_definitions_difference_in_used_variable_raises(run_features):
    definitions = run_features(SHIP, all_gaps=True).definitions
    assert validate_definitions({}, definitions, ["hours"], allow=False, file="a.csv") == []
    assert validate_definitions(definitions, definitions, list(definitions), allow=False, file="a.csv") == []
    with pytest.raises(ModelError, match=r"gaps_24_hours \(trained: as published.*whatever the reception"):
        validate_definitions({}, definitions, list(definitions), allow=False, file="a.csv")


def test_read_definitions_newer_format_raises(run_features, tmp_path):
    table = tmp_path / "table.csv"
    assert run_features(SHIP, out=table).definitions == read_definitions(table)
    get_definitions_path(table).write_text('{"format_version": 2, "variables": {}}')
    with pytest.raises(InputError, match="newer Leadline"):
        read_definitions(table)

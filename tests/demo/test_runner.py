import pytest

from leadline import OutputError, demo


def test_landings_demo_finds_violations_and_predicts_false_flag_count(simulation):
    assert simulation.checked.filter("violation")["likely_federal"].mean() > 0.6
    low, high = simulation.scored.summary["false_flags_range"]
    assert low <= len(simulation.checked.filter(zone="state", likely_federal=True)) <= high
    assert "simulation" in str(simulation)


def test_landings_demo_canyon_port_has_highest_threshold(simulation):
    summary = simulation.trained.summary
    distances, rules = summary["isobath"]["distance_km"], summary["thresholds"]["ports"]
    assert min(distances, key=distances.get) == max(rules, key=lambda port: rules[port]["threshold"] or 0) == "MOS"


def test_run_existing_project_is_not_overwritten(write, tmp_path):
    settings = write("[landings]\n", "leadline.toml")
    with pytest.raises(OutputError, match="would overwrite"):
        demo.run(tmp_path)
    assert list(tmp_path.iterdir()) == [settings]

import numpy as np
import pytest
from scipy.special import expit

from leadline.landings.model.thresholds import OutOfFoldPredictions, calibrate_thresholds

PORTS = ["OPEN", "CANYON"]


def simulate_predictions(rng, count):
    """Simulate scores at two ports. At the second, a tenth of the fleet, state catches look nearly federal."""
    port, is_federal = (rng.random(count) < 0.1).astype(int), rng.random(count) < 0.5
    score = rng.normal(np.where(is_federal, 4, np.where(port, 0.5, -3)), 1.5)
    return OutOfFoldPredictions(expit(score), is_federal, port, np.ones(count, bool))


def measure_false_flag_rates(count, rate, repeat_count=200):
    rng = np.random.default_rng(0)
    test = simulate_predictions(rng, 100_000)
    state, port = test.probability[~test.is_federal], test.port_index[~test.is_federal]
    flag_counts = np.zeros(len(state))
    for _ in range(repeat_count):
        ports = calibrate_thresholds(simulate_predictions(rng, count), PORTS, rate).ports
        flag_counts += state >= np.array([ports[name].threshold or 2 for name in PORTS])[port]
    return flag_counts.mean() / repeat_count, flag_counts[port == 1].mean() / repeat_count


@pytest.mark.parametrize("rate", [0.001, 0.003])
def test_calibrate_thresholds_new_trips_are_flagged_at_target_rate(rate):
    assert 0.7 * rate < measure_false_flag_rates(6000, rate)[0] < 1.15 * rate


def test_calibrate_thresholds_overlapping_port_stays_below_port_limit():
    overall, canyon = measure_false_flag_rates(6000, 0.02)
    assert overall < 0.023
    assert canyon < 0.055  # one threshold for all would flag about 17% there


def test_calibrate_thresholds_small_sample_extrapolates_and_keeps_rate():
    assert measure_false_flag_rates(400, 0.003)[0] < 0.003
    assert calibrate_thresholds(simulate_predictions(np.random.default_rng(0), 400), PORTS, 0.003).extrapolated


def test_calibrate_thresholds_very_small_sample_gives_no_threshold():
    predictions = simulate_predictions(np.random.default_rng(0), 120)
    assert calibrate_thresholds(predictions, PORTS, 0.003).ports["OPEN"].threshold is None
    assert calibrate_thresholds(predictions, PORTS, 0.03).ports["OPEN"].threshold is not None


def test_calibrate_thresholds_overlapping_port_is_stricter_and_unseen_port_has_none():
    ports = calibrate_thresholds(simulate_predictions(np.random.default_rng(0), 6000), [*PORTS, "UNSEEN"], 0.003).ports
    assert ports["CANYON"].threshold > ports["OPEN"].threshold >= 0.5
    assert ports["UNSEEN"].threshold is None


def test_calibrate_thresholds_tied_top_scores_are_not_flagged():
    is_federal = np.arange(2000) < 1000
    predictions = OutOfFoldPredictions(
        np.where(np.arange(2000) < 1100, 1.0, 0.0), is_federal, np.zeros(2000, int), np.ones(2000, bool)
    )
    assert calibrate_thresholds(predictions, [""], 0.003).ports[""].threshold > 1

"""Per-port thresholds that control the false-flag rate, calibrated on out-of-fold probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import expit, logit

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain.summaries import ThresholdsSummary

MIN_PORT_TICKETS = 30
_MAX_PORT_RATE = 0.05  # the false-flag rate of any one port
_OFFSET_WEIGHT = 0.4  # the multiple of a port's log odds of a false discovery that is added to its threshold
_PRIOR_POSITIVE_COUNT = 35  # pseudo-count that shrinks a port's false-discovery rate towards the overall rate
_PRIOR_STATE_COUNT = 100  # the same, for its false-flag rate
# A rate below 1 / (n + 1) is reached by extrapolating beyond the top state score, by at most a factor of four.
# Calibrated probabilities have a tail scale of 1 in log odds; those from small samples need a larger one.
_MIN_RANK = 0.25
_TAIL_SCALE = 1.5


@dataclass(frozen=True)
class OutOfFoldPredictions(ArrayState):
    """The out-of-fold `p_federal` of each observed ticket."""

    STORED_NAMES: ClassVar = {"is_federal": "federal", "port_index": "port", "is_classifiable": "judged"}

    probability: Floats
    is_federal: Bools
    port_index: Ints  # into `Thresholds.ports`
    is_classifiable: Bools  # False if a missing value would prevent a flag


class PortThreshold(BaseModel, frozen=True):
    federal: int = Field(ge=0, lt=2**32)  # the number of observed tickets, like `state`
    state: int = Field(ge=0, lt=2**32)
    threshold: float | None  # None if the port has too few observed tickets
    false_flag_rate: float


class Thresholds(BaseModel, frozen=True):
    false_flag_rate: float = Field(ge=0, le=1)
    extrapolated: bool  # there were too few state tickets for an empirical quantile at this rate
    ports: dict[str, PortThreshold]

    @property
    def is_per_port(self) -> bool:
        """False for a model trained without ports, which applies one threshold to every ticket."""
        return list(self.ports) != [""]

    def to_summary(self) -> ThresholdsSummary:
        return cast(ThresholdsSummary, self.model_dump())

    def get_warnings(self) -> list[str]:
        if not self.extrapolated:
            return []
        has_threshold = any(port.threshold for port in self.ports.values())
        effect = "the thresholds lie beyond their highest score" if has_threshold else "no ticket can be flagged"
        return [
            f"Too few state-waters tickets come from well-observed ports to estimate this false-flag rate, so {effect}"
            ". More observed trips, or a larger --false-flag-rate, would give more flags."
        ]

    def compute_false_flag_odds(self) -> dict[str, float]:
        """Return each port's expected number of false flags per ticket that was classified and not flagged.

        This treats every such ticket as a state-waters ticket, so it is an overestimate.
        """
        return {name: port.false_flag_rate / (1 - port.false_flag_rate) for name, port in self.ports.items()}


def calibrate_thresholds(predictions: OutOfFoldPredictions, ports: list[str], rate: float) -> Thresholds:
    """Return a threshold for each of `ports`, such that together they flag `rate` of state-waters trips.

    Each port adds its own offset, in log odds, to a common level. The level is the conformal quantile of
    the state tickets' scores minus their ports' offsets.
    """
    port_index, is_state = predictions.port_index, ~predictions.is_federal
    scores = logit(predictions.probability.clip(1e-6, 1 - 1e-6))

    def count_by_port(mask: Bools) -> Ints:
        return np.bincount(port_index[mask], minlength=len(ports))

    is_eligible = count_by_port(predictions.is_classifiable) >= MIN_PORT_TICKETS
    is_calibration_negative = is_state & predictions.is_classifiable & is_eligible[port_index]
    offsets, ticket_offsets = _compute_offsets(scores >= 0, is_state, port_index, len(ports))
    port_scores = (scores[is_calibration_negative & (port_index == index)] for index in range(len(ports)))
    floors = np.array([_compute_floor(values, max(_MAX_PORT_RATE, 2 * rate)) for values in port_scores])
    # A ticket below its port's floor is not flagged at any level. The ticket that sets the floor counts as above it.
    adjusted = np.where(scores >= floors[port_index], scores - ticket_offsets, scores.min() - ticket_offsets.max())
    level = _compute_conformal_quantile(adjusted[is_calibration_negative], rate)
    # At least 0.5, and rounded up so that a tie with an observed state ticket is not flagged.
    thresholds = (expit(np.maximum(level + offsets, floors).clip(0)) + 2e-6).round(6)
    rates = _estimate_port_rates(predictions, is_calibration_negative, thresholds, rate)
    thresholds = np.where(is_eligible & np.isfinite(level), thresholds.astype(object), np.array(None))
    rows = zip(ports, count_by_port(~is_state), count_by_port(is_state), thresholds, rates, strict=True)
    port_thresholds = {
        name: PortThreshold(federal=federal, state=state, threshold=threshold, false_flag_rate=port_rate)
        for name, federal, state, threshold, port_rate in rows
    }
    is_extrapolated = bool(rate * (is_calibration_negative.sum() + 1) < 1)
    return Thresholds(false_flag_rate=rate, extrapolated=is_extrapolated, ports=port_thresholds)


def override_thresholds(
    predictions: OutOfFoldPredictions, thresholds: Thresholds, threshold_by_port: Mapping[str, float]
) -> Thresholds:
    """Return `thresholds` with `threshold_by_port` applied and those ports' false-flag rates re-estimated.

    Ports whose threshold is None are unchanged.
    """
    ports = dict(thresholds.ports)
    has_threshold = np.array([port.threshold is not None for port in ports.values()])
    is_negative = ~predictions.is_federal & predictions.is_classifiable & has_threshold[predictions.port_index]
    for index, (name, port) in enumerate(thresholds.ports.items()):
        if port.threshold is not None and (threshold := threshold_by_port.get(name)) is not None:
            # Shrink towards the rate of all ports at this threshold. Lowering a threshold never lowers its rate.
            prior_rate = ((predictions.probability[is_negative] >= threshold).sum() + 0.5) / (is_negative.sum() + 1)
            rate = _estimate_port_rates(predictions, is_negative, np.full(len(ports), threshold), prior_rate)[index]
            rate = (max if threshold <= port.threshold else min)(rate, port.false_flag_rate)
            ports[name] = port.model_copy(update={"threshold": threshold, "false_flag_rate": float(rate)})
    return thresholds.model_copy(update={"ports": ports})


def _estimate_port_rates(
    predictions: OutOfFoldPredictions, is_negative: Bools, thresholds: Floats, prior_rate: float
) -> Floats:
    """Return each port's false-flag rate at `thresholds`, shrunk towards `prior_rate`."""
    port_index, port_count = predictions.port_index[is_negative], len(thresholds)
    flag_counts = np.bincount(port_index, predictions.probability[is_negative] >= thresholds[port_index], port_count)
    ticket_counts = np.bincount(port_index, minlength=port_count)
    return np.asarray((flag_counts + _PRIOR_STATE_COUNT * prior_rate) / (ticket_counts + _PRIOR_STATE_COUNT))


def _compute_offsets(is_positive: Bools, is_state: Bools, port_index: Ints, port_count: int) -> tuple[Floats, Floats]:
    """Return each port's offset, which increases with its false-discovery rate, and each ticket's offset.

    A ticket's offset is that of its port with the ticket left out, as it would be for a new ticket.
    """
    is_error = is_positive & is_state
    prior_error_count = _PRIOR_POSITIVE_COUNT * ((is_error.sum() + 1) / (is_positive.sum() + 2))
    errors, positives = (np.bincount(port_index, mask, port_count) for mask in (is_error, is_positive))

    def compute_offset(errors: Floats | Ints, positives: Floats | Ints) -> Floats:
        return np.asarray(_OFFSET_WEIGHT * logit((errors + prior_error_count) / (positives + _PRIOR_POSITIVE_COUNT)))

    ticket_offsets = compute_offset(errors[port_index] - is_error, positives[port_index] - is_positive)
    return compute_offset(errors, positives), ticket_offsets


def _compute_floor(scores: Floats, rate: float) -> float:
    """Return the lowest threshold that keeps one port below `rate`, or -inf if it has too few state `scores`."""
    rank = int(rate * (len(scores) + 1))
    return float(np.sort(scores)[-rank]) if 0 < rank <= len(scores) else -np.inf


def _compute_conformal_quantile(scores: Floats, rate: float) -> float:
    """Return the score that a new state ticket exceeds with probability `rate`, or inf if `scores` are too few."""
    descending = np.sort(scores)[::-1]
    rank = rate * (len(scores) + 1)
    if rank < _MIN_RANK or not len(scores):
        return np.inf
    if rank >= 1:
        return float(np.interp(rank - 1, np.arange(len(scores)), descending))
    return float(descending[0] - _TAIL_SCALE * np.log(rank))

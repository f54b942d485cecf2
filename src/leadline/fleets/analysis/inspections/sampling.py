"""Inclusion probabilities, and systematic sampling of arrivals."""

from hashlib import sha256

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats

_PROBABILITY_SCALE = 10**9  # probabilities are multiples of 1e-9, so that a draw is identical on every machine

# Reading a plan record repeats its draws from hashed strings. Changing any of these invalidates stored records.
_HASH_FIELD_SEPARATOR, _HASH_WORD_SEPARATOR, _HASH_NULL_TEXT = "\n", " ", "None"


def compute_inclusion_probabilities(risk: Floats, is_low_risk: Bools, inspections: float, reserve: float) -> Floats:
    """Return probabilities proportional to `risk`, above a minimum that gives low-risk arrivals the `reserve` share.

    The minimum is at most half the mean probability, unless `reserve` exceeds 0.5. Otherwise a few low-risk arrivals
    could have higher probabilities than the high-risk ones.
    """
    mean_probability = inspections / len(risk)
    minimum = min(reserve * inspections / (is_low_risk.sum() or len(risk)), max(0.5, reserve) * mean_probability)
    return _scale_to_total(risk, inspections, minimum)


def rescale_inclusion_probabilities(planned: Floats, remaining_count: int, reserved_count: float) -> Floats:
    """Rescale the `planned` probabilities of new arrivals to the remaining inspection budget.

    Earlier draws may have used more or fewer inspections than planned. `remaining_count` is divided between these
    arrivals and later ones in the ratio `planned.sum() : reserved_count`.
    """
    planned_count = float(planned.sum())
    total = remaining_count * planned_count / (planned_count + reserved_count) if reserved_count else remaining_count
    return np.asarray(np.round(_scale_to_total(planned, total) * _PROBABILITY_SCALE) / _PROBABILITY_SCALE)


def _scale_to_total(weights: Floats, total: float, minimum: float = 0.0) -> Floats:
    """Return `weights` times a factor, clipped to the range `minimum` to 1, so that the sum is `total` if possible."""
    if total >= len(weights):
        return np.ones(len(weights))
    is_positive = weights > 0
    if is_positive.sum() + minimum * np.sum(~is_positive) <= total:
        return np.where(is_positive, 1, (total - is_positive.sum()) / np.sum(~is_positive))
    low, high = 0.0, 1 / float(weights[is_positive].min())
    for _ in range(100):
        factor = (low + high) / 2
        low, high = (factor, high) if np.clip(factor * weights, minimum, 1).sum() < total else (low, factor)
    return np.asarray(np.clip(high * weights, minimum, 1))


def build_hash_inputs(arrivals: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Return the strings whose hashes order the ports, the fleets in a port, and the arrivals in a fleet."""
    fleet = pl.concat_str(pl.col("flag", "gear").fill_null(_HASH_NULL_TEXT), separator=_HASH_WORD_SEPARATOR)
    fields = [pl.lit(str(seed)), pl.col("port"), fleet, pl.concat_str("vessel", "date", separator=_HASH_WORD_SEPARATOR)]
    port, fleet, arrival = (pl.concat_str(fields[:count], separator=_HASH_FIELD_SEPARATOR) for count in (2, 3, 4))
    return arrivals.select(port=port, fleet=fleet, arrival=arrival)


def draw_systematic_sample(arrivals: pl.DataFrame, seed: int, max_count: int) -> pl.Series:
    """Select each arrival with probability `chance`, and return the `inspect` column.

    Arrivals are ordered at random by port, then by fleet, then within the fleet. One is selected wherever the
    cumulative probability, from a random start, passes an integer. Each port, and each fleet in it, thus gets its
    expected number of inspections to within one. Rounding never takes the number selected above `max_count`.
    """
    ports, fleets, names = build_hash_inputs(arrivals, seed)
    sort_keys = (_rank_by_hash(ports), _rank_by_hash(fleets), _hash_strings(names))
    order = arrivals.select(pl.arg_sort_by(sort_keys, maintain_order=True)).to_series().to_numpy()
    lengths = np.rint(arrivals["chance"].fill_null(0).to_numpy()[order] * _PROBABILITY_SCALE).astype(np.int64)
    ends = int.from_bytes(sha256(str(seed).encode()).digest()) % _PROBABILITY_SCALE + lengths.cumsum()
    cumulative_counts, is_selected = ends // _PROBABILITY_SCALE, np.empty(len(order), bool)
    is_selected[order] = ((ends - lengths) // _PROBABILITY_SCALE < cumulative_counts) & (cumulative_counts <= max_count)
    return pl.Series("inspect", is_selected)


def _hash_strings(values: pl.Series) -> pl.Series:
    return pl.Series([sha256(value).digest() for value in values.cast(pl.Binary).to_list()], dtype=pl.Binary)


def _rank_by_hash(values: pl.Series) -> pl.Series:
    """Rank values by their hash, which is computed once per distinct value."""
    distinct = values.unique()
    return values.replace_strict(distinct, _hash_strings(distinct).rank("dense"), return_dtype=pl.UInt32)

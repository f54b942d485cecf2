"""Classification of positions as fishing: by the input's score where there is one, otherwise by a rule per gear."""

from typing import NamedTuple

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain.positions import UNKNOWN_CODE
from leadline.fleets.preprocessing.ais.tracks import SECONDS_PER_DAY, Tracks

_ANY_TIME, _DAY, _NIGHT = range(3)


class FishingRule(NamedTuple):
    """An offshore position is fishing if `min_knots <= speed < max_knots` during `period`."""

    min_knots: float
    max_knots: float
    period: int = _ANY_TIME


_STATIC_GEAR, _NON_FISHING = FishingRule(0.5, 4), FishingRule(0, 0)
RULE_BY_GEAR = {
    **dict.fromkeys(("trawlers", "dredge_fishing"), FishingRule(2, 5.5)),
    "drifting_longlines": FishingRule(0.5, 7),
    "squid_jigger": FishingRule(0, 1.5, _NIGHT),
    **dict.fromkeys(("purse_seines", "tuna_purse_seines", "pole_and_line"), FishingRule(0, 2.5, _DAY)),
    **dict.fromkeys(("other_purse_seines", "seiners", "other_seines"), FishingRule(0, 2.5)),
    **dict.fromkeys(("set_longlines", "set_gillnets", "pots_and_traps", "fixed_gear", "driftnets"), _STATIC_GEAR),
    "trollers": FishingRule(3, 7, _DAY),
    **dict.fromkeys(("carrier", "fish_carrier", "reefer", "specialized_reefer", "bunker", "support"), _NON_FISHING),
    **dict.fromkeys(("cargo", "tanker", "passenger", "tug", "non_fishing", "gear"), _NON_FISHING),
}
_MIN_KNOTS, _MAX_KNOTS, _PERIODS = np.array(list(RULE_BY_GEAR.values())).T


def get_rule_indices(gears: pl.Series) -> Ints:
    """Return each gear's index in `RULE_BY_GEAR`, or -1."""
    index_by_gear = {gear: index for index, gear in enumerate(RULE_BY_GEAR)}
    return gears.replace_strict(index_by_gear, default=-1, return_dtype=pl.Int8).to_numpy()


def classify_fishing(tracks: Tracks, rule_indices: Ints, is_offshore: Bools) -> tuple[Bools, Bools, Bools]:
    """Return whether each position is fishing, whether a score classified it, and whether a rule did."""
    uses_score = tracks.fishing != UNKNOWN_CODE
    uses_rule = ~uses_score & (rule_indices >= 0)
    rows = np.flatnonzero(uses_rule & is_offshore)
    knots, rules = tracks.knots[rows], rule_indices[rows]
    rows = rows[(knots >= _MIN_KNOTS[rules]) & (knots < _MAX_KNOTS[rules])]
    is_fishing = tracks.fishing == 1
    is_fishing[rows] = True
    rows = rows[(_PERIODS != _ANY_TIME)[rule_indices[rows]]]
    needs_daylight = _PERIODS[rule_indices[rows]] == _DAY
    is_fishing[rows] = is_daylight(tracks.time[rows], tracks.lon[rows], tracks.lat[rows]) == needs_daylight
    return is_fishing, uses_score, uses_rule


def is_daylight(time: Ints, lon: Floats, lat: Floats) -> Bools:
    """Return whether the sun is above the horizon, to about one degree at any latitude.

    >>> midsummer_midnight = np.full(2, np.datetime64("2024-06-21T00:00:00").astype(int))
    >>> is_daylight(midsummer_midnight, np.zeros(2), np.array([60.0, 70.0])).tolist()
    [False, True]
    """
    days = time / SECONDS_PER_DAY - 10_957.5  # since the J2000 epoch
    equation_of_centre = np.float32(0.03342) * np.sin(_convert_turns_to_radians(0.99313 + days / 365.2596))
    ecliptic_longitude = _convert_turns_to_radians(0.77905 + days / 365.2422) + equation_of_centre
    sin_declination = np.float32(0.39777) * np.sin(ecliptic_longitude)
    obliquity_term = np.float32(0.0431) * np.sin(2 * ecliptic_longitude)
    hour_angle = _convert_turns_to_radians(days + lon / 360) - equation_of_centre + obliquity_term
    latitude, cos_declination = np.radians(lat).astype(np.float32), np.sqrt(1 - sin_declination**2)
    return np.asarray(np.sin(latitude) * sin_declination + np.cos(latitude) * cos_declination * np.cos(hour_angle) > 0)


def _convert_turns_to_radians(turns: Floats) -> Floats:
    return (turns % 1 * 2 * np.pi).astype(np.float32)

"""The source and definition of each variable of a vessel-year table.

Definitions are stored beside their table, and a model stores those of its training table. A variable without a
definition is assumed to be defined as in McDonald et al. (2021).
"""

from collections.abc import Iterable, Mapping

import polars as pl
from typing_extensions import TypedDict

from leadline.core.errors import ModelError
from leadline.fleets.domain.variables import VESSEL_CHARACTERISTICS
from leadline.fleets.options import FeatureOptions

# Models store these strings and compare them for equality. Editing one makes stored models reject new tables.
PUBLISHED_BASIS = "as published by McDonald et al. (2021)"
SPEED_RULE_BASIS = "a speed rule for each gear"
SCORE_OR_SPEED_RULE_BASIS = "a fishing score, or without one a speed rule for each gear"
HOURS_INCLUDING_PORT_BASIS = "time in port and at sea, less silences of over 24 hours"
PORT_RADIUS_BASIS = "a stop within {port_km:g} km of a port"
ALL_GAPS_BASIS = "silent for over 24 hours, from 10 km or more offshore, whatever the reception"

# Groups of variables that share one definition.
FISHING = ("fishing_hours", "average_daily_fishing_hours", "fishing_hours_foreign_eez", "fishing_hours_high_seas")
_ENCOUNTER_COUNTS = ("number_encounters", "number_iuu_encounters", "number_forced_labor_encounters")
ENCOUNTERS = (*_ENCOUNTER_COUNTS, "average_encounter_duration_hours")
LOITERING = ("number_loitering_events", "average_loitering_duration_hours")
_PORT_VISIT_COUNTS = ("number_port_visits", "number_foreign_port_visits", "number_poc_port_visits")
PORT_CALLS = (*_PORT_VISIT_COUNTS, "number_voyages", "average_voyage_duration_hours")

_MIN_DOMINANT_SHARE = 0.95  # a fishing method that classified this share of positions counts as the only one


class Definition(TypedDict):
    """The provenance of one variable."""

    source: str  # the type of input data
    method: str  # how the values were computed
    basis: str  # values with an equal basis are interchangeable


Definitions = Mapping[str, Definition]


def describe_differences(trained: Definitions, provided: Definitions, variables: Iterable[str]) -> list[str]:
    """Return one line per distinct pair of bases on which `trained` and `provided` differ for `variables`.

    >>> by_rule = Definition(source="positions", method="...", basis="a speed rule")
    >>> describe_differences({}, {"fishing_hours": by_rule}, ["fishing_hours", "hours"])
    ['fishing_hours (trained: as published by McDonald et al. (2021); here: a speed rule)']
    """
    names_by_bases: dict[tuple[str, str], list[str]] = {}
    for name in variables:
        old, new = (source[name]["basis"] if name in source else PUBLISHED_BASIS for source in (trained, provided))
        if old != new:
            names_by_bases.setdefault((old, new), []).append(name)
    return [f"{', '.join(names)} (trained: {old}; here: {new})" for (old, new), names in names_by_bases.items()]


_NO_DEFINITIONS_REMEDY = (
    "It has no definitions, so the published ones were assumed. Give the result of features or pull, or a path with "
    "its .definitions.json file in the same directory"
)


def validate_definitions(
    trained: Definitions, provided: Definitions, variables: Iterable[str], *, allow: bool, file: object
) -> list[str]:
    """Raise ModelError if the basis of any of `variables` differs. With `allow`, return a warning instead."""
    if not (differences := describe_differences(trained, provided, variables)):
        return []
    problem = f"defines variables differently from the model's training table: {'; '.join(differences)}"
    if allow:
        return [f"{file} {problem}. The scores may be shifted."]
    remedy = "Train on a table from the same source, or set --allow-other-definitions"
    if not provided:
        remedy = f"{_NO_DEFINITIONS_REMEDY}. {remedy}"
    elif not trained:
        remedy = f"The training table had no definitions, so the published ones were assumed. {remedy}"
    raise ModelError(problem, remedy, file=file)


def select_definitions(table: pl.DataFrame, groups: Mapping[tuple[str, ...], Definition]) -> dict[str, Definition]:
    """Expand `groups`, and the variables that come from lists, to the variables of `table` that have any value."""
    from_vessel_list = Definition(source="vessel list", method="as listed for the nearest year", basis=PUBLISHED_BASIS)
    all_groups = {
        tuple(VESSEL_CHARACTERISTICS): from_vessel_list,
        ("iuu",): Definition(source="IUU list", method="listed at some time in the year", basis=PUBLISHED_BASIS),
        ("foc",): Definition(source="flag", method="on the ITF's list of January 2013", basis=PUBLISHED_BASIS),
        **groups,
    }
    return {name: definition for names, definition in all_groups.items() for name in names if table[name].count()}


def build_ais_definitions(
    table: pl.DataFrame, options: FeatureOptions, by_score: int, by_rule: int
) -> dict[str, Definition]:
    """Define variables computed from AIS. `by_score` and `by_rule` count the positions per fishing classifier."""

    def define_variable(method: str, is_as_published: bool = True) -> Definition:
        return Definition(source="AIS positions", method=method, basis=PUBLISHED_BASIS if is_as_published else method)

    fishing = define_variable("positions with a fishing score over 0.5")
    if by_score < (dominant_count := _MIN_DOMINANT_SHARE * (by_score + by_rule)):
        fishing = define_variable(SCORE_OR_SPEED_RULE_BASIS if by_rule < dominant_count else SPEED_RULE_BASIS, False)
    hours = "time out of port, less silences of over 24 hours" if options.ports else HOURS_INCLUDING_PORT_BASIS
    encounters = "within 500 m, under 2 knots, for 2 hours or more, and 10 km or more from a port"
    port_calls = PORT_RADIUS_BASIS.format(port_km=options.port_km)
    gaps = "silent for over 24 hours, from 10 km or more offshore, where other vessels do not show poor reception"
    groups = {
        ("ais_type",): define_variable("the class of most positions"),
        ("positions",): define_variable("positions left after cleaning"),
        ("hours",): define_variable(hours, bool(options.ports)),
        ("distance_traveled_km",): define_variable("geodesic, from each position to the next"),
        ("max_distance_from_shore_km",): define_variable("to the nearest land"),
        ("max_distance_from_port_km",): define_variable("to the nearest listed port"),
        FISHING: fishing,
        ENCOUNTERS: define_variable(encounters),
        LOITERING: define_variable("under 2 knots, 1 km or more offshore, for an hour or more"),
        PORT_CALLS: define_variable(port_calls, options.port_km == FeatureOptions.port_km),
        ("gaps_24_hours",): define_variable(ALL_GAPS_BASIS if options.all_gaps else gaps, not options.all_gaps),
    }
    return select_definitions(table, groups)

"""The recognised measurements. No other column enters a model unless the user names it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from leadline.core.tables import normalise_header
from leadline.core.units import KG_PER_UNIT, METRES_PER_UNIT, UNIT_SPELLINGS

_UNIT_SPELLINGS = UNIT_SPELLINGS | {
    "g": (*UNIT_SPELLINGS["g"], "gram", "gm"),
    "mg": ("mg", "milligrams"),
    "ug": ("ug", "µg", "micrograms"),
    "dg": ("dg", "decigrams"),
    "cm": ("cm", "centimetres", "centimeters"),
    "mm": ("mm", "millimetres", "millimeters"),
    "in": ("in", "inch", "inches"),
}


@dataclass(frozen=True)
class Measurement:
    name: str
    aliases: tuple[str, ...] = ()
    units: Mapping[str, float] = field(default_factory=dict)  # conversion factors to the first, canonical unit
    valid_range: tuple[float, float] = (1e-9, math.inf)  # any other value is a code for "not measured"

    @property
    def canonical_unit(self) -> str | None:
        return next(iter(self.units), None)

    def list_headers(self, unit: str | None) -> tuple[str, ...]:
        """Return the accepted headers for this measurement in `unit`, or with no stated unit."""
        names = (self.name, *self.aliases)
        return tuple(f"{name}_{spelling}" for name in names for spelling in _UNIT_SPELLINGS[unit]) if unit else names

    def parse_unit(self, header: str) -> str | None:
        """Return the unit that is the last word of `header`, if any.

        >>> MEASUREMENTS["length"].parse_unit("FL (mm)"), MEASUREMENTS["length"].parse_unit("Origin")
        ('mm', None)
        """
        last_word = {normalise_header(word) for word in re.findall(r"[^\W_]+", header)[-1:]}
        return next((unit for unit in self.units if last_word & {*map(normalise_header, _UNIT_SPELLINGS[unit])}), None)


_OTOLITH_ALIASES = ("structure_weight", "otolith_wt", "oto_weight", "oto_wt", "otolith_mass")
_WEIGHT_UNITS = {unit: KG_PER_UNIT[unit] for unit in ("kg", "g", "lb")}
_DEFINITIONS = (
    Measurement("otolith_weight", _OTOLITH_ALIASES, {"g": 1, "mg": 0.001, "dg": 0.1, "ug": 1e-6}),
    Measurement("length", ("fish_length", "fork_length", "total_length"), {"cm": 1, "mm": 0.1, "in": 2.54}),
    Measurement("weight", ("fish_weight", "body_weight", "round_weight"), _WEIGHT_UNITS),
    Measurement("depth", ("gear_depth", "bottom_depth", "catch_depth"), METRES_PER_UNIT, (0, 9000)),
    Measurement("latitude", ("latitude_dd", "lat", "lat_dd", "start_latitude"), valid_range=(-90, 90)),
    Measurement("temperature", ("gear_temp", "gear_temperature", "temperature_c", "bottom_temp"), valid_range=(-5, 45)),
    Measurement("sex", ("fish_sex",)),
    Measurement("month", ("catch_month",), valid_range=(1, 12)),
    Measurement("day", ("catch_day", "day_of_year", "days_into_year"), valid_range=(1, 366)),
)
MEASUREMENTS = {measurement.name: measurement for measurement in _DEFINITIONS}
OPTIONAL_COVARIATES = ("sex", "month", "day")
DEFAULT_COVARIATES = tuple(name for name in MEASUREMENTS if name not in OPTIONAL_COVARIATES)
# The size measurements, and the factor by which a plausible value may exceed the training range.
SIZE_TOLERANCES = {"otolith_weight": 2, "length": 1.5, "weight": 4}
MAX_AGE = 300
SEX_VALUES = {"M": 0.0, "U": 0.5, "F": 1.0}

_NAME_BY_HEADER = {
    normalise_header(header): measurement.name
    for measurement in _DEFINITIONS
    for unit in (None, *measurement.units)
    for header in measurement.list_headers(unit)
}


def get_canonical_name(header: str) -> str:
    """Return the canonical name of a recognised measurement, or else the stripped `header`.

    >>> get_canonical_name("Structure weight (g)"), get_canonical_name("otolith_length_mm")
    ('otolith_weight', 'otolith_length_mm')
    """
    return _NAME_BY_HEADER.get(normalise_header(header), header.strip())


def list_units(name: str) -> list[str]:
    """Return the accepted units of a measurement, the canonical one first; empty if `name` is not recognised."""
    return list(MEASUREMENTS[name].units) if name in MEASUREMENTS else []


def is_prediction_header(header: str) -> bool:
    return bool(re.search(r"pred|^estimate$|^agerounded$|^age(low|high)$|quantile", normalise_header(header)))

from pathlib import Path

import polars as pl
import pytest

from leadline.fleets.domain.definitions import build_ais_definitions
from leadline.fleets.domain.variables import VARIABLE_LABELS
from leadline.fleets.options import FeatureOptions

PUBLISHED = "as published by McDonald et al. (2021)"


@pytest.mark.parametrize(
    ("options", "position_counts", "variable", "expected"),
    [
        ({}, (100, 0), "fishing_hours", PUBLISHED),
        ({}, (0, 100), "fishing_hours", "a speed rule for each gear"),
        ({}, (50, 50), "fishing_hours", "a fishing score, or without one a speed rule for each gear"),
        ({"ports": (Path("ports.csv"),)}, (1, 0), "hours", PUBLISHED),
        ({}, (1, 0), "hours", "time in port and at sea, less silences of over 24 hours"),
        ({}, (1, 0), "number_voyages", PUBLISHED),
        ({"port_km": 5.0}, (1, 0), "number_voyages", "a stop within 5 km of a port"),
        ({}, (1, 0), "gaps_24_hours", PUBLISHED),
        (
            {"all_gaps": True},
            (1, 0),
            "gaps_24_hours",
            "silent for over 24 hours, from 10 km or more offshore, whatever the reception",
        ),
        ({}, (1, 0), "length_m", PUBLISHED),
    ],
)
def test_build_ais_definitions_basis_strings_are_frozen(options, position_counts, variable, expected):
    """Stored models compare these strings for equality. Do not update the expected values."""
    table = pl.DataFrame(dict.fromkeys([*VARIABLE_LABELS, "number_port_visits"], 1))
    assert build_ais_definitions(table, FeatureOptions(**options), *position_counts)[variable]["basis"] == expected

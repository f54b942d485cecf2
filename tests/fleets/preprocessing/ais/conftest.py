"""These tests run `features` on scripted tracks, with the fixtures of its own tests."""

from fleets.api.features.conftest import (  # noqa: F401
    compute_events,
    compute_first_row,
    geography_options,
    run_features,
    simulated_fleet,
)

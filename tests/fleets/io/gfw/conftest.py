"""These tests run `pull` against the stand-in, with the fixtures of its own tests."""

from fleets.api.pull.conftest import gfw_server, longliner_server, sleep_durations  # noqa: F401

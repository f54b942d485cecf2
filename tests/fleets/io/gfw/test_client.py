import gzip
import json
import os
from datetime import UTC, datetime

import polars as pl
import pytest
from damage import FUZZ_ROUND_COUNT, mutate_document
from fleets.api.pull.stand_in import TOKEN

from leadline import InputError, SettingError, fleets
from leadline.fleets.api.pull import pull
from leadline.fleets.io.gfw import client

QUERY = {"mmsi": 226000001, "years": "2020-2021"}
REPORT_PATH = "/v3/4wings/report"


def build_fault(path, *responses):
    """Return a fault that sends `responses`, in order, to the requests for `path`."""
    remaining = list(responses)
    return lambda request_path, *_: remaining.pop(0) if request_path == path and remaining else None


def test_pull_transient_errors_are_retried_with_backoff(longliner_server, sleep_durations):
    expected = pull(**QUERY).table
    longliner_server.fault = build_fault(
        "/v3/events",
        (429, "Too Many Requests", {"Retry-After": 17}),
        (503, "upstream connect error", {}),
        (200, "<html>Please sign in to the proxy</html>", {}),
        (None, "", {}),
        (502, "", {}),
    )
    assert pull(**QUERY).table.equals(expected)
    assert sleep_durations == [17, 2, 4, 8, 16]


def test_pull_exhausted_retries_write_no_table_and_resume_from_cache(longliner_server, sleep_durations, tmp_path):
    expected, out = pull(**QUERY).table, tmp_path / "table.csv"
    request_count = len(longliner_server.requests)
    longliner_server.fault = lambda path, params, _: (500, "it broke", {}) if params.get("offset") == "4" else None
    with pytest.raises(InputError, match=r"returned HTTP 500: 'it broke'.*will resume"):
        pull(**QUERY, out=out, retries=2)
    assert sleep_durations == [1, 2] and [path.name for path in tmp_path.iterdir()] == ["gfw-cache"]
    longliner_server.fault = lambda *_: None
    assert pull(**QUERY, out=out).table.equals(expected)
    assert len(longliner_server.requests) == 2 * request_count + 3
    assert pull(**QUERY, out=out).table.equals(expected)
    assert len(longliner_server.requests) == 2 * request_count + 3


def test_pull_corrupt_or_provisional_cache_entry_is_refetched(longliner_server, tmp_path):
    expected = pull(**QUERY, cache=tmp_path).table
    corrupt_entry, provisional_entry, *_ = sorted(tmp_path.iterdir())
    corrupt_entry.write_bytes(corrupt_entry.read_bytes()[:-9])
    os.utime(provisional_entry, (datetime(2020, 6, 1, tzinfo=UTC).timestamp(),) * 2)
    result = pull(**QUERY, cache=tmp_path)
    assert result.table.equals(expected) and "2 responses fetched" in repr(result)


def test_pull_report_timeout_polls_last_report(longliner_server, sleep_durations):
    rows = [{"vesselId": "old", "date": "2020-03-03", "hours": 99}]
    longliner_server.last_reports = [{"status": "running"}, {"entries": [{"effort": rows}]}]
    longliner_server.fault = build_fault(
        REPORT_PATH, (429, "one report at a time", {}), (524, "<html>Timeout</html>", {})
    )
    assert pull(**QUERY).table["fishing_hours"].to_list() == [99, 3]
    assert sleep_durations == [1, 10]


@pytest.mark.parametrize(
    "last_report", [None, {"entries": []}, {"entries": [{"e": [{"vesselId": "x", "date": "2020-03-03"}]}]}]
)
def test_pull_unrelated_last_report_is_ignored(longliner_server, sleep_durations, last_report):
    longliner_server.last_reports, longliner_server.fault = [last_report], build_fault(REPORT_PATH, (524, "", {}))
    assert pull(**QUERY).table["fishing_hours"].to_list() == [20, 3]


def test_pull_exhausted_quota_raises_without_retry(longliner_server, sleep_durations):
    headers = {"x-ratelimit-daily-remaining-requests": 0, "x-ratelimit-daily-reset-hours": 12}
    longliner_server.fault = lambda *_: (429, {"messages": [{"detail": "Daily limit"}]}, headers)
    with pytest.raises(InputError, match=r"'Daily limit'.*12\.0 hours"):
        pull(**QUERY)
    assert not sleep_durations


@pytest.mark.parametrize(
    "empty_response", [(204, "", {}), (200, {"entries": None}, {}), (200, {"entries": [], "nextOffset": 5}, {})]
)
def test_pull_empty_response_gives_no_events(longliner_server, empty_response):
    longliner_server.fault = lambda path, *_: empty_response if path in ("/v3/events", REPORT_PATH) else None
    table = pull(mmsi=226000001, years=2021).table
    assert table.select("number_voyages", "fishing_hours", "max_distance_from_port_km").row(0) == (0, 0, None)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"error": "oops"}, "no list of entries"),
        ({"entries": [7]}, "list of records"),
        ({"entries": [{"vessel": {"id": "old"}, "start": "yesterday"}]}, "'yesterday' for 'start'"),
        ({"entries": [{"vessel": {"id": "old"}, "start": "2020-01-01T00:00:00Z"}], "nextOffset": 1}, "earlier page"),
    ],
)
def test_pull_malformed_response_raises(longliner_server, response, message):
    longliner_server.fault = lambda path, *_: (200, response, {}) if path == "/v3/events" else None
    with pytest.raises(InputError, match=message):
        pull(**QUERY)


def test_pull_token_is_redacted_everywhere(longliner_server, tmp_path, monkeypatch):
    longliner_server.vessels[0]["selfReportedInfo"][0]["shipname"] = TOKEN  # as if the server echoed it
    result = pull(**QUERY, out=tmp_path / "table.csv", events=tmp_path / "events")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    assert TOKEN not in f"{result!r}{files}{contents}{longliner_server.requests}"

    monkeypatch.setenv("GFW_API_ACCESS_TOKEN", "an-old-token")
    with pytest.raises(InputError, match=r"401: 'invalid token: Bearer \*\*\*'. Check the token"):
        pull(**QUERY)


@pytest.mark.parametrize(("token", "message"), [("", "is not set"), ("two\nlines", "not a valid token")])
def test_pull_invalid_token_raises_before_any_request(gfw_server, monkeypatch, token, message):
    monkeypatch.setenv("GFW_API_ACCESS_TOKEN", token)
    with pytest.raises(SettingError, match=message):
        pull(**QUERY)
    assert not gfw_server.requests


def test_pull_plain_http_to_remote_host_raises(gfw_server, monkeypatch):
    monkeypatch.setattr(client, "_LOOPBACK_HOSTS", ())  # so that the stand-in counts as a remote host
    with pytest.raises(SettingError, match="not an https URL"):
        pull(**QUERY)
    assert not gfw_server.requests


def test_pull_redirect_is_not_followed(longliner_server):
    longliner_server.fault = lambda *_: (302, "", {"Location": f"{longliner_server.address}/elsewhere"})
    with pytest.raises(InputError, match="returned HTTP 302"):
        pull(**QUERY)
    assert len(longliner_server.requests) == 1


def test_pull_corrupt_response_raises_or_gives_valid_numbers(longliner_server):
    longliner_server.page = 100
    paths = ["vessels/search", "events", "events", "4wings/report", "context-layers"]
    accepted_seeds = []
    for seed in range(10 * FUZZ_ROUND_COUNT):

        def build_corrupt_response(path, params, body, seed=seed):
            if path.endswith(paths[seed % len(paths)]) and "since" not in params:
                return 200, json.dumps(mutate_document(longliner_server.answer(path, params, body), seed)), {}
            return None

        longliner_server.fault = build_corrupt_response
        try:
            numbers = fleets.pull(imo=9074729, years=2020, retries=0).table.select(pl.col(pl.Float64))
        except InputError:
            continue
        accepted_seeds.append(seed)
        assert all(column.is_between(0, 1e16).all() for column in numbers), seed
    # The other seeds corrupt a pagination field or the list of entries.
    assert [seed for seed in accepted_seeds if seed < 10] == [2, 3, 4, 5, 8, 9]


def test_pull_event_ending_before_start_has_no_duration(longliner_server):
    longliner_server.add_event("loitering", "old", "2020-09-01", -50)
    table = fleets.pull(imo=9074729, years=2020).table
    assert table.select("number_loitering_events", "average_loitering_duration_hours").row(0) == (2, 6)

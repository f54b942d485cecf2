"""Findings for the simulated fishery's cases, and for individually constructed trips."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline import InputError, SettingError, landings
from leadline.landings.analysis.compliance.findings import VIOLATIONS

QUAY, INSHORE, OFFSHORE = (44.6, -124.05), (44.7, -124.09), (44.6, -124.7)
LANDING_DATE = date(2024, 3, 31)


def to_utc(hours, day=LANDING_DATE):
    """Return the UTC time that is `hours` after Pacific midnight on `day`."""
    midnight = datetime(day.year, day.month, day.day, tzinfo=ZoneInfo("America/Los_Angeles"))
    return midnight.astimezone(ZoneInfo("UTC")).replace(tzinfo=None) + timedelta(hours=hours)


def make_stationary_pings(position, start, end, minutes=15, vessel="A", day=LANDING_DATE):
    return [
        (vessel, to_utc(start + i * minutes / 60, day), *position) for i in range(int((end - start) * 60 / minutes))
    ]


def make_trip_pings(position=OFFSHORE, start=6, end=18, minutes=15, vessel="A", day=LANDING_DATE):
    """Return the pings of a round trip from the quay to `position`."""
    count = int((end - start) * 60 / minutes)
    fractions = [min(1, 4 * min(i, count - i) / count) for i in range(count + 1)]
    points = [[a + fraction * (b - a) for a, b in zip(QUAY, position, strict=True)] for fraction in fractions]
    return [(vessel, to_utc(start + i * minutes / 60, day), *point) for i, point in enumerate(points)]


def make_background_pings(start=-60 * 24, end=72, day=LANDING_DATE):
    """Return the pings of another vessel, which show that the feed is active."""
    return make_stationary_pings(QUAY, start, end, 60, "OTHER", day)


def make_lines(*tickets):
    """Return tickets that any model classifies as federal, from tuples of vessel, date and fleet."""
    rows = [(str(i), *row, "NEW", "SABL", 900, "true") for i, row in enumerate(tickets)]
    names = ["ticket", "vessel", "date", "fleet", "port", "species", "weight_kg", "simulated"]
    return pl.DataFrame(rows, names, orient="row", schema_overrides={"vessel": pl.String, "fleet": pl.String})


@pytest.fixture(scope="module")
def score_trips(fishery, tmp_path_factory):
    model, directory = landings.load_model(fishery / "model"), tmp_path_factory.mktemp("feeds")
    period_columns = ["vessel", "kind", "start", "end"]
    headers = {"vms": ["DOCNUM", "UTCDATETIME", "LAT", "LON"], "permits": period_columns, "exemptions": period_columns}
    headers["vessels"] = ["vessel", "DOCNUM", "start", "end"]

    def score_with_feeds(vms, tickets=(("A", LANDING_DATE, None),), permits=(), **options):
        options |= {"vms": vms, "permits": None if permits is None else [("OTHER", "le", None, None), *permits]}
        options.setdefault("state_waters", fishery / "state_waters.gpkg")
        for name in headers:
            if isinstance(rows := options.pop(name, None), list):
                options[name] = directory / f"{name}.csv"
                pl.DataFrame(rows, headers[name], orient="row", infer_schema_length=None).write_csv(options[name])
        return landings.score(model, make_lines(*tickets), **options).table

    return score_with_feeds


def test_score_simulated_cases_gives_expected_findings(simulation):
    cases = simulation.checked.filter("likely_federal").drop_nulls("case")
    assert set(cases["case"]) == {
        *("lawful", "evening", "last day", "lapsed", "silent", "slow", "dark", "unfitted"),
        *("exempt", "inside", "outage", "no vessel"),
    }
    assert cases["finding"].to_list() == cases["planted"].to_list()
    table = simulation.checked
    assert table["finding"].is_not_null().to_list() == table["likely_federal"].to_list()
    assert table["flagged"].to_list() == [finding in VIOLATIONS for finding in table["finding"]]


EARLIER_PINGS = make_stationary_pings(QUAY, -400, -300)
TRACK_SCENARIOS = {
    "a tracked trip": (make_trip_pings(), "compliant"),
    "all of it after midnight in UTC": (make_trip_pings(start=17.5, end=23.5), "compliant"),
    "all of it on the next Pacific day": (EARLIER_PINGS + make_trip_pings(start=24, end=30), "vms_fault"),
    "slow pings at the quay": (make_stationary_pings(QUAY, -150, 6, 240) + make_trip_pings(), "compliant"),
    "off overnight at the quay": (make_stationary_pings(QUAY, -30, -20) + make_trip_pings(), "compliant"),
    "home and off the evening before": (make_trip_pings(start=-18, end=-8), "compliant"),
    "no pings at all": ([], "no_vms"),
    "first ping after the trip": (make_stationary_pings(QUAY, 30, 60), "no_vms"),
    "silent though it usually reports": (EARLIER_PINGS, "vms_fault"),
    "hourly at sea": (make_trip_pings(minutes=60), "vms_fault"),
    "hourly at sea and prompt at the quay": (
        make_stationary_pings(QUAY, -140, 6) + make_trip_pings(minutes=60),
        "vms_fault",
    ),
    "gap at sea": (make_trip_pings()[:10] + make_trip_pings()[-10:], "vms_fault"),
    "gap from quay to quay": (make_stationary_pings(QUAY, -140, 5) + make_stationary_pings(QUAY, 19, 24), "vms_fault"),
    "stops at sea the day before": (make_trip_pings(start=-20, end=10)[:40], "vms_fault"),
    "a single ping": (make_stationary_pings(OFFSHORE, 9, 9.25), "vms_fault"),
    "inside": (make_trip_pings(INSHORE), "stayed_inside"),
    "inside and hourly": (make_trip_pings(INSHORE, minutes=60), "stayed_inside"),
    "inside except for an outlier": ([*make_trip_pings(INSHORE), ("A", to_utc(9.1), 44.6, -127.0)], "stayed_inside"),
    "inside after an outlier": ([("A", to_utc(5.9), 44.6, -127.0), *make_trip_pings(INSHORE)], "stayed_inside"),
    "inside with no sign": ([(*ping[:3], -ping[3]) for ping in make_trip_pings(INSHORE)], "stayed_inside"),
    "inside with an overnight gap": (make_stationary_pings(QUAY, -30, -20) + make_trip_pings(INSHORE), "unknown"),
    "with pings that have no position": (
        [*make_trip_pings(), ("A", to_utc(9.1), 91, 181), ("A", to_utc(9.2), 0, 0)],
        "compliant",
    ),
}


@pytest.mark.parametrize("name", TRACK_SCENARIOS)
def test_score_track_scenario_gives_expected_finding(score_trips, name):
    pings, finding = TRACK_SCENARIOS[name]
    assert score_trips(make_background_pings() + pings)["finding"].to_list() == [finding]


def test_score_hourly_pings_before_rule_change_is_compliant(score_trips):
    days = [date(2020, 9, 8), date(2020, 9, 9)]
    pings = make_background_pings(day=days[1]) + [ping for day in days for ping in make_trip_pings(minutes=60, day=day)]
    assert score_trips(pings, [("A", day, None) for day in days])["finding"].to_list() == ["compliant", "vms_fault"]


def test_score_previous_landing_bounds_trip_start(score_trips):
    earlier = LANDING_DATE - timedelta(2)
    table = score_trips(
        make_background_pings() + make_trip_pings(day=earlier),
        [("A", earlier, None), ("A", LANDING_DATE, None), ("a", LANDING_DATE, None)],
    )
    assert table["finding"].to_list() == ["compliant", "vms_fault", "vms_fault"]
    assert "From 2024-03-30 to 2024-03-31" in table["evidence"][1] and "heard on 2024-03-30" in table["evidence"][1]


@pytest.mark.parametrize(
    "feed",
    [
        make_background_pings(end=-300),
        make_background_pings(end=17),
        make_background_pings(start=-30),
        make_background_pings(end=-60) + make_background_pings(start=-20),
        None,
    ],
    ids=["ended", "ends at midnight in UTC", "began late", "an outage", "not given"],
)
def test_score_missing_feed_gives_unknown(score_trips, feed):
    assert score_trips(feed)["finding", "flagged"].rows() == [("unknown", False)]


def test_score_gap_in_whole_feed_is_not_flagged(score_trips):
    pings = (
        make_background_pings(end=8) + make_background_pings(start=16) + make_trip_pings()[:8] + make_trip_pings()[-8:]
    )
    assert score_trips(pings)["flagged"].to_list() == [False]


@pytest.mark.parametrize(
    ("permit", "fleet", "options", "finding"),
    [
        (("le", "2024-01-01", "2024-03-31"), None, {}, "compliant"),
        (("le", "2024-01-01", "2024-03-30"), None, {}, "no_permit"),
        (("le", "2024-03-31", "9999-12-31"), "LE", {}, "compliant"),
        (("le", "2024-04-01", None), "LE", {}, "no_permit"),
        (("le", "2019-01-01", "2019-12-31"), None, {}, "compliant"),
        (("open access", "2023-01-01", "2023-12-31"), None, {}, "compliant"),
        (("state", "2024-01-01", None), "LE", {}, "no_permit"),
        (None, "OA", {}, "compliant"),
        (None, None, {"permit_rule": "all"}, "no_permit"),
        (None, "LE", {"permit_rule": "none"}, "compliant"),
        (("crab", "2024-01-01", None), "LE", {"permit_kinds": "LE"}, "no_permit"),
    ],
)
def test_score_permit_scenario_gives_expected_finding(score_trips, permit, fleet, options, finding):
    table = score_trips(
        make_background_pings() + make_trip_pings(),
        [("A", LANDING_DATE, fleet)],
        [("A", *permit)] if permit else [],
        **options,
    )
    assert table["finding"].to_list() == [finding]


def test_score_outdated_or_absent_permits_gives_unknown(score_trips):
    expired = [(vessel, "le", "2023-01-01", "2023-12-31") for vessel in "ABCDEFGHIJKL"]
    assert score_trips(make_background_pings() + make_trip_pings(), permits=expired)["finding"].to_list() == ["unknown"]
    assert score_trips(make_background_pings() + make_trip_pings(), permits=None)["finding"].to_list() == ["unknown"]


def test_score_inside_trip_without_permit_is_not_flagged(score_trips):
    table = score_trips(make_background_pings() + make_trip_pings(INSHORE), [("A", LANDING_DATE, "LE")])
    assert table["finding", "flagged"].rows() == [("stayed_inside", False)]


@pytest.mark.parametrize(
    ("kind", "end", "fleet", "finding"),
    [
        ("VMS", "2024-03-31", None, "exempt"),
        ("VMS", "2024-03-30", None, "no_vms"),
        ("haul-out", "2024-03-31", "LE", "no_permit"),
        ("permit", "2024-03-31", "LE", "no_vms"),
        ("EFP", "2024-03-31", "LE", "exempt"),
    ],
)
def test_score_exemption_scenario_gives_expected_finding(score_trips, kind, end, fleet, finding):
    table = score_trips(
        make_background_pings(), [("A", LANDING_DATE, fleet)], exemptions=[("A", kind, "2024-03-01", end)]
    )
    assert table["finding"].to_list() == [finding]


def test_score_empty_exemptions_is_accepted(score_trips):
    assert score_trips(make_background_pings(), exemptions=[])["finding"].to_list() == ["no_vms"]


@pytest.mark.parametrize(
    ("vessel_id", "vessels", "finding"),
    [
        ("a", [("A", "0077", None, None)], "compliant"),
        ("0-77", None, "compliant"),
        ("77", [("A", "77", None, None)], "compliant"),
        ("A", [("A", "77", None, "2023-12-31"), ("A", "78", "2024-01-01", None)], "no_vms"),
        ("A", [("A", "77", None, None), ("B", "77", None, None)], "unknown"),
        ("77", [("A", "77", None, None), ("B", "77", None, None)], "unknown"),
        ("A", [("A", "77", "2024-01-01", None), ("B", "77", None, "2023-12-31")], "compliant"),
        ("C", [("A", "77", None, None)], "unknown"),
        ("UNKNOWN", None, "unknown"),
        (None, None, "unknown"),
    ],
)
def test_score_vessel_id_scenario_gives_expected_finding(score_trips, vessel_id, vessels, finding):
    table = score_trips(
        make_background_pings() + make_trip_pings(vessel="77"), [(vessel_id, LANDING_DATE, None)], vessels=vessels
    )
    assert table["finding"].to_list() == [finding]


@pytest.mark.parametrize("feed", ["vms", "vessels", "permits"])
def test_score_mostly_unmatched_feed_raises(fishery, tmp_path, feed):
    files = {name: fishery / f"{name}.csv" for name in ("vms", "vessels", "permits")}
    table = pl.read_csv(files[feed], infer_schema=False)
    files[feed] = tmp_path / "other.csv"
    table.with_columns(pl.nth(0) + "X").write_csv(files[feed])
    with pytest.raises(InputError, match="--vessels"):
        landings.score(fishery / "model", fishery / "new_tickets.csv", out=tmp_path / "out.csv", **files)
    assert not (tmp_path / "out.csv").exists()


def test_score_one_unmatched_month_raises(fishery, tmp_path):
    june = pl.col("UTCDATETIME").str.starts_with("2024-06")
    pings = pl.read_csv(fishery / "vms.csv", infer_schema=False)
    pings.with_columns(pl.when(june).then(pl.nth(0) + "X").otherwise(pl.nth(0))).write_csv(tmp_path / "vms.csv")
    with pytest.raises(InputError, match="of June 2024"):
        landings.score(fishery / "model", fishery / "new_tickets.csv", vms=tmp_path, vessels=fishery / "vessels.csv")


def test_score_invalid_feed_or_option_raises(score_trips):
    with pytest.raises(InputError, match=r"row 3.*before its start"):
        score_trips(make_background_pings(), permits=[("A", "le", "2024-05-01", "2024-01-01")])
    with pytest.raises(InputError, match="swapped"):
        score_trips([(vessel, time, lon, lat) for vessel, time, lat, lon in make_background_pings()])
    with pytest.raises(SettingError, match="not a time zone"):
        score_trips(make_background_pings(), time_zone="Pacific Time")
    with pytest.raises(SettingError, match="matches no kind"):
        score_trips(make_background_pings(), permit_kinds="limted")


@settings(max_examples=10)
@given(name=st.sampled_from(list(TRACK_SCENARIOS)), random=st.randoms(use_true_random=True))
def test_score_shuffled_and_duplicated_pings_gives_same_table(score_trips, name, random):
    pings = make_background_pings(start=-200) + TRACK_SCENARIOS[name][0]
    shuffled = pings + random.sample(pings, len(pings) // 2)
    random.shuffle(shuffled)
    assert score_trips(shuffled).equals(score_trips(pings))


@pytest.mark.parametrize(("library", "jobs"), [(pl, 1), (pd, None)], ids=["polars", "pandas"])
def test_score_feeds_as_frames_equals_files(simulation, fishery, library, jobs):
    feeds = {name: library.read_csv(fishery / f"{name}.csv") for name in ("permits", "vms", "vessels", "exemptions")}
    state_waters = fishery / "state_waters.gpkg"
    result = landings.score(
        simulation.trained, fishery / "new_tickets.csv", state_waters=state_waters, jobs=jobs, **feeds
    )
    assert result.table.equals(simulation.scored.table)
    assert any(note.startswith("data frame (vms): ") for note in result.notes)


def test_score_vms_as_frame_and_file_merges_them(simulation, fishery, tmp_path):
    pings = pl.read_csv(fishery / "vms.csv")
    pings[::2].write_csv(tmp_path / "vms.csv")
    feeds = {name: fishery / f"{name}.csv" for name in ("permits", "vessels", "exemptions")}
    feeds |= {"vms": [pings[1::2], tmp_path], "state_waters": fishery / "state_waters.gpkg"}
    assert landings.score(fishery / "model", fishery / "new_tickets.csv", **feeds).table.equals(simulation.scored.table)

import time

import pytest
from fleets.api.pull.stand_in import TOKEN, StandIn


@pytest.fixture(autouse=True)
def gfw_server(monkeypatch):
    """Direct all requests to a local stand-in, never to the real API."""
    stand_in = StandIn()
    monkeypatch.setenv("GFW_API_BASE_URL", stand_in.address)
    monkeypatch.setenv("GFW_API_ACCESS_TOKEN", TOKEN)
    yield stand_in
    stand_in.close()


@pytest.fixture
def sleep_durations(monkeypatch):
    """Replace `time.sleep`, and record its arguments."""
    durations = []
    monkeypatch.setattr(time, "sleep", durations.append)
    return durations


@pytest.fixture
def longliner_server(gfw_server):
    """The stand-in, with a French longliner that changes to the Mauritian flag in March 2021."""
    gfw_server.add_vessel(
        ("old", 226000001, "FRA", "2018-01-01", "2021-03-01"),
        ("new", 645000001, "MUS", "2021-03-02", "2023-12-31"),
        imo="9074729",
        length=48.5,
    )
    gfw_server.add_visit("old", "2019-12-20", 24 * 20, "LE PORT", "REU")
    gfw_server.add_visit("old", "2020-03-09", 24, "PORT LOUIS", "MUS")
    gfw_server.add_visit("old", "2020-04-01", 9000, "NOWHERE", "MDG", confidence="2")
    gfw_server.add_visit("old", "2020-06-08", 48, "KAOHSIUNG", "TWN")
    gfw_server.add_visit("new", "2021-06-10", 24, "PORT LOUIS", "MUS")
    gfw_server.add_visit("new", "2022-01-07", 24, "PORT LOUIS", "MUS")
    for day, hours, eez in ((1, 10, [1]), (2, 20, [2]), (3, 10, [3]), (4, 50, []), (5, 10, [4])):
        gfw_server.add_event("fishing", "old", f"2020-02-{day * 5:02}", hours, eez=eez, shore=100 * day)
    gfw_server.effort += [("old", "2020-02-05", "12.5"), ("old", "2020-12-31", 7.5), ("new", "2021-04-01", 3)]
    for start, hours in (("2020-12-31T20:00", 30), ("2020-05-01", 13), ("2021-12-01", None)):
        gfw_server.add_event("gaps", "old" if hours else "new", start, hours)
    for start, hours, partner_mmsi in (("2020-02-01", 3, "412000777"), ("2020-08-01", 5, "412000888")):
        gfw_server.add_event("encounters", "old", start, hours, encounter={"vessel": {"ssvid": partner_mmsi}})
    gfw_server.add_event("loitering", "old", "2020-07-01", 6)
    return gfw_server

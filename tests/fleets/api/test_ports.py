from datetime import date

import polars as pl
import pytest

from leadline import InputError, fleets
from leadline.fleets.simulation import vessels as simulation

RATINGS = """flag,gear,year,vessels,high_risk_share
TWN,drifting_longlines,2017,100,0.1
TWN,drifting_longlines,2018,300,0.8
TWN,trawlers,2016,100,0.4
ESP,trawlers,2018,50,0
XAA,squid_jigger,2018,40,0.9
other,trawlers,2018,9,1
other,other,2018,2,
"""


VISITS = """port,country,flag,gear,year,visits,lat,lon
Port Louis,MUS,TWN,longline,2024,100,-20.15,57.49
PORT-LOUIS,Mauritius,TWN,trawl,2023,10,,
Port Louis,MUS,KEN,trawl,2024,7,,
Suva,FJI,TWN,longline,2024,50,-18.14,178.42
Apia,WSM,TWN,longline,2024,10,-13.83,188.24
Kaohsiung,TWN,TWN,longline,2024,500,22.61,120.27
Vigo,ESP,ESP,trawl,2024,900,42.24,-8.74
Nowhere <b>,PER,TWN,longline,2024,20,,
Mombasa,KEN,NRU,longline,2024,5,-4.06,39.65
,,TWN,longline,2024,30,,
"""


@pytest.fixture
def run_ports(write):
    return lambda visits=VISITS, **options: fleets.ports(write(visits), fleets=write(RATINGS, "fleets.csv"), **options)


def get_by_port(result, name):
    return dict(result.table.select("port", name).rows())


def test_ports_visits_are_weighted_by_latest_rating(run_ports):
    result = run_ports()
    weighted = {"Port Louis": 84, "Suva": 40, "Apia": 8, "Kaohsiung": 400, "Vigo": 0, "Nowhere <b>": 16, None: 24}
    assert get_by_port(result, "weighted") == {**weighted, "Mombasa": None}
    assert get_by_port(result, "unrated")["Port Louis"] == 7 and get_by_port(result, "lon")["Apia"] == -171.76
    assert result.table["port"][0] == "Port Louis"
    summary = result.summary
    assert (summary["visits"], summary["weighted"], summary["unrated"]) == (1632, 572, 12)
    assert summary["top5_share"] == 1 and summary["ports"]["top1_share"] == pytest.approx(400 / 548)
    assert summary["top5_share_of_visits"] == pytest.approx((900 + 500 + 117 + 50 + 20) / 1602)
    assert summary["foreign"]["ports"]["top1_share"] == pytest.approx(84 / 148)
    assert run_ports(year=2023).summary["weighted"] == 4


def test_ports_without_gear_rates_by_flag_and_warns(run_ports):
    result = run_ports("port,country,flag,year,visits\nSuva,FJI,TWN,2024,10\nSuva,FJI,other,2024,3\n")
    assert result.summary["weighted"] == pytest.approx(10 * (0.8 * 300 + 0.4 * 100) / 400)
    assert result.summary["unrated"] == 3 and "by flag alone" in result.summary["warnings"][0]


def test_ports_stale_rating_warns(run_ports):
    assert run_ports().summary["warnings"][-1] == "1,620 of 1,632 visits use a rating that is more than 3 years old."


def test_ports_purse_seine_subclass_matches_parent_class(write):
    ratings = (
        "flag,gear,vessels,high_risk_share\nPNG,tuna_purse_seines,30,1\nPNG,other_purse_seines,10,0\nKIR,PS,9,0.5\n"
    )
    fleet_keys = ["PNG,purse seiner", "PNG,other_purse_seines", "KIR,tuna_purse_seines"]
    visits = "port,flag,gear,country,visits\n" + "".join(f"{i},{fleet},FJI,4\n" for i, fleet in enumerate(fleet_keys))
    assert get_by_port(fleets.ports(write(visits), fleets=write(ratings, "f.csv")), "weighted") == {
        "0": 3,
        "1": 0,
        "2": 2,
    }


def test_ports_all_visits_unrated_gives_null_share(run_ports, tmp_path, open_report):
    result = run_ports("port,country,flag,visits\nSuva,FJI,KEN,10\n", out=tmp_path / "out")
    assert result.summary["top5_share"] is None and result.summary["weighted"] is None
    assert "unrated" in open_report(tmp_path / "out").inner_text("#ranking") and "top five" not in repr(result)


def test_ports_territory_visit_by_sovereign_flag_is_domestic(run_ports):
    rows = ["1,Le Port,REU,FR,2024-03-01", "2,Le Port,REU,TW,2024-03-02", "3,Le Port,REU,NA,2023-01-01"]
    summary = run_ports("\n".join(["mmsi,port,country,flag,date", *rows])).summary
    assert (summary["visits"], summary["foreign"]["visits"], summary["years"]) == (3, 2, [2023, 2024])


def test_ports_port_list_and_treaty_give_position_and_status(run_ports, write):
    port_list = write(
        "iso3,label,latitude,longitude\nPER,NOWHERE B,-12,-77\nPER,NOWHERE B,-12.1,-77.1\nPER,NOWHERE B,60,9\n", "p.csv"
    )
    treaty = write("country,in_force\nMUS,2016-06-05\nPER,2025-01-02\n", "psma.csv")
    result = run_ports(ports=port_list, psma=treaty)
    assert get_by_port(result, "lat")["Nowhere <b>"] == -12
    status = get_by_port(result, "psma")
    assert status["Port Louis"] == "Party since 2016-06-05" and status["Suva"] == "Not a party"
    assert status["Nowhere <b>"] == "Not yet: party from 2025-01-02" and status[None] is None
    assert get_by_port(run_ports(ports=write("port,lat,lon\nnowhere b,1,2\n", "q.csv")), "lat")["Nowhere <b>"] == 1


def test_ports_reflagged_group_keeps_former_rating(run_ports, write):
    records = simulation.simulate_identities(simulation.simulate_vessels(100), date(2020, 6, 1))
    options = {"identity": write(records.write_csv(), "identity.csv")}
    counted_visits = "port,country,flag,gear,year,visits\n" + "".join(
        f"{year} {gear},URY,XGG,{gear},{year},10\n"
        for year, gear in ((2019, "squid"), (2024, "squid"), (2024, "trawl"), (2026, "squid"))
    )
    assert run_ports(counted_visits).summary["weighted"] is None
    result = run_ports(counted_visits, **options)
    assert get_by_port(result, "weighted") == {
        "2024 squid": 9,
        "2019 squid": None,
        "2024 trawl": None,
        "2026 squid": None,
    }
    [group] = result.summary["reflagging"]
    assert (group["from_flag"], group["hulls"], group["former_share"], group["new_share"]) == ("XAA", 5, 0.9, None)

    ratings = write(RATINGS + "XGG,squid_jigger,2018,15,0.1\n", "rated.csv")
    blended = fleets.ports(write(counted_visits), fleets=ratings, year=2024, **options).summary["weighted"]
    assert blended == pytest.approx(10 * (5 * 0.9 + 15 * 0.1) / 20)
    individual_visits = (
        "mmsi,port,country,flag,gear,date\n700100000,Moved,URY,XGG,squid,2024-01-01\n"
        "5,Native,URY,XGG,squid,2024-01-01\n"
    )
    assert get_by_port(fleets.ports(write(individual_visits), fleets=ratings, **options), "weighted") == {
        "Moved": 0.9,
        "Native": 0.1,
    }


@pytest.mark.parametrize(
    ("visits", "options", "message"),
    [
        (VISITS, {"year": 1999}, "no visit in 1999. Choose from 2023, 2024"),
        (VISITS, {"count": "calls"}, "no column 'calls'"),
        ("port,country,flag,calls\nA,MUS,TWN,3\n", {}, "Name the count with --count"),
        ("port,country,flag,date,No. of calls\nA,MUS,TWN,2024-01-01,3\n", {}, "Name the count with --count"),
        ("port,country,flag,visits\nA,MUS,TWN,-3\n", {}, "row 2, column 'visits'"),
        ("port,country,flag,visits\nA,MUS,TWN,\n", {}, "Write 0"),
        ("country,visits,high_risk_visits\nMUS,3,1\n", {}, "Omit --fleets"),
        ("country,visits,high_risk_visits\nMUS,3,4\n", {}, "exceeds 'visits'"),
    ],
)
def test_ports_invalid_visits_raise(run_ports, tmp_path, visits, options, message):
    with pytest.raises(InputError, match=message):
        run_ports(visits, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_ports_explorer_filters_and_lists_fleets_of_port(run_ports, tmp_path, open_report):
    run_ports(out=tmp_path / "out")
    page = open_report(tmp_path / "out")

    def get_names():
        return page.locator("#ranking tbody td:nth-child(2)").all_inner_texts()

    assert get_names() == ["Port Louis", "Suva", "Port not given", "Nowhere <b> (no position)", "Apia", "Mombasa"]
    assert page.locator("#marks circle").count() == 4 and page.locator("#marks .unrated").count() == 1
    assert "232 visits" in page.inner_text("#totals") and "50 visits have no position" in page.inner_text("#totals")
    page.locator("#marks circle").first.click()
    cells = page.locator("#detail tbody tr").all_inner_texts()
    assert [row.split("\t")[:4] for row in cells] == [
        ["Taiwan", "drifting_longlines", "100", "80.0%"],
        ["Taiwan", "trawlers", "10", "40.0%"],
        ["Kenya", "trawlers", "7", "unrated"],
    ]
    page.select_option("#visitors", "")
    assert get_names()[0] == "Kaohsiung"
    page.select_option("#gear", "trawlers")
    assert get_names() == ["Port Louis", "Vigo"]
    page.select_option("#flag", "ESP")
    assert get_names() == ["Vigo"]
    page.select_option("#year", "2023")
    assert "No visit" in page.inner_text("#totals")
    assert pl.read_csv(tmp_path / "out" / "ports.csv")["visits"].sum() == 1632

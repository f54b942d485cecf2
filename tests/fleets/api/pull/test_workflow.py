"""The command-line workflow from `pull` to an inspection plan."""

import json

import numpy as np
import polars as pl
import pytest

from leadline import ModelError, fleets
from leadline.cli import main

FLEETS = {"CHN": (412, "SQUID_JIGGER", 3000), "TWN": (416, "DRIFTING_LONGLINES", 1500), "ESP": (224, "TRAWLERS", 200)}


@pytest.fixture
def project_directory(gfw_server, tmp_path, monkeypatch):
    """Three simulated fleets. All cases are in the fleet with the longest range."""
    rng, gfw_server.page = np.random.default_rng(0), 40
    for flag, (mmsi_prefix, gear, mean_range_km) in FLEETS.items():
        for i in range(30):
            vessel_id, range_km = f"{flag}-{i}", mean_range_km * rng.uniform(0.7, 1.3)
            gfw_server.add_vessel(
                (vessel_id, mmsi_prefix * 10**6 + 100 + i, flag, "2019-01-01", "2023-01-01"),
                gear=gear,
                length=20 + range_km / 60,
            )
            for year in (2020, 2021):
                for month in range(1, 12, 1 + int(range_km / 500)):
                    gfw_server.add_visit(
                        vessel_id, f"{year}-{month:02}-01", 48, *(("SUVA", "FJI") if i % 2 else ("PORT LOUIS", "MUS"))
                    )
                    gfw_server.add_event(
                        "fishing", vessel_id, f"{year}-{month:02}-10", 9, shore=range_km, eez=[1] * (range_km < 300)
                    )
                    gfw_server.add_event("loitering", vessel_id, f"{year}-{month:02}-20", rng.uniform(2, 20))
                    gfw_server.effort.append((vessel_id, f"{year}-{month:02}-10", rng.uniform(5, 20)))
    monkeypatch.chdir(tmp_path)
    cases = "".join(f"{412000100 + i},{2020 + i % 2},report {i % 3}\n" for i in range(12))
    (tmp_path / "cases.csv").write_text(f"mmsi,year,source\n{cases}")
    arrivals = "".join(
        f"{mmsi_prefix}0001{i:02},SUVA,2022-01-{i + 1:02},{flag},{gear}\n"
        for flag, (mmsi_prefix, gear, _) in FLEETS.items()
        for i in range(10)
    )
    (tmp_path / "arrivals.csv").write_text(f"mmsi,port,date,flag,gear\n{arrivals}")
    return tmp_path


def test_cli_pull_output_feeds_train_score_ports_and_plan(project_directory):
    for command in (
        "pull --flag CHN,TWN,ESP --years 2020-2021 --events events --out table.csv",
        "train table.csv --cases cases.csv --out model",
        "score model table.csv --out fleets.csv",
        "ports events/port_visits.csv --fleets fleets.csv --out ports",
        "plan fleets.csv arrivals.csv --inspections 8 --out plan.csv",
    ):
        main(["fleets", *command.split()])
    shares = dict(pl.read_csv("fleets.csv").filter(year=2021).select("flag", "high_risk_share").rows())
    assert shares["CHN"] > 0.5 > shares["ESP"]
    assert json.loads((project_directory / "ports" / "metrics.json").read_text())["top5_share"] == pytest.approx(1)
    assert pl.read_csv("plan.csv")["inspect"].sum() == 8

    # Without its definitions file, the table is assumed to follow McDonald's definitions.
    (project_directory / "table.csv.definitions.json").unlink()
    with pytest.raises(ModelError, match=r"loitering.*20 nautical miles.*--allow-other-definitions"):
        fleets.score("model", "table.csv")
    assert "The scores may be shifted" in repr(fleets.score("model", "table.csv", allow_other_definitions=True))

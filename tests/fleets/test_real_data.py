"""The published figures, reproduced from the real files."""

import json

import polars as pl
import pytest

from leadline import fleets
from leadline.cli import main

VISITS = "summarize_vessel_visit_psma_port_v20250506.csv"


@pytest.fixture
def data_directory(data):
    return data / "fleets"


def test_train_mcdonald_cases_reaches_documented_accuracy(data_directory):
    cases = data_directory / "mcdonald2021" / "s3_suspected_forced_labor_database.csv"
    trained = fleets.train(data_directory / "vessel_years.csv", cases=cases)
    summary = trained.summary
    assert (summary["rows"], summary["cases"]["rows"], summary["cases"]["hulls"]) == (88_205, 43, 20)
    assert summary["auc"]["value"] >= 0.88 > summary["rules"]["gear_and_flag"]["auc"]["value"] > 0.7
    assert summary["within_fleet_auc"]["low"] < summary["within_fleet_auc"]["value"] < 0.7
    assert summary["recall"]["value"] > max(0.6, 5 * summary["share_flagged"])
    ratings = fleets.score(trained.model, data_directory / "vessel_years.csv").table.filter(pl.col("vessels") >= 20)
    metadata = trained.model.metadata
    informative_flags = [
        *metadata.encoder.levels["flag"],
        *(fleet.flag for fleet in metadata.fleet_counts if fleet.cases),
    ]
    assert ratings.filter(~pl.col("flag").is_in(informative_flags))["high_risk_share"].max() < 0.9


def test_ports_2018_visits_reproduce_published_top5_share(data_directory, tmp_path, capsys):
    main(
        [
            "fleets",
            "ports",
            str(data_directory / "mcdonald2021" / "s6_figure_4_data.csv"),
            "--year=2018",
            f"--out={tmp_path}",
        ]
    )
    summary = json.loads((tmp_path / "metrics.json").read_text())
    assert summary["top5_share"] == 9517 / 17716 and round(summary["top5_share_of_visits"], 3) == 0.558
    assert [country["name"] for country in summary["countries"]["top"][:5]] == ["JPN", "TWN", "CHN", "MUS", "USA"]
    assert "53.7%" in capsys.readouterr().out


def test_ports_2024_high_seas_visits_are_ranked_and_mapped(data_directory, tmp_path, open_report):
    port_lists = [data_directory / "ports" / name for name in ("anchorage_overrides.csv", "WPI_ports.csv")]
    treaty = data_directory / "ports" / "psma_ratifier_full.csv"
    fleets.ports(
        data_directory / "ports" / VISITS,
        count="n_visits_fishing_vessel_hs",
        ports=port_lists,
        psma=treaty,
        out=tmp_path,
    )
    page = open_report(tmp_path)
    rows = [row.split("\t") for row in page.locator("#ranking tbody tr").all_inner_texts()[:5]]
    top = {"PORT LOUIS": "148", "SUVA": "122", "MONTEVIDEO": "109", "CAPE TOWN": "94", "MINDELO": "79"}
    assert [(row[1], row[4]) for row in rows] == list(top.items())
    assert page.inner_text("#totals").startswith("1,416 visits")
    assert fleets.ports(data_directory / "ports" / VISITS).table.filter(port="BANGKOK")["foreign_visits"].item() == 107

    def count_marks():
        return page.locator("#marks circle").count()

    world_mark_count = count_marks()
    page.click("#zoom-in")
    assert 0 < count_marks() < world_mark_count
    page.locator("#ranking tbody tr").nth(1).click()
    assert "SUVA, Fiji" in page.inner_text("#detail") and "Party since 2019-03-15" in page.inner_text("#detail")
    assert "APIA" in page.locator("#marks").text_content()  # across 180°
    box, suva = page.locator("#map").bounding_box(), page.locator("#marks .chosen")
    page.mouse.move(box["x"] + 300, box["y"] + 300)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 300, steps=3)
    page.mouse.up()
    previous_x = suva.get_attribute("cx")
    assert float(previous_x) == pytest.approx(480 + 100 * 960 / box["width"], abs=1)
    page.mouse.wheel(0, -100)
    page.locator(f"#marks .chosen:not([cx='{previous_x}'])").wait_for()
    page.click("#zoom-reset")
    assert count_marks() == world_mark_count
    page.select_option("#flag", "TWN")
    assert "\t100\t" in page.locator("#ranking tbody tr").first.inner_text()


def test_identity_carrier_list_counts_imos_with_several_mmsis(data_directory):
    result = fleets.identity(data_directory / "identity" / "transshipment-vessels.csv")
    summary = result.summary
    assert (summary["imos_with_several_mmsis"], summary["valid_imos"], summary["most_mmsis"]) == (233, 660, 9)
    assert result.hulls.filter(imo_status="valid")["hull"].n_unique() == 660


def test_identity_gfw_pairs_find_nauru_and_namibia_groups(data_directory):
    result = fleets.identity(data_directory / "identity" / "flag_changes_identity_stitcher_v20220701.parquet")
    months = result.groups.group_by("from_flag", "to_flag", pl.col("date").dt.strftime("%Y-%m")).len().rows()
    assert {("PNG", "NRU", "2019-09", 4), ("ESP", "NAM", "2015-10", 3)} <= set(months)
    with_imo = result.hulls.filter(pl.col("imo_status") != "missing")
    assert with_imo.group_by("hull").agg(pl.col("imo").n_unique())["imo"].max() == 1

"""The CLI commands in sequence, and the demo."""

import json

import polars as pl
import pytest

from leadline.cli import main
from leadline.demo import fleets as demo
from leadline.demo.datasets import SOURCES_DIRECTORY


@pytest.fixture(scope="module")
def demo_result(tmp_path_factory):
    return demo.run_fleets_demo(tmp_path_factory.mktemp("demo"), 0)


def test_demo_simulated_tracks_produce_every_report(demo_result, open_report):
    assert "simulated" in repr(demo_result) and len(repr(demo_result).splitlines()) == 3
    assert (
        demo_result.audited.summary["verdict"]["ranks_fleets"]
        and not demo_result.audited.summary["verdict"]["ranks_boats"]
    )
    assert demo_result.trained.model.metadata.definitions["fishing_hours"]["basis"]
    assert "former fleet" in demo_result.planned.table["basis"]
    for path in demo_result.reports.values():
        assert "The data is simulated" in open_report(path.parent).inner_text("main")
    assert open_report(demo_result.reports["Port explorer"].parent).locator("#marks circle").count() == 10


@pytest.mark.usefixtures("small_forests")
def test_cli_all_commands_in_sequence_succeed(demo_result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "leadline.toml").write_text(
        "[fleets.plan]\nidentity = ['known']\ninspections = 20\nuntil = 2025-03-31\n"
    )
    seed = 2**127 + 1
    for command in (
        "identity @identity.csv --out known",
        "train @vessel_years.csv --cases @cases.csv --identity known --out model",
        "score model @vessel_years.csv --out fleets.xlsx --vessel-scores scores.parquet",
        "audit scores.parquet --cases @later_cases.csv --model model --out audit",
        "ports @events/port_visits.csv --fleets fleets.xlsx --psma @psma.csv --out ports",
        f"plan fleets.xlsx @arrivals.csv --out plan.xlsx --allocation shares.csv --seed {seed}",
    ):
        main(["fleets", *(str(demo_result.folder / word[1:]) if word[0] == "@" else word for word in command.split())])
    output = capsys.readouterr().out
    assert "risk-weighted visits" in output
    assert "Can they rank boats?" in output and "5 hulls moved from XAA to XGG" in output
    assert json.loads((tmp_path / "plan.xlsx.record.json").read_text())["rounds"][0]["seed"] == str(seed)
    assert pl.read_csv("shares.csv")["inspections"].sum() in (13, 14)


def test_dataset_pins_equal_hashes_of_tested_files(data):
    sources = pl.read_csv(data / "SOURCES.tsv", separator="\t")
    pins = pl.concat(
        pl.read_csv(SOURCES_DIRECTORY / f"{name}.tsv", separator="\t") for name in ("mcdonald2021", "ports")
    )
    tested = sources.select("commit", "path", repository="github_repo", hash="sha256:" + pl.col("sha256"))
    assert pins.join(tested, on=tested.columns, how="anti")["file"].to_list() == ["s1_training_final.csv"]

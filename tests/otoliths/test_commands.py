import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from leadline.cli import main
from leadline.demo import otoliths as demo


def test_main_scans_to_assessment_writes_each_output(training_table, batch, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    training_table.head(60).write_csv("aged.csv")
    batch.head(40).write_parquet("new.parquet")
    for command in (
        "init otoliths",
        "otoliths read aged.csv --wavenumbers 6000 4000 --out spectra.xlsx",
        "otoliths train spectra.xlsx --covariates length sex --model pls --repeats 1 --out model",
        "otoliths predict model new.parquet --budget 5 --out ages.csv",
        "otoliths agree double_reads.csv --reads first_read second_read --readers first_reader second_reader --out a",
        "otoliths error model/out_of_fold.csv --reads read_age predicted_age --where.held_out false --out e",
    ):
        main(command.split())
    assert "It uses spectra from 6000 to 4000, length (cm), sex." in capsys.readouterr().out
    assert pl.read_csv("ages.csv")["picked"].sum() == 5
    assert json.loads(Path("a/metrics.json").read_text())["reader_pairs"][0]["n"] == 2
    assert json.loads(Path("e/metrics.json").read_text())["simulated"]
    with pytest.raises(SystemExit, match="1"):
        main(["otoliths", "predict", "a", "new.parquet", "--out", "more.csv"])
    assert "is not a model directory" in capsys.readouterr().err


def test_main_help_imports_no_heavy_library():
    code = "import sys; from leadline.cli import main; main(['otoliths', 'train', '--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8", errors="replace").split()
    assert not {"numpy", "polars", "pydantic"} & set(loaded)


def test_run_demo_reports_drift_and_passed_check(tmp_path):
    result = demo.run_otoliths_demo(tmp_path, 0)
    assert all(path.is_file() for path in result.reports.values())
    assert result.predicted.summary["doubts"]["drifting"] == 20
    assert result.predicted.summary["judged"]["passed"]
    assert "The simulation knows the truth" in repr(result)

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from leadline import InputError, OutputError, SettingError, fleets
from leadline.fleets.simulation import vessels as simulation
from leadline.fleets.training.evaluation.conclusions import build_verdict

FLEETS = [("CHN", "squid_jigger", 0.6), ("TWN", "drifting_longlines", 0.4), ("ESP", "trawlers", 0.0)]


def make_scores(years=(2018,)):
    """Three fleets of 40, with MMSIs from 412000100, 412000200 and 412000300. Scores rise with the MMSI."""
    rows = [
        (str(412000000 + 100 * index + i), year, flag, gear, base_score + i // 2 / 50)
        for index, (flag, gear, base_score) in enumerate(FLEETS, 1)
        for i in range(40)
        for year in years
    ]
    frame = pl.DataFrame(rows, ["mmsi", "year", "flag", "gear", "score"], orient="row")
    return frame.with_columns(high_risk=pl.col("score") >= 0.7)


def make_cases(*suffixes, **columns):
    return pl.DataFrame({"mmsi": [str(412000000 + suffix) for suffix in suffixes], "reported": "2020-05-28", **columns})


def test_audit_metrics_equal_scikit_learn_reference(write):
    table, new_cases = make_scores(), make_cases(102, 120, 138, 139, 205, 230)
    training_cases = make_cases(110, 111, 210)
    summary = fleets.audit(
        table, cases=new_cases, training_cases=write(training_cases.drop("reported").write_csv())
    ).summary
    rows = table.join(training_cases, on="mmsi", how="anti").with_columns(
        case=pl.col("mmsi").is_in(new_cases["mmsi"].implode())
    )
    auc_by_flag = {
        flag: roc_auc_score(group["case"], group["score"])
        for (flag,), group in rows.filter(pl.col("flag") != "ESP").group_by("flag")
    }
    assert summary["auc"]["value"] == pytest.approx(roc_auc_score(rows["case"], rows["score"]))
    assert summary["within_fleet_auc"]["value"] == pytest.approx((4 * auc_by_flag["CHN"] + 2 * auc_by_flag["TWN"]) / 6)
    assert [fleet["auc"]["value"] for fleet in summary["fleets"]] == pytest.approx(
        [auc_by_flag["CHN"], auc_by_flag["TWN"]]
    )
    baseline_auc = roc_auc_score(rows["case"], rows["flag"].replace_strict({"CHN": 2, "TWN": 1, "ESP": 0}))
    assert summary["rules"]["gear_and_flag"]["auc"]["value"] == pytest.approx(baseline_auc)
    assert summary["rules"]["gear"]["lead"]["value"] == pytest.approx(summary["auc"]["value"] - baseline_auc)
    flagged = summary["fleets"][0]["flagged"]
    assert (flagged["count"], flagged["of"], flagged["base_rate"]) == (3, 4, pytest.approx(25 / 34))
    curve = summary["inspector"]["largest_fleet"]
    assert (curve["fleet"], curve["top_quarter"], curve["random_quarter"]) == ("CHN squid_jigger", 2, 1)


def test_audit_constant_scores_give_chance_auc():
    summary = fleets.audit(make_scores().with_columns(score=0.5), cases=make_cases(*range(100, 112))).summary
    assert summary["auc"]["value"] == summary["within_fleet_auc"]["value"] == 0.5
    assert summary["inspector"]["within_fleet"]["top_quarter"] == 3
    assert not summary["verdict"]["ranks_fleets"] and not summary["verdict"]["ranks_boats"]


def test_audit_excluded_cases_report_reason_without_identifiers(write, tmp_path, open_report):
    identity = write(
        "mmsi,imo,name,flag,gear\n412000101,9074729,Sea Star "
        "8,CHN,\n412000102,,Lucky,CHN,\n412000203,,LUCKY,TWN,\n412000104,8814940,North "
        "Wind,CHN,\n412000105,,Oceanic Co,CHN,\n634000001,9720354,Seiner,KEN,purse seine\n",
        "identity.csv",
    )
    reason_by_row = {
        ",IMO 9074729,,,,2021": None,
        ",,F/V SEA STAR No. 8,,,May 2022": "twice listed",
        ",,Lucky,,,2021": "ambiguous",
        ",,Lucky,Taiwan,,2021": None,
        ",,Blue Ocean Fishing Co. Ltd,,,2021": "a company",
        ",,Oceanic Co,,,2021": None,
        "999,,,,,2021": "not found",
        ",9147150,North Wind,,,2021": "not found",  # the hull of that name has another IMO number
        "412000107,9074728,,,,2021": None,  # a bad check digit, and a good MMSI
        ",9720354,,,,2021": "gear not covered",
        "634000002,,,,purse seiner,2021": "gear not covered",
        "412000106,,,,,2021": "no data that year",
        "412000108,,,,,2017-12-31": "no data that year",
        "412000110,,,,,2021": "already trained on",
    }
    table = make_scores((2017, 2018)).filter(~((pl.col("mmsi") == "412000106") & (pl.col("year") == 2018)))
    audited = fleets.audit(
        table,
        cases=write("\n".join(["mmsi,imo,name,flag,gear,reported", *reason_by_row])),
        identity=identity,
        training_cases=write("mmsi\n412000110\n", "old.csv"),
        out=tmp_path / "audit",
    )
    outcomes = pl.read_csv(tmp_path / "audit" / "cases.csv")
    assert outcomes["reason"].to_list() == list(reason_by_row.values())
    assert outcomes["matched_by"][0] == "imo" and "bad check digit" in outcomes["detail"][8]
    assert outcomes["detail"][11:13].to_list() == ["it has no score for 2018", "no year tested is before 2017"]
    assert audited.summary["compared_with"] == 120 - 4 - 3
    page = open_report(tmp_path / "audit")
    assert page.locator("h2").last.inner_text() == "Verdict" and page.locator("#s1 tbody tr").count() == 10
    for name in ("report.html", "metrics.json"):
        text = (tmp_path / "audit" / name).read_text("utf-8").lower()
        assert not any(word in text for word in ("4120001", "9074729", "lucky", "sea star"))


def test_audit_scores_from_report_year_or_later_are_unused():
    new_cases = make_cases(100, 101, 200)
    is_after_report = pl.col("mmsi").is_in(new_cases["mmsi"].implode()) & (pl.col("year") >= 2020)
    table = make_scores(range(2017, 2023)).with_columns(pl.col("score") + is_after_report)
    summary = fleets.audit(table, cases=new_cases).summary
    assert [period["period"] for period in summary["periods"]] == ["2019"] and summary["within_fleet_auc"][
        "value"
    ] < 0.05
    assert fleets.audit(table, cases=new_cases, years_before=9).summary["cases"]["rows"] == 9
    assert fleets.audit(table, cases=new_cases, year=2017).summary["periods"][0]["period"] == "2017"
    relisted = pl.concat([new_cases.with_columns(reported=pl.lit("2023")), new_cases])
    audited = fleets.audit(table, cases=relisted)
    assert audited.summary["auc"] == summary["auc"] and audited.cases["used"].to_list() == [False] * 3 + [True] * 3
    outcomes = fleets.audit(table, cases=new_cases.with_columns(year=pl.Series([2018, 2020, 2021]))).cases
    assert outcomes["used"].to_list() == [True, False, False]


def test_audit_tags_and_periods_give_subset_metrics():
    new_cases = make_cases(
        138, 139, 100, 101, 102, tag=["AIS gaps", "ais gaps; CBP", None, "CBP", None], source=list("aabcd")
    )
    table = make_scores(range(2016, 2020))
    summary = fleets.audit(table, cases=new_cases, years_before=4, periods=2019).summary
    auc_by_subset = {subset["left_out"]: subset["within_fleet_auc"] for subset in summary["without"]}
    assert list(auc_by_subset) == ["tagged ais gaps", "tagged cbp", "of the largest source"]
    assert auc_by_subset["tagged ais gaps"]["hulls"] == 3 and auc_by_subset["tagged ais gaps"]["value"] < 0.05
    assert [(subset["period"], subset["auc"]["cases"]) for subset in summary["periods"]] == [
        ("2016 to 2018", 15),
        ("2019", 5),
    ]


def test_audit_verdict_distinguishes_fleet_from_vessel_signal():
    def get_verdict(table, suffixes):
        verdict = fleets.audit(table, cases=make_cases(*suffixes)).summary["verdict"]
        return verdict["ranks_fleets"], verdict["ranks_boats"]

    equal_fleets = make_scores().with_columns(score=pl.col("score") - pl.col("score").min().over("flag"))
    top_vessels = [fleet + index for fleet in (100, 200, 300) for index in range(35, 40)]
    assert get_verdict(make_scores(), range(100, 140, 3)) == (True, False)
    assert get_verdict(make_scores(), range(128, 140)) == (True, True)
    assert get_verdict(equal_fleets, top_vessels) == (False, True)
    assert get_verdict(make_scores(), [139]) == (False, False)


def test_build_verdict_one_inconclusive_seed_does_not_rank_boats():
    summary = fleets.audit(make_scores(), cases=make_cases(*range(128, 140))).summary
    within_aucs = [summary["within_fleet_auc"], {"value": 0.58, "low": 0.45, "high": 0.7}]
    verdict = build_verdict(summary["auc"], summary["between_fleet_auc"], within_aucs, None, 0.7)
    assert not verdict["ranks_boats"] and "not shown" in verdict["boats"] and "0.58" in verdict["boats"]


def test_audit_reissued_mmsi_matches_hull_of_case_year(write):
    table = make_scores((2015, 2018)).with_columns(
        imo=pl.when(mmsi="412000100").then(pl.col("year").replace_strict({2015: "9074729", 2018: "8814940"}))
    )
    cases = pl.concat([make_cases(100).with_columns(reported=pl.lit(year)) for year in ("2016", "2019", "2025")])
    assert fleets.audit(table, cases=cases).cases["reason"].to_list() == [None, None, "ambiguous"]


def test_audit_single_vessel_fleet_is_not_named_or_compared(tmp_path):
    table = make_scores().with_columns(flag=pl.when(mmsi="412000139").then(pl.lit("VUT")).otherwise("flag"))
    summary = fleets.audit(table.drop("high_risk"), cases=make_cases(139), out=tmp_path).summary
    assert summary["auc"]["value"] > 0.99 and summary["within_fleet_auc"]["value"] is None
    assert "VUT" not in (tmp_path / "metrics.json").read_text() and summary["flagged"] is None


def test_audit_with_model_excludes_training_cases_and_adds_baselines(training_run, tmp_path):
    fleets.score(training_run.directory / "model", training_run.table, vessel_scores=tmp_path / "scores.csv")
    new_cases = simulation.simulate_cases(training_run.vessels, 40, 2025)
    fleets.audit(
        tmp_path / "scores.csv", cases=new_cases, model=training_run.directory / "model", out=tmp_path / "audit"
    )
    summary = json.loads((tmp_path / "audit" / "metrics.json").read_text())
    assert summary["cases"]["dropped"]["already trained on"] == len(new_cases.join(training_run.cases, on="mmsi")) > 0
    assert summary["auc"]["low"] > 0.6 and set(summary["rules"]) == {"gear", "gear_and_flag"}
    assert np.sum(summary["distributions"]["their_fleets"]) == pytest.approx(1, abs=1e-3)
    with pytest.raises(OutputError, match="contains a model"):
        fleets.audit(tmp_path / "scores.csv", cases=new_cases, out=training_run.directory / "model")


def test_audit_no_testable_case_raises(tmp_path):
    with pytest.raises(InputError, match="not found: 1"):
        fleets.audit(make_scores(), cases=make_cases(999), out=tmp_path / "audit")
    with pytest.raises(InputError, match="whole fleet"):
        fleets.audit(make_scores().head(2), cases=make_cases(100, 101), out=tmp_path / "audit")
    with pytest.raises(InputError, match=r"row 1, column 'reported': 'soon' is not a date"):
        fleets.audit(make_scores(), cases=make_cases(100).with_columns(reported=pl.lit("soon")))
    assert not (tmp_path / "audit").exists()


def test_import_commands_without_forest_does_not_import_numba():
    script = "import sys; from leadline import fleets; fleets.audit, fleets.ports, fleets.plan, fleets.identity"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'numba' not in sys.modules"], check=True)


def test_audit_model_and_training_cases_raises(training_run):
    with pytest.raises(SettingError, match="mutually exclusive"):
        fleets.audit(make_scores(), cases=make_cases(100), model=training_run.trained, training_cases=make_cases(101))

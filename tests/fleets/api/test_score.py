import shutil
from pathlib import Path

import polars as pl
import pytest

from leadline import ModelError, OutputError, fleets
from leadline.fleets.io.definitions_file import write_definitions


@pytest.fixture
def run_score(training_run, tmp_path):
    def run_score(table=training_run.table, **options):
        return fleets.score(training_run.directory / "model", table, vessel_scores=tmp_path / "vessels.csv", **options)

    return run_score


def test_score_without_vessel_scores_writes_only_fleets(training_run, tmp_path):
    scored = fleets.score(training_run.directory / "model", training_run.table, out=tmp_path / "fleets.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["fleets.csv"] and scored.vessel_scores is None
    table = pl.read_csv(tmp_path / "fleets.csv")
    assert table.columns == ["flag", "gear", "year", "vessels", "high_risk_share", "low", "high", "simulated"]
    assert table["vessels"].sum() == 1200 and "700100" not in repr(scored)
    assert table.select(pl.col("high_risk_share").is_between("low", "high").all()).item()
    shares = dict(table.filter(year=2022).select(pl.col("flag") + pl.col("gear"), "high_risk_share").rows())
    assert shares["XAAsquid_jigger"] > 0.5 and shares["XDDtrawlers"] == 0


def test_score_vessel_scores_have_no_variables_and_match_fleet_shares(run_score, training_run):
    scored = run_score()
    scores = scored.vessel_scores
    assert scores.columns == ["mmsi", "year", "flag", "gear", "score", "high_risk", "simulated", "caution"]
    assert "cannot show" in scores["caution"][0]
    shares = scores.group_by("flag", "gear", "year").agg(pl.col("high_risk").mean())
    joined = scored.table.join(shares, on=["flag", "gear", "year"])
    assert len(joined) == 18 and (joined["high_risk"] - joined["high_risk_share"]).abs().max() < 1e-6
    assert fleets.score(training_run.trained.model, training_run.table).table.equals(scored.table)


def test_score_training_cases_get_out_of_fold_scores(run_score, training_run):
    cases = training_run.table.filter(year=2022).join(training_run.cases, on="mmsi", how="semi")
    out_of_fold = run_score(cases).vessel_scores["score"]
    in_sample = run_score(cases.with_columns(mmsi="9" + pl.col("mmsi"))).vessel_scores["score"]
    assert (in_sample - out_of_fold).mean() > 0.03
    squid = next(gear for gear in training_run.trained.summary["gears"] if gear["gear"] == "squid_jigger")
    assert out_of_fold.filter(cases["gear"] == "squid_jigger").median() == pytest.approx(squid["median_case"])


def test_score_unseen_year_flag_or_missing_characteristics_succeeds(run_score, training_run):
    latest = training_run.table.filter(year=2022)
    unseen_year = run_score(latest.with_columns(year=2031))
    assert unseen_year.vessel_scores["score"].equals(run_score(latest).vessel_scores["score"])
    assert "2031" in unseen_year.summary["warnings"][0]
    unseen_flag = run_score(
        latest.filter(gear="squid_jigger").with_columns(flag=pl.lit("Kenya")).drop("length_m", "tonnage_gt")
    )
    assert unseen_flag.table["flag"].to_list() == ["KEN"] and unseen_flag.table["high_risk_share"][0] > 0.3


def test_score_unseen_gear_is_set_aside(run_score, training_run):
    scored = run_score(training_run.table.with_columns(pl.col("gear").replace("purse_seines", "pots")))
    assert set(scored.set_aside["reason"]) == {"gear not covered"} and "XEE" not in scored.table["flag"]


def test_score_missing_behaviour_variable_raises_unless_allowed(run_score, training_run):
    for table in (training_run.table.drop("fishing_hours"), training_run.table.with_columns(fishing_hours=None)):
        with pytest.raises(ModelError, match="no values for fishing_hours"):
            run_score(table)
        assert "fishing_hours (1,200)" in run_score(table, allow_missing=True).summary["warnings"][0]


@pytest.mark.usefixtures("small_forests")
def test_score_other_definitions_raises_unless_allowed(run_score, training_run, tmp_path):
    table = Path(shutil.copy(training_run.directory / "vessel_years.csv", tmp_path))
    write_definitions({"hours": {"source": "positions", "method": "", "basis": "a rule"}}, table)
    with pytest.raises(ModelError, match="--allow-other-definitions"):
        run_score(table)
    assert "a rule" in run_score(table, allow_other_definitions=True).summary["warnings"][0]
    fleets.train(table, cases=training_run.directory / "cases.csv", out=tmp_path / "model")
    assert fleets.score(tmp_path / "model", table).summary["warnings"] == []
    with pytest.raises(ModelError, match="trained: a rule"):
        fleets.score(tmp_path / "model", training_run.table)


def test_score_compare_reports_agreement_on_common_rows(run_score, training_run, write):
    other_table = training_run.table.filter(year=2022).with_columns(
        pl.col("fishing_hours") * 2, pl.col("hours").reverse()
    )
    comparison = run_score(compare=write(other_table.write_csv())).summary["comparison"]
    variables = {agreement["variable"]: agreement for agreement in comparison["variables"]}
    assert comparison["vessel_years"] == 600 and 0.9 < comparison["correlation"] < 1
    assert variables["fishing_hours"]["other_mean"] == pytest.approx(2 * variables["fishing_hours"]["mean"])
    assert variables["fishing_hours"]["rank_correlation"] > 0.999 > 0.2 > variables["hours"]["rank_correlation"]


def test_score_simulated_model_rejects_real_data(run_score, training_run):
    with pytest.raises(ModelError, match="simulated"):
        run_score(training_run.table.drop("simulated"))


def test_score_failed_write_leaves_no_table(run_score, tmp_path):
    (tmp_path / "taken").write_text("")
    with pytest.raises(OutputError):
        run_score(out=tmp_path / "taken" / "fleets.csv")
    assert not (tmp_path / "vessels.csv").exists()

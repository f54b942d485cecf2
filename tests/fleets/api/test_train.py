import json
from string import ascii_uppercase

import numpy as np
import polars as pl
import pytest

from leadline import InputError, OutputError, SettingError, fleets
from leadline.fleets.simulation import vessels as simulation
from leadline.fleets.training import sensitivity, trainer
from leadline.fleets.training.bagged_forest import ForestSize

pytestmark = pytest.mark.usefixtures("small_forests")


@pytest.fixture
def run_train(training_run, tmp_path):
    def run_train(table=training_run.table, cases=training_run.cases, **options):
        if cases is not None:
            cases.write_csv(tmp_path / "cases.csv")
            options["cases"] = tmp_path / "cases.csv"
        return fleets.train(table, **options)

    return run_train


@pytest.fixture
def recorded_samples(monkeypatch):
    """Record the rows, with their folds, of each run that includes the listed years."""
    samples, build_sample = [], sensitivity.TrainingData.build_sample

    def record_sample(data, config):
        rows, x = build_sample(data, config)
        samples.extend([rows.with_columns(pl.col(pl.Enum).cast(pl.String))] * config.include_listed_years)
        return rows, x

    monkeypatch.setattr(sensitivity.TrainingData, "build_sample", record_sample)
    return samples


def test_train_default_options_writes_complete_report_without_identifiers(training_run, open_report):
    directory = training_run.directory / "model"
    summary = json.loads((directory / "metrics.json").read_text())
    assert summary["cases"] == {"rows": 20, "hulls": 20, "sources": 10, "other_years": 20, "years_listed": False}
    assert summary["auc"]["low"] > 0.6 and summary["verdict"]["ranks_fleets"]
    assert summary["within_fleet_auc"]["low"] < 0.5 < summary["within_fleet_auc"]["high"]
    robustness = [(run["years_before"], run["traits"], run["cases"]) for run in summary["robustness"]]
    assert robustness == [(1, True, 20), (1, False, 20), (2, True, 40), (2, False, 40)]
    assert [entry["left_out"] for entry in summary["without"]] == ["tagged ais gaps", "of the largest source"]
    assert [run["seed"] for run in summary["seeds"]] == [0, 1, 2, 3, 4]
    assert sum(entry["impurity"] for entry in summary["importances"]) == pytest.approx(1)
    assert sum(entry["recall"]["count"] for entry in summary["by_fleet"]) == summary["recall"]["count"]
    text = open_report(directory).inner_text("main")
    assert all(phrase in text for phrase in ("simulated", "Can they rank boats?", "Gear-and-flag rule", "Five seeds"))
    for name in ("report.html", "metrics.json", "model.json"):
        assert not any(mmsi in (directory / name).read_text("utf-8") for mmsi in training_run.cases["mmsi"])


def test_train_shared_source_or_hull_uses_one_fold(run_train, training_run, recorded_samples):
    # The first hull is listed again by the last source, which links the two sources.
    relisted = training_run.cases.head(1).with_columns(source=pl.lit(training_run.cases["source"][-1].upper()))
    assert run_train(cases=pl.concat([training_run.cases, relisted]), years_before=2).summary["folds"] == 9
    sources = training_run.cases.select("source", hull="mmsi-" + pl.col("mmsi"))
    for rows in recorded_samples:
        assert rows.group_by("hull").agg(pl.col("fold").n_unique())["fold"].max() == 1
        folds = rows.join(sources, on="hull").group_by("source").agg(pl.col("fold").unique()).sort("source")
        assert folds["fold"].list.len().max() == 1
        assert folds["fold"][0][0] == folds.filter(source=training_run.cases["source"][-1])["fold"][0][0]


def test_train_variable_identifying_source_gives_no_auc_gain(run_train, training_run):
    """A model trained on other cases of the same source would identify a case by its length."""
    rng = np.random.default_rng(0)
    vessels = training_run.vessels.with_columns(flag=pl.lit("XAA"), gear=pl.lit("trawlers"))
    cases = vessels.sample(60, seed=0, shuffle=True).select("mmsi", source=pl.int_range(60) // 6, reported=2023)
    variables = {name: rng.random(610) for name in ("length_m", "tonnage_gt", "hours")}
    group = pl.coalesce(pl.col("source") + 600, pl.int_range(600))
    vessels = vessels.join(cases, on="mmsi", how="left", maintain_order="left").select(
        "mmsi", "flag", "gear", ship=group
    )
    table = vessels.with_columns(**{name: values[vessels["ship"]] for name, values in variables.items()}, year=2022)
    grouped_auc = run_train(table, cases).summary["auc"]["value"]
    ungrouped_summary = run_train(table, cases.drop("source")).summary
    assert grouped_auc < 0.7 and ungrouped_summary["auc"]["value"] > grouped_auc + 0.2
    assert "name no source" in ungrouped_summary["warnings"][0]


def test_train_rare_flag_ignores_cases_of_other_rare_flags(monkeypatch):
    """The vessels differ only in their flags. Twenty small flags have a case each, and XZZ has none."""
    flags = [*(f"XA{letter}" for letter in "ABC" * 600), *(f"XB{letter}" for letter in ascii_uppercase[:20] * 6)]
    table = pl.DataFrame({"flag": [*flags, *["XZZ"] * 10]}).with_row_index("mmsi", 1)
    table = table.with_columns(year=2022, gear=pl.lit("trawlers"))
    cases = pl.concat([table.head(6), table.slice(1800, 20)]).select("mmsi", source="mmsi", year="year")

    monkeypatch.setitem(trainer.FINAL_FOREST_SIZES, "paper", ForestSize(20, 10))

    def compute_score_excess(**options):
        model = fleets.train(table, cases=cases, **options).model
        scores = table.with_columns(
            score=model.forest.predict(model.metadata.encoder.transform(table, model.metadata.columns))
        )
        return scores.filter(flag="XZZ")["score"].mean() - scores.head(1800)["score"].mean()

    assert abs(compute_score_excess()) < 0.05 and compute_score_excess(method="paper") > 0.4


def test_train_within_fleet_signal_is_detected(run_train, training_run):
    is_case = pl.col("mmsi").is_in(training_run.cases["mmsi"].implode())
    summary = run_train(training_run.table.with_columns(pl.col("hours") * (1 + 3 * is_case))).summary
    assert summary["verdict"]["ranks_boats"] and summary["importances"][0]["variable"] == "hours"
    assert max(summary["importances"], key=lambda importance: importance["auc_lost"])["variable"] == "hours"


def test_train_published_layout_needs_no_case_list(run_train, training_run, write):
    case_columns = training_run.cases.with_row_index("fldb_vessel_id").select(
        "mmsi", "fldb_vessel_id", source_id="source"
    )
    table = training_run.table.join(case_columns, on="mmsi", how="left")
    is_case = pl.col("source_id").is_not_null()
    table = table.with_columns(
        years_until_caught=pl.when(is_case).then(2023 - pl.col("year")), offender=is_case.cast(int), foc=False, iuu=0
    )
    published = run_train(write(table.write_csv(null_value="NA")), None)
    assert published.summary["cases"] == training_run.trained.summary["cases"]
    assert published.model.metadata.columns == training_run.trained.model.metadata.columns
    assert published.summary["dropped_columns"]["foc"] == "near constant"
    extra_cases = simulation.simulate_cases(training_run.vessels.join(case_columns, on="mmsi", how="anti"), 5, 2022)
    assert run_train(table, extra_cases).summary["cases"]["hulls"] == 25


def test_train_listed_years_and_shared_vessel_id_labels_one_hull(run_train, training_run):
    cases = training_run.cases.drop("reported").join(pl.DataFrame({"year": [2021, 2022, 2030]}), how="cross")
    first, second = training_run.cases["mmsi"][:2]
    trained = run_train(cases=cases.with_columns(fldb_vessel_id=pl.col("mmsi").replace(second, first)))
    assert (trained.summary["cases"]["rows"], trained.summary["cases"]["hulls"]) == (40, 19)
    assert trained.set_aside["reason"].to_list() == ["no data that year"] * 20


def test_train_identity_records_link_transponders_of_one_hull(run_train, training_run, tmp_path, recorded_samples):
    old_mmsi, new_mmsi = training_run.cases["mmsi"][0], "700999999"
    table = training_run.table.with_columns(
        mmsi=pl.when(mmsi=old_mmsi, year=2022).then(pl.lit(new_mmsi)).otherwise("mmsi")
    )
    pl.DataFrame({"mmsi": [old_mmsi, new_mmsi], "imo": "9074729"}).write_csv(tmp_path / "identity.csv")
    assert run_train(table).summary["cases"]["hulls"] == 19
    assert run_train(table, identity=tmp_path / "identity.csv").summary["cases"]["hulls"] == 20
    assert recorded_samples[-1].filter(hull="imo-9074729")["year"].to_list() == [2022]


def test_train_other_row_order_spelling_and_jobs_gives_same_model(run_train, training_run, write):
    expected = run_train(seed=3, jobs=1)
    reformatted = training_run.table.sample(fraction=1, shuffle=True, seed=0).with_columns(
        pl.col("flag").str.to_lowercase(), pl.col("gear").replace("drifting_longlines", "Long-liner")
    )
    text = pl.concat([reformatted, reformatted.head(9)]).rename(str.upper).write_csv(separator=";", decimal_comma=True)
    actual = run_train(
        write(f"Export of 3 May\n\n{text}", encoding="utf-16"), training_run.cases.reverse(), seed=3, jobs=2
    )
    assert actual.set_aside["reason"].to_list() == ["repeats an earlier row"] * 9
    for name in ("auc", "within_fleet_auc", "threshold", "seeds"):
        assert actual.summary[name] == expected.summary[name]
    np.testing.assert_array_equal(actual.model.forest.threshold, expected.model.forest.threshold)
    assert run_train(seed=4).summary["auc"] != expected.summary["auc"]


def test_train_include_exclude_and_gears_select_variables_and_rows(run_train, training_run):
    table = training_run.table.with_columns(pl.Series("Days (a=b)", np.arange(1200) % 7), owner_id=1)
    trained = run_train(table, include="Days (a=b)", exclude=["FLAG", "hours"], gears=["longlines", "squid jigger"])
    variables = trained.model.metadata.variables
    assert "Days (a=b)" in variables and not {"flag", "hours", "owner_id"} & set(variables)
    assert set(trained.set_aside["reason"]) >= {"another gear"}
    assert set(fleets.score(trained.model, table).table["gear"]) == {"drifting_longlines", "squid_jigger"}
    for options in ({"include": "mmsi"}, {"include": "offender"}, {"exclude": "horsepower"}, {"gears": "pots"}):
        with pytest.raises(SettingError):
            run_train(**options)


def test_train_paper_method_and_fixed_threshold_are_applied(run_train, monkeypatch):
    monkeypatch.setitem(trainer.FOLD_FOREST_SIZES, "paper", ForestSize(5, 4))
    trained = run_train(method="paper", threshold=0.57)
    assert len(trained.model.forest.roots) == 100_000 and trained.model.metadata.threshold == 0.57


@pytest.mark.parametrize(("case_count", "vessel_count"), [(3, 23), (4, 40), (150, 400)])
def test_train_extreme_case_counts_succeeds(run_train, tmp_path, case_count, vessel_count):
    fleet = simulation.simulate_vessels(vessel_count)
    cases = simulation.simulate_cases(fleet, case_count, 2023).with_columns(source=pl.lit("One report"))
    summary = run_train(simulation.simulate_vessel_years(fleet, range(2022, 2023)), cases, out=tmp_path / "m").summary
    assert summary["cases"]["hulls"] == case_count and "one source" in " ".join(summary["warnings"])


def test_train_insufficient_data_raises_and_writes_nothing(run_train, training_run, tmp_path):
    only_cases = training_run.table.join(training_run.cases, on="mmsi", how="semi")
    one_fleet = training_run.table.select("mmsi", year=2022, flag=pl.lit("XAA"), gear=pl.lit("trawlers"))
    arguments_by_message = {
        "marks no row": {"cases": None},
        "2 reported hulls": {"cases": training_run.cases.head(2)},
        "0 reported hulls": {"cases": training_run.cases.with_columns(mmsi=pl.lit("1"))},
        "0 unlabelled hulls": {"table": only_cases},
        "No variable varies": {"table": one_fleet},
        "neither 'reported'": {"cases": training_run.cases.drop("reported")},
        "is below 0": {"table": training_run.table.with_columns(hours=-999)},
        "is not a year": {"table": training_run.table.with_columns(pl.col("year") + 0.5)},
        "no gear: 1,200": {"table": training_run.table.with_columns(gear=pl.lit("unknown"))},
    }
    for message, arguments in arguments_by_message.items():
        with pytest.raises(InputError, match=message):
            run_train(**arguments, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()
    with pytest.raises(OutputError, match="already an input"):
        run_train(set_aside=tmp_path / "cases.csv")


def test_train_subsampled_sensitivity_runs_keep_cases_and_main_run(training_run, monkeypatch):
    inputs = {"table": training_run.directory / "vessel_years.csv", "cases": training_run.directory / "cases.csv"}
    full = fleets.train(**inputs).summary
    monkeypatch.setattr("leadline.fleets.training.sensitivity.MAX_SENSITIVITY_ROWS", full["rows"] // 2)
    subsampled = fleets.train(**inputs).summary
    assert full["side_run_rows"] == full["rows"]
    assert subsampled["side_run_rows"] == pytest.approx(full["rows"] / 2, rel=0.2)
    assert subsampled["seeds"][0] == full["seeds"][0] and subsampled["auc"] == full["auc"]
    for actual, expected in zip(subsampled["seeds"][1:], full["seeds"][1:], strict=True):
        assert actual["cases"] == expected["cases"]
        assert actual["auc"]["value"] == pytest.approx(expected["auc"]["value"], abs=0.05)

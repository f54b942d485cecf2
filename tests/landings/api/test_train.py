import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from leadline import InputError, ModelError, SettingError, landings
from leadline.landings.training import trainer
from leadline.landings.training.cross_validation import Sample

FAST_OPTIONS = {"max_steps": 2, "tuning_rounds": 1}


def make_table(count=400, seed=0):
    """Return a prepared table with no recipe, in which only sablefish separates the zones."""
    rng = np.random.default_rng(seed)
    is_federal = rng.random(count) < 0.5
    return pl.DataFrame(
        {
            "ticket": [f"{seed}-{i}" for i in range(count)],
            "label": np.where(is_federal, "Federal", "STATE"),
            "Sablefish": rng.lognormal(np.where(is_federal, 6, 3)),
            "Lingcod": rng.lognormal(3, size=count),
            "Flag Rockfish": rng.lognormal(3, size=count),
        }
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    leak = (pl.col("label") == "Federal").cast(pl.Int8)
    leaks = dict.fromkeys(["vessel_length", "priorViolations", "Revenue", "HP", "has_permit"], leak)
    frame = make_table().sort("label").with_row_index("line").with_columns(**leaks, remark=pl.col("label"))
    directory = tmp_path_factory.mktemp("model")
    return landings.train(frame, out=directory, exclude="lingcod", seed=3, **FAST_OPTIONS), directory


def test_train_leaking_columns_are_not_candidates(trained):
    summary = trained[0].summary
    assert summary["candidates"] == ["Flag Rockfish", "Sablefish"]
    assert {"line", "vessel_length", "priorViolations", "revenue", "remark"} < set(summary["carried"])
    assert summary["models"]["boosting"]["steps"][0]["variable"] == "Sablefish"


def test_train_with_out_writes_model_and_provenance(trained):
    result, directory = trained
    assert {path.name for path in directory.iterdir()} == {
        "model.json",
        "arrays.safetensors",
        "metrics.json",
        "report.html",
    }
    manifest = json.loads((directory / "model.json").read_text())
    assert (manifest["format_version"], manifest["seed"], manifest["simulated"]) == (1, 3, False)
    assert manifest["settings"]["exclude"] == ["lingcod"]
    assert len(manifest["data_sha256"]) == 64
    assert json.loads((directory / "metrics.json").read_text())["test"] == result.summary["test"]


def test_score_model_without_recipe_accepts_only_prepared_tables(trained, write):
    assert landings.score(trained[1], make_table(seed=1), false_flag_rate=0.02).table["likely_federal"].any()
    with pytest.raises(ModelError, match="raw weights"):
        landings.score(trained[1], write("ticket,date,species,weight_kg\n1,2024-01-02,Sablefish,500\n"))


def test_train_same_seed_gives_same_model_for_any_jobs_and_row_order():
    first = landings.train(make_table(), jobs=1, **FAST_OPTIONS)
    second = landings.train(make_table().reverse(), jobs=2, **FAST_OPTIONS)
    assert first.summary == second.summary
    assert first.model.provenance == second.model.provenance
    assert landings.train(make_table(), seed=1, **FAST_OPTIONS).summary["test"] != first.summary["test"]


def test_train_random_trip_labels_gives_chance_auc():
    trips = make_table(800).with_columns(pl.col("label").shuffle(1), trip=pl.col("ticket"))
    split = pl.concat([trips.with_columns(pl.col("ticket") + f"/{i}") for i in range(4)])
    auc = landings.train(split, **FAST_OPTIONS).summary["test"]["auc"]
    assert 0.35 < auc["value"] < 0.65  # it would be near 1 if a trip's tickets were split across folds


@pytest.mark.parametrize("column", ["year", "port"])
def test_train_held_out_values_are_absent_from_search_and_fit(monkeypatch, column):
    searched, fitted = [], []
    select_models, predict_splits = trainer.select_models, Sample.predict_splits

    def record_selection(sample, config):
        selections = select_models(sample, config)
        searched.append((selections["forest"].trial, set(sample.landings.tickets[column])))
        return selections

    def record_splits(sample, tasks, description):
        if description.startswith("Holding out"):
            values = sample.landings.tickets[column]
            fitted.extend(
                (trial, set(values.filter(train)), set(values.filter(test)))
                for trial, splits in tasks
                for train, test in splits
            )
        return predict_splits(sample, tasks, description)

    monkeypatch.setattr(trainer, "select_models", record_selection)
    monkeypatch.setattr(Sample, "predict_splits", record_splits)
    frame = make_table().with_columns((2020 + pl.int_range(400) % 4).alias(column))
    assert landings.train(frame, **FAST_OPTIONS).summary[f"{column}s_held_out"]["n"] == 400
    overlaps = [
        (search_values | train) & test
        for trial, train, test in fitted
        for selected, search_values in searched
        if selected is trial
    ]
    assert overlaps == [set()] * 4


def test_train_test_table_excludes_training_tickets(tmp_path):
    pl.concat([make_table(100, seed=1), make_table().head(50)]).write_csv(tmp_path / "test.csv")
    result = landings.train(make_table(), test=tmp_path / "test.csv", **FAST_OPTIONS)
    assert (result.summary["test"]["n"], len(result.model.out_of_fold.is_federal)) == (100, 400)
    make_table().write_csv(tmp_path / "test.csv")
    with pytest.raises(InputError, match="not in the training data"):
        landings.train(make_table(), test=tmp_path / "test.csv")


def make_lines(small_weights_matter):
    frame = make_table(300).with_columns(
        pl.col("Sablefish").log().clip(0.1, 9.9) if small_weights_matter else "Sablefish"
    )
    frame = frame.with_columns(
        pl.col("Lingcod", "Flag Rockfish") + 10, pl.col("Sablefish") + (0 if small_weights_matter else 10)
    )
    return frame.unpivot(index=["ticket", "label"], variable_name="species", value_name="weight_kg").with_columns(
        date=20240102
    )


@pytest.mark.parametrize(("small_weights_matter", "limit"), [(True, 0), (False, 10)])
def test_train_min_species_kg_is_zero_only_if_small_weights_are_informative(small_weights_matter, limit):
    assert landings.train(make_lines(small_weights_matter), **FAST_OPTIONS).model.metadata.min_species_kg == limit


def test_train_all_variables_informative_keeps_all():
    weights = np.random.default_rng(0).lognormal(3, size=(600, 8))
    score = np.log(weights).sum(axis=1)
    frame = pl.DataFrame(weights, schema=[f"fish {letter}" for letter in "abcdefgh"])
    frame = frame.with_columns(ticket=pl.int_range(600), label=np.where(score > np.median(score), "federal", "state"))
    assert {model["kept"] for model in landings.train(frame, **FAST_OPTIONS).summary["models"].values()} == {"all"}


def test_train_column_mapping_is_reused_by_score():
    renamed = make_lines(False).rename({"weight_kg": "Net wt", "species": "Fish"})
    model = landings.train(renamed, columns={"weight_lb": "Net wt", "species": "Fish"}, **FAST_OPTIONS).model
    in_kg = make_lines(False).with_columns(pl.col("weight_kg") * 0.45359237)
    assert landings.score(model, renamed).table.equals(landings.score(model, in_kg).table)


def test_train_paper_method_selects_published_estimators(tmp_path):
    frame = make_table(300).drop("Flag Rockfish")
    models = landings.train(frame, method="paper", tuning_rounds=1, out=tmp_path).summary["models"]
    assert [model["kind"] for model in models.values()] == ["random_forest", "gradient_boosting"]
    for model in models.values():
        assert [step["variable"] for step in model["steps"]] == ["Sablefish", "Lingcod"]
        assert "Sablefish" in model["variables"] and 50 <= model["settings"]["n_estimators"] <= 999
    scored = landings.score(tmp_path, make_table(seed=1)).table
    assert ((scored["p_federal"] > 0.5) == (scored["label"] == "federal")).mean() > 0.85


@pytest.mark.parametrize(
    ("frame", "options", "error", "message"),
    [
        (make_table().drop("label"), {}, InputError, "No ticket has a label"),
        (make_table(25), {}, InputError, "at least 20 separate trips"),
        (make_table().with_columns(label=1), {}, InputError, "is not 'federal' or 'state'"),
        (make_table().select("ticket", "label", cod=1), {}, InputError, "No variable differs"),
        (make_table(), {"exclude": "Sabelfish"}, SettingError, "not a column"),
        (make_table(), {"false_flag_rate": 3}, SettingError, "--false-flag-rate"),
    ],
)
def test_train_invalid_input_raises_and_writes_nothing(tmp_path, frame, options, error, message):
    with pytest.raises(error, match=message):
        landings.train(frame, out=tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_train_prepared_results_equals_prepared_files(tmp_path):
    lines = make_lines(False)
    is_test = pl.col("ticket").str.ends_with("0")
    training = landings.prepare(lines.filter(~is_test), out=tmp_path / "train.csv")
    test = landings.prepare(lines.filter(is_test), out=tmp_path / "test.csv")
    expected = landings.train(
        tmp_path / "train.csv", test=tmp_path / "test.csv", out=tmp_path / "model", **FAST_OPTIONS
    )
    actual = landings.train(training, test=test, **FAST_OPTIONS)
    assert actual.model.metadata.profile.recipe == training.recipe
    assert (actual.model.metadata, actual.model.provenance) == (expected.model.metadata, expected.model.provenance)
    assert actual.summary | {"notes": []} == expected.summary | {"notes": []}
    assert landings.score(actual.model, test).table.equals(
        landings.score(tmp_path / "model", tmp_path / "test.csv").table
    )


@pytest.mark.parametrize("library", [pl, pd], ids=["polars", "pandas"])
def test_train_test_as_frame_is_evaluated(library):
    test = library.DataFrame(make_table(100, seed=1).to_dict(as_series=False))
    assert landings.train(make_table(), test=test, **FAST_OPTIONS).summary["test"]["n"] == 100


def test_to_html_trained_result_equals_written_report(trained):
    result, directory = trained
    assert result.to_html() == (directory / "report.html").read_text("utf-8")

"""Data frames and results as table arguments give the same answers as files."""

import dataclasses
import pickle
from functools import partial

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import ModelError, fleets
from leadline.demo import fleets as demo

pytestmark = pytest.mark.usefixtures("small_forests")


def select_metrics(result):
    """Return the summary without the entries that have file names or row numbers, which count a file's header."""
    return {key: value for key, value in result.summary.items() if key not in ("notes", "warnings", "dropped")}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The directory of the demo's files."""
    return demo.run_fleets_demo(tmp_path_factory.mktemp("demo"), 0).folder


def test_results_as_arguments_equal_route_through_files(inputs, tmp_path):
    def run_workflow(select):
        """`select(result, path)` chooses how each step's output is passed to the next."""
        table, model, ratings, scores = (tmp_path / name for name in ("table.csv", "model", "fleets.csv", "scores.csv"))
        references = {"ports": inputs / "ports.csv", "vessels": inputs / "vessels.csv", "eez": inputs / "eez.gpkg"}
        features = select(fleets.features(inputs / "positions", out=table, jobs=1, **references), table)
        identity = select(fleets.identity(inputs / "identity.csv", out=tmp_path / "identity"), tmp_path / "identity")
        trained = fleets.train(features, cases=inputs / "cases.csv", identity=identity, out=model)
        outputs = select({}, {"out": ratings, "vessel_scores": scores})
        scored = fleets.score(select(trained, model), features, identity=identity, compare=features, **outputs)
        audit_options = {
            "cases": inputs / "later_cases.csv",
            "model": select(trained.model, model),
            "identity": identity,
        }
        audited = fleets.audit(select(scored, scores), **audit_options)
        ports = fleets.ports(inputs / "events/port_visits.csv", fleets=select(scored, ratings), identity=identity)
        planned = fleets.plan(
            select(scored, ratings), inputs / "arrivals.csv", inspections=9, seed=1, identity=identity
        )
        return trained, scored, audited, ports, planned

    expected, actual = run_workflow(lambda result, path: path), run_workflow(lambda result, path: result)
    assert actual[0].model.metadata == expected[0].model.metadata and actual[0].model.metadata.definitions
    assert actual[0].model.provenance == expected[0].model.provenance
    assert actual[1].vessel_scores is None
    for actual_result, expected_result in zip(actual, expected, strict=True):
        assert select_metrics(actual_result) == select_metrics(expected_result)
        if hasattr(expected_result, "table"):
            assert_frame_equal(actual_result.table, expected_result.table)


def test_score_features_result_has_its_definitions_checked(inputs):
    features = fleets.features(inputs / "positions", vessels=inputs / "vessels.csv", jobs=1)
    model = fleets.train(features, cases=inputs / "cases.csv").model
    with pytest.raises(ModelError, match="defines variables differently"):
        fleets.score(model, features.table)
    with pytest.raises(ModelError, match="defines variables differently"):
        model.predict(dataclasses.replace(features, definitions={}))
    assert len(model.predict(features)) == features.table["gear"].count()


@pytest.mark.parametrize(
    "read_csv", [partial(pl.read_csv, infer_schema_length=None), pd.read_csv], ids=["polars", "pandas"]
)
def test_frames_as_table_arguments_equal_paths(inputs, read_csv):
    def run_commands(load):
        table, cases, identity, ratings = map(load, ("vessel_years", "cases", "identity", "fleets"))
        score_options = {"identity": [identity], "compare": table, "allow_other_definitions": True}
        port_options = {"ports": load("ports"), "psma": load("psma"), "identity": identity}
        return [
            fleets.identity([identity, identity]),
            fleets.train(table, cases=cases, identity=identity),
            fleets.score(inputs / "model", table, **score_options),
            fleets.audit(load("vessel_scores"), cases=load("later_cases"), training_cases=cases, identity=identity),
            fleets.ports(load("events/port_visits"), fleets=ratings, **port_options),
            fleets.plan(ratings, load("arrivals"), inspections=9, seed=1, identity=identity),
        ]

    expected = run_commands(lambda name: inputs / f"{name}.csv")
    actual = run_commands(lambda name: read_csv(inputs / f"{name}.csv"))
    for actual_result, expected_result in zip(actual, expected, strict=True):
        assert select_metrics(actual_result) == select_metrics(expected_result)
        if hasattr(expected_result, "table"):
            assert_frame_equal(actual_result.table, expected_result.table)


def test_to_html_without_out_equals_written_report(inputs, tmp_path):
    for command in (
        partial(fleets.identity, inputs / "identity.csv"),
        partial(fleets.train, inputs / "vessel_years.csv", cases=inputs / "cases.csv"),
        partial(fleets.audit, inputs / "vessel_scores.csv", cases=inputs / "later_cases.csv"),
        partial(fleets.ports, inputs / "events/port_visits.csv", fleets=inputs / "fleets.csv"),
    ):
        command(out=(directory := tmp_path / command.func.__name__))
        assert pickle.loads(pickle.dumps(command())).to_html() == (directory / "report.html").read_text("utf-8")

from dataclasses import replace

import pandas as pd
import polars as pl
import pytest

from leadline import InputError, ModelError, OutputError, SettingError, landings


@pytest.fixture(scope="module")
def model(fishery):
    return landings.load_model(fishery / "model")


@pytest.fixture(scope="module")
def lines(fishery):
    return pl.read_csv(fishery / "new_tickets.csv")


def score_one_ticket(model, port, catch, **options):
    frame = pl.DataFrame({"species": list(catch), "weight_kg": list(catch.values())})
    frame = frame.with_columns(ticket=1, date=20240601, port=pl.lit(port, pl.String), simulated=True)
    return landings.score(model, frame, **options).table.row(0, named=True)


def test_score_simulated_year_gives_consistent_columns(scored):
    table = scored.table
    assert table.columns[:10] == [
        *("ticket", "p_forest", "p_boosting", "p_difference", "p_federal"),
        *("threshold", "likely_federal", "paper_rule", "reason", "note"),
    ]
    forest, boosting = table["p_forest"].to_numpy(), table["p_boosting"].to_numpy()
    assert table["p_federal"].to_numpy() == pytest.approx((forest + boosting) / 2, abs=1e-12)
    assert table["p_difference"].to_numpy() == pytest.approx(abs(forest - boosting), abs=1e-12)
    assert (table["likely_federal"] == (table["note"].is_null() & (table["p_federal"] >= table["threshold"]))).all()
    assert (table["reason"].is_not_null() == (table["likely_federal"] | table["paper_rule"])).all()


def test_score_loaded_model_equals_model_directory(fishery, scored, lines):
    assert landings.score(landings.load_model(fishery / "model"), lines).table.equals(scored.table)


def test_repr_html_scored_result_shows_summary_and_table(scored):
    html = replace(scored, summary=scored.summary | {"notes": ["<b>.csv"]})._repr_html_()
    assert "are likely federal" in html and "<table" in html and "&lt;b&gt;.csv" in html


def test_score_single_vessel_equals_its_rows_in_batch(scored, model, lines):
    for vessel in scored.table.filter("likely_federal")["vessel"].drop_nulls().unique().sort()[::20]:
        single_vessel = landings.score(model, lines.filter(VESSEL_NUM=vessel)).table
        assert single_vessel.equals(scored.table.filter(vessel=vessel))


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_score_prepared_file_equals_lines(scored, model, lines, tmp_path, name):
    landings.prepare(lines, out=tmp_path / name)
    assert landings.score(model, tmp_path / name).table.drop("label").equals(scored.table)


def test_score_flagged_ticket_has_reason(model):
    row = score_one_ticket(model, "NEW", {"SABL": 900, "SSP1": 60})
    assert row["likely_federal"]
    assert "sablefish 900 kg" in row["reason"] and "20 were federal" in row["reason"]


@pytest.mark.parametrize(
    ("port", "catch", "note"),
    [
        ("ARE", {"SABL": 900}, "thinly observed port"),
        ("NOWHERE", {"SABL": 900}, "thinly observed port: 0 observed"),
        (None, {"SABL": 900}, "names no port"),
        ("NEW", {"SABL": 900_000}, "catch unlike any observed: far more"),
        ("NEW", {"SABL": 400, "HAGFISH": 900}, "hardly seen"),
        ("NEW", {"SABL": 3000, "BLCK": 500, "CBZN": 200, "SSPN": 300}, "similar mix"),
    ],
)
def test_score_unclassifiable_ticket_has_note_and_no_flag(model, port, catch, note):
    row = score_one_ticket(model, port, catch)
    assert note in row["note"]
    assert row["likely_federal"] is False


def test_score_port_weights_limit_paper_rule(model):
    def is_flagged(port, kg, **options):
        return score_one_ticket(model, port, {"SABL": kg}, min_probability=0, max_difference=1, **options)["paper_rule"]

    assert list(model.metadata.port_weights) == ["MOS"]
    assert [is_flagged("MOS", 100), is_flagged("MOS", 2000), is_flagged("NEW", 100)] == [False, True, True]
    assert is_flagged("MOS", 100, learned_port_weights=False)
    assert [is_flagged("NEW", kg, port_weights={"new": 481}) for kg in (481, 482)] == [False, True]
    with pytest.raises(SettingError, match="MOSS"):
        is_flagged("MOS", 100, port_weights={"MOSS": 481})


def test_score_without_port_weights_gives_published_rule(model, lines):
    table = landings.score(model, lines, learned_port_weights=False).table
    expected = (table["p_forest"] >= 0.5) & (table["p_boosting"] >= 0.5) & (table["p_difference"] < 0.015)
    assert expected.any() and (table["paper_rule"] == expected).all()


def test_score_higher_rate_gives_more_flags_and_false_flags(scored, model, lines):
    summary = landings.score(model, lines, false_flag_rate=0.02).summary
    assert summary["likely_federal"] > scored.summary["likely_federal"]
    assert summary["expected_false_flags"] > 3 * scored.summary["expected_false_flags"]


def test_score_only_excluded_tickets_gives_empty_table(model, lines):
    result = landings.score(model, lines.filter(PACFIN_GROUP_GEAR_CODE="TWL"))
    assert result.table.is_empty() and len(result.set_aside) > 0


def test_score_simulated_model_with_real_tickets_raises(model, lines):
    for other in (lines.drop("SIMULATED"), lines.with_columns(SIMULATED=False)):
        with pytest.raises(ModelError, match="simulated"):
            landings.score(model, other)


@pytest.mark.parametrize(
    ("options", "message"), [({"min_species_kg": 50}, "species under 50 kg"), ({"gears": "all"}, "gears")]
)
def test_score_table_with_different_recipe_raises(model, lines, tmp_path, options, message):
    landings.prepare(lines, out=tmp_path / "new.csv", **options)
    with pytest.raises(ModelError, match=message):
        landings.score(model, tmp_path / "new.csv")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.drop("SABL"), "no column 'SABL'"),
        (lambda table: table.with_columns(pl.col(pl.Float64) / pl.col(pl.Float64).max()), "look scaled"),
        (lambda table: table.with_columns(pl.col("^[A-Z]{4}$") * 2.2), "look scaled"),
    ],
)
def test_read_tickets_table_that_contradicts_recipe_raises(model, lines, tmp_path, edit, message):
    path = tmp_path / "new.csv"
    edit(landings.prepare(lines, out=path).table).write_csv(path)
    with pytest.raises(InputError, match=message):
        landings.train(path)
    with pytest.raises(InputError, match=message):
        landings.score(model, path)


def test_score_round_weights_with_landed_model_raises(model, lines):
    with pytest.raises(ModelError, match="weight basis"):
        landings.score(model, lines.rename({"LANDED_WEIGHT_LBS": "ROUND_WEIGHT_LBS"}))


def test_score_incomplete_or_rescaled_table_without_recipe_raises(model, lines):
    table = landings.prepare(lines).table
    with pytest.raises(InputError, match="SABL"):
        landings.score(model, table.drop("SABL"))
    with pytest.raises(ModelError, match="scale"):
        landings.score(model, table.with_columns(pl.col(pl.Float64) / 10_000))


def test_score_output_equal_to_input_raises(model, write):
    path = write("mine")
    with pytest.raises(OutputError, match="already an input"):
        landings.score(model, path, out=path)
    assert path.read_text() == "mine"


def test_score_prepared_result_keeps_recipe(scored, model, lines):
    assert landings.score(model, landings.prepare(lines)).table.drop("label").equals(scored.table)
    with pytest.raises(ModelError, match="gears"):
        landings.score(model, landings.prepare(lines, gears="all"))


def test_score_trained_result_and_pandas_frame_equals_files(simulation, scored, fishery):
    assert landings.score(simulation.trained, pd.read_csv(fishery / "new_tickets.csv")).table.equals(scored.table)

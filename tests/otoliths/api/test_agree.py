import json

import numpy as np
import polars as pl
import pytest

from leadline import InputError, SettingError, otoliths


def assert_matches_published(summary, **expected):
    """Compare to the last published digit."""
    for key, text in expected.items():
        assert f"{summary[key]:.{len(text.partition('.')[2])}f}" == text, key


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["*", "^a.*$", "1", "simulated", "row", "_row", "#", "年齢", "_under", "$a^$"])
def test_agree_arbitrary_column_name_is_accepted(name, tmp_path):
    table = pl.DataFrame([[1, 2, 3, 4], [1, 2, 3, 6], list("xxyy")], ["first", "second", "who"])
    table.write_csv(path := tmp_path / "reads.csv")
    path.write_text(path.read_text().replace("second", name), encoding="utf-8")
    assert otoliths.agree(path, reads=["first", name], where={"who": "y"}).table["mae"].item() == 1


def test_agree_readers_swapping_columns_detects_bias(tmp_path):
    young = np.arange(40) % 10
    first = np.arange(40) < 20
    table = pl.DataFrame(
        {
            "a": young + first,
            "b": young + ~first,
            "by_a": np.where(first, "<b>Z", "y"),
            "by_b": np.where(first, "Y ", "<b>z"),
        }
    )
    otoliths.agree(table, reads=["a", "b"], readers=["by_a", "by_b"], out=tmp_path)
    summary = json.loads((tmp_path / "metrics.json").read_text())
    (pair,) = summary["reader_pairs"]
    assert (summary["bias"], summary["symmetry"]["mcnemar"]["p"]) == (0, 1)
    assert (pair["other"], pair["n"], pair["bias"]) == ("Y", 40, -1)
    assert pair["symmetry"]["mcnemar"]["p"] < 1e-6
    assert "<B>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_agree_blanks_codes_and_fractions_are_handled(write):
    result = otoliths.agree(write("A,B,C\n4,6,NA\n3,-999,\n2,2,2.4\n"), reads=["a", "b", "c"])
    assert [result.summary[key] for key in ("n", "percent_agreement", "ape", "meets_target")] == [2, 50, 10, False]
    assert result.set_aside["row"].to_list() == [3]
    assert "c has fractions" in repr(result)


def test_agree_one_fish_with_equal_reads_meets_target(write, tmp_path):
    result = otoliths.agree(write("a,b\n0,0\n"), reads=["a", "b"], out=tmp_path)
    assert (result.summary["ape"], result.summary["r_squared"]) == (0, None)
    assert "meets the target" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reads": ["a"]}, "Name from 2"),
        ({"reads": "ab"}, "Name from 2"),
        ({"reads": ["a", "A"]}, "named twice"),
        ({"reads": ["a", "z"]}, "no column called 'z'; its header is: a, b, c"),
        ({"reads": ["a", "c"]}, "row 2, column 'c': 'x' is not a number"),
        ({"reads": ["a", "b"], "readers": ["c"]}, "one for each"),
        ({"reads": ["a", "b"], "where": {"c": "y"}}, "no row has 'y', only x"),
    ],
)
def test_agree_invalid_arguments_raises(write, options, message):
    with pytest.raises((InputError, SettingError), match=message):
        otoliths.agree(write("a,b,c\n1,2,x\n"), **options)


def test_agree_fishnirs_predictions_matches_published_statistics(fishnirs_predictions):
    summary = otoliths.agree(fishnirs_predictions, reads=["TMA", "Age_Rounded"]).summary
    assert_matches_published(
        summary, n="1522", sad="1907", rmse="2.40987", r_squared="0.951357", ape="7.2301", percent_agreement="51.25"
    )


def test_agree_2022_double_reads_matches_published_statistics(real_data_directory):
    summary = otoliths.agree(
        real_data_directory / "ages" / "sablefish_double_reads.csv",
        reads=["Original_Age_Estimate", "DoubleRead_Age_Estimate"],
        readers=["Original_AgerID", "DoubleRead_AgerID"],
        where={"SampleYear": 2022, "SampleType": "Combined Survey"},
    ).summary
    assert_matches_published(summary, n="396", sad="335", ape="3.7021")
    assert_matches_published(summary["reader_pairs"][0], n="396", sad="335")
    assert summary["meets_target"]


def test_agree_whitefish_matches_fsa(real_data_directory):
    path = real_data_directory / "ages" / "WhitefishLC.csv"
    two = otoliths.agree(path, reads=["otolithC", "scaleC"]).summary
    assert_matches_published(two, percent_agreement="19.86755", ape="14.92923", acv="21.11312")
    assert_matches_published(two["symmetry"]["mcnemar"], chi_squared="51.57851", df="1")
    assert_matches_published(two["symmetry"]["evans_hoenig"], chi_squared="62.46849", df="10")
    assert_matches_published(two["symmetry"]["bowker"], chi_squared="75.97662", df="54")
    three = otoliths.agree(path, reads=["otolithC", "scaleC", "finrayC"]).summary
    assert_matches_published(three, percent_agreement="12.58278", ape="16.1851", acv="21.76877")

import numpy as np
import polars as pl
import pytest

from leadline import InputError, otoliths
from leadline.otoliths.simulation.scans import simulate_reads


@pytest.fixture(scope="module")
def reads():
    """Simulated reads with a known error: an SD of 0.15 + cv x age."""
    rng = np.random.default_rng(0)
    true_age = rng.exponential(8, 2500).astype(int)
    columns = {"true": true_age, "one": simulate_reads(true_age, rng), "two": simulate_reads(true_age, rng)}
    return pl.DataFrame(columns | {"predicted_age": simulate_reads(0.9 * true_age, rng, cv=0.14)})


def get_curves_at_age(result, age):
    return {read: (mean, sd) for read, _, mean, sd, _ in result.table.filter(true_age=age).rows()}


def test_error_two_readers_shares_precision(reads):
    result = otoliths.error(reads, reads=["one", "two"])
    assert result.summary["precision"] == "shared"
    for age in (3, 10, 20):
        assert get_curves_at_age(result, age)["two"] == (age + 0.5, pytest.approx(0.15 + 0.07 * age, rel=0.12))


def test_error_three_reads_estimates_separate_curves(reads):
    actual = get_curves_at_age(otoliths.error(reads, reads=["one", "two", "predicted_age"]), 20)
    assert actual["one"] == (20.5, pytest.approx(1.55, rel=0.15))
    assert actual["predicted_age"] == (pytest.approx(18.5, abs=0.4), pytest.approx(2.67, rel=0.15))


def test_error_model_against_one_reader_assumes_exact_reference(reads):
    result = otoliths.error(reads, reads=["true", "predicted_age"])
    assert result.summary["precision"] == "exact-reference"
    assert get_curves_at_age(result, 10) == {
        "predicted_age": (pytest.approx(9.5, abs=0.2), pytest.approx(1.41, rel=0.12))
    }


def test_error_output_directory_has_valid_assessment_files(reads, tmp_path):
    table = reads.head(300).with_columns(two=pl.when(pl.int_range(300) % 3 > 0).then("two"))
    otoliths.error(table, reads=["one", "two", "predicted_age"], max_age=70, out=tmp_path)
    rows = [line.partition("#")[0].split() for line in (tmp_path / "stock_synthesis.txt").read_text().splitlines()]
    count, *rows = filter(None, rows)
    assert (count, np.shape(rows)) == (["3"], (6, 71))
    assert list(map(float, rows[0])) == [age + 0.5 for age in range(71)]

    lines = [line.partition("#")[0].split() for line in (tmp_path / "ageing_error.dat").read_text().splitlines()]
    assert [*lines[:4], lines[5], lines[7]] == [
        ["Range_of_ages"],
        ["0", "70"],
        [],
        ["Data_set_1"],
        ["3"],
        ["1", "2", "3"],
    ]
    minus, plus, reference = map(int, lines[6])
    patterns = np.array(lines[8:], dtype=int)
    assert minus < reference < plus
    assert len(patterns) == int(lines[4][0])
    expected = table.select("one", pl.col("two").fill_null(-999), "predicted_age").rows()
    assert sorted(map(tuple, np.repeat(patterns[:, 1:], patterns[:, 0], axis=0).tolist())) == sorted(expected)


def test_error_few_fish_raises_and_single_age_succeeds(reads):
    with pytest.raises(InputError, match="only 19 fish"):
        otoliths.error(reads.head(19), reads=["one", "two"])
    same = otoliths.error(pl.DataFrame({"a": [2] * 30, "b": [2] * 30}), reads=["a", "b"])
    assert get_curves_at_age(same, 2)["b"][1] < 0.25


def test_error_pollock_reads_approximates_ageingerror(real_data_directory):
    rows = np.loadtxt(real_data_directory / "ageing_error" / "Pollock.dat", skiprows=8, dtype=int)[:-1]
    table = pl.DataFrame(np.repeat(rows[:, 1:], rows[:, 0], axis=0))
    actual = otoliths.error(table, reads=table.columns, max_age=23).table.filter(read=table.columns[0])
    expected = pl.read_csv(real_data_directory / "ageing_error" / "Pollock_SS3_format_Reader1.csv")[:, 1:].to_numpy()
    assert actual["expected_age"].to_list() == expected[4].tolist()
    np.testing.assert_allclose(actual["sd"][3:], expected[3, 3:], rtol=0.15)

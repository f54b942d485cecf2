import polars as pl
import pytest

from leadline.fleets.analysis.fleet_ratings import rate_fleets


def test_rate_fleets_small_fleets_are_pooled():
    sizes = {("A", "x"): 5, ("B", "x"): 4, ("C", "x"): 1, ("D", "y"): 3, ("E", "z"): 2}
    records = [(flag, gear, year) for (flag, gear), size in sizes.items() for year in [2020] * size]
    rows = pl.DataFrame([*records, ("F", "x", 2021)], ["flag", "gear", "year"], orient="row").with_row_index("hull")
    duplicates = rows.filter(flag="B")  # a second transponder does not make a second vessel
    rated = rate_fleets(pl.concat([rows, duplicates]).with_columns(score=(pl.col("flag") > "B") * 1.0), 0.5, [], 5)
    assert sorted(rated.select("flag", "gear", "year", "vessels", "high_risk_share").rows()) == [
        ("A", "x", 2020, 5, 0),
        ("other", "other", 2020, 5, 1),
        ("other", "other", 2021, 1, None),
        ("other", "x", 2020, 5, 0.2),
    ]


def test_rate_fleets_disagreeing_folds_widen_interval():
    rows = pl.DataFrame({"hull": range(100), "flag": "A", "gear": "x", "year": 2020, "score": 0.6})
    agreeing, disagreeing = (rate_fleets(rows, 0.5, [rows["score"].to_numpy() - offset], 5) for offset in (0.05, 0.2))
    assert agreeing["low"][0] == pytest.approx(0.025 ** (1 / 100), abs=1e-6) and disagreeing["low"][0] == 0

import polars as pl

from leadline.fleets.model.encoding import FeatureEncoder


def test_transform_missing_values_use_fleet_then_gear_median():
    rows = pl.DataFrame(
        {
            "gear": ["trawlers"] * 12 + ["squid_jigger"] * 5,
            "flag": ["ESP"] * 5 + ["NOR"] * 6 + ["NAM"] + ["CHN"] * 5,
            "length_m": [20.0] * 5 + [40] * 6 + [99] + [60] * 5,
            "ais_type": ["B"] * 5 + ["A"] * 12,
            "year": [2017] * 8 + [2018] * 9,
        }
    ).with_row_index("hull")
    encoder = FeatureEncoder.fit(rows, ["length_m", "ais_type", "year", "flag"], pools_rare_flags=True)
    new_rows = pl.DataFrame({"gear": "trawlers", "flag": ["ESP", "NAM", "KEN"], "year": [2010, 2018, 2030]})
    x = encoder.transform(new_rows, ["length_m", "ais_type=B", "year=2018", "flag=other"])
    assert x.tolist() == [[20, 1, 0, 0], [40, 0, 1, 0], [40, 0, 1, 1]]

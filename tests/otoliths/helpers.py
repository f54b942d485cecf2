"""Constants and functions that several otolith test modules share."""

import pandas as pd
import polars as pl

from leadline.otoliths.preprocessing.design_matrix import Features

SCAN_PER_INSTRUMENT = (
    "hake_2019/PACIFIC_HAKE_BMS201906206A_4_OD1.0",
    "sablefish_2015/SABL_COMBO2015_NIR0040A_PRD_1_102052421_O1.0",
    "sablefish_2017/SABLEFISH_COMBO201701203B_758_OD1.0",
)
SPECTRAL_COLUMNS = pl.col(r"^wn\d+$")
MEASUREMENT_COLUMNS = ("otolith_weight_g", "length_cm", "weight_kg", "depth_m", "latitude")
FAST_OPTIONS = {"repeats": 1, "folds": 4}


def build_features(sample):
    values = sample.fish.select("otolith_weight_g", "length_cm", "weight_kg").to_numpy()
    return Features.from_spectra(sample.spectra, values, ["otolith_weight", "length", "weight"])


def set_cell(row, name, value):
    return pl.when(pl.int_range(pl.len()) == row).then(value).otherwise(name).alias(name)


def to_pandas(frame):
    """Convert without pyarrow."""
    return pd.DataFrame(frame.to_dict(as_series=False))

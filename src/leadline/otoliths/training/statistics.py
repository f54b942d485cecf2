"""Descriptive statistics of the training fish, for the report's figures. They do not evaluate the model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.typing import Floats, Ints
from leadline.otoliths.domain.summaries import GrowthStatistics, SpectraStatistics
from leadline.otoliths.model.neural_network import Network
from leadline.otoliths.model.pls import select_intervals, split_intervals
from leadline.otoliths.model.trained_model import Member
from leadline.otoliths.preprocessing.smoothing import compute_lowess
from leadline.otoliths.preprocessing.spectra import WINDOW_LENGTH
from leadline.otoliths.training.sample import TrainingSample

_MAX_PLOTTED_FISH_COUNT = 1500
_LENGTH_CLASS_COUNT = 5


def _sample_evenly(key: Floats | Ints, max_count: int) -> Ints:
    """Return up to `max_count` row indices, evenly spaced in the order of `key` and including both extremes."""
    ranks = np.unique(np.linspace(0, len(key) - 1, max_count).round().astype(int))
    return np.asarray(np.argsort(key, kind="stable")[ranks])


def sample_ranges(table: pl.DataFrame) -> dict[str, list[float]]:
    """Return the estimates and intervals of up to 120 fish, sorted by estimate."""
    columns = ("estimate", "quantile_low", "quantile_high", "age_low", "age_high", "read_age")
    return table[_sample_evenly(table["estimate"].to_numpy(), 120)].select(columns).to_dict(as_series=False)


def summarise_spectra(sample: TrainingSample, members: Sequence[Member]) -> SpectraStatistics | None:
    """Return example spectra and derivatives, and the proportion of networks that selected each interval.

    Without networks, the intervals are those that interval PLS selects on all fish.
    """
    if not len(sample.fish.wavenumbers):
        return None
    masks = [network.point_mask for member in members if isinstance(network := member.learners.get("fcnn"), Network)]
    frequency = np.mean(masks or [select_intervals(sample.features.derivative_spectra, sample.age)], axis=0)
    margin, rows = WINDOW_LENGTH // 2, _sample_evenly(sample.age, 40)
    wavenumbers = sample.fish.wavenumbers[margin:-margin]
    return {
        "ages": sample.age[rows].tolist(),
        "wavenumbers": wavenumbers[::3].tolist(),
        "absorbance": sample.fish.spectra[rows, margin:-margin:3].astype(float).round(4).tolist(),
        "derivative": sample.features.derivative_spectra[rows, ::3].astype(float).round(6).tolist(),
        "chosen_by_nets": bool(masks),
        "intervals": [
            {"high": wavenumbers[columns[0]], "low": wavenumbers[columns[-1]], "chosen": float(frequency[columns[0]])}
            for columns in split_intervals(len(wavenumbers))
        ],
    }


def summarise_growth(sample: TrainingSample) -> GrowthStatistics | None:
    """Return allometric, lowess and polynomial fits of weight on length, and a sample of the fish."""
    sizes = sample.fish.get_measurements(names := ["length", "weight"])
    for index, name in enumerate(names):
        if name in sample.covariates:  # use the values without outliers
            sizes[:, index] = sample.measurements[:, sample.covariates.index(name)]
    length, weight = sizes[is_complete := ~np.isnan(sizes.sum(axis=1))].T
    if len(np.unique(length)) < 6:
        return None
    grid = np.linspace(length.min(), length.max(), 50)
    b, log_a = np.polyfit(np.log(length), np.log(weight), 1)
    a = np.exp(log_a) * np.mean(weight / (np.exp(log_a) * length**b))  # for the mean weight, not the median
    curves = {"allometric": a * grid**b, "lowess": compute_lowess(length, weight, grid, span=0.3)}
    curves |= {f"degree {degree}": np.polynomial.Polynomial.fit(length, weight, degree)(grid) for degree in (3, 4, 5)}
    residuals = {name: np.interp(length, grid, curve) - weight for name, curve in curves.items()}
    class_edges = np.quantile(length, np.linspace(0, 1, _LENGTH_CLASS_COUNT + 1), method="nearest")
    rows, frame = _sample_evenly(length, _MAX_PLOTTED_FISH_COUNT), sample.fish.frame.filter(is_complete)
    return {
        "a": float(a),
        "b": float(b),
        "at": grid.round(3).tolist(),
        "curves": {name: curve.round(5).tolist() for name, curve in curves.items()},
        "rmse": {name: float(np.sqrt(np.mean(values**2))) for name, values in residuals.items()},
        "length_classes": np.unique(class_edges).tolist(),
        "length": length[rows].tolist(),
        "weight": weight[rows].tolist(),
        "age": frame["age"][rows].to_list(),
        "sex": frame["sex"].fill_null("U")[rows].to_list() if "sex" in frame else ["U"] * len(rows),
        "units": {name: sample.fish.units[name] for name in names},
    }

"""Control charts of the reference otoliths, which are scanned daily and should not change."""

from typing import cast

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.dataset import METADATA_SCHEMA, ScanSet
from leadline.otoliths.domain.summaries import DriftChart, DriftDay
from leadline.otoliths.model.trained_model import TrainedModel
from leadline.otoliths.preprocessing.design_matrix import to_log_age
from leadline.otoliths.preprocessing.spectra import compute_derivative

_MIN_BASELINE_DAYS, _MAX_BASELINE_DAYS = 5, 10
# Smaller changes than these do not justify a read, however stable the instrument is.
_MIN_SHIFT_LIMIT = 0.02  # relative to age + 2
_MIN_DISTANCE_RATIO = 1.5  # relative to the baseline's median
_REFERENCE_SCHEMA = {name: METADATA_SCHEMA[name] for name in ("fish", "instrument", "scan_date")}


def build_drift_charts(scans: ScanSet, model: TrainedModel) -> list[DriftChart]:
    """Return a chart for each instrument with dated reference scans. The model's reference scans are the baseline."""
    references = scans.filter_rows(scans.is_reference & scans.evaluate_mask(pl.col("scan_date").is_not_null()))
    if not len(references) or not model.novelty:
        return []
    stored = pl.DataFrame([scan.model_dump() for scan in model.metadata.references], _REFERENCE_SCHEMA)
    frame = pl.concat([stored.with_columns(stored=True), references.frame.select(*_REFERENCE_SCHEMA, stored=False)])
    spectra = np.vstack([model.reference_spectra, references.spectra])
    log_ages = model.predict_log_ages(spectra, np.full((len(spectra), len(model.covariates)), np.nan))
    residuals = model.novelty.compute_residuals(compute_derivative(spectra))
    signals = np.column_stack([to_log_age(model.postprocessor.estimate_ages(log_ages)), residuals])
    instruments = frame.with_row_index().partition_by("instrument")
    return [_build_chart(rows, signals[rows["index"]]) for rows in instruments if not rows["stored"].all()]


def is_on_drifting_day(scans: ScanSet, charts: list[DriftChart]) -> Bools:
    drifting_days = {(chart["instrument"], day["day"]) for chart in charts for day in chart["days"] if day["drifting"]}
    scan_days = scans.frame.select("instrument", pl.col("scan_date").cast(pl.String))
    return np.array([row in drifting_days for row in scan_days.iter_rows()], dtype=bool)


def _build_chart(frame: pl.DataFrame, signals: Floats) -> DriftChart:
    """Chart each day's mean shift in predicted age, and mean spectral distance, from the baseline."""
    days, day_indices = np.unique(frame["scan_date"].to_numpy(), return_inverse=True)
    if (is_baseline := np.bincount(day_indices, frame["stored"].to_numpy()) > 0).sum() < _MIN_BASELINE_DAYS:
        is_baseline = np.arange(len(days)) < np.clip(len(days) // 2, _MIN_BASELINE_DAYS, _MAX_BASELINE_DAYS)
    deviations = _compute_deviations(frame["fish"], day_indices, is_baseline[day_indices], signals)
    daily = pl.DataFrame(deviations, ["shift", "distance"], orient="row").with_columns(day=day_indices).drop_nans()
    daily = daily.group_by("day").agg(pl.all().mean(), scans=pl.len()).sort("day")
    charted, shift, distance, counts = (column.to_numpy() for column in daily)
    chart = DriftChart(instrument=frame["instrument"][0], otoliths=frame["fish"].n_unique(), limits=None, days=[])
    is_baseline, is_drifting = is_baseline[charted], np.zeros(len(charted), dtype=bool)
    if is_baseline.sum() >= _MIN_BASELINE_DAYS:
        log_distance = np.log(distance.clip(1e-12))
        ratio = max(np.exp(_compute_control_limit(log_distance, is_baseline)), _MIN_DISTANCE_RATIO)
        shift_limit = max(_compute_control_limit(shift, is_baseline), _MIN_SHIFT_LIMIT)
        distance_limit = float(np.exp(np.median(log_distance[is_baseline])) * ratio)
        chart["limits"] = {"shift": shift_limit, "distance": distance_limit}
        is_drifting = (np.abs(shift) > shift_limit) | (distance > distance_limit)
    table = pl.DataFrame({"day": days[charted].astype(str), "scans": counts, "shift": shift, "distance": distance})
    chart["days"] = cast(list[DriftDay], table.with_columns(baseline=is_baseline, drifting=is_drifting).to_dicts())
    return chart


def _compute_deviations(fish: pl.Series, day_indices: Ints, is_baseline: Bools, signals: Floats) -> Floats:
    """Return each scan's shift and distance from its otolith's baseline, or NaN if that otolith has none.

    A day is excluded from its own baseline, so that baseline days deviate as much as later days.
    """
    deviations = np.full((len(fish), 2), np.nan)
    for is_otolith in ((fish == name).to_numpy() for name in fish.unique()):
        for day_index in np.unique(day_indices[is_otolith]):
            if (baseline_rows := is_otolith & is_baseline & (day_indices != day_index)).any():
                rows = is_otolith & (day_indices == day_index)
                offsets = signals[rows] - np.median(signals[baseline_rows], axis=0)
                deviations[rows] = np.column_stack([offsets[:, 0], np.sqrt(np.mean(offsets[:, 1:] ** 2, axis=1))])
    return deviations


def _compute_control_limit(series: Floats, is_baseline: Bools) -> float:
    """Return three standard deviations, estimated from the moving ranges and widened if there are few days.

    A persistent shift gives one large moving range and a bad day gives two, so the largest ranges are excluded.
    """
    from scipy.special import stdtrit

    moving_ranges = np.abs(np.diff(series))
    sd = moving_ranges[moving_ranges <= 4 * np.median(moving_ranges)].mean() / 1.128
    return float(stdtrit(len(moving_ranges), 0.99865) * sd * np.sqrt(1 + 1.6 / is_baseline.sum()))

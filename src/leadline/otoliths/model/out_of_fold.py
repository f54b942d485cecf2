"""What a model stores about its training fish: their out-of-fold estimates, and hashes that identify them."""

import hashlib
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from leadline.core.ml.array_state import ArrayState
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.model.intervals import Calibration
from leadline.otoliths.model.postprocessing import ESTIMATE_COLUMNS


def build_missing_patterns(is_size: Bools, *, has_spectra: bool) -> Bools:
    """Return the sets of missing measurements to evaluate out of fold, smallest first. Any other is a subset of one."""
    if not len(is_size):
        return np.zeros((1, 0), bool)
    single = np.eye(len(is_size), dtype=bool)
    candidates = np.vstack([np.zeros_like(is_size), single, is_size, ~is_size, ~single, np.ones_like(is_size)])
    patterns = np.unique(candidates, axis=0)
    return patterns[np.argsort(patterns.sum(axis=1), kind="stable")][: None if has_spectra else -1]


@dataclass(frozen=True)
class OutOfFoldEstimates(ArrayState):
    patterns: Bools  # (pattern, measurement); True where the measurement is masked
    estimates: Floats  # (pattern, fish)
    ages: Ints

    def add_interval_columns(self, table: pl.DataFrame, is_missing: Bools, level: float) -> pl.DataFrame:
        """Add each fish's interval and expected error, calibrated for the measurements that it lacks."""
        estimate, predicted = table["estimate"].to_numpy(), table["predicted_age"].to_numpy()
        pattern_indices = (self.patterns >= is_missing[:, None]).all(axis=2).argmax(axis=1)
        low, high, error = np.empty_like(predicted), np.empty_like(predicted), np.empty(len(table))
        for pattern_index in np.unique(pattern_indices):
            rows = pattern_indices == pattern_index
            calibration = Calibration.fit(self.estimates[pattern_index], self.ages, level)
            low[rows], high[rows] = calibration.interval(estimate[rows], predicted[rows])
            error[rows] = calibration.expected_error(estimate[rows])
        return table.with_columns(age_low=low, age_high=high, expected_error=error.round(2))


@dataclass(frozen=True)
class TrainingSampleHashes(ArrayState):
    """Identifies training fish at prediction time, so that they get out-of-fold and not in-sample estimates."""

    STORED_NAMES: ClassVar = {"scan_hashes": "scans", "fish_indices": "fish_of", "measurement_hashes": "measurements"}

    scan_hashes: Ints
    fish_indices: Ints  # for each scan, its row in the next two arrays
    measurement_hashes: Ints
    estimates: Floats

    @classmethod
    def from_scans(cls, scans: ScanSet, measurements: Floats, table: pl.DataFrame) -> Self:
        scan_hashes, estimates = _hash_scans(scans, measurements), table[ESTIMATE_COLUMNS].to_numpy()
        return cls(scan_hashes, scans.get_fish_indices(), _hash_rows(measurements), estimates)

    def restore_estimates(self, scans: ScanSet, measurements: Floats, table: pl.DataFrame) -> pl.DataFrame:
        """Add `trained_on`, and substitute the out-of-fold estimates where the measurements also match."""
        row_by_hash = dict(zip(self.scan_hashes.tolist(), self.fish_indices.tolist(), strict=True))
        scan_rows = [row_by_hash.get(digest, -1) for digest in _hash_scans(scans, measurements).tolist()]
        np.maximum.at(rows := np.full(len(measurements), -1), scans.get_fish_indices(), scan_rows)
        is_identical = (rows >= 0) & (self.measurement_hashes[rows] == _hash_rows(measurements))
        merged = np.where(is_identical[:, None], self.estimates[rows], table[ESTIMATE_COLUMNS].to_numpy())
        table = pl.DataFrame(merged, ESTIMATE_COLUMNS, orient="row").cast({"predicted_age": pl.Int64})
        return table.with_columns(trained_on=rows >= 0, out_of_fold=is_identical)


def _hash_rows(rows: Floats, names: list[str] | None = None) -> Ints:
    canonical = np.nan_to_num(rows, nan=-1e30).astype("<f4") + np.float32(0)  # the addition turns -0.0 into 0.0
    keys = (row.tobytes() + name.encode() for row, name in zip(canonical, names or [""] * len(rows), strict=True))
    return np.frombuffer(b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys), "<u8")


def _hash_scans(scans: ScanSet, fish_measurements: Floats) -> Ints:
    if len(scans.wavenumbers):
        return _hash_rows(scans.spectra)
    return _hash_rows(fish_measurements[scans.get_fish_indices()], scans.frame["fish"].to_list())

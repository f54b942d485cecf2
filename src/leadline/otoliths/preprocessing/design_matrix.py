"""The features of the learners, and the log(age + 2) scale of their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.measurements import SIZE_TOLERANCES
from leadline.otoliths.preprocessing.spectra import compute_derivative

_AGE_OFFSET_YEARS = 2


def to_log_age(age: Floats | Ints) -> Floats:
    """Return log(age + 2). Errors grow with age, and have nearly constant variance on this scale."""
    return np.asarray(np.log(np.maximum(age, 0) + float(_AGE_OFFSET_YEARS)))


def from_log_age(log_age: Floats) -> Floats:
    return np.asarray(np.maximum(np.exp(log_age) - _AGE_OFFSET_YEARS, 0))


def compute_column_scales(values: Floats) -> Floats:
    """Return each column's standard deviation, or 1 for a constant column."""
    deviations = values.std(axis=0)
    return np.where(deviations > 1e-9 * np.abs(values).max(axis=0, initial=0), deviations, 1)


@dataclass(frozen=True)
class Features:
    derivative_spectra: Floats  # this array or the next may have no columns
    measurements: Floats  # NaN where missing
    is_log: Bools  # per measurement: sizes are log-transformed, since they are related by power laws

    @classmethod
    def from_spectra(cls, spectra: Floats, measurements: Floats, names: Sequence[str]) -> Self:
        is_log = np.array([name in SIZE_TOLERANCES for name in names], dtype=bool)
        return cls(compute_derivative(spectra), np.log(measurements, out=measurements.copy(), where=is_log), is_log)

    def __len__(self) -> int:
        return len(self.measurements)

    def select_rows(self, rows: Bools | Ints) -> Self:
        return type(self)(self.derivative_spectra[rows], self.measurements[rows], self.is_log)

    def select_measurements(self, mask: Bools) -> Self:
        return type(self)(self.derivative_spectra, self.measurements[:, mask], self.is_log[mask])

    def mask_measurements(self, mask: Bools) -> Self:
        return replace(self, measurements=np.where(mask, np.nan, self.measurements))

"""Detection of implausible measurements, from the ranges and allometry of the training fish."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, PositiveFloat, model_validator

from leadline.core.typing import Bools, Floats
from leadline.otoliths.domain.measurements import SIZE_TOLERANCES
from leadline.otoliths.preprocessing.smoothing import fit_robust_line

# The minimum factor by which an outlier differs from the allometric line. An old fish's otolith is far above the line.
_MIN_RESIDUAL_FACTORS = {"weight": 1.8, "otolith_weight": 4.5}
_MIN_LINE_FISH_COUNT = 10


class AllometricLine(BaseModel, frozen=True, allow_inf_nan=False):
    """The regression of a log size on log length. The field names are keys of `model.json`."""

    intercept: float
    slope: float
    tolerance: PositiveFloat


class PlausibilityLimits(BaseModel, frozen=True, allow_inf_nan=False):
    """The range and median of each measurement. The field names are keys of `model.json`."""

    names: list[str]
    lowest: list[float]
    typical: list[float]
    highest: list[float]
    lines: dict[str, AllometricLine]

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        for name, *quantiles in zip(self.names, self.lowest, self.typical, self.highest, strict=True):
            if quantiles != sorted(quantiles) or (name in SIZE_TOLERANCES and quantiles[0] <= 0):
                raise ValueError(f"the range of {name} is invalid")
        if self.lines and not ({"length", *self.lines} <= {*self.names} and {*self.lines} <= {*_MIN_RESIDUAL_FACTORS}):
            raise ValueError("lines must relate a weight to the length")
        return self

    @classmethod
    def fit(cls, measurements: Floats, names: Sequence[str], trim_fraction: float = 0) -> Self:
        """Fit the limits. The ranges exclude `trim_fraction` of the fish at each end."""
        lines = {}
        for name in sorted(set(_MIN_RESIDUAL_FACTORS) & set(names)) if "length" in names else ():
            pairs = np.log(measurements[:, [names.index("length"), names.index(name)]])
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]) >= _MIN_LINE_FISH_COUNT:
                intercept, slope, residual_sd = fit_robust_line(*pairs.T)
                tolerance = max(6 * residual_sd, np.log(_MIN_RESIDUAL_FACTORS[name]))
                lines[name] = AllometricLine(intercept=intercept, slope=slope, tolerance=tolerance)
        levels = trim_fraction, 0.5, 1 - trim_fraction
        low, median, high = ([float(np.nanquantile(column, level)) for column in measurements.T] for level in levels)
        return cls(names=list(names), lowest=low, typical=median, highest=high, lines=lines)

    def is_implausible(self, measurements: Floats, widening: float = 1) -> Bools:
        """Flag values that are far outside their range, and sizes that are inconsistent with the length."""
        is_outlier = np.zeros(measurements.shape, dtype=bool)
        for index, (name, low, high) in enumerate(zip(self.names, self.lowest, self.highest, strict=True)):
            if factor := SIZE_TOLERANCES.get(name):
                low, high = low / factor**widening, high * factor**widening
            else:
                low, high = low - widening**2 * (high - low) / 2, high + widening**2 * (high - low) / 2
            is_outlier[:, index] = (measurements[:, index] < low) | (measurements[:, index] > high)
        if not self.lines:
            return is_outlier
        length_index, size_indices = self.names.index("length"), [self.names.index(name) for name in self.lines]
        in_range = np.where(is_outlier, np.nan, measurements)
        intercept, slope, tolerance = np.array([[*vars(line).values()] for line in self.lines.values()]).T
        residuals = np.log(in_range[:, size_indices]) - intercept - slope * np.log(in_range[:, [length_index]])
        is_off_line = np.abs(residuals) > tolerance
        # The length is flagged unless another size confirms it. A size is flagged if it is the only one off its line.
        is_outlier[:, length_index] |= is_off_line.any(axis=1) & (is_off_line == ~np.isnan(residuals)).all(axis=1)
        is_outlier[:, size_indices] |= is_off_line & (is_off_line.sum(axis=1, keepdims=True) == 1)
        return is_outlier


def detect_measurement_outliers(measurements: Floats, names: Sequence[str]) -> Bools:
    """Flag data entry errors in the training fish. The limits are wide, so that rare but valid sizes pass."""
    has_variance = np.array([np.ptp(np.nanquantile(column, [0.05, 0.95])) > 0 for column in measurements.T], dtype=bool)
    limits = PlausibilityLimits.fit(measurements, names, trim_fraction=0.05)
    return np.asarray(limits.is_implausible(measurements, widening=3) & has_variance)

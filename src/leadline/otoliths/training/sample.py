"""Selection and validation of the scans and measurements for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.core.formatting import format_first_values
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.dataset import ScanSet, format_exclusion_notes
from leadline.otoliths.domain.measurements import DEFAULT_COVARIATES, SIZE_TOLERANCES, get_canonical_name
from leadline.otoliths.model.novelty import detect_spectral_outliers
from leadline.otoliths.model.outliers import detect_measurement_outliers
from leadline.otoliths.options import TrainOptions
from leadline.otoliths.preprocessing.design_matrix import Features
from leadline.otoliths.preprocessing.quality import exclude_defective_scans

MIN_FISH_COUNT, _MAX_FISH_COUNT = 10, 200_000
_MIN_POINT_COUNT = 50


@dataclass(frozen=True)
class TrainingSample:
    scans: ScanSet
    fish: ScanSet  # `scans`, aggregated to one row per fish
    covariates: list[str]
    measurements: Floats  # of the covariates, with outliers set to NaN

    def __len__(self) -> int:
        return len(self.fish)

    @cached_property
    def features(self) -> Features:
        return Features.from_spectra(self.fish.spectra, self.measurements, self.covariates)

    @cached_property
    def age(self) -> Ints:
        return self.fish.frame["age"].to_numpy()

    def filter_fish(self, mask: Bools) -> Self:
        scans = self.scans.filter_rows(mask[self.scans.get_fish_indices()])
        return type(self)(scans, self.fish.filter_rows(mask), self.covariates, self.measurements[mask])


def parse_covariates(options: TrainOptions) -> list[str] | None:
    """Return the canonical names in `options.covariates`, or None to select the covariates from the data."""
    names = [get_canonical_name(name) for text in options.covariates for name in text.split(",") if name.strip()]
    return [] if [name.lower() for name in names] == ["none"] else list(dict.fromkeys(names)) or None


def build_training_sample(scans: ScanSet, options: TrainOptions) -> tuple[TrainingSample, ScanSet]:
    """Return the aged fish that pass every check, and the reference scans on the same wavenumbers."""
    references = scans.filter_rows(scans.is_reference)
    scans = exclude_defective_scans(scans.exclude_rows(scans.is_reference, "a reference scan, kept for drift charts"))
    if not scans.frame["age"].count():
        remedy = 'Give the table of ages with --metadata, or name the column with --columns.age "YOUR HEADER"'
        raise InputError("No fish has a read age", remedy)
    scans = scans.exclude_rows(pl.col("age").max().over("fish").is_null(), "the fish has no read age")
    if len(species := scans.frame["species"].drop_nulls().unique().sort()) > 1:
        remedy = "Train a model for each. If these are names of one species, set --species"
        raise InputError(f"The fish are of several species: {format_first_values(species)}", remedy)
    columns = _find_common_range(scans) if len(scans.wavenumbers) else slice(0)
    scans, references = scans.select_wavenumbers(columns), references.select_wavenumbers(columns)
    if has_spectra := bool(len(scans.wavenumbers)):
        scans = _exclude_invalid_spectra(scans)
    names, covariate_notes = _select_covariates(fish := scans.aggregate_by_fish(), parse_covariates(options))
    scans = scans.append_notes(*covariate_notes)
    if not has_spectra:
        if not names:
            remedy = "Give scans, or a table with measurements such as length_cm"
            raise InputError("There are neither spectra nor measurements to train on", remedy)
        is_empty = np.asarray(np.isnan(_mask_outliers(fish, names)[0]).all(axis=1))
        scans = scans.exclude_rows(is_empty[scans.get_fish_indices()], "the fish has no usable measurement")
        fish = scans.aggregate_by_fish()
    _validate_size(fish, options)
    _validate_yearly_scales(fish, names)
    measurements, outlier_notes = _mask_outliers(fish, names)
    return TrainingSample(scans.append_notes(*outlier_notes), fish, names, measurements), references


def _find_common_range(scans: ScanSet) -> slice:
    """Return the longest run of wavenumbers that at least 90% of the scans cover."""
    is_common = np.mean(~np.isnan(scans.spectra), axis=0) >= 0.9
    runs = np.flatnonzero(np.diff(is_common, prepend=False, append=False)).reshape(-1, 2)
    start, stop = max(runs.tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    if stop - start < _MIN_POINT_COUNT:
        problem = f"The scans have fewer than {_MIN_POINT_COUNT} wavenumbers in common"
        raise InputError(problem, "Check their grids, or choose the range with --wavenumbers")
    return slice(start, stop)


def _exclude_invalid_spectra(scans: ScanSet) -> ScanSet:
    reason = f"the spectrum lacks part of {scans.wavenumbers[0]:.0f} to {scans.wavenumbers[-1]:.0f}"
    scans = scans.exclude_rows(scans.is_partial, reason)
    # A duplicate under another name would leak between the training and test splits.
    is_duplicate = ~pl.Series([row.tobytes() for row in scans.spectra]).is_first_distinct()
    scans = scans.exclude_rows(is_duplicate.to_numpy(), "the spectrum is a copy of an earlier one")
    return scans.exclude_rows(detect_spectral_outliers(scans.spectra), "the spectrum is wholly unlike the others")


def _select_covariates(fish: ScanSet, requested: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Return the usable covariates, and a note on each default one that is unusable."""
    selected, notes = [], []
    for name in [name for name in DEFAULT_COVARIATES if name in fish.units] if requested is None else requested:
        values = fish.get_measurements([name])[:, 0]
        if len(present := values[~np.isnan(values)]) < len(values) / (2 if requested is None else 4):
            problem = f"only {len(present):,} of {len(values):,} fish have it" if len(present) else "no table gives it"
        elif np.ptp(present) == 0:
            problem = "it is the same for every fish"
        else:
            selected.append(name)
            continue
        if requested is not None:
            remedy = f"Check --covariates. The tables give {format_first_values(fish.units, 12) or 'no measurement'}"
            raise SettingError(f"{name!r} cannot be used, since {problem}", remedy)
        notes.append(f"{name} is not used, since {problem}.")
    return selected, notes


def _mask_outliers(fish: ScanSet, names: Sequence[str]) -> tuple[Floats, list[str]]:
    """Return the measurements with outliers set to NaN, and notes on the missing values and the outliers."""
    values, notes = fish.get_measurements(names), []
    is_outlier = detect_measurement_outliers(values, names)
    for index, name in enumerate(names):
        for mask, status in ((np.isnan(values), "missing"), (is_outlier, "implausible, and taken as missing")):
            if len(ids := fish.frame["id"].filter(mask[:, index])):
                notes.append(f"{name} is {status}, for {len(ids):,} fish: {format_first_values(ids)}.")
    return np.where(is_outlier, np.nan, values), notes


def _validate_yearly_scales(fish: ScanSet, names: Sequence[str]) -> None:
    """Raise `InputError` if years with similar ages have sizes an order of magnitude apart, as mixed units give."""
    for name in filter(SIZE_TOLERANCES.__contains__, names):
        years = fish.frame.drop_nulls(["year", name]).group_by("year").agg(pl.median(name, "age"), pl.len())
        if len(years := years.filter(pl.col("len") >= 5).sort(name)) < 2:
            continue
        (low_year, low_size, low_age, _), (high_year, high_size, high_age, _) = years.row(0), years.row(-1)
        if high_size / low_size > max(6, SIZE_TOLERANCES[name] ** 3) and (high_age + 2) / (low_age + 2) < 2:
            problem = f"{name} is about {low_size:.3g} in {low_year} but {high_size:.3g} in {high_year}"
            raise InputError(f"{problem}, so their units differ", "Convert all years to one unit")


def _validate_size(fish: ScanSet, options: TrainOptions) -> None:
    if len(fish) - options.holdout < (min_count := max(MIN_FISH_COUNT, options.folds)):
        holdout = f", less {options.holdout:,} held out" if options.holdout else ""
        problem = f"Training needs at least {min_count} aged fish, and there are {len(fish):,}{holdout}."
        raise InputError(" ".join([problem, *format_exclusion_notes(fish.exclusions)]), "Add more")
    if len(fish) > _MAX_FISH_COUNT:
        raise InputError(f"{len(fish):,} fish are over the limit of {_MAX_FISH_COUNT:,}", "Train on a sample of them")
    if fish.frame["age"].n_unique() == 1:
        raise InputError(f"Every fish has the age {fish.frame['age'][0]}", "Give fish of several ages")

"""Validation of a batch against a model. Problems with individual fish are flagged, not raised."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.errors import ModelError, SettingError
from leadline.core.formatting import format_first_values
from leadline.core.provenance import require_simulated
from leadline.core.typing import Bools, Floats
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.domain.measurements import SIZE_TOLERANCES, get_canonical_name, list_units
from leadline.otoliths.model.trained_model import TrainedModel

_MIN_SCALE_CHECK_COUNT = 5  # fewer fish may all have entry errors, and are flagged for a reader instead


def select_compatible_scans(scans: ScanSet, model: TrainedModel) -> ScanSet:
    """Exclude the scans that `model` cannot predict. Raises `ModelError` if the whole batch is incompatible."""
    if model.provenance.simulated:
        require_simulated(scans.frame)
    if species := model.metadata.species:
        is_other = scans.evaluate_mask(pl.col("species") != species) & ~scans.is_reference
        if is_other.any() and (is_other | scans.is_reference).all():
            other_species = format_first_values(scans.frame["species"].filter(is_other).unique().sort())
            remedy = f'Use a model for that species. If the species are the same, give --species "{species}"'
            raise ModelError(f"The model is for {species}, and these fish are {other_species}", remedy)
        reason = pl.format("the fish is {}, and the model is for {}", "species", pl.lit(species))
        scans = scans.exclude_rows(is_other, reason)
    if not (limits := model.metadata.wavenumbers):
        scans = scans.select_wavenumbers(slice(0))
        is_empty = np.isnan(scans.aggregate_by_fish().get_measurements(model.covariates)).all(axis=1)
        names = format_first_values(model.covariates, 9)
        scans = scans.exclude_rows(np.asarray(is_empty)[scans.get_fish_indices()], f"the fish has none of {names}")
    elif not len(scans.wavenumbers):
        raise ModelError("The model needs spectra, and the input has none", "Give scans, or a table of spectra")
    elif (is_partial := scans.is_partial).all():
        high, low = scans.wavenumbers[~np.isnan(scans.spectra).all(axis=0)][[0, -1]]
        problem = f"The model needs complete spectra from {limits[0]} to {limits[1]}"
        remedy = "Spectra are never extrapolated. Train again with --wavenumbers within that range"
        raise ModelError(f"{problem}, and these have values from {high:.0f} to {low:.0f}", remedy)
    else:
        scans = scans.exclude_rows(is_partial, "the spectrum lacks part of the model's range")
    for name, unit in model.metadata.units.items():
        if name in scans.units and scans.units[name] != unit:
            subject = "These fish state" if unit else "The training fish stated"
            scans = scans.append_notes(f"{subject} no unit for {name}, so it is taken as {unit or scans.units[name]}.")
    return scans


def build_ignore_mask(names: Sequence[str], model: TrainedModel) -> Bools:
    """Return which of the model's covariates are in `names`."""
    for name in set(map(get_canonical_name, names)) - set(model.covariates):
        remedy = f"It uses {format_first_values(model.covariates, 12) or 'none'}"
        raise SettingError(f"The model does not use {name!r}", remedy)
    return np.isin(model.covariates, [get_canonical_name(name) for name in names])


def validate_scales(measurements: Floats, is_implausible: Bools, fish: ScanSet, model: TrainedModel) -> None:
    """Raise `ModelError` if most values of a measurement are inconsistent with the training data."""
    limits, problems = model.metadata.plausible, {}
    for index, name in enumerate(model.covariates):
        is_present = ~np.isnan(measurements[:, index])
        if not list_units(name) or is_present.sum() < _MIN_SCALE_CHECK_COUNT:
            continue
        median = float(np.median(measurements[is_present, index]))
        low, high = limits.lowest[index], limits.highest[index]
        units, tolerance = (fish.units[name], model.metadata.units[name]), SIZE_TOLERANCES.get(name)
        # A batch of young fish also has small sizes, so a median within range passes unless a unit is unstated.
        is_suspect = units[0] != units[1] or not low <= median <= high
        is_off_scale = tolerance and is_suspect and abs(np.log(median / limits.typical[index])) > np.log1p(tolerance**2)
        if is_off_scale or is_implausible[is_present, index].mean() > 0.5:
            batch_unit, model_unit = (unit or "(no unit stated)" for unit in units)
            training_range = f"{low:.3g} to {high:.3g} {model_unit}"
            problems[name] = f"{name} is about {median:.3g} {batch_unit} here, and was {training_range} in training"
    for name in problems:
        headers = ", ".join(f"{name}_{unit}" for unit in list_units(name))
        raise ModelError(
            f"Most of these fish do not match the model's sizes: {'; '.join(problems.values())}",
            "The unit or the species differs. State the unit, both here and for train, in the header or with "
            f"--columns ({headers}); or predict without the measurement, with --ignore {name}",
        )

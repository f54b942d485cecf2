"""Studies of the effect of each measurement, of the training set size, and of the number of repeats."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from leadline.core.typing import Floats, Ints
from leadline.otoliths.domain.agreement_statistics import compare_ages, compute_mean_interval
from leadline.otoliths.domain.measurements import OPTIONAL_COVARIATES
from leadline.otoliths.domain.summaries import RepeatScores, SampleSizeScores, Studies, VariantScores
from leadline.otoliths.model.postprocessing import round_ages
from leadline.otoliths.preprocessing.design_matrix import Features, from_log_age
from leadline.otoliths.training import cross_validation
from leadline.otoliths.training.cross_validation import Ensemble, TrainingConfig, cross_validate, fit_members
from leadline.otoliths.training.evaluation import postprocess_out_of_fold
from leadline.otoliths.training.sample import MIN_FISH_COUNT, TrainingSample

RANDOM_DRAW, STRATIFIED_DRAW = "random", "by age"  # the stored values of `draw`
_SAMPLE_SIZES = (25, 50, 100, 250, 500, 750, 1500, 3000, 6000, 12_000)
_REPEAT_COUNTS = (1, 2, 3, 5, 10, 20, 40, 60)
_MIN_REPEAT_COUNT = 5  # in the study of repeats, unless the network is a learner


def run_studies(sample: TrainingSample, ensemble: Ensemble, config: TrainingConfig, weights: Floats) -> Studies:
    """Run all studies. Each variant uses one repeat of the same five folds, and the learner with the largest weight."""
    study_config = replace(config, learners=(config.learners[weights.argmax()],), fold_count=5, repeat_count=1)
    return {
        "learner": study_config.learners[0],
        "folds": study_config.fold_count,
        "measurements": list(_evaluate_variants(sample, study_config)),
        "training_fish": list(_evaluate_sample_sizes(sample, study_config)),
        "repeats": list(_evaluate_repeats(sample, ensemble, config)),
    }


def _build_variants(sample: TrainingSample) -> dict[str, Features]:
    """Return the feature sets to compare. The first is the baseline."""
    features, names = sample.features, np.array(sample.covariates)
    variants = {"as trained": features}
    variants |= {f"without {name}": features.select_measurements(names != name) for name in names}
    if features.derivative_spectra.size and len(names):
        variants["spectra only"] = features.select_measurements(np.zeros(len(names), dtype=bool))
        variants["measurements only"] = replace(features, derivative_spectra=features.derivative_spectra[:, :0])
    for name in (name for name in OPTIONAL_COVARIATES if name not in sample.covariates):
        column = sample.fish.get_measurements([name])
        if np.mean(np.isnan(column)) <= 0.5 and np.nanstd(column) > 0:
            measurements, is_log = np.hstack([features.measurements, column]), np.append(features.is_log, False)
            variants[f"with {name}"] = Features(features.derivative_spectra, measurements, is_log)
    return {name: x for name, x in variants.items() if x.derivative_spectra.size or x.measurements.size}


def _evaluate_variants(sample: TrainingSample, config: TrainingConfig) -> Iterator[VariantScores]:
    age, errors = sample.age, []
    for name, features in _build_variants(sample).items():
        ensemble = cross_validate(features, age, config, f"Study: {name}")
        predicted = postprocess_out_of_fold(ensemble.log_ages[0], age, ensemble.folds[0], config)
        errors.append(np.abs(predicted - age))
        mae_change = compute_mean_interval(errors[-1] - errors[0])
        yield {"variant": name, **compare_ages(age, predicted), "mae_change": mae_change}


def _evaluate_sample_sizes(sample: TrainingSample, config: TrainingConfig) -> Iterator[SampleSizeScores]:
    """Test every fish at every size, with a member trained on a subsample of the other folds."""
    age, rng = sample.age, np.random.default_rng(config.seed)
    folds = cross_validation.assign_folds(age, config)[0]
    max_size = int(len(age) - np.bincount(folds).max())
    sizes = [*(size for size in _SAMPLE_SIZES if size < 0.9 * max_size), max_size] if max_size >= MIN_FISH_COUNT else []
    shuffled = [rng.permutation(np.flatnonzero(folds != fold)) for fold in range(config.fold_count)]
    stratified = [_sort_round_robin(rows, age) for rows in shuffled]
    for draw, orders in {RANDOM_DRAW: shuffled, STRATIFIED_DRAW: stratified}.items():
        for size in sizes:
            splits, predicted = [np.sort(order[:size]) for order in orders], np.empty_like(age)
            for fold, member in enumerate(fit_members(sample.features, age, splits, config, f"Study: {size:,} fish")):
                log_ages = member.predict_log_ages(sample.features.select_rows(folds == fold))[0]
                predicted[folds == fold] = round_ages(from_log_age(log_ages), 0)
            yield {"draw": draw, "fish": size, **compare_ages(age, predicted)}


def _sort_round_robin(rows: Ints, age: Ints) -> Ints:
    """Reorder `rows` to have one fish of each age first, then a second of each age, and so on."""
    occurrences = pl.DataFrame({"age": age[rows]}).select(pl.int_range(pl.len()).over("age")).to_series()
    return rows[np.argsort(occurrences.to_numpy(), kind="stable")]


def _evaluate_repeats(sample: TrainingSample, ensemble: Ensemble, config: TrainingConfig) -> Iterator[RepeatScores]:
    if config.repeat_count < _MIN_REPEAT_COUNT and "fcnn" not in config.learners:
        config = replace(config, repeat_count=_MIN_REPEAT_COUNT)
        ensemble = cross_validate(sample.features, sample.age, config, "Study: repeats")
    for count in [*(count for count in _REPEAT_COUNTS if count < config.repeat_count), config.repeat_count]:
        predicted = postprocess_out_of_fold(ensemble.log_ages[0, :count], sample.age, ensemble.folds[0], config)
        yield {"repeats": count, **compare_ages(sample.age, predicted)}

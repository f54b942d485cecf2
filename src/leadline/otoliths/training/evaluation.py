"""Out-of-sample evaluation on the training fish.

The blend, the bias correction, Delta and the intervals are fitted to out-of-fold predictions. To evaluate a fish,
they are fitted again without its fold or its year.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.agreement_statistics import compare_ages
from leadline.otoliths.domain.summaries import Comparison, HeldOutYearScores, MissingMeasurementError, YearScores
from leadline.otoliths.model.out_of_fold import OutOfFoldEstimates
from leadline.otoliths.model.postprocessing import Postprocessor, round_ages
from leadline.otoliths.training.cross_validation import Ensemble, TrainingConfig, fit_members
from leadline.otoliths.training.metrics import compute_scores
from leadline.otoliths.training.sample import MIN_FISH_COUNT, TrainingSample

INTERVAL_LEVEL = 0.9


def postprocess_out_of_fold(log_ages: Floats, age: Ints, folds: Ints, config: TrainingConfig) -> Ints:
    """Return rounded ages from `log_ages` (repeat, learner, fish), with a postprocessor fitted without each fold."""
    predicted, learners, correct_bias = np.empty(len(age), dtype=np.int64), config.learners, config.correct_bias
    for is_test in (folds == fold for fold in np.unique(folds)):
        postprocessor = Postprocessor.fit(log_ages[..., ~is_test], age[~is_test], learners, correct_bias=correct_bias)
        predicted[is_test] = round_ages(postprocessor.estimate_ages(log_ages[..., is_test]), postprocessor.delta[0])
    return predicted


@dataclass(frozen=True)
class NestedEvaluator:
    sample: TrainingSample
    ensemble: Ensemble
    patterns: Bools
    config: TrainingConfig

    def fit_postprocessing(self, mask: Bools) -> tuple[Postprocessor, OutOfFoldEstimates]:
        """Fit the postprocessor, and collect the calibration data for intervals, from the fish in `mask`."""
        log_ages, age = self.ensemble.log_ages[..., mask], self.sample.age[mask]
        postprocessor = Postprocessor.fit(log_ages[0], age, self.config.learners, correct_bias=self.config.correct_bias)
        estimates = np.array(list(map(postprocessor.estimate_ages, log_ages)), dtype=np.float32)
        return postprocessor, OutOfFoldEstimates(self.patterns, estimates, age)

    def evaluate_folds(self) -> tuple[pl.DataFrame, list[MissingMeasurementError]]:
        """Return each fish's age, and the MAE of the unrounded estimates with measurements masked."""
        folds, tables = self.ensemble.folds[0], []
        estimates = np.empty((len(self.patterns), len(folds)))
        for is_test in (folds == fold for fold in np.unique(folds)):
            postprocessor, calibration_data = self.fit_postprocessing(~is_test)
            log_ages = self.ensemble.log_ages[..., is_test]
            tables.append(self._build_table(is_test, log_ages[0], postprocessor, calibration_data))
            estimates[:, is_test] = list(map(postprocessor.estimate_ages, log_ages))
        names, errors = np.array(self.sample.covariates), np.abs(estimates - self.sample.age).mean(axis=1)
        return pl.concat(tables).sort("row_index").drop("row_index"), [
            {"hidden": names[pattern].tolist(), "mae": float(error)}
            for pattern, error in zip(self.patterns, errors, strict=True)
            if pattern.sum() in (0, 1, len(names))
        ]

    def evaluate_learners(self) -> dict[str, Comparison]:
        """Evaluate each learner alone, with its own bias correction and Delta."""
        age, folds, scores = self.sample.age, self.ensemble.folds[0], {}
        for index, name in enumerate(self.config.learners):
            log_ages = self.ensemble.log_ages[0][:, [index]]
            predicted = postprocess_out_of_fold(log_ages, age, folds, replace(self.config, learners=(name,)))
            scores[name] = compare_ages(age, predicted)
        return scores

    def evaluate_years(self) -> HeldOutYearScores | None:
        """Run leave-one-year-out cross-validation, if there are enough fish from several years."""
        fish_years, features = self.sample.fish.frame["year"].fill_null(-1).to_numpy(), self.sample.features
        years, counts = np.unique(fish_years[fish_years >= 0], return_counts=True)
        if not len(years := years[(counts >= 5) & (counts.sum() - counts >= MIN_FISH_COUNT)]):
            return None
        splits, tables = [np.flatnonzero(fish_years != year) for year in years], {}
        members = fit_members(features, self.sample.age, splits, self.config, "Holding out each year")
        for year, member in zip(years.tolist(), members, strict=True):
            log_ages = member.predict_log_ages(features.select_rows(is_test := fish_years == year))
            tables[year] = self._build_table(is_test, log_ages[None], *self.fit_postprocessing(~is_test))
        by_year: list[YearScores] = [{"year": year, **compute_scores(table)} for year, table in tables.items()]
        return {**compute_scores(pl.concat(tables.values())), "years": by_year}

    def _build_table(
        self, is_test: Bools, log_ages: Floats, postprocessor: Postprocessor, calibration_data: OutOfFoldEstimates
    ) -> pl.DataFrame:
        table, is_missing = postprocessor.build_estimate_table(log_ages), np.isnan(self.sample.measurements[is_test])
        table = calibration_data.add_interval_columns(table, is_missing, INTERVAL_LEVEL)
        return table.with_columns(read_age=self.sample.age[is_test], row_index=np.flatnonzero(is_test))

"""Labelled tickets grouped by trip, and their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from leadline.core.ml.cross_validation import assign_grouped_folds, find_linked_groups
from leadline.core.parallel.executor import run_ordered
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain.dataset import Landings
from leadline.landings.training.estimators import EstimatorSpec


@dataclass(frozen=True)
class Trial:
    """An estimator specification, and the features to fit it on."""

    estimator: EstimatorSpec
    variables: tuple[str, ...]
    min_species_kg: float


class Split(NamedTuple):
    train: Bools
    test: Bools


@dataclass(frozen=True)
class Sample:
    """Labelled tickets. Tickets with the same value in `groups` always stay in one fold."""

    landings: Landings
    groups: Ints
    seed: int

    @property
    def is_federal(self) -> Bools:
        return self.landings.is_federal

    def filter_rows(self, mask: Bools) -> Self:
        return replace(self, landings=self.landings.filter_rows(mask), groups=self.groups[mask])

    def count_minority_groups(self) -> int:
        """Return the number of groups of the label that has fewer."""
        return min(len(np.unique(self.groups[mask])) for mask in (self.is_federal, ~self.is_federal))

    def assign_folds(self, fold_count: int) -> Ints:
        return assign_grouped_folds(self.is_federal, self.groups, fold_count, self.seed)

    def hold_out(self, is_test: Bools) -> Split:
        """Return the split whose training rows share no group with the rows of `is_test`."""
        return Split(~np.isin(self.groups, self.groups[is_test]), is_test)

    def build_features(self, trial: Trial) -> Floats:
        return self.landings.drop_small_weights(trial.min_species_kg).to_matrix(trial.variables)

    def predict_splits(self, tasks: Sequence[tuple[Trial, Sequence[Split]]], description: str) -> list[Floats]:
        """For each trial, predict the test rows of each split from its training rows. Other rows are NaN."""
        y = self.is_federal
        inputs = [(trial.estimator, self.build_features(trial), splits) for trial, splits in tasks]
        fits = ((spec, x[train], y[train], x[test], self.seed) for spec, x, splits in inputs for train, test in splits)
        fit_count = sum(len(splits) for _, splits in tasks)
        split_predictions = iter(run_ordered(EstimatorSpec.fit_predict, fits, fit_count, description))
        predictions = [np.full(len(y), np.nan) for _ in tasks]
        for prediction, (_, splits) in zip(predictions, tasks, strict=True):
            for split in splits:
                prediction[split.test] = next(split_predictions)
        return predictions

    def predict_out_of_fold(self, trials: Sequence[Trial], folds: Ints, description: str) -> list[Floats]:
        splits = [Split(folds != fold, folds == fold) for fold in np.unique(folds)]
        return self.predict_splits([(trial, splits) for trial in trials], description)


def find_trip_groups(tickets: pl.DataFrame) -> Ints:
    """Group the tickets that share an id, a trip, or a vessel and a date (and therefore a day total)."""
    rows = tickets.with_row_index("_index")
    keys = [pl.col("_index"), pl.col("ticket")]
    if "trip" in rows.columns:
        rows = rows.with_columns(pl.col("trip").fill_null("").str.split(";")).explode("trip")
        keys.append(pl.col("trip").replace("", None))
    if {"vessel", "date"} <= set(rows.columns):
        keys.append(pl.concat_str(pl.col("vessel").str.to_uppercase(), "date", separator="|"))
    groups = find_linked_groups(rows.select(keys).get_columns())
    return np.asarray(groups[rows["_index"].is_first_distinct().to_numpy()])

"""Forward selection: at each step, add the variable that minimises the out-of-fold loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from leadline.core.ml.tree_export import compute_importances
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain.summaries import SelectionStep
from leadline.landings.training.cross_validation import Sample, Trial

RowLoss = Callable[[Bools, Floats], Floats]
# Maps the selected variables and their out-of-fold predictions to the candidates for the next step.
Screener = Callable[[tuple[str, ...], Floats], Sequence[str]]

_MIN_CUMULATIVE_IMPORTANCE = 0.98
_BIN_COUNT = 8


def compute_zero_one_losses(y: Bools, probability: Floats) -> Floats:
    return np.asarray((probability >= 0.5) != y, dtype=float)


def select_forward(
    sample: Sample, base: Trial, folds: Ints, loss: RowLoss, screen: Screener
) -> Iterator[SelectionStep]:
    """Yield steps until `screen` returns no candidate. `base` supplies the estimator and the minimum weight."""
    y, selected = sample.is_federal, tuple[str, ...]()
    prediction: Floats = np.full(len(y), y.mean())
    while candidates := screen(selected, prediction):
        trials = [replace(base, variables=(*selected, name)) for name in candidates]
        predictions = sample.predict_out_of_fold(trials, folds, f"Selecting variable {len(selected) + 1}")
        best_index = int(np.argmin([loss(y, candidate).mean() for candidate in predictions]))
        selected, prediction = trials[best_index].variables, predictions[best_index]
        yield _summarise_step(candidates[best_index], y, prediction, folds, loss)


def evaluate_feature_prefixes(sample: Sample, trial: Trial, folds: Ints, loss: RowLoss) -> list[SelectionStep]:
    """Return the steps of adding `trial.variables` in their given order."""
    trials = [replace(trial, variables=trial.variables[: index + 1]) for index in range(len(trial.variables))]
    predictions = zip(trial.variables, sample.predict_out_of_fold(trials, folds, "Selecting variables"), strict=True)
    return [_summarise_step(name, sample.is_federal, prediction, folds, loss) for name, prediction in predictions]


def _summarise_step(variable: str, y: Bools, prediction: Floats, folds: Ints, loss: RowLoss) -> SelectionStep:
    def compute_mean_and_se(values: Floats) -> tuple[float, float]:
        means = np.array([values[folds == fold].mean() for fold in np.unique(folds)])
        return float(means.mean()), float(means.std(ddof=1) / np.sqrt(len(means)))

    mean_loss, loss_se = compute_mean_and_se(loss(y, prediction))
    accuracy, accuracy_se = compute_mean_and_se(1 - compute_zero_one_losses(y, prediction))
    return SelectionStep(variable=variable, loss=mean_loss, loss_se=loss_se, accuracy=accuracy, accuracy_se=accuracy_se)


def build_residual_screener(sample: Sample, trial: Trial, candidate_count: int) -> Screener:
    """Return a screener that picks the variables of `trial` that best explain the residuals, without fitting.

    Rows are binned by a variable and by the current prediction. The gain is the reduction in log loss from one
    Newton step per bin, minus the reduction that this many bins would give by chance.
    """
    y = sample.is_federal
    bins = dict(zip(trial.variables, map(_assign_bins, sample.build_features(trial).T), strict=True))

    def screen_variables(selected: tuple[str, ...], prediction: Floats) -> list[str]:
        stratum_offsets = np.digitize(prediction, [0.2, 0.5, 0.8]) * (_BIN_COUNT + 2)
        gradients, hessians = y - prediction, prediction * (1 - prediction)

        def compute_gain(name: str) -> float:
            cells = stratum_offsets + bins[name]
            hessian_sums = np.bincount(cells, hessians)
            return float(np.sum((np.bincount(cells, gradients) ** 2 - hessian_sums) / (hessian_sums + 1)))

        return sorted((name for name in bins if name not in selected), key=compute_gain, reverse=True)[:candidate_count]

    return screen_variables


def _assign_bins(values: Floats) -> Ints:
    """Assign zero to bin 0, and the other values to `_BIN_COUNT` quantile bins."""
    nonzero = values[values != 0]
    edges = np.quantile(nonzero, np.arange(1, _BIN_COUNT) / _BIN_COUNT) if len(nonzero) else []
    return np.where(values == 0, 0, 1 + np.searchsorted(edges, values))


def prune_by_importance(sample: Sample, trial: Trial) -> tuple[Trial, dict[str, float]]:
    """Keep the variables that make up 98% of impurity importance. Also return all importances, largest first."""
    importances = compute_importances(trial.estimator.fit(sample.build_features(trial), sample.is_federal, sample.seed))
    order = np.argsort(-importances, kind="stable")
    retained = sorted(order[: 1 + np.searchsorted(importances[order].cumsum(), _MIN_CUMULATIVE_IMPORTANCE)])
    ranking = {trial.variables[index]: float(importances[index]) for index in order}
    return replace(trial, variables=tuple(trial.variables[index] for index in retained)), ranking

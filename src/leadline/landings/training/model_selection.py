"""Selection of each model's variables and hyperparameters, by the fast method or the paper's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from leadline.core.errors import InputError
from leadline.core.ml.metrics import compute_log_losses
from leadline.core.typing import Floats, Ints
from leadline.landings.domain.summaries import FeatureSet, SelectionStep
from leadline.landings.options import PAPER_MIN_SPECIES_KG
from leadline.landings.training import estimators, feature_selection
from leadline.landings.training.cross_validation import Sample, Trial
from leadline.landings.training.feature_selection import compute_zero_one_losses, prune_by_importance, select_forward

_MAX_SEARCH_ROWS = 20_000  # the fast method subsamples to about this many tickets
_DEFAULT_MAX_STEPS = 15
_CANDIDATES_PER_STEP = 3
_EARLY_STOPPING_ROUNDS = 2  # steps without a 0.5% reduction in log loss


@dataclass(frozen=True)
class SearchConfig:
    method: str
    candidates: tuple[str, ...]
    min_species_kg: float | None  # None lets the search choose
    max_steps: int | None
    tuning_rounds: int | None


@dataclass(frozen=True)
class Selection:
    """The best trial for one role, and the forward selection that led to it."""

    trial: Trial
    steps: list[SelectionStep]
    selected_count: int  # the number of `steps` whose variables were selected
    importances: dict[str, float]  # of the selected variables
    feature_set: FeatureSet


Selections = dict[str, Selection]  # by role: "forest" and "boosting"


def select_models(sample: Sample, config: SearchConfig) -> Selections:
    return _run_paper_search(sample, config) if config.method == "paper" else _run_fast_search(sample, config)


def _find_varying_variables(sample: Sample, config: SearchConfig, limits: list[float]) -> dict[float, tuple[str, ...]]:
    """Return the non-constant candidates under each minimum species weight of `limits` that leaves any."""
    variables_by_limit = {}
    for limit in limits:
        ranges = np.ptp(sample.landings.drop_small_weights(limit).to_matrix(config.candidates), axis=0)
        variables_by_limit[limit] = tuple(config.candidates[index] for index in np.flatnonzero(ranges))
    if not variables_by_limit[limits[-1]]:
        raise InputError("No variable differs between the labelled tickets", "Check the weights and --exclude")
    return {limit: variables for limit, variables in variables_by_limit.items() if variables}


def _get_variables(steps: Sequence[SelectionStep]) -> tuple[str, ...]:
    return tuple(step["variable"] for step in steps)


def _run_paper_search(sample: Sample, config: SearchConfig) -> Selections:
    min_kg = PAPER_MIN_SPECIES_KG if config.min_species_kg is None else config.min_species_kg
    variables, folds = _find_varying_variables(sample, config, [min_kg])[min_kg], sample.assign_folds(10)

    def list_unselected(selected: tuple[str, ...], _: Floats) -> list[str]:
        return [name for name in variables if name not in selected]

    selections = {}
    for role, selector in estimators.PAPER_SELECTORS.items():
        base = Trial(selector, variables, min_kg)
        search = select_forward(sample, base, folds, compute_zero_one_losses, list_unselected)
        steps = list(islice(search, config.max_steps))
        selected_count = 1 + int(np.argmax([step["accuracy"] - step["accuracy_se"] for step in steps]))
        selected = replace(base, variables=_get_variables(steps[:selected_count]))
        pruned, importances = prune_by_importance(sample, selected)
        rng, round_count = np.random.default_rng(sample.seed), config.tuning_rounds or 100
        trials = [replace(pruned, estimator=estimators.draw_paper_candidate(role, rng)) for _ in range(round_count)]
        predictions = sample.predict_out_of_fold(trials, folds, f"Tuning the {role} model")
        errors = [compute_zero_one_losses(sample.is_federal, prediction).mean() for prediction in predictions]
        selections[role] = Selection(trials[np.argmin(errors)], steps, selected_count, importances, "importance cut")
    return selections


def _run_fast_search(sample: Sample, config: SearchConfig) -> Selections:
    if len(sample.groups) > _MAX_SEARCH_ROWS:
        subsample = sample.filter_rows(sample.assign_folds(1000) < 1000 * _MAX_SEARCH_ROWS / len(sample.groups))
        sample = subsample if subsample.count_minority_groups() >= 100 else sample
    folds = sample.assign_folds(5)
    limits = [PAPER_MIN_SPECIES_KG, 0.0] if config.min_species_kg is None else [config.min_species_kg]
    variables_by_limit = _find_varying_variables(sample, config, limits)
    trials = [Trial(estimators.BOOSTING_SELECTOR, variables, limit) for limit, variables in variables_by_limit.items()]
    base = trials[0] if len(trials) == 1 else _select_simplest(sample, trials, folds, "Comparing minimum weights")[0]

    screen = feature_selection.build_residual_screener(sample, base, _CANDIDATES_PER_STEP)
    search = select_forward(sample, base, folds, compute_log_losses, screen)
    boosting_steps = _take_until_plateau(islice(search, config.max_steps or _DEFAULT_MAX_STEPS))
    # The forest is slower to fit, so it reuses the boosting model's order and selects only the number of variables.
    forest = Trial(estimators.FOREST_SELECTOR, _get_variables(boosting_steps), base.min_species_kg)
    forest_steps = feature_selection.evaluate_feature_prefixes(sample, forest, folds, compute_log_losses)
    steps_by_role = {"forest": forest_steps, "boosting": boosting_steps}
    return {role: _tune_model(sample, base, folds, role, steps, config) for role, steps in steps_by_role.items()}


def _take_until_plateau(search: Iterable[SelectionStep]) -> list[SelectionStep]:
    steps, best_loss, stale_count = [], np.inf, 0
    for step in search:
        steps.append(step)
        best_loss, stale_count = (step["loss"], 0) if step["loss"] < 0.995 * best_loss else (best_loss, stale_count + 1)
        if stale_count == _EARLY_STOPPING_ROUNDS:
            break
    return steps


def _tune_model(
    sample: Sample, base: Trial, folds: Ints, role: str, steps: list[SelectionStep], config: SearchConfig
) -> Selection:
    """Choose among the pruned variables, the selected variables and all variables; then tune the hyperparameters."""
    default, *alternatives = estimators.FAST_CANDIDATES[role][: config.tuning_rounds]
    selected_count = 1 + int(np.argmin([step["loss"] for step in steps]))
    full = replace(base, estimator=default)
    selected = replace(full, variables=_get_variables(steps[:selected_count]))
    pruned, importances = prune_by_importance(sample, selected)
    trial_by_size = {len(trial.variables): trial for trial in (pruned, selected, full)}
    simplest, loss = _select_simplest(sample, list(trial_by_size.values()), folds, f"Comparing {role} models")
    trials = [replace(simplest, estimator=spec) for spec in alternatives]
    predictions = sample.predict_out_of_fold(trials, folds, f"Tuning the {role} model")
    losses = [loss, *(compute_log_losses(sample.is_federal, prediction).mean() for prediction in predictions)]
    best, size = [simplest, *trials][np.argmin(losses)], len(simplest.variables)
    names: dict[int, FeatureSet] = {selected_count: "selected", len(pruned.variables): "importance cut"}
    return Selection(best, steps, selected_count, importances, names.get(size, "all"))


def _select_simplest(sample: Sample, trials: list[Trial], folds: Ints, description: str) -> tuple[Trial, float]:
    """Return the first trial that no later one beats by a standard error of the paired log losses, and its loss."""
    predictions = sample.predict_out_of_fold(trials, folds, description)
    losses = [compute_log_losses(sample.is_federal, prediction) for prediction in predictions]
    best_index = 0
    for index in range(1, len(trials)):
        gains = np.bincount(np.unique(sample.groups, return_inverse=True)[1], losses[best_index] - losses[index])
        if gains.mean() > gains.std() / np.sqrt(len(gains)):
            best_index = index
    return trials[best_index], losses[best_index].mean()

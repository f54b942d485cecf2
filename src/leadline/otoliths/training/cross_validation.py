"""Repeated cross-validation: fitting a member to each training split, and predicting its test split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leadline.core.ml.cross_validation import assign_grouped_folds
from leadline.core.parallel.executor import run_ordered
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.model.imputation import GaussianImputer
from leadline.otoliths.model.pls import fit_pls
from leadline.otoliths.model.trained_model import Learner, Member
from leadline.otoliths.preprocessing.design_matrix import Features, to_log_age
from leadline.otoliths.training.gaussian_process import fit_gaussian_process
from leadline.otoliths.training.neural_network import NetworkConfig, NetworkTrainingTask, fit_networks


@dataclass(frozen=True)
class TrainingConfig:
    learners: tuple[str, ...]
    fold_count: int
    repeat_count: int
    correct_bias: bool
    network: NetworkConfig
    seed: int


@dataclass(frozen=True)
class Ensemble:
    members: list[Member]  # ordered by repeat, then fold
    folds: Ints  # (repeat, fish)
    log_ages: Floats  # out of fold: (pattern of masked measurements, repeat, learner, fish)


def assign_folds(age: Ints, config: TrainingConfig) -> Ints:
    """Return each fish's fold in each repeat, stratified by age."""
    folds = []
    for repeat in range(config.repeat_count):
        rng = np.random.default_rng([config.seed, repeat])
        jittered = to_log_age(age) + rng.normal(0, 0.1, len(age))  # otherwise the old fish would always share folds
        folds.append(assign_grouped_folds(jittered, np.arange(len(age)), config.fold_count, int(rng.integers(2**32))))
    return np.array(folds)


def cross_validate(
    features: Features, age: Ints, config: TrainingConfig, description: str, patterns: Bools | None = None
) -> Ensemble:
    """Fit the members, and predict each test split once per row of `patterns`. By default nothing is masked."""
    patterns = np.zeros((1, len(features.is_log)), dtype=bool) if patterns is None else patterns
    folds = assign_folds(age, config)
    test_masks = [repeat_folds == fold for repeat_folds in folds for fold in range(config.fold_count)]
    members = fit_members(features, age, [np.flatnonzero(~mask) for mask in test_masks], config, description)
    tasks = ((member, features.select_rows(mask), patterns) for member, mask in zip(members, test_masks, strict=True))
    log_ages = np.empty((len(patterns), config.repeat_count, len(config.learners), len(age)))
    for index, predictions in enumerate(run_ordered(_predict_patterns, tasks, len(members), "Testing")):
        log_ages[:, index // config.fold_count][..., test_masks[index]] = predictions
    return Ensemble(members, folds, log_ages)


def fit_members(
    features: Features, age: Ints, splits: Sequence[Ints], config: TrainingConfig, description: str
) -> list[Member]:
    """Fit a member to each array of row indices. Its scaling, selection and tuning use only those rows."""
    seeds = np.random.SeedSequence(config.seed).generate_state(len(splits)).tolist()
    tasks = ((features, age, rows, config.learners, seed) for rows, seed in zip(splits, seeds, strict=True))
    members = run_ordered(_fit_member, tasks, len(splits), description)
    if "fcnn" not in config.learners:
        return members
    network_tasks = list(map(NetworkTrainingTask, splits, (member.imputer for member in members), seeds))
    pairs = zip(members, fit_networks(features, age, network_tasks, config.network), strict=True)
    return [replace(member, learners={**member.learners, "fcnn": network}) for member, network in pairs]


def _fit_member(features: Features, age: Ints, rows: Ints, learner_names: Sequence[str], seed: int) -> Member:
    imputer = GaussianImputer.fit(features := features.select_rows(rows))
    imputed = imputer.impute_measurements(features)
    learners: dict[str, Learner] = {}
    if "gp" in learner_names:
        learners["gp"] = fit_gaussian_process(imputed, age[rows], seed)
    if "pls" in learner_names:
        learners["pls"] = fit_pls(imputed, age[rows])
    return Member(imputer, learners, age[rows].max(keepdims=True))


def _predict_patterns(member: Member, features: Features, patterns: Bools) -> Floats:
    return np.array([member.predict_log_ages(features.mask_measurements(pattern)) for pattern in patterns])

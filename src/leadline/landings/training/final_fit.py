"""The fit of the selected models at full size, and the calibration of their thresholds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from leadline.core.ml.tree_export import compute_importances, export_trees
from leadline.core.parallel.executor import run_ordered
from leadline.core.provenance import Provenance, hash_arrays
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import DISTANCE, MONTH, WORKFLOW
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.model.novelty import NeighbourIndex
from leadline.landings.model.thresholds import OutOfFoldPredictions, calibrate_thresholds
from leadline.landings.model.trained_model import EstimatorMetadata, ModelMetadata, TrainedModel
from leadline.landings.options import TrainOptions
from leadline.landings.training.cross_validation import Sample
from leadline.landings.training.estimators import EstimatorSpec, to_full_size
from leadline.landings.training.model_selection import Selections

_STORED_OPTIONS = ("method", "false_flag_rate", "exclude", "min_species_kg", "max_steps", "tuning_rounds")
_MAIN_VARIABLE_COUNT = 8
_MIN_TICKETS_FOR_PORT_WEIGHT = 5


def fit_model(
    sample: Sample, selections: Selections, profile: DataProfile, options: TrainOptions, fold_count: int
) -> TrainedModel:
    """Fit `selections` on all of `sample`, and calibrate the thresholds on `fold_count` folds."""
    trials = [replace(choice.trial, estimator=to_full_size(choice.trial.estimator)) for choice in selections.values()]
    landings, y = sample.landings.drop_small_weights(trials[0].min_species_kg), sample.is_federal
    tasks = [(trial.estimator, sample.build_features(trial), y, sample.seed) for trial in trials]
    estimators = run_ordered(EstimatorSpec.fit, tasks, len(tasks), "Fitting")
    trees, members = {}, {}
    for role, trial, estimator, (spec, x, _, _) in zip(selections, trials, estimators, tasks, strict=True):
        trees[role] = export_trees(estimator, x)
        importances = dict(zip(trial.variables, compute_importances(estimator).tolist(), strict=True))
        members[role] = EstimatorMetadata(
            kind=spec.kind, settings=spec.params, variables=list(trial.variables), importances=importances
        )

    ports, port_index = np.unique(landings.ports.to_numpy(), return_inverse=True)
    is_classifiable = ~(landings.is_distance_missing & any(DISTANCE in trial.variables for trial in trials))
    predictions = sample.predict_out_of_fold(trials, sample.assign_folds(fold_count), "Calibrating the flags")
    out_of_fold = OutOfFoldPredictions(np.mean(predictions, axis=0), y, port_index, is_classifiable)
    main_variables = _select_main_variables(members)
    neighbours = NeighbourIndex(landings.to_matrix(main_variables), y)
    metadata = ModelMetadata(
        profile=profile,
        min_species_kg=trials[0].min_species_kg,
        members=members,
        thresholds=calibrate_thresholds(out_of_fold, ports.tolist(), options.false_flag_rate),
        port_weights=_estimate_port_weights(landings, profile.deep_species) if profile.deep_species else {},
        main_variables=main_variables,
        novelty_radius=neighbours.compute_novelty_radius(),
    )
    provenance = Provenance(
        workflow=WORKFLOW,
        data_sha256=hash_arrays(sample.landings.to_matrix(landings.variables), y, port_index.astype(np.int64)),
        settings={name: getattr(options, name) for name in _STORED_OPTIONS},
        seed=sample.seed,
        simulated=profile.simulated,
    )
    return TrainedModel(provenance, metadata, trees, out_of_fold, neighbours)


def _select_main_variables(members: dict[str, EstimatorMetadata]) -> list[str]:
    """Return the variables with the largest total importance, without the month unless it is the only one."""
    importances = Counter[str]()
    for member in members.values():
        importances.update(member.importances)
    ranking = [name for name, _ in importances.most_common()]
    return [name for name in ranking if name != MONTH][:_MAIN_VARIABLE_COUNT] or ranking


def _estimate_port_weights(landings: Landings, deep_species: str) -> dict[str, float]:
    """Return the 95th percentile of `deep_species` weights on state tickets, for each port that has enough."""
    tickets = pl.DataFrame({"port": landings.ports, "weight": landings.to_matrix([deep_species])[:, 0]})
    tickets = tickets.filter(~landings.is_federal).filter(pl.col("weight") > 0, pl.col("port") != "")
    tickets = tickets.filter(pl.len().over("port") >= _MIN_TICKETS_FOR_PORT_WEIGHT)
    return dict(tickets.group_by("port").agg(pl.col("weight").quantile(0.95, "linear")).sort("port").rows())

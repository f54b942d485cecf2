"""The training procedure: model selection, evaluation and the final fit."""

from typing import cast

import numpy as np
import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import PREPARED, TOTAL, WORKFLOW
from leadline.landings.domain.summaries import EstimatorSummary, IsobathSummary, TrainSummary
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.model.trained_model import EstimatorMetadata, TrainedModel
from leadline.landings.options import TrainOptions
from leadline.landings.preprocessing.ticket_aggregation import select_carried_columns
from leadline.landings.training import evaluation
from leadline.landings.training.cross_validation import Sample, find_trip_groups
from leadline.landings.training.final_fit import fit_model
from leadline.landings.training.model_selection import SearchConfig, Selection, Selections, select_models
from leadline.landings.training.statistics import describe_catch

MIN_TRIP_COUNT = 20  # of each label


def build_training_sample(landings: Landings, seed: int) -> Sample:
    """Return the labelled tickets, which must include `MIN_TRIP_COUNT` trips of each label."""
    if not len(landings := _select_labelled(landings)):
        remedy = "Give --hauls and --state-waters, or a label column; with no observers, use `landings group`"
        raise InputError("No ticket has a label", remedy)
    sample = Sample(landings, find_trip_groups(landings.tickets), seed)
    if sample.count_minority_groups() < MIN_TRIP_COUNT:
        problem = f"There are {sample.is_federal.sum():,} federal and {(~sample.is_federal).sum():,} state tickets"
        raise InputError(problem, f"Training needs tickets from at least {MIN_TRIP_COUNT} separate trips of each")
    return sample


def build_test_sample(test: Landings, training: Sample) -> Sample:
    """Return the labelled tickets of `test` that share no id, trip or vessel-day with `training`."""

    def select_keys(landings: Landings) -> pl.DataFrame:
        # Both tables may number their rows from 1, so an id matches only together with its total.
        ticket = pl.concat_str("ticket", landings.get_column(TOTAL).cast(pl.String).fill_null(""), separator="|")
        return landings.tickets.with_columns(ticket).select(pl.col("^(ticket|trip|vessel|date)$"))

    test, training_count = _select_labelled(test), len(training.groups)
    groups = find_trip_groups(pl.concat([select_keys(training.landings), select_keys(test)], how="diagonal"))
    test = test.filter_rows(~np.isin(groups[training_count:], groups[:training_count]))
    if len(set(test.is_federal)) < 2:
        problem = "--test needs federal and state tickets from trips that are not in the training data"
        raise InputError(problem, "Give other labelled tickets, or omit --test")
    return Sample(test, find_trip_groups(test.tickets), training.seed)


def _select_labelled(landings: Landings) -> Landings:
    """Return the labelled tickets sorted by id, so that training does not depend on the order of the input."""
    rows = landings.tickets.select("ticket", landings.get_column("label")).with_row_index().drop_nulls("label")
    order = rows.sort("ticket", maintain_order=True)["index"]
    return Landings(landings.tickets[order], landings.catch[order.to_numpy()], landings.species)


def build_search_config(landings: Landings, profile: DataProfile, options: TrainOptions) -> SearchConfig:
    species_by_name = {profile.get_display_name(species).casefold(): species for species in landings.species}
    excluded = set()
    for name in options.exclude:
        column = PREPARED.resolve_column(name)
        variable = landings.find_species(name) or species_by_name.get(name.casefold()) or (column and column[0].name)
        if not variable and name not in landings.tickets.columns:
            raise SettingError(f"--exclude is {name!r}, which is not a column", "Check its spelling")
        excluded.add(variable)
    if profile.scaled and options.min_species_kg:
        raise SettingError("--min-species-kg cannot apply to a table of scaled values", "Omit it")
    recipe_limit = profile.recipe.min_species_kg if profile.recipe else 0.0  # unknown units allow no limit
    min_kg = max((limit for limit in (options.min_species_kg, recipe_limit) if limit is not None), default=None)
    candidates = tuple(name for name in landings.variables if name not in excluded)
    return SearchConfig(options.method, candidates, min_kg, options.max_steps, options.tuning_rounds)


def train_model(
    sample: Sample, test: Sample | None, profile: DataProfile, config: SearchConfig, options: TrainOptions
) -> tuple[TrainedModel, TrainSummary]:
    """Return the model and its summary, whose `notes` are left for the caller to fill."""
    is_refitted, training = test is None, sample
    if test is None:
        is_test = sample.assign_folds(5) == 0
        training, test = sample.filter_rows(~is_test), sample.filter_rows(is_test)
    selections = select_models(training, config)
    model = fit_model(training, selections, profile, options, fold_count=5 if is_refitted else 10)
    test_metrics = evaluation.evaluate_test_set(model, test, is_refitted=is_refitted)
    if is_refitted:  # after evaluation, the same selections are fitted on every ticket
        model = fit_model(sample, selections, profile, options, fold_count=10)

    def select_nested(subsample: Sample) -> Selections:
        if config.method == "paper":  # as published: the one search, which takes hours, is reused for every hold-out
            return selections
        return select_models(subsample, config) if subsample.count_minority_groups() >= MIN_TRIP_COUNT / 2 else {}

    metadata, isobath = model.metadata, profile.recipe and profile.recipe.isobath
    return model, {
        "workflow": WORKFLOW,
        "method": config.method,
        "simulated": profile.simulated,
        "seed": options.seed,
        "tickets": {"federal": int(sample.is_federal.sum()), "state": int((~sample.is_federal).sum())},
        "candidates": list(config.candidates),
        "carried": select_carried_columns(sample.landings).columns,
        "names": {name: profile.get_display_name(name) for name in sample.landings.variables},
        "weight_unit": profile.get_unit(TOTAL),
        "deep_species": profile.deep_species,
        "min_species_kg": metadata.min_species_kg,
        "models": {role: _summarise_estimator(member, selections[role]) for role, member in metadata.members.items()},
        "thresholds": metadata.thresholds.to_summary(),
        "test": test_metrics,
        "years_held_out": evaluation.evaluate_held_out_years(sample, select_nested),
        "ports_held_out": evaluation.evaluate_held_out_ports(sample, select_nested),
        **describe_catch(model, sample.landings),
        "isobath": cast(IsobathSummary, isobath.model_dump()) if isobath else None,
        "notes": [],
        "warnings": metadata.thresholds.get_warnings(),
    }


def _summarise_estimator(member: EstimatorMetadata, selection: Selection) -> EstimatorSummary:
    summary = {**member.model_dump(), "kept": selection.feature_set, "selected": selection.selected_count}
    return cast(EstimatorSummary, {**summary, "selected_importances": selection.importances, "steps": selection.steps})

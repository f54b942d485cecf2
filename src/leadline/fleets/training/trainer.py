"""The entry point of training: fit the model, and evaluate it on held-out sources."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.parallel.executor import run_ordered
from leadline.core.provenance import Provenance, hash_arrays, is_simulated
from leadline.fleets.domain.definitions import Definitions
from leadline.fleets.domain.summaries import TrainSummary
from leadline.fleets.model.metadata import WORKFLOW, FleetCount, ModelMetadata, hash_case_identifiers
from leadline.fleets.model.trained_model import TrainedModel
from leadline.fleets.options import TrainOptions
from leadline.fleets.preprocessing.case_matching import VesselDataset
from leadline.fleets.preprocessing.labels import add_label_columns, is_case
from leadline.fleets.training.bagged_forest import ForestSize, fit_forest
from leadline.fleets.training.cross_validation import MIN_RECALL, compute_mean_objective, compute_pooled_objective
from leadline.fleets.training.evaluation.metrics import (
    add_baseline_scores,
    count_fleet_cases,
    evaluate_scores,
    is_large_group,
)
from leadline.fleets.training.sensitivity import RunConfig, TrainingData, list_sensitivity_runs, run_cross_validation
from leadline.fleets.training.statistics import compute_fleet_recall, compute_importances

FINAL_FOREST_SIZES = {"fast": ForestSize(5000, 1), "paper": ForestSize(100, 1000)}
FOLD_FOREST_SIZES = {"fast": ForestSize(1000, 1), "paper": ForestSize(100, 10)}
ROBUSTNESS_FOREST_SIZE = ForestSize(300, 1)  # these runs have up to six times as many cases, and give only metrics
_THRESHOLD_OBJECTIVES = {"fast": compute_pooled_objective, "paper": compute_mean_objective}
_MIN_CASE_HULL_COUNT, _MIN_UNLABELLED_HULL_COUNT = 3, 20
_MIN_TAG_HULL_COUNT = 3
_STORED_SETTINGS = ("method", "years_before", "near_constant", "threshold", "exclude")


def train_model(
    vessels: VesselDataset, cases: pl.DataFrame, variables: list[str], definitions: Definitions, options: TrainOptions
) -> tuple[TrainedModel, TrainSummary]:
    """Return the model and its summary, with empty `notes`. Call it inside `start_workers`."""
    config = RunConfig(options.years_before, include_listed_years=True, use_characteristics=True, seed=options.seed)
    labelled, warnings = _validate_labels(add_label_columns(vessels.rows, cases), cases, options.years_before)
    data = TrainingData.from_frame(labelled, variables, options)
    threshold_rule = _THRESHOLD_OBJECTIVES[options.method] if options.threshold is None else options.threshold
    fold_size, subsample = FOLD_FOREST_SIZES[options.method], data.subsample_unlabelled(options.seed)
    tasks = [(data, config, fold_size, threshold_rule, True)] + [
        (subsample, run, fold_size if run.include_listed_years else ROBUSTNESS_FOREST_SIZE, threshold_rule, False)
        for run in list_sensitivity_runs(data, config)
    ]
    runs = run_ordered(run_cross_validation, tasks, len(tasks), "Cross-validating seeds and assumptions")
    validation, main_metrics = runs[0]
    assert validation
    seed_runs = [metrics for _, metrics in runs if metrics["all_listed"]]

    rows, x = data.build_sample(config)
    rows = rows.with_columns(pl.col(pl.Enum).cast(pl.String), score=validation.scores, flagged=validation.is_flagged)
    labels, columns, case_rows = rows["case"].to_numpy(), data.select_columns(config), rows.filter("case")
    rng, size = np.random.default_rng([options.seed, 0]), FINAL_FOREST_SIZES[options.method]
    flag_indices = data.encoder.find_flag_indices(columns)
    forest, gain = fit_forest(x, np.flatnonzero(labels), np.flatnonzero(~labels), size, rng, flag_indices)
    metadata = ModelMetadata(
        encoder=data.encoder,
        columns=columns,
        threshold=validation.threshold,
        fold_count=len(validation.forests),
        fold_by_digest=hash_case_identifiers(vessels.identities, _map_case_folds(vessels, cases, labelled, case_rows)),
        fleet_counts=[FleetCount(**fleet) for fleet in count_fleet_cases(rows).to_dicts()],
        definitions=dict(definitions),
    )
    provenance = Provenance(
        workflow=WORKFLOW,
        data_sha256=hash_arrays(x, labels),
        settings={name: getattr(options, name) for name in _STORED_SETTINGS},
        seed=options.seed,
        simulated=is_simulated(vessels.rows),
    )
    column_variables = [data.encoder.get_variable(name) for name in columns]
    null_counts = {name: labelled[name].null_count() for name in metadata.variables}
    summary: TrainSummary = {
        "simulated": provenance.simulated,
        "notes": [],
        "warnings": warnings + _collect_model_warnings(rows, columns),
        "method": options.method,
        "rows": len(labelled),
        "hulls": labelled["hull"].n_unique(),
        "years": labelled["year"].sort().gather([0, -1]).to_list(),
        "cases": {
            "rows": len(case_rows),
            "hulls": case_rows["hull"].n_unique(),
            "sources": case_rows["source_group"].n_unique(),
            "other_years": len(labelled) - len(rows),
            "years_listed": bool(labelled["is_listed"].any()),
        },
        "filled": {name: count / len(labelled) for name, count in null_counts.items() if count},
        "folds": metadata.fold_count,
        "threshold": main_metrics["threshold"],
        "recall": main_metrics["recall"],
        "share_flagged": main_metrics["share_flagged"],
        "columns": columns,
        "dropped_columns": data.drop_reasons[True],
        "importances": compute_importances(rows, x, column_variables, gain, validation.forests, rng),
        "by_fleet": compute_fleet_recall(rows),
        "robustness": [metrics for _, metrics in runs if not metrics["all_listed"]],
        "side_run_rows": len(subsample.rows),
        "seeds": seed_runs,
        **evaluate_scores(
            _add_fold_baselines(_drop_rare_tags(rows)), seed_aucs=[run["within_fleet_auc"] for run in seed_runs[1:]]
        ),
    }
    return TrainedModel(provenance, metadata, forest, validation.forests), summary


def _map_case_folds(
    vessels: VesselDataset, cases: pl.DataFrame, labelled: pl.DataFrame, case_rows: pl.DataFrame
) -> dict[str, int]:
    """Return the fold of each reported hull, keyed by its id before the case list merged any hulls.

    A reported hull without a case year is in no forest's training data, so it gets fold 0.
    """
    fold_by_hull = dict(case_rows.select("hull", "fold").rows())
    ids = labelled.with_columns(original=vessels.rows["hull"]).filter("is_reported").select("original", "hull")
    return dict.fromkeys(cases["hull"], 0) | {original: fold_by_hull.get(merged, 0) for original, merged in ids.rows()}


def _drop_rare_tags(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the tags that several case hulls share. A rarer one is free text that can identify a vessel."""
    pairs = rows.filter("case").select("hull", "tags").explode("tags").drop_nulls().unique()
    common_tags = pairs.filter(pl.len().over("tags") >= _MIN_TAG_HULL_COUNT)["tags"].unique().to_list()
    return rows.with_columns(pl.col("tags").list.filter(pl.element().is_in(common_tags)))


def _add_fold_baselines(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `source`, and baseline scores that are out of fold like the model's scores."""
    return pl.concat(
        add_baseline_scores(fold_rows, count_fleet_cases(rows.filter(pl.col("fold") != fold)))
        for (fold,), fold_rows in rows.group_by("fold", maintain_order=True)
    ).with_columns(source=pl.col("source_group").cast(pl.String))


def _validate_labels(rows: pl.DataFrame, cases: pl.DataFrame, years_before: int) -> tuple[pl.DataFrame, list[str]]:
    """Raise InputError if there are too few hulls. Return the rows, grouped by hull if there is only one source."""
    case_rows = rows.filter(is_case(years_before, include_listed_years=True))
    case_count, unlabelled_count = case_rows["hull"].n_unique(), rows.filter(~pl.col("is_reported"))["hull"].n_unique()
    if case_count < _MIN_CASE_HULL_COUNT:
        problem = f"{case_count} reported hulls have a row in a case year, and training needs {_MIN_CASE_HULL_COUNT}"
        raise InputError(problem, "Check the identifiers and years of the cases, or increase --years-before")
    if unlabelled_count < _MIN_UNLABELLED_HULL_COUNT:
        problem = f"The table has {unlabelled_count} unlabelled hulls, and training needs {_MIN_UNLABELLED_HULL_COUNT}"
        raise InputError(problem, "Provide the whole fleet, not only the reported vessels")
    warnings = [f"Only {case_count} hulls are cases, so every metric is very uncertain."] if case_count < 10 else []
    effect = "so hulls are held out instead of sources. Expect lower accuracy on cases from a new source."
    if case_rows["source_group"].n_unique() == 1:
        rows = rows.with_columns(source_group=pl.when("is_reported").then(pl.col("hull").rank("dense")))
        warnings.append(f"All the cases come from one source, {effect}")
    elif cases["source"].is_null().all():
        warnings.append(f"The cases name no source, {effect}")
    return rows, warnings


def _collect_model_warnings(rows: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    warnings = []
    large_gears = rows.filter(is_large_group("gear"))["gear"]
    if gears := ", ".join(sorted(set(large_gears.unique()) - set(rows.filter("case")["gear"]))):
        warnings.append(f"No case used these gears, so a low rating may only reflect a lack of investigation: {gears}.")
    # Listing only the small gears without a case would identify the cases of the others.
    if gears := ", ".join(sorted(set(rows["gear"].unique()) - set(large_gears.unique()))):
        warnings.append(f"These gears have too few vessels for a reliable rating: {gears}.")
    if "number_forced_labor_encounters" in columns:
        warnings.append(
            "number_forced_labor_encounters is derived from a case list, so it can leak the label of a held-out case "
            "through its sister ships and inflate these metrics. See --exclude."
        )
    if rows.select(pl.col("flagged").filter("case").mean() < MIN_RECALL).item():
        warnings.append("The threshold misses most held-out cases, so ratings will be biased low. See --threshold.")
    return warnings

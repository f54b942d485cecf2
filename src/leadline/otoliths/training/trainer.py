"""The entry point of training: from a sample to a model, its summary and each fish's out-of-fold age."""

import numpy as np
import polars as pl

from leadline.core.provenance import Provenance, hash_arrays
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.domain.summaries import TrainSummary
from leadline.otoliths.model.novelty import NoveltyDetector
from leadline.otoliths.model.out_of_fold import TrainingSampleHashes, build_missing_patterns
from leadline.otoliths.model.outliers import PlausibilityLimits
from leadline.otoliths.model.trained_model import WORKFLOW, ModelMetadata, ReferenceScan, TrainedModel
from leadline.otoliths.options import TrainOptions
from leadline.otoliths.training.cross_validation import TrainingConfig, cross_validate
from leadline.otoliths.training.evaluation import INTERVAL_LEVEL, NestedEvaluator
from leadline.otoliths.training.metrics import compute_detailed_scores, compute_skill
from leadline.otoliths.training.neural_network import NetworkConfig
from leadline.otoliths.training.sample import TrainingSample
from leadline.otoliths.training.sensitivity import run_studies
from leadline.otoliths.training.statistics import sample_ranges, summarise_growth, summarise_spectra

_PUBLISHED_REPEAT_COUNT = 20
_STORED_OPTIONS = ("model", "with_fcnn", "holdout", "correct_bias", "rounds", "epochs", "fcnn_inputs")


def train_model(
    full_sample: TrainingSample, references: ScanSet, options: TrainOptions, network: NetworkConfig
) -> tuple[TrainedModel, TrainSummary, pl.DataFrame]:
    is_holdout = np.random.default_rng(options.seed).permutation(len(full_sample)) < options.holdout
    sample = full_sample.filter_fish(~is_holdout)
    scans, has_spectra = sample.scans, bool(len(sample.fish.wavenumbers))
    # Repeats reduce the variance of a small sample's metrics, and add little for a large sample.
    default_repeats = _PUBLISHED_REPEAT_COUNT if "fcnn" in options.learners else int(np.clip(1500 // len(sample), 1, 5))
    repeats = options.repeats or default_repeats
    config = TrainingConfig(options.learners, options.folds, repeats, options.correct_bias, network, options.seed)
    patterns = build_missing_patterns(sample.features.is_log, has_spectra=has_spectra)
    ensemble = cross_validate(sample.features, sample.age, config, "Training", patterns)
    evaluator = NestedEvaluator(sample, ensemble, patterns, config)
    table, missing_measurement_errors = evaluator.evaluate_folds()
    skill = compute_skill(table)
    postprocessor, out_of_fold = evaluator.fit_postprocessing(np.ones(len(sample), dtype=bool))

    is_dated = references.evaluate_mask(pl.col("scan_date").is_not_null())
    references = references.filter_rows(is_dated & ~references.is_partial)
    data_hash = hash_arrays(sample.fish.spectra, np.nan_to_num(sample.measurements), sample.age)
    settings = {name: getattr(options, name) for name in _STORED_OPTIONS}
    provenance = Provenance(
        workflow=WORKFLOW, data_sha256=data_hash, settings=settings, seed=options.seed, simulated=scans.simulated
    )
    metadata = _build_metadata(sample, references, config, is_skilful=skill["clear"])
    hashes = TrainingSampleHashes.from_scans(scans, sample.fish.get_measurements(sample.covariates), table)
    novelty = NoveltyDetector.fit(scans.spectra, scans.get_fish_indices()) if has_spectra else None
    components = postprocessor, out_of_fold, hashes, novelty
    model = TrainedModel(provenance, metadata, ensemble.members, *components, references.spectra)
    tables = [_add_id_columns(table, sample, held_out=False)]
    if options.holdout:
        holdout = full_sample.filter_fish(is_holdout)
        log_ages = model.predict_log_ages(holdout.fish.spectra, holdout.measurements)
        estimates = postprocessor.build_estimate_table(log_ages)
        estimates = out_of_fold.add_interval_columns(estimates, np.isnan(holdout.measurements), INTERVAL_LEVEL)
        tables.append(_add_id_columns(estimates.with_columns(read_age=holdout.age), holdout, held_out=True))
    summary: TrainSummary = {
        "simulated": scans.simulated,
        "model": options.model,
        "fish": len(sample),
        "scans": len(scans),
        "repeats": repeats,
        "folds": options.folds,
        "wavenumbers": list(metadata.wavenumbers) if metadata.wavenumbers else None,
        "units": dict(metadata.units),
        "species": metadata.species,
        "weights": dict(zip(config.learners, postprocessor.weights.tolist(), strict=True)),
        "delta": float(postprocessor.delta[0]),
        "bias_corrected": postprocessor.corrects_bias,
        "level": INTERVAL_LEVEL,
        "out_of_fold": compute_detailed_scores(table),
        "skill": skill,
        "skilful": skill["clear"],
        "models": evaluator.evaluate_learners(),
        "missing_measurements": missing_measurement_errors,
        "holdout": compute_detailed_scores(tables[-1]) if options.holdout else None,
        "years_held_out": evaluator.evaluate_years(),
        "studies": run_studies(sample, ensemble, config, postprocessor.weights) if options.studies else None,
        "ranges": sample_ranges(table),
        "spectra": summarise_spectra(sample, ensemble.members),
        "growth": summarise_growth(sample),
        "notes": list(scans.notes),
    }
    return model, summary, pl.concat(tables).with_columns(scans.simulated_column)


def _build_metadata(
    sample: TrainingSample, references: ScanSet, config: TrainingConfig, *, is_skilful: bool
) -> ModelMetadata:
    frame, wavenumbers = sample.scans.frame, sample.fish.wavenumbers
    return ModelMetadata(
        learners=list(config.learners),
        repeats=config.repeat_count,
        folds=config.fold_count,
        wavenumbers=(int(wavenumbers[0]), int(wavenumbers[-1])) if len(wavenumbers) else None,
        units={name: sample.fish.units[name] for name in sample.covariates},
        plausible=PlausibilityLimits.fit(sample.measurements, sample.covariates),
        species=next(iter(frame["species"].drop_nulls()), None),
        instruments=frame["instrument"].drop_nulls().unique().sort().to_list(),
        references=[ReferenceScan.model_validate(row) for row in references.frame.iter_rows(named=True)],
        skilful=is_skilful,
    )


def _add_id_columns(table: pl.DataFrame, sample: TrainingSample, *, held_out: bool) -> pl.DataFrame:
    return sample.fish.frame.select("id", *table, "fish", "year", held_out=held_out)

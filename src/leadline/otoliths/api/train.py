"""The function behind `otoliths train`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from leadline.core.api import define_api_function
from leadline.core.io.atomic import commit_outputs_atomically
from leadline.core.io.output_validation import (
    PathLike,
    TableSources,
    to_source_list,
    validate_output_directory,
    validate_writable_paths,
)
from leadline.core.options import DateOrder, parse_options
from leadline.core.parallel.executor import start_workers
from leadline.core.progress import Progress
from leadline.core.results import save_report
from leadline.core.tables import write_table
from leadline.otoliths.api.model import Model
from leadline.otoliths.io.checkpoints import delete_checkpoints, load_checkpoint, save_checkpoints
from leadline.otoliths.io.model_store import write_model
from leadline.otoliths.model.trained_model import WORKFLOW
from leadline.otoliths.options import InputScaling, ModelName, TrainOptions
from leadline.otoliths.pipeline.loading import load_scans
from leadline.otoliths.preprocessing.spectra import build_grid
from leadline.otoliths.reports import create_page_factory
from leadline.otoliths.results import Trained
from leadline.otoliths.training.neural_network import NetworkConfig, require_jax
from leadline.otoliths.training.sample import build_training_sample, parse_covariates
from leadline.otoliths.training.trainer import train_model

_TABLE_FILE_NAME = "out_of_fold.csv"


@define_api_function(TrainOptions)
def train(
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    model: ModelName = "auto",
    with_fcnn: bool = False,
    covariates: str | Sequence[str] = (),
    spectra: bool = True,
    holdout: int = 0,
    studies: bool = False,
    correct_bias: bool = True,
    folds: int = 10,
    repeats: int | None = None,
    rounds: int = 8,
    epochs: int = 500,
    fcnn_inputs: InputScaling = "published",
    seed: int = 0,
    wavenumbers: Sequence[int] = (8000, 3952),
    cluster: str | None = None,
    metadata: TableSources = (),
    references: TableSources = (),
    species: str | None = None,
    max_crystallised: float = 15,
    max_missing: float = 10,
    set_aside: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Trained:
    """Train a model on aged fish, and evaluate it out of fold.

    Parameters
    ----------
    inputs
        OPUS files, directories of them, or tables of spectra as paths, data frames or the result of `read`.
    out
        The output directory for the model, `out_of_fold.csv` and the report. If None, they are not written.

    Returns
    -------
    Trained
        The model, its metrics, and each fish's out-of-fold age.

    Raises
    ------
    InputError
        If an input is invalid, there are fewer than 10 aged fish, or the fish are of several species.
    SettingError
        If an option is invalid, a named covariate is unusable, or the network is requested without JAX.
    OutputError
        If an output cannot be written, or would replace an input or another workflow's model.
    """
    options, sources = parse_options(TrainOptions, locals()), to_source_list(inputs)
    output_directory = validate_output_directory(out, sources, options, _TABLE_FILE_NAME, model_workflow=WORKFLOW)
    if has_networks := "fcnn" in options.learners:
        require_jax()
    checkpoint_directory = Path(f"{output_directory.resolve()}.resume") if output_directory and has_networks else None
    validate_writable_paths([], filter(None, [checkpoint_directory]))
    grid = build_grid(options.wavenumbers) if options.spectra else np.empty(0)
    scans = load_scans(sources, grid, parse_covariates(options) or [], options)
    sample, reference_scans = build_training_sample(scans, options)
    config = NetworkConfig(options.rounds, options.epochs, options.fcnn_inputs == "standardised")
    if checkpoint_directory:
        load, save = partial(load_checkpoint, checkpoint_directory), partial(save_checkpoints, checkpoint_directory)
        config = replace(config, load_checkpoint=load, save_checkpoints=save)
    with start_workers(options, use_threads=not has_networks), warnings.catch_warnings():
        # joblib treats the memory that JAX allocates on import as a leak, and warns when it restarts the worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        trained_model, summary, table = train_model(sample, reference_scans, options, config)
    page_factory = create_page_factory("training", summary)
    result = Trained(summary, sample.scans.exclusions, Model(**vars(trained_model)), table, page_factory=page_factory)
    with commit_outputs_atomically():  # the model must be committed before its checkpoints are deleted
        if options.set_aside:
            write_table(result.set_aside, options.set_aside)
        if output_directory:
            write_model(trained_model, output_directory)
            write_table(table, output_directory / _TABLE_FILE_NAME)
        save_report(result, output_directory)
    if checkpoint_directory:
        delete_checkpoints(checkpoint_directory)
    return result

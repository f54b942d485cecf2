"""The function behind `landings train`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from leadline.core.api import define_api_function
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.parallel.executor import start_workers
from leadline.core.progress import Progress, track_task
from leadline.core.results import save_report
from leadline.core.tables import TableSource, write_table
from leadline.landings.api.model import Model
from leadline.landings.domain.schemas import WORKFLOW
from leadline.landings.io.model_store import write_model
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.options import TrainOptions
from leadline.landings.pipeline.compatibility import validate_model_compatibility
from leadline.landings.pipeline.preparation import prepare_tickets
from leadline.landings.results import Trained


@define_api_function(TrainOptions)
def train(
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    test: TableSource | None = None,
    method: Literal["fast", "paper"] = "fast",
    false_flag_rate: float = 0.003,
    exclude: str | Sequence[str] = (),
    max_steps: int | None = None,
    tuning_rounds: int | None = None,
    seed: int = 0,
    hauls: TableSource | None = None,
    state_waters: PathLike | Sequence[PathLike] = (),
    federal_waters: PathLike | None = None,
    ports: TableSource | None = None,
    isobath: PathLike | None = None,
    isobath_depth: float | None = None,
    deep_species: str = "sablefish",
    gears: str | Sequence[str] = ("HKL", "POT"),
    species_group: str = "GRND",
    merge_species: Mapping[str, str] | None = None,
    min_species_kg: float | None = None,
    set_aside: PathLike | None = None,
    repeated_tickets: Literal["replace", "merge"] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    cluster: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Trained:
    """Train the forest and the boosting model on labelled tickets, and evaluate them on held-out tickets.

    Parameters
    ----------
    inputs
        Ticket lines or prepared tables, as paths, data frames or results of `prepare`.
    out
        Output directory for the model, `metrics.json` and `report.html`. If None, they are not written.

    Returns
    -------
    Trained
        The model, and the metrics in `summary`. `score` accepts it as a model.

    Raises
    ------
    InputError
        If a table is invalid, or there are fewer than 20 labelled trips of either zone.
    ModelError
        If `test` is incompatible with the training tickets.
    SettingError
        If an option is invalid, or conflicts with another.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options, sources = parse_options(TrainOptions, locals()), to_source_list(inputs)
    output_directory = validate_output_directory(out, sources, options, model_workflow=WORKFLOW)
    # These import scikit-learn and Matplotlib, which would delay the rejection of an unwritable `out` by a second.
    from leadline.landings.reports.training import build_training_page
    from leadline.landings.training import trainer

    loaded = prepare_tickets(sources, options)
    sample, test_sample = trainer.build_training_sample(loaded.landings, options.seed), None
    profile = DataProfile.from_landings(sample.landings, loaded.recipe, options.deep_species)
    config = trainer.build_search_config(sample.landings, profile, options)
    if options.test:
        test_input = prepare_tickets([options.test], replace(options, isobath=None, ports=None))
        test_input = validate_model_compatibility(test_input, profile, config.candidates, config.min_species_kg or 0)
        test_sample = trainer.build_test_sample(test_input.landings, sample)
        counts = f"{len(test_sample.landings):,} of the {len(test_input.landings):,}"
        loaded = loaded.append_notes(test_input.notes[0], f"{counts} test tickets are labelled and from new trips.")
    with start_workers(options), track_task("Training"):
        model, summary = trainer.train_model(sample, test_sample, profile, config, options)
    summary["notes"] += loaded.notes
    page_factory = partial(build_training_page, summary)
    result = Trained(summary, loaded.set_aside, Model(**vars(model)), page_factory=page_factory)
    if options.set_aside:
        write_table(loaded.set_aside, options.set_aside)
    if output_directory:
        write_model(model, output_directory)
    save_report(result, output_directory)
    return result

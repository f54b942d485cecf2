"""`leadline fleets score`."""

from collections.abc import Mapping
from typing import Literal

from leadline.core.api import define_api_function
from leadline.core.io.output_validation import PathLike, TableSources, validate_output_table_path
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress, track_task
from leadline.core.provenance import is_simulated
from leadline.core.tables import TableSource
from leadline.fleets.analysis.fleet_ratings import rate_fleets
from leadline.fleets.analysis.source_comparison import compare_sources
from leadline.fleets.api.model import Model, load_model
from leadline.fleets.domain.summaries import ScoreSummary
from leadline.fleets.domain.variables import BOOLEAN_VARIABLES, POOLED
from leadline.fleets.io.model_store import has_embedded_digests
from leadline.fleets.model.prediction import predict_scores
from leadline.fleets.model.trained_model import score_vessels
from leadline.fleets.options import MIN_FLEET_SIZE, ScoreOptions
from leadline.fleets.pipeline.loading import validate_columns_option, write_optional_tables
from leadline.fleets.pipeline.scoring import CAUTION, read_scorable_rows, score_table
from leadline.fleets.preprocessing.case_matching import VesselDataset
from leadline.fleets.results import Scored, Trained

_UPGRADE_WARNING = (
    "its model.json identifies the reported vessels. To move them to a private file, run "
    "leadline.fleets.load_model(DIRECTORY).save(DIRECTORY) in Python."
)


@define_api_function(ScoreOptions)
def score(
    model: Model | Trained | PathLike,
    table: TableSource,
    *,
    out: PathLike | None = None,
    identity: TableSources = (),
    min_vessels: int = MIN_FLEET_SIZE,
    allow_other_definitions: bool = False,
    allow_missing: bool = False,
    compare: TableSource | None = None,
    vessel_scores: PathLike | None = None,
    set_aside: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Scored:
    """Rate each fleet in each year by the share of its vessels that the model scores as high risk.

    Parameters
    ----------
    model
        A model, the result of `train`, or a model directory.
    table
        Vessel-years: a path, a data frame, or the result of `features` or `pull`.
    out
        The output path for the fleet ratings. If None, they are not written.

    Returns
    -------
    Scored
        `table` has one row per fleet and year.

    Raises
    ------
    InputError
        If a table cannot be read, or has no usable row.
    ModelError
        If the model is damaged, or `table` lacks its variables or defines them differently.
    SettingError
        If an option is invalid.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options = parse_options(ScoreOptions, locals())
    validate_columns_option(options)
    output_path = validate_output_table_path(out, [table], options)
    model_warnings = []
    if isinstance(model, Trained):
        model = model.model
    elif not isinstance(model, Model):
        model_directory, model = model, load_model(model)
        model_warnings = [f"{model_directory}: {_UPGRADE_WARNING}"] * has_embedded_digests(model_directory)
    scored, threshold = score_table(model, table, options), model.metadata.threshold
    with track_task("Rating fleets"):
        fold_scores = [predict_scores(forest, scored.x) for forest in model.fold_forests]
        ratings = rate_fleets(scored.rows, threshold, fold_scores, options.min_vessels)
    summary = ScoreSummary(
        simulated=is_simulated(scored.rows),
        notes=scored.notes,
        warnings=[*model_warnings, *scored.warnings],
        vessel_years=len(scored.rows),
        pooled=int(ratings.filter(flag=POOLED)["vessels"].sum()),
        threshold=threshold,
        comparison=None,
    )
    if options.compare:
        other_table, _ = read_scorable_rows(model, options.compare, options)
        other_rows, _ = score_vessels(model, VesselDataset.from_frame(other_table.frame, scored.hulls))
        variables = [name for name in model.metadata.encoder.numeric_variables if name not in BOOLEAN_VARIABLES]
        summary["comparison"] = compare_sources(scored.rows, other_rows, variables, threshold)
        summary["notes"] += other_table.notes
    if options.vessel_scores:
        summary["warnings"].append(f"{options.vessel_scores}: {CAUTION} Keep it confidential.")
    ratings, scores = ratings.with_columns(simulated=True) if summary["simulated"] else ratings, scored.vessel_scores
    write_optional_tables((scored.excluded, options.set_aside), (scores, options.vessel_scores), (ratings, output_path))
    return Scored(summary, ratings, scored.excluded, scores if options.vessel_scores else None, scores)

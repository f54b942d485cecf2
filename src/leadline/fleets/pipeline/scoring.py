"""Reading, validating and scoring a vessel-year table, for both `score` and `Model.predict`."""

from dataclasses import dataclass

import polars as pl

from leadline.core.errors import ModelError
from leadline.core.formatting import format_truncated_list
from leadline.core.progress import track_task
from leadline.core.provenance import is_simulated, require_simulated
from leadline.core.tables import Table, TableSource
from leadline.core.typing import Floats
from leadline.fleets.analysis.audit_cases import GEAR_NOT_COVERED
from leadline.fleets.domain.definitions import validate_definitions
from leadline.fleets.domain.variables import BOOLEAN_VARIABLES, VESSEL_CHARACTERISTICS
from leadline.fleets.io.definitions_file import read_definitions
from leadline.fleets.io.vessel_years import exclude_unusable_rows, read_vessel_years
from leadline.fleets.model.metadata import ModelMetadata
from leadline.fleets.model.trained_model import TrainedModel, score_vessels
from leadline.fleets.options import PredictOptions
from leadline.fleets.pipeline.loading import load_hulls
from leadline.fleets.preprocessing.case_matching import VesselDataset

CAUTION = "For auditing the model only. A score cannot show that a vessel used forced labour, or that it did not."
_IN_SAMPLE_WARNING = (
    "The model's private file (MODEL.private.json, beside its directory) is missing, unreadable or from another "
    "model. Any training case in this table gets an in-sample score, which is too high. Other scores are unaffected."
)
_OPTIONAL_VARIABLES = (*VESSEL_CHARACTERISTICS, *BOOLEAN_VARIABLES, "ais_type")


@dataclass(frozen=True)
class ScoredTable:
    rows: pl.DataFrame  # the usable input rows, with `hull` and `score`
    x: Floats
    vessel_scores: pl.DataFrame  # the output columns of `rows`, without any variable
    excluded: pl.DataFrame
    hulls: pl.DataFrame | None
    notes: list[str]
    warnings: list[str]


def score_table(model: TrainedModel, source: TableSource, options: PredictOptions) -> ScoredTable:
    table, excluded = read_scorable_rows(model, source, options)
    warnings = _validate_variables(model, source, table, options)
    warnings += _collect_unseen_category_warnings(model.metadata, table.frame)
    warnings += [_IN_SAMPLE_WARNING] * (model.metadata.fold_by_digest is None)
    hulls, notes = load_hulls(options, table.frame)
    with track_task("Scoring"):
        rows, x = score_vessels(model, VesselDataset.from_frame(table.frame, hulls))
    id_columns = ["hull"] * (hulls is not None or "hull" in table.frame) + ["imo"] * (rows["imo"].count() > 0)
    high_risk = (pl.col("score") >= model.metadata.threshold).alias("high_risk")
    scores = rows.select("mmsi", "year", "flag", "gear", "score", high_risk, *id_columns)
    scores = scores.with_columns(**{"simulated": True} if is_simulated(rows) else {}, caution=pl.lit(CAUTION))
    return ScoredTable(rows, x, scores, excluded, hulls, [*table.notes, *notes], warnings)


def read_scorable_rows(model: TrainedModel, source: TableSource, options: PredictOptions) -> tuple[Table, pl.DataFrame]:
    """Return the rows that `model` can score, and the file, row and reason of the others."""
    encoder, columns = model.metadata.encoder, model.metadata.columns
    table = read_vessel_years(source, options, [name for name in encoder.numeric_variables if name in columns])
    if model.provenance.simulated:
        require_simulated(table.frame, table.file)
    return exclude_unusable_rows(table, {GEAR_NOT_COVERED: ~pl.col("gear").is_in(encoder.levels["gear"])})


def _validate_variables(model: TrainedModel, source: TableSource, table: Table, options: PredictOptions) -> list[str]:
    """Raise ModelError for missing or differently defined variables, unless `options` allows them. Return warnings."""
    frame, metadata, allow = table.frame, model.metadata, options.allow_other_definitions
    value_counts = {name: frame[name].count() if name in frame else 0 for name in metadata.variables}
    missing = [name for name, count in value_counts.items() if not count and name not in _OPTIONAL_VARIABLES]
    if missing and not options.allow_missing:
        remedy = "Train with --exclude for each, or set --allow-missing to impute them for every vessel"
        raise ModelError(f"has no values for {', '.join(missing)}, which the model uses", remedy, file=table.file)
    present, definitions = [name for name, count in value_counts.items() if count], read_definitions(source)
    warnings = validate_definitions(metadata.definitions, definitions, present, allow=allow, file=table.file)
    imputed = [f"{name} ({len(frame) - count:,})" for name, count in value_counts.items() if count < len(frame)]
    return warnings + ([f"Rows imputed with their fleet's typical value: {', '.join(imputed)}."] if imputed else [])


def _collect_unseen_category_warnings(metadata: ModelMetadata, rows: pl.DataFrame) -> list[str]:
    warnings, trained_years = [], set(map(int, metadata.encoder.levels.get("year", [])))
    if trained_years and (years := sorted(set(rows["year"].unique()) - trained_years)):
        warnings.append(f"Unseen years are scored as the nearest training year: {format_truncated_list(years)}.")
    if flags := sorted(set(rows["flag"].unique()) - {fleet["flag"] for fleet in metadata.encoder.fleet_fill_values}):
        warnings.append(f"Unseen flags are scored as rare flags: {format_truncated_list(flags)}.")
    return warnings

"""`leadline fleets audit`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, cast

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError, ModelError, SettingError
from leadline.core.formatting import count_values, format_counts
from leadline.core.io.model_store import get_private_path, read_model_directory
from leadline.core.io.output_validation import PathLike, TableSources, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.provenance import is_simulated
from leadline.core.results import save_report
from leadline.core.tables import ROW, TableSource
from leadline.fleets.analysis.audit_cases import EXCLUSION_REASONS, build_test_rows, select_test_cases
from leadline.fleets.domain.schemas import VESSEL_SCORES
from leadline.fleets.domain.summaries import AuditSummary, DroppedCase
from leadline.fleets.io.cases import read_cases
from leadline.fleets.io.standardisation import read_standardised_table
from leadline.fleets.io.vessel_years import exclude_unusable_rows
from leadline.fleets.model.metadata import MODEL_FORMAT, WORKFLOW, ModelMetadata
from leadline.fleets.options import AuditOptions
from leadline.fleets.pipeline.loading import load_hulls, validate_columns_option, write_optional_tables
from leadline.fleets.preprocessing.case_matching import VesselDataset
from leadline.fleets.reports.audit import build_audit_page
from leadline.fleets.results import Audited, Scored, Trained
from leadline.fleets.training.evaluation.metrics import add_baseline_scores, count_fleet_cases, evaluate_scores

if TYPE_CHECKING:  # an audit does not need Numba, which the model's module imports
    from leadline.fleets.api.model import Model


@define_api_function(AuditOptions)
def audit(
    scores: TableSource,
    *,
    cases: TableSource,
    out: PathLike | None = None,
    model: "Model | Trained | PathLike | None" = None,
    training_cases: TableSource | None = None,
    identity: TableSources = (),
    years_before: int = 1,
    threshold: float | None = None,
    year: int | None = None,
    periods: int | Sequence[int] = (),
    set_aside: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Audited:
    """Test vessel scores from any model on cases that were reported later.

    Parameters
    ----------
    scores
        Vessel scores: a path, a data frame such as the result of `Model.predict`, or the result of `score`.
    cases
        Cases that the model was not trained on.
    out
        The output directory for `cases.csv`, `metrics.json` and `report.html`. If None, they are not written.

    Returns
    -------
    Audited
        The AUCs across and within fleets, the verdict, and the outcome of matching each case.

    Raises
    ------
    InputError
        If a table cannot be read, no case can be tested, or there is no other vessel to compare a case with.
    ModelError
        If `model` is a damaged directory, or lacks its private file.
    SettingError
        If an option is invalid, or both `model` and `training_cases` are set.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    # `AuditOptions.model` holds only a path, so a model in memory is passed separately.
    metadata: ModelMetadata | None = getattr(model.model if isinstance(model, Trained) else model, "metadata", None)
    options = parse_options(AuditOptions, locals() | ({"model": None} if metadata else {}))
    if model and options.training_cases:
        raise SettingError("--model and --training-cases are mutually exclusive", "Set only one of them")
    validate_columns_option(options)
    output_directory = validate_output_directory(out, [scores, cases], options, "cases.csv")
    if options.model:
        metadata = read_model_directory(
            options.model, WORKFLOW, lambda _, keys, __: ModelMetadata.model_validate(keys), MODEL_FORMAT
        )
    if metadata and metadata.fold_by_digest is None:
        problem = "Training cases cannot be excluded: the private file is missing, unreadable or from another model"
        remedy = "Restore it, or replace --model with --training-cases and the case list that the model was trained on"
        raise ModelError(problem, remedy, file=options.model and get_private_path(options.model))
    source = scores.audit_input if isinstance(scores, Scored) else scores
    table = read_standardised_table(source, VESSEL_SCORES, options)
    table, excluded = exclude_unusable_rows(table, {"no score": pl.col("score").is_null()})
    case_table = read_cases(cases, options)
    hulls, hull_notes = load_hulls(options, table.frame)
    vessels = VesselDataset.from_frame(table.frame, hulls)
    training_hulls, fleet_counts, training_notes = _load_training_cases(vessels, metadata, options)

    matched, tests = select_test_cases(vessels, case_table.frame, training_hulls, options)
    reason_counts = dict.fromkeys(EXCLUSION_REASONS, 0) | count_values(matched["reason"])
    if tests.is_empty():
        problem = f"has no case that can test the scores ({format_counts(reason_counts)})"
        remedy = "Check the identifiers and years; --identity matches IMO numbers and names to MMSIs"
        raise InputError(problem, remedy, file=case_table.file)
    rows = build_test_rows(vessels.rows, matched, tests, training_hulls)
    if rows.filter(pl.col("case").any().over("year"))["case"].all():
        problem = "has no unlabelled vessel in the years of the cases"
        raise InputError(problem, "Provide the scores of the whole fleet", file=table.file)
    if options.threshold is not None:
        rows = rows.with_columns(flagged=pl.col("score") >= options.threshold)
    elif "high_risk" in rows and not rows["high_risk"].has_nulls():
        rows = rows.with_columns(flagged="high_risk")
    elif metadata:
        rows = rows.with_columns(flagged=pl.col("score") >= metadata.threshold)

    matched = matched.with_columns(row=ROW, used=pl.col("reason").is_null())
    tested = matched.filter("used")
    summary: AuditSummary = {
        "simulated": is_simulated(table.frame),
        "notes": [*table.notes, *case_table.notes, *hull_notes, *training_notes],
        "warnings": _collect_warnings(tested, has_training_cases=fleet_counts is not None),
        "cases": {
            "listed": len(matched),
            "used": len(tested),
            "hulls": tests["hull"].n_unique(),
            "rows": len(tests),
            "matched_by": count_values(tested["matched_by"]),
            "dropped": reason_counts,
        },
        "dropped": cast(list[DroppedCase], matched.drop_nulls("reason").select("row", "reason", "detail").to_dicts()),
        **evaluate_scores(rows if fleet_counts is None else add_baseline_scores(rows, fleet_counts), options.periods),
    }
    id_columns = [name for name in ("mmsi", "imo", "call_sign", "name") if name in case_table.headers]
    outcomes = matched.select("row", *id_columns, "used", "reason", "detail", "matched_by")
    result = Audited(summary, outcomes, excluded, page_factory=partial(build_audit_page, summary))
    cases_path = output_directory and output_directory / "cases.csv"
    write_optional_tables((excluded, options.set_aside), (outcomes, cases_path))
    save_report(result, output_directory)
    return result


def _load_training_cases(
    vessels: VesselDataset, metadata: ModelMetadata | None, options: AuditOptions
) -> tuple[set[str], pl.DataFrame | None, list[str]]:
    """Return the hulls that were training cases, the case counts by fleet if they are known, and notes."""
    if metadata and metadata.fleet_counts:
        fleet_counts = pl.DataFrame([fleet.model_dump() for fleet in metadata.fleet_counts])
        return set(metadata.find_case_folds(vessels.identities)), fleet_counts, []
    if not options.training_cases:
        return set(), None, []
    table = read_cases(options.training_cases, options, require_dates=False)
    hulls = vessels.match_cases(table.frame)["hull"].drop_nulls()
    if hulls.is_empty():
        raise InputError("names no vessel that has a score", "Check its identifiers", file=table.file)
    distinct = vessels.rows.unique(["hull", "gear", "flag"]).with_columns(case=pl.col("hull").is_in(hulls.implode()))
    note = f"{table.file}: {len(hulls):,} of {len(table.frame):,} rows name a known hull."
    return set(hulls), count_fleet_cases(distinct), [*table.notes, note]


def _collect_warnings(tested: pl.DataFrame, *, has_training_cases: bool) -> list[str]:
    warnings = []
    if not has_training_cases:
        warnings.append(
            "Without --model or --training-cases, there is no baseline, and no check that cases are new. "
            "The AUCs are too high if any case was trained on."
        )
    if name_match_count := (tested["matched_by"] == "name").sum():
        warnings.append(f"{name_match_count:,} cases were matched by name alone. Check them in cases.csv.")
    if undated_count := tested["first_report"].null_count():
        warnings.append(f"{undated_count:,} cases have no report date; their years are assumed to precede it.")
    return warnings

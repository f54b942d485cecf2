"""`leadline fleets train`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError, SettingError
from leadline.core.formatting import count_values, format_counts, format_truncated_list
from leadline.core.io.model_store import get_private_path
from leadline.core.io.output_validation import PathLike, TableSources, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.parallel.executor import start_workers
from leadline.core.progress import Progress, track_task
from leadline.core.results import save_report
from leadline.core.tables import ROW, TableSource, normalise_header
from leadline.fleets.analysis.audit_cases import NO_DATA
from leadline.fleets.api.model import Model
from leadline.fleets.domain.gears import to_gear_classes
from leadline.fleets.domain.schemas import VESSEL_YEARS
from leadline.fleets.domain.variables import VARIABLE_LABELS
from leadline.fleets.io.cases import read_cases
from leadline.fleets.io.definitions_file import read_definitions
from leadline.fleets.io.model_store import write_model
from leadline.fleets.io.vessel_years import exclude_unusable_rows, read_vessel_years
from leadline.fleets.model.metadata import WORKFLOW
from leadline.fleets.options import TrainOptions
from leadline.fleets.pipeline.loading import load_hulls, validate_columns_option, write_optional_tables
from leadline.fleets.preprocessing.case_matching import VesselDataset
from leadline.fleets.preprocessing.labels import extract_embedded_cases, select_matched_cases
from leadline.fleets.reports.training import build_training_page
from leadline.fleets.results import Trained
from leadline.fleets.training.trainer import train_model

_PRIVACY_NOTE = "The .private.json file beside a saved model's directory identifies the cases. Do not share it."


@define_api_function(TrainOptions)
def train(
    table: TableSource,
    *,
    cases: TableSource | None = None,
    out: PathLike | None = None,
    identity: TableSources = (),
    years_before: int = 1,
    method: Literal["fast", "paper"] = "fast",
    gears: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    near_constant: float = 0.01,
    threshold: float | None = None,
    seed: int = 0,
    set_aside: PathLike | None = None,
    cluster: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Trained:
    """Train the risk model on vessel-years and reported cases, and evaluate it on held-out sources.

    Parameters
    ----------
    table
        Vessel-years: a path, a data frame, or the result of `features` or `pull`.
    cases
        Reported cases, in addition to any that the `offender` column of `table` marks.
    out
        The output directory for the model, `metrics.json` and `report.html`. If None, they are not written.
        What identifies the cases is written beside it, to `OUT.private.json`.

    Returns
    -------
    Trained
        The model and its out-of-fold metrics.

    Raises
    ------
    InputError
        If a table cannot be read, or there are fewer than 3 case hulls or 20 unlabelled hulls.
    SettingError
        If an option is invalid, or names an unknown gear or variable.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options = parse_options(TrainOptions, locals())
    validate_columns_option(options)
    private_paths = [] if out is None else [get_private_path(out)]
    output_directory = validate_output_directory(
        out, [table, cases], options, model_workflow=WORKFLOW, sidecar_paths=private_paths
    )
    vessel_years = read_vessel_years(table, options, options.include)
    is_other_gear = _build_gear_exclusion(vessel_years.frame, options.gears)
    vessel_years, excluded = exclude_unusable_rows(vessel_years, {"another gear": is_other_gear})
    variables = _select_variables(vessel_years.frame, options)
    hulls, hull_notes = load_hulls(options, vessel_years.frame)
    vessels = VesselDataset.from_frame(vessel_years.frame, hulls)
    matched_cases, notes = extract_embedded_cases(vessels.rows), [*vessel_years.notes, *hull_notes]
    if len(matched_cases):
        notes.append(f"{vessel_years.file}: marks {matched_cases['hull'].n_unique():,} vessels as offenders.")
    elif cases is None:
        raise InputError("marks no row as an 'offender'", "Provide a case list with --cases", file=vessel_years.file)
    if cases is not None:
        listed_cases, unused_cases, case_notes = _load_case_list(cases, vessels, options)
        matched_cases, excluded = pl.concat([matched_cases, listed_cases]), pl.concat([excluded, unused_cases])
        notes += case_notes
    with start_workers(options, use_threads=True), track_task("Training"):
        model, summary = train_model(vessels, matched_cases, variables, read_definitions(table), options)
    summary["notes"] = [*notes, _PRIVACY_NOTE]
    result = Trained(summary, Model(**vars(model)), excluded, page_factory=partial(build_training_page, summary))
    write_optional_tables((excluded, options.set_aside))
    if output_directory:
        write_model(model, output_directory)
    save_report(result, output_directory)
    return result


def _build_gear_exclusion(rows: pl.DataFrame, gears: Sequence[str]) -> pl.Expr:
    """Return a test for the rows whose gear is not in `gears`. An empty `gears` excludes nothing."""
    requested, available = to_gear_classes(pl.Series(gears, dtype=pl.String)), rows["gear"].drop_nulls()
    for gear in requested.filter(~requested.is_in(available.implode())):
        remedy = f"Choose from {format_truncated_list(available.unique().sort(), 20)}"
        raise SettingError(f"No row has the gear {gear!r}", remedy)
    return ~pl.col("gear").is_in(requested.implode()) & bool(gears)


def _select_variables(rows: pl.DataFrame, options: TrainOptions) -> list[str]:
    for name in options.include:
        if (match := VESSEL_YEARS.resolve_column(name)) and match[0].name not in VARIABLE_LABELS:
            raise SettingError(f"{name!r} identifies a vessel or a case", "It cannot be a variable")
    candidates = [*VARIABLE_LABELS, *(name for name in options.include if not VESSEL_YEARS.resolve_column(name))]
    excluded = {normalise_header(name): name for name in options.exclude}
    for key in excluded.keys() - set(map(normalise_header, candidates)):
        raise SettingError(f"There is no variable {excluded[key]!r}", f"Choose from {', '.join(candidates)}")
    available = (name for name in dict.fromkeys(candidates) if name in rows and rows[name].count())
    return [name for name in available if normalise_header(name) not in excluded]


def _load_case_list(
    source: TableSource, vessels: VesselDataset, options: TrainOptions
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Return the matched cases; the file, row and reason of each case that labels no vessel-year; and notes."""
    table = read_cases(source, options)
    cases, row_year = vessels.match_cases(table.frame), pl.col("row_year")
    is_before_report = (pl.col("reported") - row_year).is_between(1, options.years_before)
    pairs = cases.join(vessels.rows.select("hull", row_year="year"), on="hull")
    used_rows = pairs.filter((row_year == pl.col("year")).fill_null(is_before_report))[ROW]
    reason = pl.col("reason").fill_null(pl.when(~pl.col(ROW).is_in(used_rows.implode())).then(pl.lit(NO_DATA)))
    unused = cases.select(file=pl.lit(table.file), row=ROW, reason=reason).drop_nulls()
    matches, reasons = format_counts(count_values(cases["matched_by"])), format_counts(count_values(unused["reason"]))
    note = f"{table.file}: {len(cases) - len(unused):,} of {len(cases):,} rows give a case year."
    return select_matched_cases(cases), unused, [*table.notes, f"{note} Matched by {matches}. Not used: {reasons}."]

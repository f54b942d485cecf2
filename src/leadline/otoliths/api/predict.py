"""The function behind `otoliths predict`."""

from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl
from threadpoolctl import threadpool_limits

from leadline.core.api import define_api_function
from leadline.core.io import output_validation
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress, track_task
from leadline.core.results import save_report
from leadline.core.tables import get_output_format, write_table
from leadline.otoliths.analysis.drift import build_drift_charts, is_on_drifting_day
from leadline.otoliths.analysis.reader_selection import add_selection_columns, evaluate_batch
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.domain.summaries import PredictSummary
from leadline.otoliths.io.model_store import read_model
from leadline.otoliths.model.compatibility import select_compatible_scans
from leadline.otoliths.model.prediction import REVIEW_FLAGS, add_review_columns, predict_ages
from leadline.otoliths.model.trained_model import TrainedModel
from leadline.otoliths.options import PredictOptions
from leadline.otoliths.pipeline.loading import load_scans
from leadline.otoliths.reports import create_page_factory
from leadline.otoliths.results import Predicted, Trained

_OUTPUT_COLUMNS = (
    *("id", "estimate", "quantile_low", "quantile_high", "repeats", "predicted_age", "age_low", "age_high", "read_age"),
    *("needs_reader", "note", "picked", "check_sample", "expected_error", "trained_on", "fish", "year", "scans"),
)


@define_api_function(PredictOptions)
def predict(
    model: TrainedModel | Trained | PathLike,
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    level: float = 0.9,
    max_width: float | None = None,
    budget: int | None = None,
    check: int | None = None,
    ignore: str | Sequence[str] = (),
    report: PathLike | None = None,
    seed: int = 0,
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
) -> Predicted:
    """Predict each fish's age and interval, and flag the fish that need a reader.

    Parameters
    ----------
    model
        A `Model`, the result of `train`, or a model directory.
    inputs
        OPUS files, directories of them, or tables of spectra as paths, data frames or the result of `read`.
    out
        The output table. If None, it is not written.

    Returns
    -------
    Predicted
        `table` has one row per fish. Repeat scans of a fish are averaged.

    Raises
    ------
    InputError
        If an input is invalid, or no usable scan remains.
    ModelError
        If the model is damaged, or the batch has another species, spectral range or scale of measurements.
    SettingError
        If an option is invalid.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options, sources = parse_options(PredictOptions, locals()), to_source_list(inputs)
    output_path = output_validation.validate_output_table_path(out, sources, options)
    report_directory = validate_output_directory(options.report, sources, options)
    if not isinstance(model, TrainedModel):
        model = model.model if isinstance(model, Trained) else read_model(model, TrainedModel)
    scans = select_compatible_scans(load_scans(sources, model.wavenumbers, model.covariates, options), model)
    with track_task("Ageing"), threadpool_limits(1):
        table, summary = _predict_batch(scans, model, options)
    if output_path and not report_directory and (summary["drift"] or summary["judged"]["passed"] is not None):
        stem = output_path.name[: output_path.name.lower().rindex(get_output_format(output_path))]
        report_directory = validate_output_directory(output_path.with_name(f"{stem}-report"), sources, options)
    report_path = report_directory and report_directory / "report.html"
    page_factory = create_page_factory("prediction", summary)
    result = Predicted(summary, scans.exclusions, table, report_path, page_factory=page_factory)
    save_report(result, report_directory)
    if options.set_aside:
        write_table(scans.exclusions, options.set_aside)
    if output_path:
        write_table(table, output_path)
    return result


def _predict_batch(scans: ScanSet, model: TrainedModel, options: PredictOptions) -> tuple[pl.DataFrame, PredictSummary]:
    charts = build_drift_charts(scans, model)
    # A batch of reference scans only is still charted, so its scans are then predicted as fish.
    fish = scans if scans.is_reference.all() else scans.filter_rows(~scans.is_reference)
    table = add_selection_columns(predict_ages(fish, model, is_on_drifting_day(fish, charts), options), options)
    table = add_review_columns(table).with_columns(read_age="age", repeats=pl.lit(model.metadata.repeats, pl.Int64))
    unread = table.filter(pl.col("read_age").is_null())
    age_counts = table.group_by("predicted_age").agg(pl.len(), pl.col("needs_reader").sum()).sort("predicted_age")
    return table.select(*_OUTPUT_COLUMNS, *scans.simulated_column), {
        "fish": len(table),
        "level": options.level,
        "needs_reader": int(table["needs_reader"].sum()),
        "picked": int(table["picked"].sum()),
        "check_sample": int(table["check_sample"].sum()),
        "trained_on": int(table["trained_on"].sum()),
        "doubts": {name: int(table[f"flag_{name}"].sum()) for name in REVIEW_FLAGS},
        "missing_measurements": table["missing_names"].count(),
        "expected_error": {
            "all": float(unread["expected_error"].sum()),
            "picked": float(unread.filter("picked")["expected_error"].sum()),
        },
        "ages": [list(row) for row in age_counts.rows()],
        "simulated": scans.simulated,
        "skilful": model.metadata.skilful,
        "reference_scans": int(scans.is_reference.sum()),
        "drift": charts,
        "judged": evaluate_batch(table, model.out_of_fold, options.level),
        "notes": list(scans.notes),
    }

"""The function behind `otoliths error`."""

from collections.abc import Mapping, Sequence
from typing import Literal

from threadpoolctl import threadpool_limits

from leadline.core.api import define_api_function
from leadline.core.io.atomic import stage_directory
from leadline.core.io.output_validation import PathLike, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress, track_task
from leadline.core.results import save_report
from leadline.core.tables import TableSource, write_table
from leadline.otoliths.analysis.ageing_error import build_curve_table, estimate_ageing_error
from leadline.otoliths.io.age_reads import MODEL_READS, load_reads
from leadline.otoliths.io.assessment_files import format_ageing_error_input, format_stock_synthesis
from leadline.otoliths.options import ErrorOptions, PrecisionMode
from leadline.otoliths.reports import create_page_factory
from leadline.otoliths.results import ErrorEstimated

_CURVES_FILE_NAME = "ageing_error.csv"


@define_api_function(ErrorOptions)
def error(
    table: TableSource,
    *,
    reads: Sequence[str] = MODEL_READS,
    out: PathLike | None = None,
    max_age: int | None = None,
    precision: PrecisionMode = "auto",
    where: Mapping[str, str | int] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> ErrorEstimated:
    """Estimate the bias and imprecision of each column of ages, at each true age.

    Parameters
    ----------
    table
        One row per fish: a path, a data frame, or the result of `train` or `predict`.
    reads
        From 2 to 30 columns of ages. The first is assumed to be unbiased. The default suits a result of `train` or
        `predict`.
    out
        The output directory for the Stock Synthesis and AgeingError files, the curves and the report. If None,
        nothing is written.

    Returns
    -------
    ErrorEstimated
        The curves, and the text of the two assessment files.

    Raises
    ------
    InputError
        If a column is missing or invalid, or has fewer than 20 fish with another read.
    SettingError
        If an option is invalid.
    OutputError
        If `out` cannot be written.
    """
    options = parse_options(ErrorOptions, locals())
    output_directory = validate_output_directory(
        out, [table], options, _CURVES_FILE_NAME, "stock_synthesis.txt", "ageing_error.dat"
    )
    age_reads = load_reads(table, reads, (), options)
    with track_task("Fitting"), threadpool_limits(1):
        summary = estimate_ageing_error(age_reads, options)
    texts = format_stock_synthesis(summary), format_ageing_error_input(age_reads.ages, summary["max_age"])
    curves, page_factory = build_curve_table(summary), create_page_factory("ageing_error", summary)
    result = ErrorEstimated(summary, age_reads.exclusions, curves, *texts, page_factory=page_factory)
    if output_directory:
        with stage_directory(output_directory) as staging_directory:
            (staging_directory / "stock_synthesis.txt").write_text(result.stock_synthesis, encoding="ascii")
            (staging_directory / "ageing_error.dat").write_text(result.ageing_error_input, encoding="ascii")
            write_table(result.table, staging_directory / _CURVES_FILE_NAME)
    save_report(result, output_directory)
    return result

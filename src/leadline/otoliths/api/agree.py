"""The function behind `otoliths agree`."""

from collections.abc import Mapping, Sequence
from typing import Literal

from leadline.core.api import define_api_function
from leadline.core.io.output_validation import PathLike, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.results import save_report
from leadline.core.tables import TableSource
from leadline.otoliths.analysis.agreement import summarise_agreement
from leadline.otoliths.io.age_reads import MODEL_READS, load_reads
from leadline.otoliths.options import AgreeOptions
from leadline.otoliths.reports import create_page_factory
from leadline.otoliths.results import Agreed


@define_api_function(AgreeOptions)
def agree(
    table: TableSource,
    *,
    reads: Sequence[str] = MODEL_READS,
    out: PathLike | None = None,
    readers: Sequence[str] = (),
    target: float = 5,
    where: Mapping[str, str | int] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Agreed:
    """Measure the agreement between two or more columns of ages, and test them for bias.

    Parameters
    ----------
    table
        One row per fish: a path, a data frame, or the result of `train` or `predict`.
    reads
        From 2 to 30 columns of ages, by readers or a model. The default suits a result of `train` or `predict`.
    out
        The output directory for `metrics.json` and `report.html`. If None, nothing is written.

    Returns
    -------
    Agreed
        The agreement statistics, overall and for each pair.

    Raises
    ------
    InputError
        If a column is missing or invalid, or no fish has two reads.
    SettingError
        If an option is invalid, or `reads` and `readers` differ in length.
    OutputError
        If `out` cannot be written.
    """
    options = parse_options(AgreeOptions, locals())
    output_directory = validate_output_directory(out, [table], options)
    age_reads = load_reads(table, reads, options.readers, options)
    summary = summarise_agreement(age_reads, options.target)
    result = Agreed(summary, age_reads.exclusions, page_factory=create_page_factory("agreement", summary))
    save_report(result, output_directory)
    return result

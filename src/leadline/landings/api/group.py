"""The function behind `landings group`."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Literal

from leadline.core.api import define_api_function
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.parallel.executor import create_thread_pool
from leadline.core.progress import Progress
from leadline.core.results import save_report
from leadline.core.tables import write_table
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.options import PAPER_MIN_SPECIES_KG, GroupOptions
from leadline.landings.pipeline.loading import drop_excluded_tickets, read_tickets
from leadline.landings.reports.clustering import build_group_page
from leadline.landings.results import Grouped


@define_api_function(GroupOptions)
def group(
    inputs: TableSources,
    *,
    out: PathLike | None = None,
    groups: int = 2,
    seed: int = 0,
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
    jobs: int | None = None,
    progress: Progress = True,
) -> Grouped:
    """Cluster tickets by species presence with k-means. The groups are unvalidated, and flag no one.

    Parameters
    ----------
    inputs
        Ticket lines or prepared tables, as paths, data frames or results of `prepare`.
    out
        Output directory for `groups.csv`, `metrics.json` and `report.html`. If None, they are not written.

    Returns
    -------
    Grouped
        `table` has one row per ticket, with `group` and `membership`.

    Raises
    ------
    InputError
        If a table is invalid, or there are fewer distinct species sets than `groups`.
    SettingError
        If an option is invalid, or conflicts with another.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options, sources = parse_options(GroupOptions, locals()), to_source_list(inputs)
    output_directory = validate_output_directory(out, sources, options, "groups.csv")
    with create_thread_pool(1) as pool:  # importing scikit-learn takes as long as reading a million lines
        pool.submit(import_module, "sklearn.cluster")
        loaded = drop_excluded_tickets(read_tickets(sources, options), allow_empty=False)
    from leadline.landings.analysis.clustering import cluster_tickets

    profile = DataProfile.from_landings(loaded.landings, loaded.recipe, "")
    # A trace weight of a species is weak evidence of where a vessel fished.
    min_kg = PAPER_MIN_SPECIES_KG if options.min_species_kg is None and loaded.recipe else options.min_species_kg
    table, summary = cluster_tickets(loaded.landings.drop_small_weights(min_kg), profile, options.groups, options.seed)
    summary["notes"] += loaded.notes
    result = Grouped(summary, loaded.set_aside, table, page_factory=partial(build_group_page, summary))
    if options.set_aside:
        write_table(loaded.set_aside, options.set_aside)
    if output_directory:
        write_table(table, output_directory / "groups.csv")
    save_report(result, output_directory)
    return result

"""`leadline fleets identity`."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, cast

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.formatting import count_values
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.provenance import is_simulated
from leadline.core.results import save_report
from leadline.fleets.analysis import identity_changes
from leadline.fleets.domain.summaries import IdentitySummary, ReflaggedGroup
from leadline.fleets.io.identity_records import read_identity_records
from leadline.fleets.options import GroupOptions
from leadline.fleets.pipeline.loading import validate_columns_option, write_optional_tables
from leadline.fleets.preprocessing.hull_resolution import resolve_hulls
from leadline.fleets.reports.identity import build_identity_page
from leadline.fleets.results import Identified

_TABLE_NAMES = ("hulls", "changes", "shared_imo", "shared_mmsi", "imo_problems", "groups")


@define_api_function(GroupOptions)
def identity(
    records: TableSources,
    *,
    out: PathLike | None = None,
    group_size: int = 3,
    group_weeks: int = 6,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Identified:
    """Resolve identity records to hulls, and list each hull's changes and the groups that changed flag together.

    Parameters
    ----------
    records
        Identity records, or GFW's pairs of old and new identities: one or more paths or data frames.
    out
        The output directory for the tables, `metrics.json` and `report.html`. If None, they are not written.

    Returns
    -------
    Identified
        The hulls, their changes, the shared or invalid identifiers, and the reflagged groups.

    Raises
    ------
    InputError
        If a table cannot be read, or no record identifies a vessel.
    SettingError
        If an option is invalid.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options = parse_options(GroupOptions, locals())
    if not (sources := to_source_list(records)):
        raise InputError("No identity records were provided", "Name at least one file")
    validate_columns_option(options)
    output_directory = validate_output_directory(out, sources, options, *(f"{name}.csv" for name in _TABLE_NAMES))
    table = read_identity_records(sources, options)
    hulls = resolve_hulls(table.frame)
    changes, imo_problems = identity_changes.find_changes(hulls), identity_changes.find_imo_problems(hulls)
    shared_imo, shared_mmsi = identity_changes.find_shared_imos(hulls), identity_changes.find_shared_mmsis(hulls)
    groups = identity_changes.find_reflagged_groups(hulls, changes, options)
    undated_count = hulls["first_seen"].null_count()
    summary = IdentitySummary(
        simulated=is_simulated(table.frame),
        notes=list(table.notes),
        warnings=[f"{undated_count:,} records have no first date, so they show no change."] if undated_count else [],
        records=len(hulls),
        hulls=hulls["hull"].n_unique(),
        changes=dict.fromkeys(("name", "flag", "mmsi", "call_sign"), 0) | count_values(changes["change"]),
        valid_imos=hulls.filter(imo_status="valid")["imo"].n_unique(),
        imos_with_several_mmsis=len(shared_imo),
        most_mmsis=max(shared_imo["transponders"], default=1),
        mmsis_on_several_hulls=len(shared_mmsi),
        imo_problems=count_values(imo_problems["problem"]),
        group_size=options.group_size,
        group_weeks=options.group_weeks,
        groups=cast(list[ReflaggedGroup], identity_changes.summarise_groups(groups).to_dicts()),
    )
    tables = dict(zip(_TABLE_NAMES, (hulls, changes, shared_imo, shared_mmsi, imo_problems, groups), strict=True))
    result = Identified(summary, **tables, page_factory=partial(build_identity_page, summary, tables))
    if output_directory:
        write_optional_tables(*((frame, output_directory / f"{name}.csv") for name, frame in tables.items()))
    save_report(result, output_directory)
    return result

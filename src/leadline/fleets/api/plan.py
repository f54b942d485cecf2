"""`leadline fleets plan`."""

from collections.abc import Mapping
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import OutputError, SettingError
from leadline.core.io.atomic import commit_outputs_atomically
from leadline.core.io.output_validation import (
    PathLike,
    TableSources,
    validate_distinct_paths,
    validate_output_table_path,
    validate_writable_paths,
)
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.provenance import is_simulated
from leadline.core.tables import TableSource
from leadline.fleets.analysis.inspections import planning
from leadline.fleets.analysis.inspections.record import PlanRecord
from leadline.fleets.analysis.rating_lookup import collect_rating_warnings, rate_rows
from leadline.fleets.domain.summaries import PlanSummary
from leadline.fleets.io.arrivals import read_arrivals
from leadline.fleets.io.fleet_ratings import read_fleet_ratings
from leadline.fleets.io.plan_record import lock_plan_record, read_plan_record, write_plan_record
from leadline.fleets.options import PlanOptions
from leadline.fleets.pipeline.loading import load_hulls, validate_columns_option, write_optional_tables
from leadline.fleets.results import Planned


@define_api_function(PlanOptions)
def plan(
    fleets: TableSource,
    arrivals: TableSource,
    *,
    inspections: int,
    out: PathLike | None = None,
    reserve: float = 0.2,
    low_risk: float = 0.1,
    expected_arrivals: int | None = None,
    until: date | str | None = None,
    slip_days: int = 3,
    record: PathLike | None = None,
    allocation: PathLike | None = None,
    seed: int | None = None,
    identity: TableSources = (),
    group_size: int = 3,
    group_weeks: int = 6,
    recent_years: int = 5,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Planned:
    """Allocate a period's inspections to arrivals by the risk of their fleets, and draw the vessels at random.

    A later call with the same `out` or `record` draws only the new arrivals. Concurrent calls are serialised by a
    file lock.

    Parameters
    ----------
    fleets
        Fleet ratings: a path, a data frame, or the result of `score`.
    arrivals
        The arrivals notified so far: a path or a data frame. Rows of an earlier plan keep their decisions.
    inspections
        The number of inspections for the whole period, including those already drawn.
    out
        The output path for the plan. The record is written beside it. If None, the plan is not written.

    Returns
    -------
    Planned
        `table` has each arrival's inclusion probability and decision.

    Raises
    ------
    InputError
        If a table cannot be read, or the record is damaged or was changed.
    SettingError
        If an option is invalid, or both `expected_arrivals` and `until` are set.
    OutputError
        If an output cannot be written, `out` exists without its record, or the record stays locked for 60 seconds.
    """
    options = parse_options(PlanOptions, locals())
    if not isinstance(inspections, int) or not 0 <= inspections <= 10**9:
        raise SettingError(f"--inspections is {inspections!r}", "Use an integer from 0 to 1,000,000,000")
    if options.expected_arrivals and options.until:
        raise SettingError("--expected-arrivals and --until are mutually exclusive", "Set only one of them")
    validate_columns_option(options)
    output_path = validate_output_table_path(out, [fleets, arrivals], options)
    record_path = options.record or (output_path and output_path.with_name(f"{output_path.name}.record.json"))
    validate_distinct_paths([record_path], [fleets, arrivals, *options.identity, output_path, options.allocation])
    if record_path:
        validate_writable_paths([record_path])
    ratings, arrival_table = read_fleet_ratings(fleets, options), read_arrivals(arrivals, options)
    hulls, hull_notes = load_hulls(options, arrival_table.frame)
    rows, groups = rate_rows(arrival_table.frame, ratings.frame, hulls, options)
    # The outputs must be committed here, before the lock is released.
    with lock_plan_record(record_path) if record_path else nullcontext(), commit_outputs_atomically():
        previous_record = _load_previous_record(record_path, output_path)
        new_record = planning.extend_plan(previous_record, rows, inspections, options)
        table = planning.build_plan_table(new_record, rows, options.slip_days)
        allocation_table = planning.summarise_allocation(table)
        if record_path:
            write_plan_record(new_record, record_path)
        write_optional_tables((allocation_table, options.allocation), (table, output_path))
    new_rounds = new_record.rounds[len(previous_record.rounds) :]
    new_count = sum(len(draw_round.decisions) for draw_round in new_rounds if draw_round.seed)
    summary = PlanSummary(
        simulated=is_simulated(ratings.frame),
        notes=[*ratings.notes, *arrival_table.notes, *hull_notes],
        inspections=inspections,
        drawn=len(table.filter("inspect")),
        checks=len(table.filter("inspect", planning.is_low_risk(options))),
        new=new_count,
        earlier=table["round"].count() - new_count,
        waiting=table["round"].null_count(),
        reflagging=groups,
        warnings=collect_rating_warnings(rows, pl.lit(1), "arrivals"),
    )
    summary["warnings"] += _collect_warnings(summary, new_record, record_path, options)
    return Planned(summary, table, allocation_table)


def _load_previous_record(record_path: Path | None, output_path: Path | None) -> PlanRecord:
    if record_path and record_path.exists():
        return read_plan_record(record_path)
    if output_path and output_path.exists() and output_path.stat().st_size:
        remedy = "Name the record with --record, or pass this plan as the arrivals with another --out"
        raise OutputError("exists without its record, and its decisions would be lost", remedy, file=output_path)
    return PlanRecord()


def _collect_warnings(summary: PlanSummary, record: PlanRecord, path: Path | None, options: PlanOptions) -> list[str]:
    warnings, undrawn = [], f"{summary['waiting']:,} arrivals were not drawn"
    if summary["waiting"] and summary["drawn"] < summary["inspections"]:
        warnings.append(f"{undrawn}, because they are after the period's end, {record.until}.")
    elif summary["waiting"]:
        warnings.append(f"{undrawn}, because no inspection remains. Raise --inspections to draw them.")
    if summary["drawn"] > summary["inspections"]:
        warnings.append("More inspections were already assigned than --inspections allows. They are unchanged.")
    if summary["new"] and not (record.until or record.expected_arrivals):
        warnings.append("No inspection is reserved for later arrivals. Set --until or --expected-arrivals to do so.")
    if options.seed is not None:
        warnings.append("Anyone who knows --seed can predict this draw. Omit it for a real plan.")
    if path:
        warnings.append(f"The record, with its secret seed, is {path}. A rerun continues it.")
    return warnings

"""`leadline fleets ports`."""

from collections.abc import Mapping
from functools import partial
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.formatting import format_truncated_list
from leadline.core.io.output_validation import PathLike, TableSources, validate_output_directory
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.provenance import is_simulated
from leadline.core.results import save_report
from leadline.core.tables import Table, TableSource
from leadline.fleets.analysis import port_statistics
from leadline.fleets.analysis.rating_lookup import TABLE_BASIS, UNRATED_BASIS, collect_rating_warnings, rate_rows
from leadline.fleets.domain.summaries import LocationLevel, PortsSummary, Weighting
from leadline.fleets.io.fleet_ratings import EMPTY_RATINGS, read_fleet_ratings
from leadline.fleets.io.ports import read_ports, read_treaty_dates, read_visits
from leadline.fleets.options import PortsOptions
from leadline.fleets.pipeline.loading import load_hulls, validate_columns_option, write_optional_tables
from leadline.fleets.reports.ports import build_explorer_page
from leadline.fleets.results import Ports


@define_api_function(PortsOptions)
def ports(
    visits: TableSource,
    *,
    fleets: TableSource | None = None,
    out: PathLike | None = None,
    ports: TableSources = (),
    psma: TableSource | None = None,
    year: int | None = None,
    count: str | None = None,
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
) -> Ports:
    """Weight port visits by the risk of their fleets, and rank the ports and countries.

    Parameters
    ----------
    visits
        Port visits, counted or one per row, or McDonald's table: a path or a data frame.
    fleets
        Fleet ratings: a path, a data frame, or the result of `score`. If None, visits are only counted.
    out
        The output directory for `ports.csv`, `metrics.json` and `report.html`. If None, they are not written.

    Returns
    -------
    Ports
        `table` has one row per port, and `to_html` renders the port explorer.

    Raises
    ------
    InputError
        If a table cannot be read, no visit is selected, or `fleets` is set and the visits have no flags.
    SettingError
        If an option is invalid.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options = parse_options(PortsOptions, locals())
    validate_columns_option(options)
    output_directory = validate_output_directory(out, [visits, fleets], options, "ports.csv")
    visit_table = read_visits(visits, options, options.count)
    ratings = None if fleets is None else read_fleet_ratings(fleets, options)
    port_lists = [read_ports(source, options) for source in options.ports]
    treaty = read_treaty_dates(options.psma, options) if options.psma else None
    rows = _select_year(visit_table, options.year)
    hulls, hull_notes = load_hulls(options, rows)
    rows, groups = rate_rows(rows, ratings.frame if ratings else EMPTY_RATINGS, hulls, options)
    rows, weighting, warnings = _weight_visits(rows, visit_table.file, has_ratings=ratings is not None)

    level: LocationLevel = "ports" if rows["port"].count() else "countries"
    if has_flags := bool(rows["flag"].count()):
        rows = rows.with_columns(pl.col("foreign").fill_null(True))  # a port state may treat an unknown flag as foreign
    treaty_dates = treaty.frame if treaty else None
    locations = port_statistics.locate_ports(rows, [table.frame for table in port_lists], treaty_dates)
    rows = port_statistics.aggregate_visits(rows)
    totals = port_statistics.add_port_totals(locations, rows, include_foreign=has_flags)
    if (located := totals.drop_nulls("lat")).is_empty():
        warnings.append("The map is empty: provide positions with --ports.")
    if totals["psma"].count() and treaty is None:
        warnings.append("Treaty status comes from the visits table, and may be out of date: see --psma.")
    read_notes = (note for table in (visit_table, ratings, *port_lists, treaty) if table for note in table.notes)
    position_note = (
        f"{len(located):,} of {len(totals):,} {level} have a position, with {located['visits'].sum():,.0f} "
        f"of the {totals['visits'].sum():,.0f} visits."
    )
    summary: PortsSummary = {
        "simulated": any(is_simulated(table.frame) for table in (visit_table, ratings) if table),
        "notes": [*read_notes, *hull_notes, position_note],
        "warnings": warnings,
        "weighting": weighting,
        "level": level,
        "years": rows["year"].drop_nulls().unique().sort().to_list(),
        **port_statistics.compute_concentration(rows, level),
        "foreign": port_statistics.compute_concentration(rows.filter("foreign"), level) if has_flags else None,
        "reflagging": groups,
    }
    output_table = totals.drop(pl.selectors.ends_with("weighted", "unrated")) if weighting == "none" else totals
    result = Ports(summary, output_table, page_factory=partial(build_explorer_page, summary, totals, rows))
    write_optional_tables((output_table, output_directory and output_directory / "ports.csv"))
    save_report(result, output_directory)
    return result


def _select_year(visits: Table, year: int | None) -> pl.DataFrame:
    rows = visits.frame if year is None else visits.frame.filter(year=year)
    if rows.is_empty():
        available_years = format_truncated_list(visits.frame["year"].drop_nulls().unique().sort(), 30)
        remedy = f"Choose from {available_years}" if available_years else "Check its count and year columns"
        raise InputError(f"has no visit in {year}" if year else "has no visit", remedy, file=visits.file)
    return rows


def _weight_visits(rows: pl.DataFrame, file: str, *, has_ratings: bool) -> tuple[pl.DataFrame, Weighting, list[str]]:
    """Return the rows with `weighted`, which is null for unrated visits, the source of the weights, and warnings."""
    visits = pl.col("visits")
    if has_ratings:
        if not rows["flag"].count():
            remedy = "Omit --fleets" if "high_risk_visits" in rows else "Add a 'flag' column"
            raise InputError("has no flags, so its visits cannot be matched to fleets", remedy, file=file)
        warnings = collect_rating_warnings(rows, visits, "visits")
        return rows.with_columns(weighted=visits * pl.col("fleet_share")), "fleets", warnings
    if "high_risk_visits" in rows:
        basis = pl.when(pl.col("high_risk_visits").is_null()).then(pl.lit(UNRATED_BASIS)).otherwise(pl.lit(TABLE_BASIS))
        return rows.with_columns(weighted="high_risk_visits", basis=basis), "given", []
    return rows.with_columns(weighted=visits), "none", ["Without --fleets, these figures show traffic and not risk."]

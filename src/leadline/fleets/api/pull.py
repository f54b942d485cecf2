"""The `fleets pull` command."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, cast

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.formatting import format_truncated_list
from leadline.core.io.output_validation import PathLike
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.tables import TableSource
from leadline.core.tables.schema import validate_column_mapping
from leadline.fleets.domain.schemas import LISTED_VESSELS, TREATY_DATES, VESSELS
from leadline.fleets.domain.summaries import EventCounts, VesselYearsSummary
from leadline.fleets.io.feature_table import format_feature_table, validate_outputs, write_outputs
from leadline.fleets.io.gfw.cache import ResponseCache
from leadline.fleets.io.gfw.client import open_client
from leadline.fleets.io.gfw.endpoints import GfwApi
from leadline.fleets.io.ports import read_treaty_dates
from leadline.fleets.io.registry import read_registry
from leadline.fleets.io.standardisation import read_list
from leadline.fleets.options import PullOptions, parse_year_range
from leadline.fleets.pipeline.gfw_features import build_gfw_definitions, fetch_vessel_years
from leadline.fleets.pipeline.gfw_selection import ResolvedFleet, parse_query, resolve_fleet
from leadline.fleets.preprocessing.event_aggregation import VESSEL_YEAR_KEY
from leadline.fleets.results import VesselYears


@define_api_function(PullOptions)
def pull(
    *,
    years: str | int | Sequence[int],
    out: PathLike | None = None,
    mmsi: str | int | Sequence[str | int] = (),
    imo: str | int | Sequence[str | int] = (),
    flag: str | Sequence[str] = (),
    gear: str | Sequence[str] = (),
    vessels: TableSource | None = None,
    psma: TableSource | None = None,
    iuu: TableSource | None = None,
    cases: TableSource | None = None,
    events: PathLike | None = None,
    cache: PathLike | None = None,
    retries: int = 7,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> VesselYears:
    """Build vessel-years from the Global Fishing Watch API, with the token in `GFW_API_ACCESS_TOKEN`.

    Parameters
    ----------
    years
        A year, a first and a last year, or a string such as "2019-2022".
    out
        The output table. Its definitions are written beside it, as `<out>.definitions.json`. If None, neither is
        written.

    Returns
    -------
    VesselYears
        `table` has one row per vessel and year. Variables that the API does not provide are null.

    Raises
    ------
    InputError
        If an input cannot be read, a request fails after all retries, a response is malformed, or no vessel matches.
    SettingError
        If an option is invalid, or the token is not set.
    OutputError
        If `out`, `events` or `cache` cannot be written, or an output would replace an input.
    """
    options, year_range = parse_options(PullOptions, locals()), parse_year_range(years)
    validate_column_mapping(options.columns, [VESSELS, TREATY_DATES, LISTED_VESSELS])
    output_path = validate_outputs(out, options, [])
    registry, notes = read_registry(options)
    treaty = read_list(read_treaty_dates, options.psma, options) if options.psma else None
    query = parse_query(options, registry)

    cache_directory = options.cache or (output_path and output_path.with_name("gfw-cache"))
    with open_client(options.retries) as client:
        api = GfwApi(client, ResponseCache(cache_directory, client.base_url))
        fleet = resolve_fleet(api, query, year_range, registry)
        rows, frames = fetch_vessel_years(api, fleet, year_range[-1], treaty.frame if treaty else None)
    if (rows := rows.filter(query.build_fleet_filter())).is_empty():
        raise InputError("No vessel has that flag and gear at the end of any year", "Select the vessels with --mmsi")
    for kind, frame in frames.items():
        frames[kind] = frame.join(rows, on=VESSEL_YEAR_KEY, how="semi", maintain_order="left")
    table = format_feature_table(rows, {}, simulated=registry.simulated)
    definitions = build_gfw_definitions(table, has_vessel_list=bool(options.vessels))
    outputs = frames | {"identities": fleet.identities, "set_aside": fleet.set_aside}
    write_outputs(table, definitions, output_path, options.events, {name: [outputs[name]] for name in outputs}, {})

    counts = cast(EventCounts, {kind: len(frame) for kind, frame in frames.items()})
    notes += [*(treaty.notes if treaty else ()), *_describe_run(api, fleet, rows, year_range[-1])]
    vessel_count = rows["vessel"].n_unique()
    summary = VesselYearsSummary(simulated=registry.simulated, vessels=vessel_count, events=counts, notes=notes)
    return VesselYears(summary, table, definitions, fleet.set_aside)


def _describe_run(api: GfwApi, fleet: ResolvedFleet, rows: pl.DataFrame, last_year: int) -> Iterator[str]:
    id_count, cache = fleet.periods["id"].n_unique(), api.cache
    yield f"Pulled {id_count:,} vessel ids: {cache.miss_count:,} responses fetched, and {cache.hit_count:,} cached."
    yield "The data is Global Fishing Watch's, for non-commercial use: credit it wherever you show it."
    for (reason,), excluded in fleet.set_aside.group_by("reason", maintain_order=True):
        identifiers = format_truncated_list(excluded["mmsi"].fill_null(excluded["imo"]))
        yield f"Excluded {len(excluded):,} vessels, {reason}: {identifiers}."
    if inactive_count := (~rows["is_active"]).sum():
        yield f"{inactive_count:,} vessel-years have no evidence of any transmission, so their variables are empty."
    if api.missing_event_count:
        yield f"The server counted {api.missing_event_count:,} events that it did not send. Delete the cache to retry."
    if last_year == datetime.now(UTC).year:
        yield f"{last_year} has not ended, so its counts and hours are partial."

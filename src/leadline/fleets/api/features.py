"""The `fleets features` command."""

from collections.abc import Iterable, Mapping
from typing import Literal

import polars as pl

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list
from leadline.core.options import DateOrder, parse_options
from leadline.core.parallel.executor import create_thread_pool, start_workers
from leadline.core.parallel.external_sort import create_scratch_directory
from leadline.core.progress import Progress, track_task
from leadline.core.tables import TableSource
from leadline.core.tables.chunked_reader import split_source
from leadline.core.tables.discovery import find_tables
from leadline.core.tables.schema import validate_column_mapping
from leadline.fleets.domain.definitions import build_ais_definitions
from leadline.fleets.domain.exclusions import sum_exclusions_by_reason
from leadline.fleets.domain.schemas import IDENTITY_RECORDS, LISTED_VESSELS, PORTS, POSITIONS, TREATY_DATES, VESSELS
from leadline.fleets.domain.summaries import EventCounts, VesselYearsSummary
from leadline.fleets.io import feature_table
from leadline.fleets.io.ais import LoadedPositions
from leadline.fleets.io.geography import read_geographic_layers
from leadline.fleets.io.registry import read_registry
from leadline.fleets.options import FeatureOptions
from leadline.fleets.pipeline import ais, ais_diagnostics
from leadline.fleets.pipeline.ais_partition import PartitionContext
from leadline.fleets.results import VesselYears

_SCHEMAS = (POSITIONS, VESSELS, PORTS, TREATY_DATES, IDENTITY_RECORDS, LISTED_VESSELS)


@define_api_function(FeatureOptions)
def features(
    positions: TableSources,
    *,
    out: PathLike | None = None,
    ports: TableSources = (),
    eez: PathLike | None = None,
    land: PathLike | None = None,
    identity: TableSources = (),
    vessels: TableSource | None = None,
    psma: TableSource | None = None,
    iuu: TableSource | None = None,
    cases: TableSource | None = None,
    events: PathLike | None = None,
    port_km: float = 3.0,
    all_gaps: bool = False,
    scratch: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    cluster: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> VesselYears:
    """Compute the variables of McDonald et al. (2021) for each vessel and year from AIS positions.

    Parameters
    ----------
    positions
        Files, directories, glob patterns or data frames of positions, in any order and of any size.
    out
        The output table. Its definitions are written beside it, as `<out>.definitions.json`. If None, neither is
        written.

    Returns
    -------
    VesselYears
        `table` has one row per vessel and year. Variables that the inputs cannot determine are null.

    Raises
    ------
    InputError
        If an input cannot be read, or if no position is valid.
    SettingError
        If an option is invalid, or the cluster cannot be used.
    OutputError
        If `out`, `events` or `scratch` cannot be written, or an output would replace an input.
    """
    options = parse_options(FeatureOptions, locals())
    feature_table.validate_outputs(out, options, [])  # listing the input directories can be slow
    sources = find_tables(to_source_list(positions), exclude=feature_table.list_non_position_paths(out, options))
    if not sources:
        raise InputError("`positions` is empty", "Provide at least one file or data frame")
    validate_column_mapping(options.columns, _SCHEMAS)
    output_path = feature_table.validate_outputs(out, options, sources)
    chunks = [chunk for source in sources for chunk in split_source(source)]
    scratch_parent = options.scratch or (output_path and output_path.parent)
    with create_thread_pool(1) as pool, create_scratch_directory(scratch_parent) as scratch_directory:
        layers_future = pool.submit(read_geographic_layers, options)
        registry, registry_notes = read_registry(options, options.identity)
        with start_workers(options, use_threads=True):
            loaded = LoadedPositions()
            for loaded_chunk in ais.load_chunks(chunks, options, registry, scratch_directory):
                loaded.merge_from(loaded_chunk)
                if layers_future.done():
                    layers_future.result()  # raise for an invalid layer now, not after hours of reading
            with track_task("Reading maps"):
                layers, layer_notes = layers_future.result()
            context = PartitionContext(layers, registry, scratch_directory, bool(options.events), options.jobs)
            results = ais.process_vessels(loaded, context)
            if not results.vessel_years:
                raise ais_diagnostics.build_no_positions_error(loaded)
            raw_encounters = ais.find_encounters(results.window_runs, scratch_directory)
        rows, encounters, gaps = ais.merge_results(results, raw_encounters, context, all_gaps=options.all_gaps)
        table = feature_table.format_feature_table(rows, loaded.id_labels, simulated=registry.simulated)
        definitions = build_ais_definitions(table, options, results.counts["by_score"], results.counts["by_rule"])
        excluded = loaded.excluded.to_frame()
        batches: dict[str, Iterable[pl.DataFrame]] = {kind: results.stream_events(kind) for kind in results.event_paths}
        batches |= {"encounters": [encounters], "gaps": [gaps], "set_aside": [excluded]}
        feature_table.write_outputs(table, definitions, output_path, options.events, batches, loaded.id_labels)

    summary = VesselYearsSummary(
        simulated=registry.simulated,
        positions=loaded.row_count_by_file.total(),
        kept=int(table["positions"].sum()),
        set_aside=sum_exclusions_by_reason(excluded),
        vessels=rows["vessel"].n_unique(),
        events=EventCounts(
            port_visits=results.counts["port_visits"],
            voyages=results.counts["voyages"],
            loitering=results.counts["loitering"],
            encounters=len(raw_encounters) // 2,
            gaps=int(table["gaps_24_hours"].sum()),
        ),
        notes=[
            *layer_notes,
            *registry_notes,
            *ais_diagnostics.describe_input(loaded, excluded),
            *ais_diagnostics.describe_matches(rows, registry, options),
            *ais_diagnostics.describe_tracks(rows, results.counts),
            *ais_diagnostics.describe_coverage(gaps, results.coverage.count_days_by_year(), all_gaps=options.all_gaps),
        ],
    )
    set_aside = excluded.with_columns(feature_table.decode_ids(pl.col("mmsi"), loaded.id_labels))
    return VesselYears(summary, table, definitions, set_aside)

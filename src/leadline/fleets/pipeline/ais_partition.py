"""The task of the second pass: everything that can be computed from one partition of vessels' own tracks."""

from collections import Counter
from contextvars import Context
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from leadline.core.parallel import external_sort
from leadline.core.parallel.executor import get_thread_count
from leadline.core.parallel.external_sort import BroadcastValue, Partition, RecordCountSemaphore, SortedRun
from leadline.core.tables.writer import serialize_table
from leadline.core.typing import Ints
from leadline.fleets.preprocessing import event_aggregation as aggregation
from leadline.fleets.preprocessing.ais import events
from leadline.fleets.preprocessing.ais import tracks as track_builder
from leadline.fleets.preprocessing.ais.annual_totals import VesselYearIndex, compute_annual_totals
from leadline.fleets.preprocessing.ais.encounters import write_windows
from leadline.fleets.preprocessing.ais.events import Intervals, PositionContext
from leadline.fleets.preprocessing.ais.feed_coverage import ReceptionCounts, count_reception
from leadline.fleets.preprocessing.ais.geography import GeographicLayers
from leadline.fleets.preprocessing.registry import Registry

_MAX_RECORDS_PER_THREAD = 2_000_000  # a partition can be larger, because a vessel's track is never split
_semaphore_by_thread_count: dict[int, RecordCountSemaphore] = {}


@dataclass(frozen=True)
class PartitionContext:
    """The inputs that all partitions share."""

    layers: GeographicLayers
    registry: Registry
    scratch_directory: Path
    keep_events: bool
    jobs: int | None


@dataclass(frozen=True)
class PartitionResult:
    """The output for one partition. `vessel_years` lacks the variables that depend on other vessels.

    The optional fields are None if every position was excluded.
    """

    first_key: int
    excluded: pl.DataFrame
    vessel_years: pl.DataFrame | None = None
    gaps: pl.DataFrame | None = None
    reception: ReceptionCounts | None = None
    window_runs: list[SortedRun] = field(default_factory=list)
    event_paths: dict[str, Path] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)


def get_record_semaphore(jobs: int | None) -> RecordCountSemaphore:
    """Return this process's limit on loaded records for `jobs` threads or, if that is None, for all of its cores."""
    thread_count = jobs or Context().run(get_thread_count)  # in a task's own context, the count is always 1
    semaphore = RecordCountSemaphore(_MAX_RECORDS_PER_THREAD * thread_count)
    return _semaphore_by_thread_count.setdefault(thread_count, semaphore)


def process_partition(partition: Partition, shared: BroadcastValue[PartitionContext]) -> PartitionResult:
    with get_record_semaphore(shared.value.jobs).acquire_partition(partition):
        return _process_tracks(partition, shared.value)


def _process_tracks(partition: Partition, shared: PartitionContext) -> PartitionResult:
    tracks, excluded = track_builder.build_clean_tracks(partition.load_records())
    if not len(tracks):
        return PartitionResult(partition.low, excluded)
    tracks, unmerged_hull_count = track_builder.merge_hull_tracks(tracks, shared.registry)
    tracks, inconsistent_speed_count = track_builder.drop_inconsistent_speeds(tracks)
    index = VesselYearIndex.from_tracks(tracks, shared.registry)
    context = events.compute_position_context(tracks, shared.layers)
    is_slow = events.find_slow_segments(tracks, context)

    loitering = _build_event_table(index, events.find_loitering(tracks, is_slow))
    visits, voyages = _build_visits_and_voyages(index, context, shared.layers)
    table, counts = compute_annual_totals(index, context, shared.layers)
    table = aggregation.add_loitering_variables(aggregation.add_port_variables(table, visits, voyages), loitering)
    frames = {"loitering": loitering, "port_visits": visits, "voyages": voyages}
    counts.update({name: len(frame) for name, frame in frames.items()})
    counts.update(unmerged_hulls=unmerged_hull_count, inconsistent_speeds=inconsistent_speed_count)

    gap_intervals = events.find_gaps(tracks, context, shared.layers)
    gaps = _build_event_table(index, gap_intervals)
    first, last = gap_intervals
    gaps = gaps.with_columns(end_lat=tracks.lat[last], end_lon=tracks.lon[last], distance_km=tracks.segment_km[first])
    is_buoy = index.expand_periods(index.periods["gear"].eq_missing("gear").to_numpy())  # GFW's class for net buoys
    can_encounter = is_slow & events.is_true_at_both_ends(context.is_beyond_anchorage) & ~is_buoy
    reception, directory = count_reception(tracks, context.is_offshore), shared.scratch_directory
    window_runs = write_windows(tracks, can_encounter, directory)
    event_paths = {name: _write_scratch_table(frame, directory) for name, frame in frames.items() if shared.keep_events}
    return PartitionResult(partition.low, excluded, table, gaps, reception, window_runs, event_paths, counts)


def _build_event_table(index: VesselYearIndex, intervals: Intervals, locations: Ints | None = None) -> pl.DataFrame:
    """Return one event per interval, located at the position indices `locations` or else at its first position."""
    tracks, locations = index.tracks, intervals.first if locations is None else locations
    period_indices = np.searchsorted(index.period_starts, intervals.first, "right") - 1
    vessels = index.periods.select("vessel", "mmsi", "hull", "flag", "gear")[period_indices]
    start, end = (track_builder.to_datetimes(tracks.time[indices]) for indices in intervals)
    table = vessels.with_columns(start=start, end=end, lat=tracks.lat[locations], lon=tracks.lon[locations])
    return aggregation.add_year_and_duration(table)


def _build_visits_and_voyages(
    index: VesselYearIndex, context: PositionContext, layers: GeographicLayers
) -> tuple[pl.DataFrame, pl.DataFrame]:
    ports = pl.DataFrame(schema={"port": pl.String, "country": pl.String})
    if layers.port_index and layers.ports is not None:
        nearest_ports = layers.port_index.find_nearest(index.tracks.points[context.stop_indices])
        ports = layers.ports.select(ports.columns)[nearest_ports]
    visits = _build_event_table(index, context.visits, context.stop_indices).hstack(ports)
    intervals, origins = events.find_voyages(index.tracks, context.visits)
    voyages = _build_event_table(index, intervals).drop("lat", "lon")
    for prefix, visit_indices in (("from_", origins), ("to_", origins + 1)):
        voyages = voyages.hstack(ports[visit_indices].select(pl.all().name.prefix(prefix)))
    return aggregation.classify_visits(visits, layers.treaty_dates), voyages


def _write_scratch_table(frame: pl.DataFrame, scratch_directory: Path) -> Path:
    path = external_sort.make_unique_path(scratch_directory, ".parquet")
    with external_sort.translate_scratch_errors(scratch_directory):
        path.write_bytes(serialize_table(frame, path))
    return path

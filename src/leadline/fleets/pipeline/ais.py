"""The three passes over the positions (by file, by vessel and by time), and the merging of their results."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from leadline.core.options import ReadOptions
from leadline.core.parallel.executor import run_ordered, run_unordered
from leadline.core.parallel.external_sort import BroadcastValue, Partition, SortedRun, partition_runs
from leadline.core.tables.chunked_reader import TableChunk
from leadline.fleets.domain.definitions import ENCOUNTERS, LOITERING, PORT_CALLS
from leadline.fleets.io.ais import LoadedPositions, load_chunk
from leadline.fleets.pipeline.ais_partition import PartitionContext, process_partition
from leadline.fleets.preprocessing import event_aggregation as aggregation
from leadline.fleets.preprocessing.ais.encounters import build_encounters, find_contacts
from leadline.fleets.preprocessing.ais.feed_coverage import EXPECTED, FeedCoverage
from leadline.fleets.preprocessing.event_aggregation import VESSEL_YEAR_KEY, mask_columns
from leadline.fleets.preprocessing.registry import Registry

MAX_PARTITION_SIZE = 1_000_000  # the positions that one task holds in memory
_MIN_PARTITION_SIZE = 300_000  # a partition's fixed cost equals that of about 50,000 positions
_TARGET_PARTITION_COUNT = 8  # so that a medium-sized input uses several cores
_MAX_PENDING_FRAME_COUNT = 100
_EVENT_FILES_PER_BATCH = 10


@dataclass
class VesselResults:
    """The accumulated results of all partitions. `event_paths` is keyed by kind of event, then by partition."""

    vessel_years: list[pl.DataFrame] = field(default_factory=list)
    gaps: list[pl.DataFrame] = field(default_factory=list)
    coverage: FeedCoverage = field(default_factory=FeedCoverage)
    window_runs: list[SortedRun] = field(default_factory=list)
    event_paths: dict[str, dict[int, Path]] = field(default_factory=lambda: defaultdict(dict))
    counts: Counter[str] = field(default_factory=Counter)

    def stream_events(self, kind: str) -> Iterator[pl.DataFrame]:
        """Yield the events of one kind from the scratch directory in batches, in partition order."""
        paths = [path for _, path in sorted(self.event_paths[kind].items())]
        for start in range(0, len(paths), _EVENT_FILES_PER_BATCH):
            batch = paths[start : start + _EVENT_FILES_PER_BATCH]
            yield pl.concat(pl.read_parquet(path.read_bytes()) for path in batch)


def load_chunks(
    chunks: Sequence[TableChunk], options: ReadOptions, registry: Registry, scratch_directory: Path
) -> Iterator[LoadedPositions]:
    """Run the first pass, which sorts each chunk by vessel on disk. Yields the results in order of completion."""
    sort_keys = BroadcastValue(registry.build_sort_keys(), scratch_directory)
    prefetch = options.jobs is None or 2 * len(chunks) <= options.jobs  # reading ahead doubles a task's threads
    tasks = ((chunk, options, sort_keys, scratch_directory, prefetch) for chunk in chunks)
    return run_unordered(load_chunk, tasks, len(chunks), "Reading positions")


def process_vessels(loaded: LoadedPositions, context: PartitionContext) -> VesselResults:
    """Run the second pass, add its exclusions to `loaded.excluded`, and delete the runs of the first pass."""
    partitions = _build_partitions(loaded.runs, MAX_PARTITION_SIZE, context.scratch_directory)
    shared, results = BroadcastValue(context, context.scratch_directory), VesselResults()
    tasks = ((partition, shared) for partition in partitions)
    for result in run_unordered(process_partition, tasks, len(partitions), "Processing tracks"):
        loaded.excluded.add_counts(result.excluded)
        if result.vessel_years is not None and result.gaps is not None and result.reception:
            _append_frame(results.vessel_years, result.vessel_years)
            _append_frame(results.gaps, result.gaps)
            results.coverage.add_counts(result.reception)
        results.window_runs += result.window_runs
        results.counts.update(result.counts)
        for kind, path in result.event_paths.items():
            results.event_paths[kind][result.first_key] = path
    for path in {path for partition in partitions for path in partition.paths}:
        path.unlink()
    return results


def _append_frame(frames: list[pl.DataFrame], frame: pl.DataFrame) -> None:
    """Append `frame`, compacting the list periodically: the overhead of many small frames exceeds their data."""
    frames.append(frame)
    if len(frames) > _MAX_PENDING_FRAME_COUNT:
        frames[:] = [pl.concat(frames, rechunk=True)]


def find_encounters(window_runs: Sequence[SortedRun], scratch_directory: Path) -> pl.DataFrame:
    """Run the third pass, with one task per period of time."""
    partitions = _build_partitions(window_runs, MAX_PARTITION_SIZE // 3 + 1, scratch_directory)
    return build_encounters(run_ordered(find_contacts, zip(partitions), len(partitions), "Finding encounters"))


def _build_partitions(runs: Sequence[SortedRun], max_size: int, scratch_directory: Path) -> list[Partition]:
    target_size = math.ceil(sum(run.record_count for run in runs) / _TARGET_PARTITION_COUNT)
    return partition_runs(runs, min(max(target_size, _MIN_PARTITION_SIZE), max_size), scratch_directory)


def merge_results(
    results: VesselResults, encounters: pl.DataFrame, context: PartitionContext, *, all_gaps: bool
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Add the variables that depend on other vessels, and set to null those that the inputs cannot determine.

    Returns the vessel-years, the encounters and the gaps.
    """
    table, gaps = pl.concat(results.vessel_years), pl.concat(results.gaps).sort("mmsi", "start")
    gaps = gaps.with_columns(results.coverage.classify_gaps(gaps))
    table = aggregation.add_gap_counts(table, gaps if all_gaps else gaps.filter(reception=EXPECTED))

    vessels = table.select(*VESSEL_YEAR_KEY, "mmsi", "hull", "flag", "gear")
    partners = vessels.select("year", pl.col("mmsi", "flag", "gear").name.prefix("other_"), other="vessel")
    encounters = aggregation.add_year_and_duration(encounters).join(vessels, on=VESSEL_YEAR_KEY)
    encounters = encounters.join(partners, on=["other", "year"]).sort("mmsi", "start", "other_mmsi")
    identifiers = aggregation.list_identifiers(table)
    table, encounters = aggregation.add_encounter_variables(table, encounters, context.registry, identifiers)

    ports, has_short_segment = context.layers.ports, pl.col("has_short_segment")
    has_countries = ports is not None and ports["country"].count() > 0
    table = mask_columns(table, pl.col("has_segment"), "gaps_24_hours")
    table = mask_columns(table, has_short_segment, *LOITERING)
    table = mask_columns(table, has_short_segment & (has_short_segment.sum().over("year") > 1), *ENCOUNTERS)
    table = mask_columns(table, pl.col("has_segment") & (ports is not None), *PORT_CALLS)
    table = mask_columns(table, pl.col("flag").is_not_null() & has_countries, "number_foreign_port_visits")
    table = mask_columns(table, has_countries and context.layers.treaty_dates is not None, "number_poc_port_visits")
    return table, encounters, gaps

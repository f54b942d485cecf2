"""The notes of `features`: the columns read, the excluded positions and the match rates of the reference data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from leadline.core.errors import InputError
from leadline.core.formatting import format_percent, format_truncated_list
from leadline.fleets.domain.exclusions import sum_exclusions_by_reason
from leadline.fleets.io.ais import LoadedPositions
from leadline.fleets.options import FeatureOptions
from leadline.fleets.preprocessing.ais.feed_coverage import FEED_DOWN, OUT_OF_RANGE
from leadline.fleets.preprocessing.ais.fishing import RULE_BY_GEAR
from leadline.fleets.preprocessing.event_aggregation import list_identifiers
from leadline.fleets.preprocessing.registry import Registry

_MAX_UNZONED_COASTAL_SHARE = 0.01
_MIN_DAYS_PER_YEAR = 300
_GAP_CAUSES = {FEED_DOWN: "the whole feed was down", OUT_OF_RANGE: "they began in an area with poor reception"}


def build_no_positions_error(loaded: LoadedPositions) -> InputError:
    file = next(iter(loaded.row_count_by_file)) if len(loaded.row_count_by_file) == 1 else None
    if not (counts := sum_exclusions_by_reason(loaded.excluded.to_frame())):
        return InputError("There are no positions under the header", "Check the export", file=file)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    remedy = "Check which columns were matched, and map others with --columns"
    return InputError(f"Every position was set aside ({reasons})", remedy, file=file)


def describe_input(loaded: LoadedPositions, excluded: pl.DataFrame) -> Iterator[str]:
    row_counts, files_by_layout = loaded.row_count_by_file, defaultdict(list)
    for file, layout in sorted(loaded.column_summaries.items()):
        files_by_layout[layout].append(file)
    for layout, files in files_by_layout.items():
        label = f"{files[0]} and {len(files) - 1:,} more" if files[1:] else files[0]
        yield f"{label}: {sum(row_counts[file] for file in files):,} positions; read {layout}."
    yield from sorted(loaded.notes)
    if empty_files := sorted(file for file, count in row_counts.items() if not count):
        yield f"These files contain no positions: {', '.join(empty_files)}."
    if loaded.skipped_row_count:
        yield f"Skipped {loaded.skipped_row_count:,} total, heading or footnote rows."
    for reason, count in sum_exclusions_by_reason(excluded).items():
        share = format_percent(count / row_counts.total(), 2)
        mmsi_count = excluded.filter(reason=reason)["mmsi"].count()
        yield f"Set aside {count:,} positions ({share}) of {mmsi_count:,} MMSIs: {reason}."
    if loaded.unknown_speed_count:
        yield f"{loaded.unknown_speed_count:,} positions have an unknown speed, which is derived from the track."


def describe_matches(table: pl.DataFrame, registry: Registry, options: FeatureOptions) -> Iterator[str]:
    if options.vessels:
        match_count = table["mmsi"].is_in(registry.vessels["mmsi"].implode()).sum()
        yield f"The vessel list has the MMSI of {match_count:,} of the {len(table):,} vessel-years."
    if options.identity:
        merged_count = (table["mmsis"].list.len() > 1).sum()
        yield f"{table['hull'].count():,} vessel-years have a known hull; {merged_count:,} used several MMSIs."
    for source, listings in ((options.iuu, registry.iuu), (options.cases, registry.cases)):
        if listings is not None:
            matches = registry.match_listings(listings, list_identifiers(table)).join(table, on="vessel", how="semi")
            yield f"{source}: {matches['vessel'].n_unique():,} of its vessels are among the positions."


def describe_tracks(table: pl.DataFrame, counts: Counter[str]) -> Iterator[str]:
    if count := counts["unmerged_hulls"]:
        yield f"{count:,} hulls had transponders in different locations at once, so their tracks were not merged."
    if count := counts["inconsistent_speeds"]:
        yield f"{count:,} vessels' speeds, read as knots, are inconsistent with their tracks and were not used."
    if total := counts["by_score"] + counts["by_rule"]:
        methods = {"the input's score": counts["by_score"], "the speed rule for their gear": counts["by_rule"]}
        shares = (f"{format_percent(count / total)} by {method}" for method, count in methods.items() if count)
        yield f"Positions were classified as fishing or not: {' and '.join(shares)}."
    gears = table.filter(pl.col("fishing_hours").is_null() & ~pl.col("gear").is_in(list(RULE_BY_GEAR)))["gear"]
    if len(gears):
        yield f"These gears have no rule for fishing: {format_truncated_list(gears.unique().sort())}."
    if (count := counts["unzoned_coastal_fishing"]) > _MAX_UNZONED_COASTAL_SHARE * counts["fishing"]:
        yield (
            f"{format_percent(count / counts['fishing'])} of the fishing positions are within 12 miles of land but "
            "in no zone. If --eez omits these waters, the hours on the high seas are overstated."
        )


def describe_coverage(gaps: pl.DataFrame, day_count_by_year: Mapping[int, int], *, all_gaps: bool) -> Iterator[str]:
    for reception, cause in _GAP_CAUSES.items():
        if not all_gaps and (count := (gaps["reception"] == reception).sum()):
            yield f"{count:,} silences of over 24 hours are not counted as gaps: {cause}."
    if years := [f"{year} has {count}" for year, count in day_count_by_year.items() if count < _MIN_DAYS_PER_YEAR]:
        yield f"Counts and hours are partial for years with few days of positions: {format_truncated_list(years)}."

"""Hours and distances per vessel and UTC calendar year."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain.positions import CLASS_A, CLASS_B, MAX_TIMESTAMP, MIN_TIMESTAMP
from leadline.fleets.preprocessing.ais.events import GAP_SECONDS, MAX_INTERPOLATION_SECONDS, PositionContext
from leadline.fleets.preprocessing.ais.fishing import classify_fishing, get_rule_indices
from leadline.fleets.preprocessing.ais.geography import GeographicLayers
from leadline.fleets.preprocessing.ais.tracks import SECONDS_PER_DAY, Tracks, expand_runs, find_run_starts
from leadline.fleets.preprocessing.event_aggregation import build_vessel_years, mask_columns
from leadline.fleets.preprocessing.registry import Registry

_TERRITORIAL_SEA_KM = 22.224  # 12 nautical miles, within which there are no high seas
_YEARS = np.arange(MIN_TIMESTAMP.year, MAX_TIMESTAMP.year + 1, dtype=np.int32)
_YEAR_START_TIMES = (_YEARS - 1970).astype("datetime64[Y]").astype("datetime64[s]").astype(np.int64)


@dataclass(frozen=True)
class VesselYearIndex:
    """A division of `tracks` into vessel-years, and of those into periods under one MMSI.

    `starts` and `period_starts` hold the first position of each row of `vessel_years` and `periods`.
    `row_indices` holds each position's row in `vessel_years`.
    """

    tracks: Tracks
    vessel_years: pl.DataFrame
    starts: Ints
    periods: pl.DataFrame
    period_starts: Ints
    row_indices: Ints

    @classmethod
    def from_tracks(cls, tracks: Tracks, registry: Registry) -> Self:
        day_starts = find_run_starts(tracks.vessel, tracks.mmsi, tracks.time // SECONDS_PER_DAY)
        year = _YEARS[np.searchsorted(_YEAR_START_TIMES, tracks.time[day_starts], "right") - 1]
        vessel, mmsi = tracks.vessel[day_starts], tracks.mmsi[day_starts]
        first_days, starts = find_run_starts(vessel, mmsi, year), day_starts[find_run_starts(vessel, year)]
        periods = registry.add_attributes(pl.DataFrame({"vessel": vessel, "mmsi": mmsi, "year": year})[first_days])
        row_indices = expand_runs(np.arange(len(starts)), starts, len(tracks))
        return cls(tracks, build_vessel_years(periods), starts, periods, day_starts[first_days], row_indices)

    def expand_periods(self, period_values: NDArray[Any]) -> NDArray[Any]:
        """Return the value of each position's period."""
        return expand_runs(period_values, self.period_starts, len(self.tracks))

    def sum_by_year(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, dtype=np.result_type(values, np.int64))

    def find_year_crossings(self) -> tuple[Ints, Ints]:
        """Return the segments that cross a year boundary, and the seconds of each that lie before the boundary."""
        segments = self.starts[1:] - 1
        segments = segments[self.tracks.is_linked[segments]]
        time = self.tracks.time[segments]
        return segments, _YEAR_START_TIMES[np.searchsorted(_YEAR_START_TIMES, time, "right")] - time

    def sum_hours(self, seconds_after: NDArray[Any], seconds_before: NDArray[Any]) -> Floats:
        """Sum the time that each position represents after and before itself, split at year boundaries."""
        totals = self.sum_by_year(seconds_after + seconds_before).astype(float)
        segments, old_year_seconds = self.find_year_crossings()
        new_year_seconds = self.tracks.segment_seconds[segments] - old_year_seconds
        carried_forward = (seconds_after[segments] - old_year_seconds).clip(0)
        carried_back = (seconds_before[segments + 1] - new_year_seconds).clip(0)
        return self.move_to_next_year(totals, segments, carried_forward - carried_back) / 3600

    def move_to_next_year(self, totals: Floats, segments: Ints, amounts: Floats) -> Floats:
        """Transfer `amounts`, in place, from the year in which each of `segments` starts to that in which it ends."""
        totals[self.row_indices[segments]] -= amounts
        totals[self.row_indices[segments + 1]] += amounts
        return totals


def compute_annual_totals(
    index: VesselYearIndex, context: PositionContext, layers: GeographicLayers
) -> tuple[pl.DataFrame, Counter[str]]:
    """Return the vessel-years with their position counts, hours and distances, and the diagnostic counts.

    Three more columns say which variables can be computed: whether the year has any segment (`has_segment`), one
    that is not a gap (`has_timed_segment`), and one short enough to interpolate (`has_short_segment`).
    """
    tracks = index.tracks

    def has_segment(max_seconds: float) -> Bools:
        is_match = tracks.is_linked & (tracks.segment_seconds <= max_seconds)
        return np.logical_or.reduceat(is_match | np.roll(is_match, 1), index.starts)

    is_active = (tracks.segment_seconds <= GAP_SECONDS) & ~context.visits.to_segment_mask(len(tracks))
    half_seconds = tracks.segment_seconds * is_active / 2
    class_a, class_b = (index.sum_by_year(tracks.ais_type == code) for code in (CLASS_A, CLASS_B))
    table = index.vessel_years.with_columns(
        has_segment=has_segment(np.inf),
        has_timed_segment=has_segment(GAP_SECONDS),
        has_short_segment=has_segment(MAX_INTERPOLATION_SECONDS),
        positions=np.diff(index.starts, append=len(tracks)),
        hours=index.sum_hours(half_seconds, np.roll(half_seconds, 1)),
        ais_type=pl.when(pl.lit(class_a + class_b) > 0).then(pl.lit(np.where(class_a >= class_b, "A", "B"))),
    )
    table, counts = _add_fishing_hours(table, index, context, layers, half_seconds.clip(max=MAX_INTERPOLATION_SECONDS))
    return _add_distances(mask_columns(table, pl.col("has_timed_segment"), "hours"), index, context, layers), counts


def _add_distances(
    table: pl.DataFrame, index: VesselYearIndex, context: PositionContext, layers: GeographicLayers
) -> pl.DataFrame:
    tracks, rows = index.tracks, index.row_indices
    segments, old_year_seconds = index.find_year_crossings()
    new_year_km = tracks.segment_km[segments] * (1 - old_year_seconds / tracks.segment_seconds[segments])
    total_km = index.move_to_next_year(np.bincount(rows, tracks.segment_km).astype(float), segments, new_year_km)
    on_water, port_km = np.flatnonzero(context.is_on_water), pl.lit(None, pl.Float64)
    if port_index := layers.port_index:
        port_km = pl.lit(port_index.compute_max_distance_km(tracks.points, np.arange(len(tracks)), rows, len(table)))
    shore_km = layers.coastline.compute_max_distance_km(tracks.points, on_water, rows, len(table))
    table = table.with_columns(max_distance_from_shore_km=shore_km, max_distance_from_port_km=port_km)
    return table.with_columns(distance_traveled_km=pl.when("has_segment").then(pl.lit(total_km)))


def _add_fishing_hours(
    table: pl.DataFrame, index: VesselYearIndex, context: PositionContext, layers: GeographicLayers, after: Floats
) -> tuple[pl.DataFrame, Counter[str]]:
    """Add the four fishing variables. `after` holds the seconds that each position represents after itself."""
    tracks, before = index.tracks, np.roll(after, 1)
    rule_indices = index.expand_periods(get_rule_indices(index.periods["gear"]))
    is_fishing, uses_score, uses_rule = classify_fishing(tracks, rule_indices, context.is_offshore)
    is_fishing &= after + before > 0

    def sum_hours(mask: Bools) -> Floats:
        return index.sum_hours(after * mask, before * mask)

    fishing = np.flatnonzero(is_fishing)
    day_starts = fishing[find_run_starts(index.row_indices[fishing], tracks.time[fishing] // SECONDS_PER_DAY)]
    hours, day_counts = sum_hours(is_fishing), np.bincount(index.row_indices[day_starts], minlength=len(table))
    variables: dict[str, Any] = {"fishing_hours": hours, "average_daily_fishing_hours": hours / day_counts.clip(1)}
    # A year has fishing variables only if a score or a rule covers at least half of its positions at sea.
    is_covered = index.sum_by_year(uses_score | uses_rule) * 2 >= np.maximum(index.sum_by_year(~context.is_in_port), 1)
    is_counted = ~context.is_in_port & is_covered[index.row_indices]
    counts = Counter(by_score=int((uses_score & is_counted).sum()), by_rule=int((uses_rule & is_counted).sum()))
    variables |= dict.fromkeys(("fishing_hours_foreign_eez", "fishing_hours_high_seas"), pl.lit(None, pl.Float64))
    if zones := layers.zones:
        state_indices = index.expand_periods(zones.get_state_indices(index.periods["flag"]))[fishing]
        is_in_zone, is_domestic = zones.classify_positions(tracks.lon[fishing], tracks.lat[fishing], state_indices)
        is_foreign, is_high_seas = np.zeros((2, len(tracks)), bool)
        is_foreign[fishing], unzoned = is_in_zone & ~is_domestic, fishing[~is_in_zone & context.is_on_water[fishing]]
        is_high_seas[unzoned] = layers.coastline.classify_distances(tracks.points[unzoned], (_TERRITORIAL_SEA_KM,)) > 0
        variables["fishing_hours_foreign_eez"] = sum_hours(is_foreign)
        variables["fishing_hours_high_seas"] = sum_hours(is_high_seas)
        counts.update(fishing=len(fishing), unzoned_coastal_fishing=len(unzoned) - int(is_high_seas.sum()))
    table = mask_columns(table.with_columns(**variables), pl.lit(is_covered) & pl.col("has_timed_segment"), *variables)
    return mask_columns(table, pl.col("flag").is_not_null(), "fishing_hours_foreign_eez"), counts

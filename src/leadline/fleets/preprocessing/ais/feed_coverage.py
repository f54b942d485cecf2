"""Estimation of AIS reception from all vessels together.

Without it, a feed outage or the range limit of a coast station would be counted as vessels disabling AIS.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats, Ints
from leadline.fleets.domain.positions import MAX_TIMESTAMP
from leadline.fleets.preprocessing.ais.events import GAP_SECONDS
from leadline.fleets.preprocessing.ais.tracks import SECONDS_PER_HOUR, Tracks, find_run_starts

EXPECTED, FEED_DOWN, OUT_OF_RANGE = "expected", "feed down", "out of range"  # the values of `reception` in gaps.csv
_MIN_VESSEL_COUNT = 10  # the gaps of fewer vessels are no evidence about reception
_MIN_GAPS_PER_VESSEL_DAY = 0.25  # in a cell that is out of range
_MIN_OUTAGE_HOURS = 6
_HOUR_COUNT, _CELL_COUNT = (MAX_TIMESTAMP.year - 1970) * 366 * 24, 361 * 181


class ReceptionCounts(NamedTuple):
    """The reception statistics of some tracks. Each field is a sparse histogram: bin indices and their counts."""

    vessel_count_by_hour: tuple[Ints, Ints]
    vessel_day_count_by_cell: tuple[Ints, Ints]
    gap_count_by_cell: tuple[Ints, Ints]
    gap_vessel_count_by_cell: tuple[Ints, Ints]


def _compute_cell_indices(lon: Floats, lat: Floats) -> Ints:
    """Return the index of each position's cell in a one-degree grid."""
    return (lon + 180).astype(np.int64) * 181 + (lat + 90).astype(np.int64)


def count_reception(tracks: Tracks, is_offshore: Bools) -> ReceptionCounts:
    hours, vessel = tracks.time // SECONDS_PER_HOUR, tracks.vessel
    cells = np.where(is_offshore, _compute_cell_indices(tracks.lon, tracks.lat), _CELL_COUNT)
    starts = find_run_starts(vessel, hours, cells)
    gaps = np.flatnonzero((tracks.segment_seconds > GAP_SECONDS) & is_offshore)
    vessel_days = pl.DataFrame({"vessel": vessel[starts], "day": hours[starts] // 24, "cell": cells[starts]}).unique()
    gap_vessels = pl.DataFrame({"vessel": vessel[gaps], "cell": cells[gaps]}).unique()
    samples = (hours[find_run_starts(vessel, hours)], vessel_days["cell"], cells[gaps], gap_vessels["cell"])
    return ReceptionCounts(*(np.unique(np.asarray(sample), return_counts=True) for sample in samples))


class FeedCoverage:
    """The sum of the `ReceptionCounts` of all vessels, as dense histograms in the same order."""

    def __init__(self) -> None:
        self._histograms = [np.zeros(size, np.int64) for size in (_HOUR_COUNT, *[_CELL_COUNT + 1] * 3)]

    def add_counts(self, reception: ReceptionCounts) -> None:
        for histogram, (bin_indices, counts) in zip(self._histograms, reception, strict=True):
            histogram[bin_indices] += counts

    def classify_gaps(self, gaps: pl.DataFrame) -> pl.Series:
        """Return `EXPECTED`, `FEED_DOWN` or `OUT_OF_RANGE` for each gap."""
        _, vessel_days, gap_counts, gap_vessels = self._histograms
        is_poor_cell = (gap_vessels >= _MIN_VESSEL_COUNT) & (gap_counts >= _MIN_GAPS_PER_VESSEL_DAY * vessel_days)
        start, end = (gaps[name].dt.epoch("s").to_numpy() for name in ("start", "end"))
        cumulative_outage = SECONDS_PER_HOUR * np.append(0, self._find_outage_hours().cumsum())
        outage_seconds = cumulative_outage[end // SECONDS_PER_HOUR] - cumulative_outage[start // SECONDS_PER_HOUR]
        is_feed_down = end - start - outage_seconds <= GAP_SECONDS
        is_out_of_range = is_poor_cell[_compute_cell_indices(gaps["lon"].to_numpy(), gaps["lat"].to_numpy())]
        labels = np.select([is_feed_down, is_out_of_range], [FEED_DOWN, OUT_OF_RANGE], EXPECTED)
        return pl.Series("reception", labels, pl.String)

    def _find_outage_hours(self) -> Bools:
        """Mark each long period without positions that has many vessels on both the previous and the next day."""
        vessel_counts, is_outage = self._histograms[0], np.zeros(_HOUR_COUNT, bool)
        active_hours = np.flatnonzero(vessel_counts)
        for i in np.flatnonzero(np.diff(active_hours) > _MIN_OUTAGE_HOURS):
            start, end = active_hours[i] + 1, active_hours[i + 1]
            peak_before, peak_after = vessel_counts[start - 24 : start].max(), vessel_counts[end : end + 24].max()
            is_outage[start:end] = min(peak_before, peak_after) >= _MIN_VESSEL_COUNT
        return is_outage

    def count_days_by_year(self) -> dict[int, int]:
        """Return the number of days with at least one position in each year."""
        days = np.unique(np.flatnonzero(self._histograms[0]) // 24).astype("datetime64[D]")
        return dict(Counter(day.year for day in days.tolist()))

"""The pings of each trip, and their summary statistics."""

import numpy as np
import polars as pl

from leadline.core.geo.distance import convert_chord_to_arc_km, convert_to_ecef
from leadline.core.typing import Floats
from leadline.landings.analysis.compliance.feed_coverage import FeedCoverage
from leadline.landings.analysis.compliance.inshore_area import InshoreArea
from leadline.landings.domain.pings import MAX_TIMESTAMP, SECONDS_PER_HOUR, TIME_BITS, Pings, expand_ranges

_POSITION_NOISE_KM = 1
_MAX_SPEED_KMH = 90
_MIN_STEP_KM = 0.5  # between two pings of a moving vessel
_MIN_TRIP_EXTENT_KM = 2  # across all pings of a vessel that left port
_MIN_GAP_DISTANCE_KM = 5  # across a gap at sea; a unit that starts slowly first reports some way from port


def extract_tracks(trips: pl.DataFrame, pings: Pings, inshore_area: InshoreArea | None) -> pl.DataFrame:
    """Return the sorted pings of each `trip`'s `ids` from its `start` to its `end`, without duplicates or outliers.

    Each ping has the `km` and `seconds` since the previous one.
    """
    windows = trips.select("trip", "start", "end", id="ids").explode("id").drop_nulls().sort("trip")
    first, count = pings.find_ranges(windows["id"], windows["start"].to_numpy(), windows["end"].to_numpy())
    rows, trip = expand_ranges(first, count), np.repeat(windows["trip"].to_numpy(), count)
    time = pings.key.take(rows) & MAX_TIMESTAMP
    tracks = pl.DataFrame({"trip": trip, "time": time, "lat": pings.lat.take(rows), "lon": pings.lon.take(rows)})
    tracks = inshore_area.restore_longitude_sign(tracks) if inshore_area else tracks
    key = trip.astype(np.int64) << TIME_BITS | time
    if (key[1:] <= key[:-1]).any():  # a trip has pings under two ids, or two pings at one time
        tracks = tracks.with_columns(key=key).sort("key", "lat", "lon")
        tracks = tracks.filter(pl.col("key").ne_missing(pl.col("key").shift())).drop("key")
    return _drop_outliers(_add_steps(tracks))


def summarise_tracks(tracks: pl.DataFrame, coverage: FeedCoverage, inshore_area: InshoreArea | None) -> pl.DataFrame:
    """Return a row for each trip that has pings. A gap is an interval minus the hours of feed inactivity in it."""
    time, seconds = tracks["time"].to_numpy(), tracks["seconds"].fill_null(0).to_numpy()
    is_long, inactive_hours = seconds > SECONDS_PER_HOUR, np.zeros(len(tracks), dtype=np.int64)
    inactive_hours[is_long] = coverage.count_inactive_hours(time[is_long] - seconds[is_long], time[is_long])
    tracks = tracks.with_columns(
        outside=inshore_area.is_outside(tracks) if inshore_area else pl.lit(None, pl.Boolean),
        gap=pl.col("seconds") - SECONDS_PER_HOUR * pl.Series(inactive_hours),
    )
    is_offshore = pl.col("outside").fill_null(False) | pl.col("outside").fill_null(False).shift()
    tracks = tracks.with_columns(
        seconds_at_sea=pl.when(is_offshore | (pl.col("km") > _MIN_STEP_KM)).then("seconds"),
        gap_at_sea=pl.when(is_offshore | (pl.col("km") > _MIN_GAP_DISTANCE_KM)).then("gap"),
    )
    summary = tracks.group_by("trip").agg(
        pl.col("lat", "lon").min().name.prefix("min_"),
        pl.col("lat", "lon", "gap", "gap_at_sea", "seconds").max().name.prefix("max_"),
        pl.col("seconds", "seconds_at_sea").median().name.prefix("median_"),
        ping_count=pl.len(),
        outside_count=pl.col("outside").sum(),
        first_time=pl.col("time").first(),
        last_time=pl.col("time").last(),
        ends_outside=pl.col("outside").last(),
    )
    extent_km = _compute_arc_km(_to_ecef(summary, "min_") - _to_ecef(summary, "max_"))
    return summary.with_columns(left_port=(extent_km > _MIN_TRIP_EXTENT_KM) | (pl.col("outside_count") > 0))


def _add_steps(tracks: pl.DataFrame) -> pl.DataFrame:
    same_trip, points = pl.when(pl.col("trip") == pl.col("trip").shift()), _to_ecef(tracks)
    steps_km = _compute_arc_km(np.diff(points, axis=0, prepend=points[:1]))
    return tracks.with_columns(km=same_trip.then(steps_km), seconds=same_trip.then(pl.col("time").diff()))


def _drop_outliers(tracks: pl.DataFrame) -> pl.DataFrame:
    """Drop each ping whose incoming and outgoing steps both exceed `_MAX_SPEED_KMH`."""
    is_jump = (pl.col("km") - _POSITION_NOISE_KM) * SECONDS_PER_HOUR > _MAX_SPEED_KMH * pl.col("seconds")
    # At either end of a track an outlier has only one jump. The adjacent step shows which of its pings is wrong.
    jumps_in, jumps_out = is_jump.fill_null(~is_jump.shift(-2)), is_jump.shift(-1).fill_null(~is_jump.shift())
    is_outlier = (jumps_in & jumps_out & (is_jump | is_jump.shift(-1))).fill_null(False)
    return _add_steps(tracks.filter(~is_outlier)) if tracks.select(is_outlier.any()).item() else tracks


def _to_ecef(rows: pl.DataFrame, column_prefix: str = "") -> Floats:
    return convert_to_ecef(*(rows[column_prefix + name].to_numpy().astype(float) for name in ("lon", "lat")))


def _compute_arc_km(chords: Floats) -> pl.Series:
    return pl.Series(convert_chord_to_arc_km(np.sqrt(np.einsum("ij,ij->i", chords, chords))))

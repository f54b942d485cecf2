"""The pings of all runs, stored as one `Track` per id and month so that late and revised tickets can be checked."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
import polars as pl

from leadline.core.typing import Ints
from leadline.landings.services import MAX_TIMESTAMP, SECONDS_PER_DAY, SECONDS_PER_HOUR, TIME_BITS, FeedCoverage, Pings
from leadline.review.bulk_sql import insert_frame, read_frame
from leadline.review.landings.models.tickets import Track, TrackCopy

_PING_DTYPE = np.dtype([("second", "<u4"), ("lat", "<f4"), ("lon", "<f4")])  # `second` counts from the month's start
_KEY_COLUMNS = ["month", "vessel"]
_COPY_COLUMNS = [*_KEY_COLUMNS, "import_id", "digest", "pings"]
_DAYS_PER_BITMAP = 31
_TRACKS_PER_BATCH = 250  # small enough for the allocator to reuse one batch's memory in the next


def list_months_around(days: pl.Series, days_before: int, days_after: int) -> list[date]:
    """Return the first day of each month that overlaps the given window around any of `days`."""
    month_ranges = _build_month_ranges(pl.col("day"), pl.col("day"), days_before, days_after)
    return sorted(set(days.unique().drop_nulls().to_frame("day").select(month_ranges)["month"].explode().drop_nulls()))


def _build_month_ranges(first_day: pl.Expr, last_day: pl.Expr, days_before: int = 0, days_after: int = 0) -> pl.Expr:
    start = (first_day - pl.duration(days=days_before)).dt.month_start()
    return pl.date_ranges(start, last_day + pl.duration(days=days_after), "1mo").alias("month")


class PingArchive:
    """The stored tracks, overlaid with the unsaved changes of the current run."""

    def __init__(self) -> None:
        self._unsaved = read_frame(Track.objects.filter(id=0), [*_KEY_COLUMNS, "hours", "pings", "import_id"])
        self._unsaved_copies = read_frame(TrackCopy.objects.filter(id=0), _COPY_COLUMNS)
        self._stored_hours_by_month: dict[date, pl.DataFrame] = {}
        self.added_count = 0
        self.changed_days = pl.Series(dtype=pl.Date)  # a superset of the UTC days that gained or lost a ping

    def add_pings(self, pings: Pings, import_id: int) -> None:
        """Merge the `pings` of an import into the tracks, ignoring duplicates of stored pings."""
        if not len(pings):
            return
        tracks = incoming = _encode_tracks(pings).with_columns(import_id=pl.lit(import_id, pl.Int64))
        if len(existing := self._load_tracks(incoming[_KEY_COLUMNS])):
            overlapping = incoming.join(existing, _KEY_COLUMNS, "semi")
            self._add_copies(existing, overlapping)
            merged = Pings.from_parts([_decode_tracks(existing), _decode_tracks(overlapping)])
            tracks = _overlay_tracks(
                incoming, _encode_tracks(merged).with_columns(import_id=pl.lit(import_id, pl.Int64))
            )
        pairs = tracks.join(existing, _KEY_COLUMNS, "left", maintain_order="left")
        added_bytes = pairs["pings"].bin.size() - pairs["pings_right"].bin.size().fill_null(0)
        tracks = tracks.filter(added_bytes > 0)
        self.added_count += int(added_bytes.sum()) // _PING_DTYPE.itemsize
        self._replace_tracks(tracks, incoming.join(tracks, _KEY_COLUMNS, "semi"))

    def rebuild_tracks(self, import_id: int | None, active_ids: Collection[int | None]) -> None:
        """Rebuild each track that has pings of `import_id` from the imports in `active_ids`."""
        querysets = (model.objects.filter(import_id=import_id) for model in (Track, TrackCopy))
        keys = pl.concat(read_frame(queryset, _KEY_COLUMNS) for queryset in querysets).unique()
        is_active = pl.col("import_id").is_in(pl.Series(list(active_ids), dtype=pl.Int64).implode(), nulls_equal=True)
        for batch in keys.sort(_KEY_COLUMNS).iter_slices(_TRACKS_PER_BATCH):
            existing = self._load_tracks(batch)
            self._add_copies(existing, existing.clear())
            copies = self._load_copies(batch, _COPY_COLUMNS)
            active = copies.drop_nulls("pings").join(copies.filter(is_active), [*_KEY_COLUMNS, "digest"], "semi")
            layers = active.with_columns(layer=pl.int_range(pl.len()).over(_KEY_COLUMNS)).partition_by("layer")
            tracks = batch.with_columns(hours=pl.lit(bytes(_DAYS_PER_BITMAP * 3)), pings=pl.lit(b""))
            if len(pings := Pings.from_parts(list(map(_decode_tracks, layers)))):
                tracks = _overlay_tracks(tracks, _encode_tracks(pings))
            tracks = tracks.join(existing, [*_KEY_COLUMNS, "pings"], "anti")
            previous = _decode_tracks(existing.join(tracks, _KEY_COLUMNS, "semi"))
            self.added_count += int(tracks["pings"].bin.size().sum()) // _PING_DTYPE.itemsize - len(previous)
            versions = pl.concat([tracks, _encode_tracks(previous)]) if len(previous) else tracks
            self._replace_tracks(tracks.with_columns(import_id=pl.lit(import_id, pl.Int64)), versions)

    def load_pings(self, trips: pl.DataFrame) -> Pings:
        """Return a superset of the pings of each trip's `ids` from its `first_day` to its `date`."""
        months = _build_month_ranges(pl.col("first_day"), pl.col("date"), 1, 2)  # margins for any time zone
        keys = trips.drop_nulls("ids").select(months, vessel="ids").explode("month").explode("vessel")
        return _decode_tracks(self._load_tracks(keys.unique().drop_nulls()))

    def load_coverage(self, months: Sequence[date]) -> FeedCoverage:
        cache = self._stored_hours_by_month
        for month in set(months) - cache.keys():
            cache[month] = read_frame(Track.objects.filter(month=month), [*_KEY_COLUMNS, "hours"])
        stored = pl.concat([self._unsaved.clear().drop("pings", "import_id"), *(cache[month] for month in months)])
        unsaved = self._unsaved.filter(pl.col("month").is_in(pl.Series(months, dtype=pl.Date).implode()))
        tracks = _overlay_tracks(stored, unsaved)

        def list_active_days(ids: pl.Series) -> pl.DataFrame:
            selected = tracks.filter(pl.col("vessel").is_in(ids.implode()))
            track_index, day_index = np.nonzero(_get_hour_bitmaps(selected).any(axis=2))
            days = day_index + _get_month_starts(selected)[track_index] // SECONDS_PER_DAY
            return pl.DataFrame({"id": selected["vessel"].gather(track_index), "day": days})

        return FeedCoverage(_list_covered_hours(tracks), list_active_days)

    def save_tracks(self) -> None:
        for tracks in self._unsaved.sort(_KEY_COLUMNS).iter_slices(_TRACKS_PER_BATCH):
            insert_frame(Track, tracks, upsert_on=_KEY_COLUMNS)
        insert_frame(TrackCopy, self._unsaved_copies)

    def _replace_tracks(self, tracks: pl.DataFrame, changed_pings: pl.DataFrame) -> None:
        days = np.unique(_list_covered_hours(changed_pings) // 24)
        self.changed_days = pl.concat([self.changed_days, pl.Series(days).cast(pl.Date)]).unique()
        self._unsaved = _overlay_tracks(self._unsaved, tracks)

    def _add_copies(self, existing: pl.DataFrame, incoming: pl.DataFrame) -> None:
        """Add a copy for each of `incoming`, and for each of the `existing` tracks that has none yet."""
        known = self._load_copies(existing[_KEY_COLUMNS], [*_KEY_COLUMNS, "digest"])
        copies = pl.concat([existing.join(known, _KEY_COLUMNS, "anti"), incoming[existing.columns]])
        copies = copies.with_columns(
            digest=pl.Series([hashlib.sha256(x).digest() for x in copies["pings"]], dtype=pl.Binary)
        )
        is_first = pl.concat([known, copies[known.columns]]).to_struct().is_first_distinct().slice(len(known))
        copies = copies.with_columns(pings=pl.when(is_first).then("pings"))
        self._unsaved_copies = pl.concat([self._unsaved_copies, copies[_COPY_COLUMNS]])

    def _load_copies(self, keys: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        unsaved = self._unsaved_copies.join(keys, _KEY_COLUMNS, "semi")
        return pl.concat([read_frame(TrackCopy.objects.all(), columns, keys), unsaved[columns]])

    def _load_tracks(self, keys: pl.DataFrame) -> pl.DataFrame:
        unsaved, columns = self._unsaved.join(keys, _KEY_COLUMNS, "semi"), [*_KEY_COLUMNS, "pings", "import_id"]
        return _overlay_tracks(
            read_frame(Track.objects.all(), columns, keys.join(unsaved, _KEY_COLUMNS, "anti")), unsaved
        )


def _overlay_tracks(base: pl.DataFrame, replacements: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([base.join(replacements, _KEY_COLUMNS, "anti"), replacements[base.columns]])


def _get_month_starts(tracks: pl.DataFrame) -> Ints:
    """Return the start of each track's month in Unix seconds."""
    return tracks["month"].to_physical().to_numpy().astype(np.int64) * SECONDS_PER_DAY


def _get_hour_bitmaps(tracks: pl.DataFrame) -> Ints:
    """Return an array of shape (track, day, 3 bytes), with one bit per hour."""
    return np.frombuffer(b"".join(tracks["hours"]), np.uint8).reshape(-1, _DAYS_PER_BITMAP, 3)


def _list_covered_hours(tracks: pl.DataFrame) -> Ints:
    """Return the sorted hours since the Unix epoch in which any track has a ping."""
    hours = [np.zeros(0, np.int64)]
    for month_tracks in tracks["month", "hours"].sort("month").partition_by("month"):
        bits = np.unpackbits(np.bitwise_or.reduce(_get_hour_bitmaps(month_tracks)))
        hours.append(np.flatnonzero(bits) + _get_month_starts(month_tracks)[0] // SECONDS_PER_HOUR)
    return np.concatenate(hours)


def _decode_tracks(tracks: pl.DataFrame) -> Pings:
    tracks = tracks.filter(pl.col("pings").bin.size() > 0).sort("vessel", "month")  # an undo may empty a track
    records = np.frombuffer(b"".join(tracks["pings"]), _PING_DTYPE)
    id_index = tracks["vessel"].rle_id().to_numpy().astype(np.int64)
    key = np.repeat(id_index << TIME_BITS | _get_month_starts(tracks), tracks["pings"].bin.size() // records.itemsize)
    key += records["second"]
    return Pings(tracks["vessel"].unique(maintain_order=True), key, records["lat"], records["lon"])


def _encode_tracks(pings: Pings) -> pl.DataFrame:
    """Return one track for each id and month that has pings."""
    offsets, counts = pings.find_ranges(pings.ids, np.zeros(1, np.int64), np.full(1, MAX_TIMESTAMP))
    first_days, last_days = (pings.key[[offsets, offsets + counts - 1]] & MAX_TIMESTAMP) // SECONDS_PER_DAY
    spans = pl.DataFrame({"vessel": pings.ids, "first": first_days, "last": last_days}).filter(counts > 0)
    months = _build_month_ranges(pl.col("first").cast(pl.Date), pl.col("last").cast(pl.Date))
    tracks = spans.select(months, "vessel").explode("month")
    month_ends = _get_month_starts(tracks.select(pl.col("month").dt.offset_by("1mo")))
    offsets, counts = pings.find_ranges(tracks["vessel"], _get_month_starts(tracks), month_ends)
    tracks = tracks.with_columns(offset=offsets, count=counts).filter(pl.col("count") > 0)
    return pl.concat(_encode_track_batch(batch, pings) for batch in tracks.iter_slices(_TRACKS_PER_BATCH))


def _encode_track_batch(tracks: pl.DataFrame, pings: Pings) -> pl.DataFrame:
    """Encode `tracks` that are contiguous in `pings`, each with `count` pings starting at `offset`."""
    offsets, counts = tracks["offset"].to_numpy(), tracks["count"].to_numpy()
    rows, track_index = slice(offsets[0], offsets[-1] + counts[-1]), np.repeat(np.arange(len(tracks)), counts)
    seconds = (pings.key[rows] & MAX_TIMESTAMP) - np.repeat(_get_month_starts(tracks), counts)
    records, has_ping = np.empty(len(seconds), _PING_DTYPE), np.zeros(len(tracks) * _DAYS_PER_BITMAP * 24, dtype=bool)
    records["second"], records["lat"], records["lon"] = seconds, pings.lat[rows], pings.lon[rows]
    has_ping[track_index * (_DAYS_PER_BITMAP * 24) + seconds // SECONDS_PER_HOUR] = True
    return tracks[_KEY_COLUMNS].with_columns(
        hours=pl.Series([bitmap.tobytes() for bitmap in np.packbits(has_ping).reshape(len(tracks), -1)]),
        pings=pl.Series([chunk.tobytes() for chunk in np.split(records, offsets[1:] - offsets[0])]),
    )

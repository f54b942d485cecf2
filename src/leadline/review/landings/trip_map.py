"""The map and the timeline of a ticket's trip, as SVG coordinates for `trip_map.html`."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from shapely.affinity import translate

from leadline.core.geo.distance import wrap_longitude
from leadline.core.geo.geometry import Geometry
from leadline.core.geo.land import clip_land
from leadline.core.typing import Floats, Ints
from leadline.landings.services import SECONDS_PER_HOUR, build_trip_track
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.storage.ping_archive import PingArchive, list_months_around
from leadline.review.landings.storage.snapshot import RunData

_WIDTH, _HEIGHT = 560, 330
_KM_PER_DEGREE = 111.2  # of latitude
_MIN_HEIGHT_KM = 45
_SCALE_BAR_LENGTHS_KM = (2000, 500, 200, 100, 50, 20, 10, 5)


@dataclass(frozen=True)
class TripMap:
    """The strings are SVG path data."""

    land: str
    waters: str
    track: str
    gaps: str
    pings: str
    port: tuple[float, float] | None
    scale_km: int
    scale_width: float


@dataclass(frozen=True)
class Timeline:
    """The strings are SVG path data. `days` has the x coordinate and the label of each local day."""

    ping_count: int
    pings: str
    feed_coverage: str
    days: list[tuple[float, str]]


def build_trip_graphics(ticket: Ticket, run_data: RunData) -> tuple[TripMap | None, Timeline | None]:
    if not (run_data.run and run_data.scorer and ticket.date and ticket.first_day and ticket.vessel_ids):
        return None, None
    archive, days = PingArchive(), pl.date_range(ticket.first_day, ticket.date, eager=True)
    trip = pl.DataFrame({"date": ticket.date, "first_day": ticket.first_day, "ids": [ticket.vessel_ids.split()]})
    time_zone, waters = run_data.run.settings["time_zone"], run_data.state_waters
    track, day_edges = build_trip_track(trip, archive.load_pings(trip), waters, time_zone)

    def to_x(times: Ints) -> Floats:
        return np.asarray(_WIDTH * (times - day_edges[0]) / (day_edges[-1] - day_edges[0]))

    hour_starts = archive.load_coverage(list_months_around(days, 1, 2)).active_hours * SECONDS_PER_HOUR
    hour_spans = zip(to_x(hour_starts), to_x(hour_starts + SECONDS_PER_HOUR), strict=True)
    timeline = Timeline(
        ping_count=len(track),
        pings="".join(f"M{x} 0v16" for x in np.unique(to_x(track["time"].to_numpy()).round(1))),
        feed_coverage="".join(f"M{left:.1f} 0H{right + 0.3:.1f}" for left, right in hour_spans if 0 <= left < _WIDTH),
        days=[(x, f"{day:%b} {day.day}") for x, day in zip(to_x(day_edges[:-1]), days, strict=True)],
    )
    port = run_data.scorer.get_port_position(ticket.port or "")
    return _build_map(track, port, waters) if len(track) or port else None, timeline


def _build_map(track: pl.DataFrame, port: tuple[float, float] | None, waters: Geometry | None) -> TripMap:
    points = np.vstack([track["lon", "lat"].to_numpy().astype(float), *([port] if port else [])])
    points[:, 0] = points[0, 0] + wrap_longitude(points[:, 0] - points[0, 0])  # continuous across the antimeridian
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    km_per_degree = np.array([_KM_PER_DEGREE * math.cos(math.radians(centre[1])), _KM_PER_DEGREE])
    extent_km = np.ptp(points, axis=0) * km_per_degree * 1.25
    pixels_per_km = min(_WIDTH / max(extent_km[0], 1), _HEIGHT / max(extent_km[1], _MIN_HEIGHT_KM))
    half_size = np.array([_WIDTH, _HEIGHT]) / 2

    def to_pixels(lon_lat: Floats) -> Floats:
        return np.asarray((half_size + (lon_lat - centre) * km_per_degree * pixels_per_km * [1, -1]).round(1))

    def format_line(lon_lat: Floats) -> str:
        return "M" + "L".join(f"{x} {y}" for x, y in to_pixels(lon_lat)) if len(lon_lat) else ""

    def format_outline(shape: Geometry) -> str:
        rings = shapely.get_rings(shapely.get_parts(shape.simplify(0.4 / pixels_per_km / _KM_PER_DEGREE)))
        return "".join(format_line(shapely.get_coordinates(ring)) + "Z" for ring in rings)

    half_extent = 1.05 * half_size / pixels_per_km / km_per_degree
    (west, south), (east, north) = centre - half_extent, centre + half_extent
    boxes = {offset: (west - offset, south, east - offset, north) for offset in (-360, 0, 360)}
    land = shapely.union_all([translate(clip_land(*box), offset) for offset, box in boxes.items()])
    water_parts = [translate(shapely.clip_by_rect(waters, *box), offset) for offset, box in boxes.items() if waters]
    pings = points[: len(track)]
    gap_ends = np.flatnonzero((track["seconds"] > 2 * SECONDS_PER_HOUR).fill_null(False))
    scale_km = next(length for length in _SCALE_BAR_LENGTHS_KM if length * pixels_per_km < _WIDTH / 4)
    return TripMap(
        land=format_outline(land),
        waters=format_outline(shapely.GeometryCollection(list(shapely.get_parts(water_parts)))) if waters else "",
        track="".join(map(format_line, np.split(pings, gap_ends))),
        gaps="".join(format_line(pings[index - 1 : index + 1]) for index in gap_ends),
        pings="".join(f"M{x} {y}h0" for x, y in np.unique(to_pixels(pings), axis=0)),
        port=tuple(to_pixels(points[-1])) if port else None,
        scale_km=scale_km,
        scale_width=round(scale_km * pixels_per_km, 1),
    )

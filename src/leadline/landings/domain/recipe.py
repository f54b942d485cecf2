"""The record of how a table was prepared, which suffices to prepare new tickets in the same way."""

from typing import Literal

import polars as pl
from pydantic import BaseModel

from leadline.landings.domain.schemas import DISTANCE

Line = list[tuple[float, float]]


class Fishery(BaseModel, frozen=True):
    """The settings that determine a ticket's weights and totals. Tables that differ in them cannot be combined."""

    gears: tuple[str, ...]
    species_group: str
    merge_species: dict[str, str]
    weight_basis: Literal["landed", "round"]


class Isobath(BaseModel, frozen=True):
    """A depth contour, and each port's position and distance to it."""

    depth_m: float | None  # None if the contour file has no depth field
    distance_km: dict[str, float]  # by port
    positions: dict[str, tuple[float, float]]
    lines: dict[str, list[Line]]  # by zone, simplified for the report's map

    def get_distances(self, ports: pl.Series) -> pl.Series:
        """Return the `DISTANCE` column for `ports`, with null for a port that has no position."""
        return ports.replace_strict(self.distance_km, default=None, return_dtype=pl.Float64).alias(DISTANCE)


class Recipe(BaseModel, frozen=True):
    """The content of a `*.recipe.json` file. The field names are stored."""

    format_version: Literal[1] = 1
    fishery: Fishery
    min_species_kg: float | None
    columns: dict[str, str]
    species: dict[str, str]  # the display name of each weight column
    isobath: Isobath | None = None

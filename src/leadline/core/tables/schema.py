"""Table schemas, and the matching of a file's headers to their columns."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from leadline.core.errors import SettingError
from leadline.core.units import UNIT_SPELLINGS

NULL_VALUES = ("na", "n/a", "nan", "null", "none", "-", ".")


@lru_cache(maxsize=50_000)
def normalise_header(text: str) -> str:
    """Fold the case and width of `text`, and remove its spaces and punctuation.

    >>> normalise_header(" Weight (kg)") == normalise_header("WEIGHT_KG")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class Column:
    """A column definition. It matches the header `name` or one of `aliases`, in that order of priority.

    If `units` is set, the header must also specify a unit ("weight_lb"), or be a key of `known_units`.
    """

    name: str
    kind: Literal["text", "id", "number", "date", "time", "boolean"] = "text"
    aliases: tuple[str, ...] = ()
    required: bool = False  # the file must have the column
    non_null: bool = False  # if the column is present, every row must have a value
    units: Mapping[str, float] = field(default_factory=dict)  # the conversion factor of each unit
    known_units: Mapping[str, str] = field(default_factory=dict)  # the unit that each of these headers implies
    limits: tuple[float, float] = (-math.inf, math.inf)
    choices: tuple[str, ...] = ()
    null_values: tuple[str, ...] = ()  # missing-value markers, in lower case
    open_ended: bool = False  # sentinel dates for "no end", such as 9999-12-31, are read as null

    def list_canonical_headers(self) -> list[str]:
        """Return `name` with each unit, as `--columns` accepts it."""
        return [f"{self.name}_{unit}" for unit in self.units] or [self.name]

    def iter_headers(self) -> Iterator[tuple[str, str | None]]:
        """Yield each header that matches this column, with its unit."""
        for name in (self.name, *self.aliases):
            if not self.units:
                yield name, None
            for unit in self.units:
                yield from ((f"{name}_{spelling}", unit) for spelling in UNIT_SPELLINGS[unit])
        yield from self.known_units.items()


class ColumnMatch(NamedTuple):
    column: Column
    position: int
    unit: str | None


@dataclass(frozen=True)
class Schema:
    """The columns of a table. `description` is the plural noun for its rows in messages."""

    description: str
    columns: tuple[Column, ...]

    @cached_property
    def _known_headers(self) -> list[tuple[str, Column, str | None]]:
        headers = ((text, column, unit) for column in self.columns for text, unit in column.iter_headers())
        return [(normalise_header(text), column, unit) for text, column, unit in headers]

    def resolve_column(self, name: str) -> tuple[Column, str | None] | None:
        """Return the column and the unit that `name` matches, if any."""
        key = normalise_header(name)
        return next(((column, unit) for known_key, column, unit in self._known_headers if known_key == key), None)

    def match_header(self, header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, ColumnMatch]:
        """Locate the columns in `header`. `mapping`, from column names to the user's headers, has priority."""
        positions = {normalise_header(text): i for i, text in enumerate(header)}
        resolved = ((normalise_header(title), self.resolve_column(name)) for name, title in mapping.items())
        mapped_headers = [(key, *column_and_unit) for key, column_and_unit in resolved if column_and_unit]
        matches: dict[str, ColumnMatch] = {}
        for key, column, unit in [*mapped_headers, *self._known_headers]:
            if key in positions and column.name not in matches:
                matches[column.name] = ColumnMatch(column, positions.pop(key), unit)
        return {column.name: matches[column.name] for column in self.columns if column.name in matches}


def validate_column_mapping(mapping: Mapping[str, str], schemas: Sequence[Schema]) -> None:
    """Raise SettingError if a key of `mapping` is not a column of any of `schemas`."""
    for name in mapping:
        if not any(schema.resolve_column(name) for schema in schemas):
            columns = [column for schema in schemas for column in schema.columns]
            names = dict.fromkeys(header for column in columns for header in column.list_canonical_headers())
            raise SettingError(f"The column mapping names {name!r}", f"Use one of {', '.join(names)}")

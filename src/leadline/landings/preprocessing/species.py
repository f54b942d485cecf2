"""Normalisation of species codes and names."""

import re
from collections import Counter
from collections.abc import Mapping

import polars as pl

from leadline.core.errors import InputError
from leadline.core.tables import normalise_header
from leadline.landings.domain.pacfin_codes import NOMINAL_PREFIX, NOMINAL_SPECIES
from leadline.landings.domain.recipe import Fishery
from leadline.landings.domain.schemas import LINES, PREPARED

MAX_SPECIES_COUNT = 5000
_MAX_CODE_LENGTH = 4
_KNOWN_CODES = frozenset(("SABL", *NOMINAL_SPECIES.values()))


def index_species(lines: pl.DataFrame, fishery: Fishery) -> tuple[pl.DataFrame, dict[str, str]]:
    """Add `_species`, one index for all spellings of a species. Also return each catch column's display name."""
    merges = {normalise_header(name): target for name, target in fishery.merge_species.items()}
    has_names = "species_name" in lines.columns
    pairs = lines.group_by("species", name="species_name" if has_names else "species").len().drop_nulls("species")
    resolved = {code: _resolve_species(code, merges) for code in pairs["species"]}
    if _are_pacfin_codes(set(filter(None, resolved.values()))):
        resolved = {code: spelling and spelling.upper() for code, spelling in resolved.items()}
    counts = Counter[tuple[str, str]]()
    for code, name, count in pairs.iter_rows():
        if spelling := resolved[code]:
            counts[spelling, name if has_names and name else ""] += count
    canonical: dict[str, tuple[str, str]] = {}  # the most frequent spelling and name of each species
    for spelling, name in sorted(counts, key=lambda pair: (-counts[pair], pair[0], not pair[1], pair[1])):
        display_name = re.sub(NOMINAL_PREFIX, "", name).lower() if name else spelling
        canonical.setdefault(normalise_header(spelling), (spelling, display_name))
    validate_species_count(len(canonical))
    index_by_key = {key: index for index, key in enumerate(sorted(canonical))}
    index_by_code = {code: index_by_key[normalise_header(spelling)] for code, spelling in resolved.items() if spelling}
    indices = pl.col("species").replace_strict(index_by_code, default=None, return_dtype=pl.UInt32)
    return lines.with_columns(_species=indices), dict(canonical[key] for key in index_by_key)


def validate_species_count(count: int) -> None:
    if count > MAX_SPECIES_COUNT:
        problem = f"The tickets have {count:,} species, and the limit is {MAX_SPECIES_COUNT:,}"
        raise InputError(problem, "Check which columns were read as species")


def _are_pacfin_codes(spellings: set[str]) -> bool:
    """Return whether the species are codes, whose canonical spelling is upper case, and not names such as "cod"."""
    codes = {spelling.upper() for spelling in spellings}
    return all(len(code) <= _MAX_CODE_LENGTH for code in codes) and not codes.isdisjoint(_KNOWN_CODES)


def _resolve_species(name: str, merges: Mapping[str, str]) -> str | None:
    """Return the catch column for `name`, after resolving nominal codes and `merges`."""
    name = re.sub(NOMINAL_PREFIX, "", name)
    name = merges.get(normalise_header(name), name)
    name = NOMINAL_SPECIES.get(name.upper(), name)
    name = merges.get(normalise_header(name), name)
    if not normalise_header(name):  # punctuation only, such as "-" or "?"
        return None
    # The name must not collide with a schema column when the prepared table is read.
    return f"{name} (species)" if PREPARED.resolve_column(name) or LINES.resolve_column(name) else name

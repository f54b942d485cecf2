"""The prepared table (one row per ticket, one column per species) and its recipe file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import ValidationError
from scipy.sparse import csr_array

from leadline.core.errors import InputError
from leadline.core.io.atomic import stage_directory
from leadline.core.options import InMemoryTable, ReadOptions
from leadline.core.tables import Column, RawTable, Table, TableSource, convert_table, normalise_header, write_table
from leadline.landings.domain.codes import ExclusionReason
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Recipe
from leadline.landings.domain.schemas import PREPARED, TOTAL
from leadline.landings.preprocessing.species import validate_species_count
from leadline.landings.preprocessing.ticket_aggregation import FILE, SET_ASIDE

# A header with one of these words describes a vessel, its record, a location, a row or a label, and not a catch.
_NON_CATCH_HEADER = re.compile(
    r"\b(vessel|boat|hull|length|loa|beam|tonnage|gt|grt|b?hp|horsepower|engine|power|kw|crew|size|built"
    r"|capacity|owner|captain|skipper|mmsi|imo|docnum|drvid|permit|licen[cs]e|vms|declaration|enforcement"
    r"|violation|violator|infraction|citation|offen[cs]e|offender|warning|fine|penalt(y|ies)|sanction"
    r"|inspection|investigation|boarding|arrest|conviction|prior|flagged|finding|compliance|compliant"
    r"|exempt|exemption|dealer|port|trip|ticket|ftid|gear|price|revenue|value|lat|latitude|lon|longitude"
    r"|depth|zone|label|federal|state|threshold|observer|observed|id|row|rownum|rowid|index|idx|unnamed"
    r"|number|fold|year|day|date)s?\b"
    r"|\b(flags?|no|nr|num)$|^(x ?\d*|y|n|target|class|p \w+|)$"
)


def get_recipe_path(table_path: Path) -> Path:
    return table_path.with_name(f"{table_path.name}.recipe.json")


def write_prepared_table(table: pl.DataFrame, recipe: Recipe, path: Path) -> None:
    with stage_directory(path.parent) as staging_directory:
        write_table(table, staging_directory / path.name)
        get_recipe_path(staging_directory / path.name).write_text(recipe.model_dump_json(), encoding="utf-8")


def read_recipe(source: TableSource) -> Recipe | None:
    """Return the recipe of a prepared table: the file beside a path, or the `recipe` of a `Prepared` result."""
    if not isinstance(source, str | os.PathLike):
        recipe = getattr(source.source if isinstance(source, InMemoryTable) else source, "recipe", None)
        return recipe if isinstance(recipe, Recipe) else None
    if not (path := get_recipe_path(Path(source))).is_file():
        return None
    try:
        return Recipe.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        problem = "is damaged, or was written by a newer Leadline"
        raise InputError(problem, "Run `leadline landings prepare` again", file=path) from None


def convert_prepared_table(raw: RawTable, recipe: Recipe | None, options: ReadOptions) -> tuple[Table, list[str]]:
    """Return the typed table and the names of its species columns. Other unknown columns are carried as text."""
    matches = PREPARED.match_header(raw.header, options.columns)
    reserved = set(map(normalise_header, ["", *matches, *(raw.header[match.position] for match in matches.values())]))
    headers = {index: name for index, name in enumerate(raw.header) if normalise_header(name) not in reserved}
    validate_species_count(len(headers))
    if recipe:
        species_keys = set(map(normalise_header, recipe.species))
        indices = [index for index, name in headers.items() if normalise_header(name) in species_keys]
    else:
        indices = [index for index, name in headers.items() if is_catch_header(name)]
        head = raw.load_columns(indices).head(1000) if indices else pl.DataFrame()
        indices = [index for index in indices if _is_weight_column(head[str(index)])]
    columns = {i: Column(name.lstrip("_'"), "number" if i in indices else "text") for i, name in headers.items()}
    table, species = convert_table(raw, PREPARED, options, columns), [columns[index].name for index in indices]
    if recipe and (mismatch := _find_recipe_mismatch(table.frame, species, recipe)):
        remedy = "Prepare it again; or, if the change is intended, remove the .recipe.json beside it"
        raise InputError(f"does not match its recipe: {mismatch}", remedy, file=table.file)
    return table, species


def is_catch_header(header: str) -> bool:
    """Return whether `header` can be the name of a species.

    >>> [is_catch_header(name) for name in ["Longnose Skate", "vesselLength", "prior_violations", "Unnamed: 0"]]
    [True, False, False, False]
    """
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    return not _NON_CATCH_HEADER.search(" ".join(words).lower())


def _is_weight_column(values: pl.Series) -> bool:
    """Return whether at least half of the non-blank `values` are numeric, and they are not a row counter."""
    if values.dtype.is_nested():
        return False
    text = values.cast(pl.String).str.strip_chars()
    text = text.filter(
        (text != "") & (text != "NA") & ~text.str.starts_with("#")
    )  # a spreadsheet error is rejected later
    differences = text.cast(pl.Float64, strict=False).diff().drop_nulls()
    if len(differences) >= 10 and (differences == 1).sum() > 0.9 * len(differences):
        return False
    return text.str.contains(r"^[-+]?[\d.,][\d.,\s']*([eE][-+]?\d+)?$").sum() >= len(text) / 2


def _find_recipe_mismatch(frame: pl.DataFrame, species: list[str], recipe: Recipe) -> str | None:
    """Rows may have been removed or corrected, but a recipe implies all its columns and weights in kilograms."""
    column_keys = set(map(normalise_header, frame.columns))
    if missing := [name for name in (TOTAL, *recipe.species) if normalise_header(name) not in column_keys]:
        return f"it has no column {missing[0]!r}"
    totals = frame[TOTAL].to_numpy()
    sums = frame[species].sum_horizontal().to_numpy() if species else 0
    if np.mean(sums > 1.01 * totals + 0.01) > 0.05 or (len(totals) >= 20 and np.median(totals) < 1):
        return "its weights look scaled"
    return None


def concatenate_prepared_tables(tables: Sequence[tuple[Table, list[str]]]) -> Landings:
    """Concatenate results of `convert_prepared_table`. A null weight is 0, and a ticket in a later table wins."""
    name_by_key = {normalise_header(name): name for _, names in reversed(tables) for name in names}
    species = [name_by_key[key] for key in sorted(name_by_key)]
    frames = (table.frame.rename({n: name_by_key[normalise_header(n)] for n in names}) for table, names in tables)
    frame = pl.concat((x.with_columns(pl.lit(i).alias(FILE)) for i, x in enumerate(frames)), how="diagonal_relaxed")
    catch = csr_array(np.nan_to_num(frame[species].to_numpy()) if species else np.empty((len(frame), 0)))
    reason = pl.when(pl.col(FILE) < pl.col(FILE).max().over("ticket")).then(pl.lit(ExclusionReason.REPLACED.value))
    tickets = frame[[name for name in frame.columns if name not in species]].with_columns(reason.alias(SET_ASIDE))
    if "year" in tickets.columns:
        tickets = tickets.with_columns(pl.col("year").cast(pl.Int32))
    elif "date" in tickets.columns:
        tickets = tickets.with_columns(year=pl.col("date").dt.year())
    return Landings(tickets, catch, tuple(species))

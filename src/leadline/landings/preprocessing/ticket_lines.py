"""Per-file processing of ticket lines: copy indices, and the columns that the fishery filters use."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import polars as pl

from leadline.core.errors import InputError
from leadline.core.provenance import SIMULATED_COLUMN
from leadline.core.tables import ROW, Table, normalise_header
from leadline.landings.domain.codes import ExclusionReason
from leadline.landings.domain.pacfin_codes import get_synonyms
from leadline.landings.domain.recipe import Fishery

TICKET_COLUMNS = ("ftid", "agency", "fleet", "label", "trip", "vessel", "dealer", "port", "date", SIMULATED_COLUMN.name)
REVISION_COLUMNS = ("_version", "_revised", "_is_current")  # they order a ticket's copies
_SUPERSEDED_STATUSES = ("superseded", "superceded", "replaced", "obsolete")
_VOID_STATUSES = ("void", "voided", "cancelled", "canceled", "deleted")
OTHER_FISHERY_CODES = {
    ExclusionReason.TRIBAL: {"fleet": ("ti",), "participation": ("i",)},
    ExclusionReason.AQUACULTURE: {"participation": ("a",)},
    ExclusionReason.RESEARCH: {"removal": ("r",), "fleet": ("r",)},
}


def get_weight_basis(table: Table) -> Literal["landed", "round"]:
    return "round" if normalise_header(table.headers["weight"]).startswith(("round", "rwt")) else "landed"


def has_unique_ids(table: Table) -> bool:
    """Return whether the tickets have PacFIN's own id. A printed ticket number repeats across states and years."""
    return normalise_header(table.headers["ticket"]) == "fishticketid"


def index_copies(table: Table) -> tuple[pl.Series, pl.DataFrame]:
    """Return each line's copy index, from 0 in order of first appearance, and each copy's `_key` and revision.

    A copy is one version of a ticket. `_key` is the same for all versions.
    """
    key_parts = [pl.col("ticket")]
    if not has_unique_ids(table):
        year = pl.col("date").dt.year()
        if table.frame["date"].has_nulls():
            year = year.forward_fill().backward_fill().over("ticket")
        key_parts += [*([pl.col("agency")] if "agency" in table.headers else []), year]
    key_columns, revisions = table.frame.select(key_parts), _parse_revisions(table)
    # A copy's lines are usually adjacent, so only the first line of each run needs a string key.
    columns = pl.DataFrame([*key_columns, *revisions.values()])
    is_run_start = columns.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    key_texts = pl.col(key_columns.columns).cast(pl.String).str.to_uppercase()
    runs = columns.filter(is_run_start).select(
        *revisions, _key=pl.concat_str(key_texts, separator="-", ignore_nulls=True)
    )
    runs = runs.with_row_index().with_columns(first=pl.col("index").first().over("_key", *revisions))
    is_first_run = runs["first"] == runs["index"]
    copy_by_run = (is_first_run.cum_sum() - 1).gather(runs["first"])
    defaults = {"_version": pl.lit(None, pl.Float64), "_revised": pl.lit(None, pl.Int64), "_is_current": pl.lit(True)}
    copies = runs.filter(is_first_run).select("_key", **defaults | {name: pl.col(name) for name in revisions})
    return copy_by_run.gather(is_run_start.cum_sum() - 1), copies


def _parse_revisions(table: Table) -> dict[str, pl.Series]:
    """Return the `REVISION_COLUMNS` that `table` has. A blank cell precedes every value."""
    lines, values = table.frame, {}
    if "version" in lines.columns:
        versions = lines["version"].str.extract(r"^\D*(\d+(?:\.\d+)?)$").cast(pl.Float64)
        invalid = lines.filter(
            versions.is_null(), pl.col("version").is_not_null(), pl.col("version").n_unique().over("ticket") > 1
        )
        for row, value in invalid[ROW, "version"].head(1).rows():
            remedy = "Number the versions of each ticket, or keep only the latest"
            raise InputError(
                f"{value!r} is not a version number", remedy, file=table.file, row=row, column=table.headers["version"]
            )
        values["_version"] = versions
    if "revision_date" in lines.columns:
        values["_revised"] = lines["revision_date"].dt.epoch("ms")
    values = {name: column.fill_null(-1) for name, column in values.items()}
    if "ticket_status" in lines.columns:
        values["_is_current"] = ~lines["ticket_status"].str.to_lowercase().is_in(_SUPERSEDED_STATUSES).fill_null(False)
    return {name: column.alias(name) for name, column in values.items()}


def add_filter_columns(table: Table, fishery: Fishery) -> tuple[pl.DataFrame, list[str]]:
    """Return the lines with `_in_group`, `_in_gears` and `_other_fishery`, and a note for each skipped filter."""
    lines, notes = table.frame, []
    get_spellings = cache(lambda column: lines[column].unique().drop_nulls().to_list())

    def match_codes(column: str, codes: Sequence[str]) -> pl.Expr:
        matches = [value for value in get_spellings(column) if normalise_header(value) in codes]
        return pl.col(column).is_in(matches).fill_null(False) if matches else pl.lit(False)

    def build_filter(column: str, names: Sequence[str], filter_name: str) -> pl.Expr:
        if "all" in map(normalise_header, names):
            return pl.lit(True)
        if column not in table.headers:
            notes.append(f"{table.file}: has no {column} column, so the {filter_name} filter was skipped.")
            return pl.lit(True)
        return match_codes(column, [synonym for name in names for synonym in get_synonyms(name)])

    other_fishery_indices = [
        pl.when(match_codes(column, codes)).then(pl.lit(index, pl.UInt8))
        for index, codes_by_column in enumerate(OTHER_FISHERY_CODES.values())
        for column, codes in codes_by_column.items()
        if column in table.headers
    ]
    if not other_fishery_indices:
        notes.append(f"{table.file}: no column marks tribal or research landings, so none were set aside.")
    if "ticket_status" in table.headers:
        amounts = [name for name in ("weight", "revenue") if name in table.headers]
        is_void = match_codes("ticket_status", _VOID_STATUSES)
        lines = lines.with_columns(pl.when(~is_void).then(name).otherwise(0.0).alias(name) for name in amounts)
    copied_columns = (ROW, "ticket", *TICKET_COLUMNS, "revenue", "species_name", "species_group")
    frame = lines.select(
        *(name for name in copied_columns if name in lines.columns),
        pl.col("weight").round(6),  # sums of whole milligrams do not depend on the order of the lines
        species=pl.coalesce(name for name in ("actual_species", "species") if name in table.headers),
        _in_group=build_filter("species_group", [fishery.species_group], "groundfish"),
        _in_gears=build_filter("gear", fishery.gears, "gear"),
        _other_fishery=pl.coalesce(*other_fishery_indices, pl.lit(None, pl.UInt8)),
    )
    return frame, notes

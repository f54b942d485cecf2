"""Reading of ticket lines and prepared tables into `LoadedTickets`, and removal of the excluded tickets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self

import polars as pl

from leadline.core.errors import InputError
from leadline.core.progress import track_task
from leadline.core.provenance import is_simulated
from leadline.core.tables import ROW, RawTable, Table, TableSource, convert_table, open_table
from leadline.core.tables.schema import validate_column_mapping
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Fishery, Isobath, Recipe
from leadline.landings.domain.schemas import ALL_SCHEMAS, LINES, MEASURES, PREPARED
from leadline.landings.domain.ticket_sources import TicketSource
from leadline.landings.io.prepared_table import concatenate_prepared_tables, convert_prepared_table, read_recipe
from leadline.landings.options import CopyOptions, FilterOptions
from leadline.landings.preprocessing.ticket_aggregation import (
    FILE,
    SET_ASIDE,
    add_day_totals,
    add_ticket_names,
    aggregate_tickets,
)
from leadline.landings.preprocessing.ticket_copies import resolve_copies
from leadline.landings.preprocessing.ticket_lines import get_weight_basis


@dataclass(frozen=True)
class LoadedTickets:
    """Tickets, with their recipe and the diagnostics collected so far."""

    landings: Landings
    recipe: Recipe | None
    is_from_lines: bool  # False for prepared tables
    files: tuple[str, ...]
    notes: tuple[str, ...]
    set_aside: pl.DataFrame = field(default_factory=pl.DataFrame)

    def append_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def replace_tickets(self, tickets: pl.DataFrame) -> Self:
        return replace(self, landings=replace(self.landings, tickets=tickets))

    def record_reasons(self, reason_column: str, note_prefix: str) -> Self:
        """Append the tickets with a value in `reason_column` to `set_aside`, and add a note for each reason."""
        file = pl.col(FILE).replace_strict(dict(enumerate(self.files)), return_dtype=pl.String)
        rows = self.landings.tickets.select(file=file, row=ROW, ticket="ticket", reason=reason_column).drop_nulls()
        counts = rows.group_by("reason").len().sort("len", "reason", descending=True).iter_rows()
        notes = (f"{note_prefix} {count:,} tickets: {reason}." for reason, count in counts)
        return replace(self, set_aside=pl.concat([self.set_aside, rows], how="diagonal")).append_notes(*notes)

    def add_port_distances(self, isobath: Isobath) -> Self:
        distances = isobath.get_distances(self.landings.ports)
        note = f"{distances.count():,} of {len(distances):,} tickets are from a port with a known position."
        if unknown_ports := sorted(set(self.landings.ports.filter(distances.is_null())) - {""}):
            note += f" No position for {', '.join(unknown_ports[:10])}{', ...' if len(unknown_ports) > 10 else '.'}"
        return self.replace_tickets(self.landings.tickets.with_columns(distances)).append_notes(note)


def read_tickets(sources: Sequence[TableSource], options: FilterOptions) -> LoadedTickets:
    """Read all tickets, including the replaced copies and the others that `drop_excluded_tickets` removes."""
    loaded = read_ticket_copies(sources, options)
    if not (loaded.is_from_lines and loaded.recipe):
        return loaded
    copy_sources = [
        TicketSource(file, index, index, options.repeated_tickets) for index, file in enumerate(loaded.files)
    ]
    landings = resolve_copies(loaded.landings, copy_sources, loaded.recipe.fishery)
    return replace(loaded, landings=landings).replace_tickets(add_ticket_names(landings.tickets))


def read_ticket_copies(sources: Sequence[TableSource], options: FilterOptions) -> LoadedTickets:
    """Read one row for each version of each ticket in each of `sources`."""
    if not sources:
        raise InputError("No tickets were given", "Give at least one file")
    validate_column_mapping(options.columns, ALL_SCHEMAS)
    line_tables, prepared, recipes = [], [], []
    with track_task("Reading tickets", len(sources)) as advance_task:
        for source in sources:
            raw = open_table(source, [LINES, PREPARED], options)
            if _has_ticket_lines(raw, options):
                line_tables.append(convert_table(raw, LINES, options))
                _validate_mapped_columns(line_tables[-1], options)
            else:
                recipes.append(read_recipe(source))
                prepared.append(convert_prepared_table(raw, recipes[-1], options))
            del raw  # it holds the whole file in memory
            advance_task()
    if line_tables and prepared:
        problem = f"{line_tables[0].file} holds ticket lines, but {prepared[0][0].file} is a prepared table"
        raise InputError(problem, "Give files of one kind")
    tables = line_tables or [table for table, _ in prepared]
    files, notes = tuple(table.file for table in tables), tuple(note for table in tables for note in table.notes)
    if len({is_simulated(table.frame) for table in tables}) > 1:
        raise InputError("Some of the files are simulated and some are not", "Give files of one kind")
    if prepared:
        return LoadedTickets(concatenate_prepared_tables(prepared), _merge_recipes(recipes), False, files, notes)

    if len(bases := set(map(get_weight_basis, line_tables))) > 1:
        raise InputError("Some files have landed weights and some round weights", "Export one kind")
    gears = tuple(gear.strip() for gears in options.gears for gear in gears.split(","))
    fishery = Fishery(
        gears=gears, species_group=options.species_group, merge_species=options.merge_species, weight_basis=bases.pop()
    )
    landings, names, filter_notes = aggregate_tickets(line_tables, fishery)
    recipe = Recipe(fishery=fishery, min_species_kg=options.min_species_kg, columns=options.columns, species=names)
    return LoadedTickets(landings, recipe, True, files, (*notes, *filter_notes))


def read_tickets_with_recipe(
    sources: Sequence[TableSource], recipe: Recipe | None, options: CopyOptions
) -> LoadedTickets:
    return read_tickets(sources, apply_recipe(recipe, options))


def apply_recipe(recipe: Recipe | None, options: CopyOptions) -> FilterOptions:
    """Return `options` with the filters and column mapping of `recipe`. `options.columns` takes precedence."""
    values = {option.name: getattr(options, option.name) for option in fields(CopyOptions)}
    if recipe:
        values |= recipe.fishery.model_dump(exclude={"weight_basis"})
        values["columns"] = options.columns | {
            name: header
            for name, header in recipe.columns.items()
            if name not in options.columns and header not in options.columns.values()
        }
    return FilterOptions(**values)


def drop_excluded_tickets(loaded: LoadedTickets, *, allow_empty: bool = True) -> LoadedTickets:
    """Move the tickets that have an `ExclusionReason` to `set_aside`, and compute the day totals of the rest."""
    loaded = loaded.record_reasons(SET_ASIDE, "Set aside")
    landings = loaded.landings.filter_rows(loaded.landings.tickets[SET_ASIDE].is_null().to_numpy())
    if not (len(landings) or allow_empty):
        reasons = "; ".join(loaded.set_aside["reason"].unique(maintain_order=True))
        raise InputError(f"Every ticket was set aside ({reasons})", "Check --gears and --species-group")
    if not (loaded.is_from_lines and (recipe := loaded.recipe)):
        return replace(loaded, landings=landings)
    landings = landings.drop_small_weights(recipe.min_species_kg).drop_absent_species()
    recipe = recipe.model_copy(update={"species": {name: recipe.species[name] for name in landings.species}})
    return replace(loaded, landings=landings, recipe=recipe).replace_tickets(add_day_totals(landings.tickets))


def _has_ticket_lines(raw: RawTable, options: FilterOptions) -> bool:
    if {"species", "weight"} & LINES.match_header(raw.header, options.columns).keys():
        return True
    # If no header is recognised, the error about missing ticket-line columns is the more useful one.
    return not {"ticket", "label", *MEASURES} & PREPARED.match_header(raw.header, options.columns).keys()


def _validate_mapped_columns(table: Table, options: FilterOptions) -> None:
    """Reject a mapping to a missing header, which would silently disable a filter or the port thresholds."""
    for name, header in options.columns.items():
        column = LINES.resolve_column(name)
        if column and column[0].name not in (*table.headers, "label", "trip", "dealer", "revenue"):
            problem = f"has no column {header!r}, which is mapped to {name}"
            raise InputError(problem, "Correct the mapping or the file", file=table.file)


def _merge_recipes(recipes: Sequence[Recipe | None]) -> Recipe | None:
    """Return the common recipe of several prepared tables, with the union of their species."""
    comparable = [recipe and recipe.model_copy(update={"species": {}, "columns": {}}) for recipe in recipes]
    if any(recipe != comparable[0] for recipe in comparable):
        raise InputError("The tables were not all prepared the same way", "Prepare their tickets in one run")
    species = {column: name for recipe in recipes if recipe for column, name in recipe.species.items()}
    return recipes[0] and recipes[0].model_copy(update={"species": species})

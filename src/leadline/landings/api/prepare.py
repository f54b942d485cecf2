"""The function behind `landings prepare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from leadline.core.api import define_api_function
from leadline.core.errors import InputError
from leadline.core.io.output_validation import PathLike, TableSources, to_source_list, validate_output_table_path
from leadline.core.options import DateOrder, parse_options
from leadline.core.progress import Progress
from leadline.core.tables import TableSource, write_table
from leadline.landings.domain.summaries import PrepareSummary
from leadline.landings.io.prepared_table import get_recipe_path, write_prepared_table
from leadline.landings.options import PrepareOptions
from leadline.landings.pipeline.preparation import prepare_tickets
from leadline.landings.preprocessing.ticket_aggregation import to_prepared_table
from leadline.landings.results import Prepared


@define_api_function(PrepareOptions)
def prepare(
    tickets: TableSources,
    *,
    out: PathLike | None = None,
    hauls: TableSource | None = None,
    state_waters: PathLike | Sequence[PathLike] = (),
    federal_waters: PathLike | None = None,
    ports: TableSource | None = None,
    isobath: PathLike | None = None,
    isobath_depth: float | None = None,
    deep_species: str = "sablefish",
    gears: str | Sequence[str] = ("HKL", "POT"),
    species_group: str = "GRND",
    merge_species: Mapping[str, str] | None = None,
    min_species_kg: float | None = None,
    set_aside: PathLike | None = None,
    repeated_tickets: Literal["replace", "merge"] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Prepared:
    """Aggregate ticket lines to one row per ticket, labelled from `hauls` if they are given.

    Parameters
    ----------
    tickets
        Ticket lines, as paths or data frames.
    out
        Path of the output table. Its recipe is written beside it. If None, neither is written.

    Returns
    -------
    Prepared
        The table and its recipe. `train`, `score` and `group` accept it as an input.

    Raises
    ------
    InputError
        If a table is invalid, every ticket is set aside, or no haul matches a ticket.
    SettingError
        If an option is invalid, or conflicts with another.
    OutputError
        If an output cannot be written, or would replace an input.
    """
    options, sources = parse_options(PrepareOptions, locals()), to_source_list(tickets)
    recipe_paths = [get_recipe_path(Path(out))] if out and Path(out).name else []
    output_path = validate_output_table_path(out, sources, options, recipe_paths)
    loaded = prepare_tickets(sources, options)
    if not (loaded.is_from_lines and loaded.recipe):
        problem = "has no species and weight columns, so it does not hold ticket lines"
        raise InputError(problem, "Map them with --columns, or give it to `train`", file=loaded.files[0])
    table = to_prepared_table(loaded.landings)
    summary: PrepareSummary = {
        "simulated": loaded.landings.simulated,
        "tickets": len(table),
        "species": len(loaded.landings.species),
        "federal": int((table["label"] == "federal").sum()),
        "state": int((table["label"] == "state").sum()),
        "unlabelled": table["label"].null_count(),
        "notes": list(loaded.notes),
    }
    if options.set_aside:
        write_table(loaded.set_aside, options.set_aside)
    if output_path:
        write_prepared_table(table, loaded.recipe, output_path)
    return Prepared(summary, loaded.set_aside, table, loaded.recipe)

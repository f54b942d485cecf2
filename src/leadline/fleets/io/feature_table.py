"""The output format of the vessel-year table and its events, and their atomic writing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from leadline.core.errors import OutputError
from leadline.core.frames import add_missing_columns
from leadline.core.io.atomic import commit_outputs_atomically, stage_directory
from leadline.core.io.output_validation import PathLike, collect_option_paths, validate_output_table_path
from leadline.core.tables import write_table
from leadline.core.tables.writer import serialize_table
from leadline.fleets.domain.definitions import Definitions
from leadline.fleets.domain.identifiers import is_flag_of_convenience
from leadline.fleets.domain.variables import BEHAVIOUR_VARIABLES, BOOLEAN_VARIABLES, KEY_COLUMNS, VESSEL_CHARACTERISTICS
from leadline.fleets.io.definitions_file import get_definitions_path, write_definitions
from leadline.fleets.options import TableOptions

_EVENT_TABLE_NAMES = ("port_visits", "voyages", "loitering", "encounters", "gaps", "set_aside", "identities")
_COUNT_VARIABLES = [name for name in BEHAVIOUR_VARIABLES if name.startswith(("number", "gaps", "positions"))]
_LEADING_EVENT_COLUMNS = ("mmsi", "hull", "flag", "gear", "year", "start", "end", "duration_hours")
_EVENT_DECIMALS = 5  # about one metre, in degrees


def validate_outputs(out: PathLike | None, options: TableOptions, inputs: Iterable[object]) -> Path | None:
    """Return `out` as a path. Raise `OutputError` now if the table or the events could not be written later."""
    path = None if out is None else Path(out)
    if options.events and os.path.isfile(options.events):  # noqa: PTH113  # accepts a name that is too long
        raise OutputError("is a file", "Set --events to a directory", file=options.events)
    definitions_paths = [get_definitions_path(path)] if path else []
    validate_output_table_path(path, inputs, options, definitions_paths + _list_event_paths(options))
    return path


def list_non_position_paths(out: PathLike | None, options: TableOptions) -> list[Path]:
    """Return the files to skip in a directory of positions: the other inputs, and the outputs of a previous run."""
    paths = collect_option_paths(options, exclude=["events"])
    if out and get_definitions_path(Path(out)).exists():
        paths += [Path(out), *_list_event_paths(options)]
    return paths


def _list_event_paths(options: TableOptions) -> list[Path]:
    return [options.events / f"{name}.csv" for name in _EVENT_TABLE_NAMES] if options.events else []


def format_feature_table(rows: pl.DataFrame, id_labels: Mapping[int, str], *, simulated: bool) -> pl.DataFrame:
    """Return the public columns in their order and types. `rows` lists each vessel-year's MMSI codes in `mmsis`."""
    numeric_types = dict.fromkeys((*VESSEL_CHARACTERISTICS, *BEHAVIOUR_VARIABLES), pl.Float64)
    rows = add_missing_columns(rows, **numeric_types, ais_type=pl.String).sort("mmsi", "year", "vessel")
    other_codes = pl.col("mmsis").list.set_difference(pl.concat_list("mmsi")).list.sort()
    table = rows.with_columns(
        decode_ids(pl.col("mmsi"), id_labels),
        pl.col(*_COUNT_VARIABLES, "number_port_visits").cast(pl.Int64),
        pl.col(name for name in BEHAVIOUR_VARIABLES if name not in _COUNT_VARIABLES).cast(pl.Float64).round(3),
        foc=is_flag_of_convenience(pl.col("flag")),
        other_mmsis=other_codes.list.eval(decode_ids(pl.element(), id_labels)).list.join(" ").replace("", None),
        simulated=True,
    )
    variables = ["ais_type", *BOOLEAN_VARIABLES, *VESSEL_CHARACTERISTICS, *BEHAVIOUR_VARIABLES, "number_port_visits"]
    return table.select(*KEY_COLUMNS, *variables, "hull", "imo", "other_mmsis", *["simulated"] * simulated)


def decode_ids(codes: pl.Expr, id_labels: Mapping[int, str]) -> pl.Expr:
    """Return each code's entry in `id_labels`, or else its decimal form."""
    digits = codes.cast(pl.String)
    return codes.replace_strict(id_labels, default=digits, return_dtype=pl.String) if id_labels else digits


@commit_outputs_atomically()
def write_outputs(
    table: pl.DataFrame,
    definitions: Definitions,
    table_path: Path | None,
    events_directory: Path | None,
    event_batches: Mapping[str, Iterable[pl.DataFrame]],
    id_labels: Mapping[int, str],
) -> None:
    """Write the table with its definitions, and one CSV file per kind of event. Events are streamed in batches."""
    if events_directory:
        with stage_directory(events_directory) as staging_directory:
            for name, batches in event_batches.items():
                formatted = (_format_events(batch, id_labels, "simulated" in table) for batch in batches)
                _write_csv_batches(formatted, staging_directory / f"{name}.csv")
    if table_path:
        with stage_directory(table_path.parent) as staging_directory:
            write_table(table, staging_directory / table_path.name)
            write_definitions(definitions, staging_directory / table_path.name)


def _format_events(events: pl.DataFrame, id_labels: Mapping[int, str], simulated: bool) -> pl.DataFrame:
    leading_columns = [name for name in _LEADING_EVENT_COLUMNS if name in events]
    return events.select(*leading_columns, pl.exclude(*leading_columns, "vessel", "other")).with_columns(
        *(decode_ids(pl.col(name), id_labels) for name in ("mmsi", "other_mmsi") if name in events),
        pl.col(pl.Float64).round(_EVENT_DECIMALS),
        pl.col(pl.Datetime).dt.to_string("%FT%TZ"),
        **({"simulated": True} if simulated else {}),
    )


def _write_csv_batches(batches: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for batch in batches:
            content = bytes(serialize_table(batch, path))
            file.write(content.partition(b"\n")[2] if file.tell() else content)  # one header only

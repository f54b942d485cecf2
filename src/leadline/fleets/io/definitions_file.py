"""The `.definitions.json` file beside a vessel-year table."""

import json
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from leadline.core.errors import InputError
from leadline.core.options import InMemoryTable
from leadline.fleets.domain.definitions import Definition, Definitions


class _DefinitionsFile(BaseModel):
    format_version: Literal[1]
    variables: dict[str, Definition]


def get_definitions_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.definitions.json")


def write_definitions(definitions: Definitions, table: Path) -> None:
    content = {"format_version": 1, "variables": definitions}
    get_definitions_path(table).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_definitions(table: object) -> dict[str, Definition]:
    """Return the definitions beside a path, or those of a `VesselYears` result. Any other table has none."""
    table = table.source if isinstance(table, InMemoryTable) else table
    if isinstance(definitions := getattr(table, "definitions", None), dict):  # on a pandas frame, it would be a column
        return definitions
    if not isinstance(table, str | os.PathLike) or not Path(table).is_file():
        return {}
    path = get_definitions_path(Path(table))
    try:
        return _DefinitionsFile.model_validate_json(path.read_bytes()).variables if path.is_file() else {}
    except (OSError, ValidationError):
        problem = "is damaged, or was written by a newer Leadline"
        raise InputError(problem, "Run `fleets features` or `fleets pull` again", file=path) from None

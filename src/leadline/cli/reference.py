"""The CLI reference, generated from the commands' help: python -m leadline.cli.reference FILE"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_origin

from cyclopts import App, Argument

from leadline.cli.app import app
from leadline.cli.config import list_commands

_INTRODUCTION = """\
# Commands

This page is generated from the commands' `--help`. [Settings](settings.md) covers `leadline.toml` and exit
statuses. An option that takes several values is repeated for each.
"""
_HEADER = "| Argument | Default | Meaning |\n|---|---|---|"
_MIN_SHARED_COUNT = 6  # an option of at least this many commands is listed once


def render_command_reference() -> str:
    commands = dict(_iter_commands(app, "leadline"))
    rows = {
        name: [_format_argument_row(argument) for argument in _list_arguments(command)]
        for name, command in commands.items()
    }
    row_counts = Counter(row for command_rows in rows.values() for row in command_rows if row.startswith("| `--"))
    shared_rows = [row for row, count in row_counts.items() if count >= _MIN_SHARED_COUNT]
    parts = [_INTRODUCTION, "## Shared options\n", _HEADER, *shared_rows, ""]
    for name, command in commands.items():
        parts += [f"## `{name}`\n", " ".join(command.help.partition("\n\n")[0].split()) + "\n"]
        if specific_rows := [row for row in rows[name] if row not in shared_rows]:
            parts += [_HEADER, *specific_rows, ""]
        if shared_names := [row.split(" | ")[0].removeprefix("| ") for row in rows[name] if row in shared_rows]:
            parts.append(f"Also {', '.join(shared_names)}.\n")
    return "\n".join(parts)


def _iter_commands(group: App, name: str) -> Iterator[tuple[str, App]]:
    if group.default_command:
        yield name, group
    for subcommand in list_commands(group):
        yield from _iter_commands(group[subcommand], f"{name} {subcommand}")


def _list_arguments(command: App) -> list[Argument]:
    arguments = command.assemble_argument_collection(parse_docstring=True)
    return [argument for argument in arguments if argument.show and not argument.children]


def _format_argument_row(argument: Argument) -> str:
    default, name = argument.field_info.default, argument.name
    if get_origin(argument.hint) is dict:
        name += ".NAME"
    if argument.required:
        default_text = "required"
    elif default in (None, (), {}, argument.field_info.empty) or default is False:
        default_text = ""
    else:
        values = default if isinstance(default, tuple) else [default]
        default_text = "on" if default is True else ", ".join(f"`{value}`" for value in values)
    description = " ".join((argument.parameter.help or "").split())
    if description and (choices := argument.get_choices()):
        description += f" One of {', '.join(f'`{value}`' for value in choices)}."
    return f"| `{name}` | {default_text} | {description} |"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render_command_reference(), encoding="utf-8", newline="\n")

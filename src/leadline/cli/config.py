"""Options from `leadline.toml` in the current directory."""

import tomllib
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.config import Dict

from leadline.core.errors import SettingError

CONFIG_PATH = Path("leadline.toml")


class ProjectConfig:
    """Supplies a command with its own table, such as [landings.train], and its options from the parent tables."""

    def __init__(self, root: App) -> None:
        self._root = root

    def __call__(self, app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        if not CONFIG_PATH.is_file():
            return
        try:
            table = tomllib.loads(CONFIG_PATH.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            remedy = "Save it as UTF-8, and put Windows paths in single quotes"
            raise SettingError(f"is not valid TOML ({error})", remedy, file=CONFIG_PATH) from None
        group, values, accepted_names = self._root, dict[str, Any](), _collect_option_names(app)
        for command in (*commands, None):
            # A name such as `identity` is both a command and an option. A table means the command.
            command_keys = table.keys() & list_commands(group)
            subtable_keys = {
                key for key in command_keys if isinstance(table[key], dict) or key not in _collect_option_names(group)
            }
            settings = {key.replace("_", "-"): value for key, value in table.items() if key not in subtable_keys}
            for key in sorted(settings.keys() - _collect_option_names(group)) if settings else ():
                raise SettingError(
                    f"{key!r} is not an option here", "Check its spelling and its table", file=CONFIG_PATH
                )
            values |= {key: value for key, value in settings.items() if key in accepted_names}
            if command:
                group, table = group[command], table[command] if command in subtable_keys else {}
                if not isinstance(table, dict):
                    raise SettingError(f"{command!r} must be a table", f"Write [{command}]", file=CONFIG_PATH)
        for command in reversed(commands):  # in a flat mapping, cyclopts drops an option named like a command
            values = {command: values}
        Dict(values, source=str(CONFIG_PATH))(app, commands, arguments)


def list_commands(app: App) -> list[str]:
    return [name for name in app if not name.startswith("-")]


def _collect_option_names(app: App) -> set[str]:
    """Return the option names of a command, or of all the commands in a group."""
    if app.default_command is None:
        return {name for command in list_commands(app) for name in _collect_option_names(app[command])}
    return {name.removeprefix("--") for argument in app.assemble_argument_collection() for name in argument.names}

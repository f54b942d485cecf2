"""The commands of the review database: `landings run`, `imports`, `undo` and `redo`; `serve`, `user` and `backup`."""

import io
import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from leadline import review
from leadline.cli import landings
from leadline.cli.execution import FLATTENED, run_command
from leadline.core.errors import SettingError
from leadline.review.options import DatabaseOptions, Role, RunOptions, ServeOptions

user_app = App(name="user", help="Manage the app's accounts.")

UserName = Annotated[str, Parameter(help="The account's name.")]
ImportIds = Annotated[list[int], Parameter(help="Ids from `leadline landings imports`.")]
Database = Annotated[DatabaseOptions, FLATTENED]


@landings.app.command(name="run")
def run_monthly_job(*, options: Annotated[RunOptions, FLATTENED] = RunOptions()) -> None:
    """The monthly job: score new tickets, check them, and store them for the app."""
    run_command(review.run, **vars(options))


@landings.app.command(name="imports")
def list_imports(*, options: Database = DatabaseOptions()) -> None:
    """List what the monthly job has imported."""
    run_command(review.list_imports, **vars(options))


@landings.app.command(name="undo")
def undo_imports(ids: ImportIds, /, *, options: Database = DatabaseOptions()) -> None:
    """Remove the tickets or pings of imports. Reviews are kept."""
    run_command(review.undo_imports, ids, **vars(options))


@landings.app.command(name="redo")
def redo_imports(ids: ImportIds, /, *, options: Database = DatabaseOptions()) -> None:
    """Restore imports that were undone."""
    run_command(review.redo_imports, ids, **vars(options))


def serve_app(*, options: Annotated[ServeOptions, FLATTENED] = ServeOptions()) -> None:
    """Open the investigators' web app."""
    review.serve(**vars(options))


def backup_database(
    out: Annotated[Path, Parameter(help="A new file.")], /, *, options: Database = DatabaseOptions()
) -> None:
    """Copy a SQLite review database, safely, while it is in use."""
    run_command(review.backup, out, **vars(options))


@user_app.command(name="add")
def add_user(
    name: UserName,
    /,
    *,
    role: Annotated[
        Role | None, Parameter(help="The default is admin for the first account, then investigator.")
    ] = None,
    options: Database = DatabaseOptions(),
) -> None:
    """Make an account. It asks for the password, or reads it from a pipe."""
    run_command(review.add_user, name, _read_password(), role=role, **vars(options))


@user_app.command(name="password")
def set_password(name: UserName, /, *, options: Database = DatabaseOptions()) -> None:
    """Give an account a new password, and clear any lockout."""
    run_command(review.set_password, name, _read_password(), **vars(options))


def _read_password() -> str:
    if not sys.stdin.isatty():
        if isinstance(sys.stdin, io.TextIOWrapper):  # Windows would read a pipe in its own code page
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")
        try:
            return sys.stdin.readline().rstrip("\r\n")
        except UnicodeDecodeError:
            raise SettingError("The piped password is not UTF-8", "Type it instead") from None
    try:
        if (password := getpass("Password: ")) != getpass("Again: "):
            raise SettingError("The two passwords differ")
    except EOFError:
        raise SettingError("No password was given") from None
    return password

"""The public functions. Each opens the database before it imports modules that need Django's app registry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from leadline.core.api import append_option_help, define_api_function
from leadline.core.errors import SettingError
from leadline.core.io.atomic import commit_outputs_atomically
from leadline.review.database import acquire_job_lock, get_database_name, open_database
from leadline.review.options import (
    DatabaseOptions,
    ReferenceInput,
    Role,
    RunOptions,
    ServeOptions,
    parse_review_options,
)

if TYPE_CHECKING:  # the account commands must start without importing polars
    from leadline.core.io.output_validation import PathLike, TableSources
    from leadline.core.options import DateOrder
    from leadline.core.progress import Progress
    from leadline.core.tables import TableSource
    from leadline.landings import Model
    from leadline.review.results import Imports, Outcome


@define_api_function(RunOptions)
def run(
    *,
    model: Model | PathLike | None = None,
    tickets: TableSources = (),
    query: str | None = None,
    source: str | None = None,
    database: PathLike | None = None,
    hauls: TableSource | None = None,
    federal_waters: PathLike | None = None,
    rescore: bool = False,
    reread: bool = False,
    allow_removal: ReferenceInput | Sequence[ReferenceInput] = (),
    false_flag_rate: float | None = None,
    min_probability: float = 0.5,
    max_difference: float = 0.015,
    port_weights: Mapping[str, float] | None = None,
    learned_port_weights: bool = True,
    permits: TableSource | None = None,
    vms: TableSources = (),
    vessels: TableSource | None = None,
    exemptions: TableSource | None = None,
    state_waters: PathLike | Sequence[PathLike] = (),
    time_zone: str = "America/Los_Angeles",
    trip_days: int = 7,
    ping_minutes: float = 15.0,
    ping_minutes_from: date | str = date(2020, 9, 9),
    earlier_ping_minutes: float = 60.0,
    slow_factor: float = 1.5,
    max_silence_hours: float = 4.0,
    usual_days: int = 180,
    permit_rule: Literal["limited-entry", "all", "none"] = "limited-entry",
    permit_kinds: str | Sequence[str] = (),
    lapsed_days: int = 365,
    min_match: float = 0.5,
    repeated_tickets: Literal["replace", "merge"] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Outcome:
    """Run the monthly job: import, score and check new tickets, and commit them in one transaction.

    `model` may be a `landings.Model`, and every table may be a polars or pandas frame. Frames are read on every
    call, and revise only the tickets that have changed in them.

    Returns
    -------
    Outcome
        Whether the database changed, the ticket and flag counts, and the model health checks.

    Raises
    ------
    SettingError
        If an option is invalid, or there is no `model`, or neither `tickets` nor `query`.
    InputError
        If a table cannot be read, a reference table is missing or truncated, the copies of a ticket cannot be
        ordered or look split, or a feed matches less than `min_match` of the tickets.
    ModelError
        If the model is damaged, or incompatible with the tickets or the database.
    OutputError
        If the database cannot be opened or written.
    """
    from leadline.landings.services import TicketScorer, prefetch_pings

    with ExitStack() as stack:
        if model is not None and hasattr(model, "save"):  # the database stores a model as its two files
            with commit_outputs_atomically():
                model.save(saved_directory := Path(stack.enter_context(TemporaryDirectory()), "model"))
            model = saved_directory
        options = parse_review_options(RunOptions, locals())
        if not options.model or not (options.tickets or options.query):
            remedy = "Set model, and tickets or query, under [landings.run] in leadline.toml"
            raise SettingError("The monthly job needs a model and a source of tickets", remedy)
        if options.sqlite_path and not options.sqlite_path.exists():
            TicketScorer(options.model)  # reject an invalid model before creating the database
        stack.enter_context(open_database(options))
        stack.enter_context(acquire_job_lock())
        from leadline.review.landings.ingestion.sources import Inbox

        inbox = Inbox(options)
        ping_batches = stack.enter_context(prefetch_pings([item.source for item in inbox.ping_imports], options))
        from leadline.review.landings.ingestion.runner import run_ingestion  # slow, so it overlaps the reading

        return run_ingestion(options.model, inbox, ping_batches, options)


@append_option_help(DatabaseOptions)
def list_imports(*, database: PathLike | None = None) -> Imports:
    """List the files, data frames and query results that the monthly job has imported.

    Returns
    -------
    Imports
        `table` has one row per import.

    Raises
    ------
    SettingError
        If the database does not exist.
    OutputError
        If the database cannot be opened.
    """
    with open_database(parse_review_options(DatabaseOptions, locals()), create=False):
        from leadline.review.landings.ingestion import undo

        return undo.list_imports()


@append_option_help(DatabaseOptions)
def undo_imports(ids: int | Sequence[int], *, database: PathLike | None = None) -> Outcome:
    """Remove the tickets or pings of imports, and recompute the results. `run` will not import them again.

    It uses the model, the options and the reference tables of the latest run. Reviews and history are kept.

    Parameters
    ----------
    ids
        Ids from `list_imports`.

    Returns
    -------
    Outcome
        As for `run`.

    Raises
    ------
    SettingError
        If the database does not exist, or an id is not that of an active import.
    InputError
        If the copies of a ticket could then not be ordered.
    OutputError
        If the database cannot be opened or written.
    """
    return _set_imports_undone(ids, True, parse_review_options(DatabaseOptions, locals()))


@append_option_help(DatabaseOptions)
def redo_imports(ids: int | Sequence[int], *, database: PathLike | None = None) -> Outcome:
    """Restore undone imports at their original rank, and recompute the results. Their files are not needed.

    It uses the model, the options and the reference tables of the latest run. Reviews and history are kept.

    Parameters
    ----------
    ids
        Ids from `list_imports`.

    Returns
    -------
    Outcome
        As for `run`.

    Raises
    ------
    SettingError
        If the database does not exist, or an id is not that of an undone import.
    InputError
        If the copies of a ticket could then not be ordered.
    OutputError
        If the database cannot be opened or written.
    """
    return _set_imports_undone(ids, False, parse_review_options(DatabaseOptions, locals()))


def _set_imports_undone(ids: int | Sequence[int], is_undone: bool, options: DatabaseOptions) -> Outcome:
    if not (import_ids := list(ids) if isinstance(ids, Iterable) else [ids]):
        raise SettingError("No import was named", "Give an id from `leadline landings imports`")
    with open_database(options, create=False), acquire_job_lock():
        from leadline.review.landings.ingestion.undo import set_imports_undone

        return set_imports_undone(import_ids, is_undone)


@append_option_help(ServeOptions)
def serve(
    *,
    database: PathLike | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    public_url: str | None = None,
    open_browser: bool = False,
) -> None:
    """Print the web application's URL, and serve it until interrupted.

    Returns
    -------
    None

    Raises
    ------
    SettingError
        If an option is invalid, or `host` and `port` cannot be bound.
    OutputError
        If the database cannot be opened or migrated.
    """
    options = parse_review_options(ServeOptions, locals())
    with open_database(options):
        from leadline.review.server import run_server

        run_server(options)


@append_option_help(DatabaseOptions)
def add_user(name: str, password: str, *, role: Role | None = None, database: PathLike | None = None) -> str:
    """Create an account, and the database if it does not exist.

    Parameters
    ----------
    name
        The user name: letters, digits and `. @ + - _`. It is stored in lower case.
    password
        At least 12 characters.
    role
        If None, the first account is an admin and later ones are investigators.

    Returns
    -------
    str
        A confirmation that names the account, its role and the database.

    Raises
    ------
    SettingError
        If `name` is invalid or taken, `role` is unknown, or `password` is too weak.
    OutputError
        If the database cannot be opened or written.
    """
    with open_database(parse_review_options(DatabaseOptions, locals())):
        from leadline.review.accounts.services import create_user

        user = create_user(name, password, role)
        return f"Added {user.username} as {user.role} to {get_database_name()}."


@append_option_help(DatabaseOptions)
def set_password(name: str, password: str, *, database: PathLike | None = None) -> str:
    """Change an account's password, which ends its sessions and clears any lockout.

    Parameters
    ----------
    name
        The user name, in any letter case.
    password
        At least 12 characters.

    Returns
    -------
    str
        A confirmation that names the account.

    Raises
    ------
    SettingError
        If the database or the account does not exist, or `password` is too weak.
    OutputError
        If the database cannot be opened or written.
    """
    with open_database(parse_review_options(DatabaseOptions, locals()), create=False):
        from leadline.review.accounts.services import change_password

        return f"Changed the password of {change_password(name, password).username}."

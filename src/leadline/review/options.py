"""The options of the monthly job and the web application. These docstrings are the CLI's help."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from leadline.core.errors import SettingError
from leadline.core.options import TableOption, parse_options, require_between
from leadline.landings.options import ClassificationOptions

T = TypeVar("T")
ReferenceInput = Literal["permits", "exemptions", "vessels", "state_waters"]
Role = Literal["viewer", "investigator", "admin"]


@dataclass(frozen=True, kw_only=True)
class DatabaseOptions:
    """The location of the review database.

    Parameters
    ----------
    database
        A SQLite file or a postgresql:// URL. The default is LEADLINE_DATABASE, or else review.sqlite3.
    """

    database: str | None = None

    @property
    def address(self) -> str:
        return self.database or os.environ.get("LEADLINE_DATABASE") or "review.sqlite3"

    @property
    def sqlite_path(self) -> Path | None:
        """The absolute path of the database file, or None for a database server."""
        if "://" in self.address and not self.address.startswith("sqlite:///"):
            return None
        return Path(self.address.removeprefix("sqlite:///")).expanduser().resolve()


def parse_review_options(options_class: type[T], arguments: Mapping[str, Any]) -> T:
    """Call `parse_options`, accepting a path for `database`. The field is a string, as `Path` would alter a URL."""
    database = arguments["database"]
    address = os.fspath(database) if isinstance(database, os.PathLike) else database
    return parse_options(options_class, {**arguments, "database": address})


def require_database_file(path: Path) -> None:
    if not path.exists():
        raise SettingError("there is no such database", "Run this in the project directory", file=path)


@dataclass(frozen=True, kw_only=True)
class RunOptions(ClassificationOptions, DatabaseOptions):
    """The inputs of the monthly job.

    Parameters
    ----------
    model
        A model directory written by train.
    tickets
        Ticket lines: a file, or a directory whose new and changed files are read. Repeatable.
    query
        A SQL query that returns ticket lines.
    source
        The SQLAlchemy URL of the database to query. The default is LEADLINE_SOURCE.
    hauls
        Observer hauls. Trips that are not in the training data are used to evaluate the model.
    federal_waters
        Polygons of federal waters, used to label the hauls.
    rescore
        Score every stored ticket with this model and these thresholds.
    reread
        Also read the files that earlier runs have read, for example after correcting a column mapping.
    allow_removal
        Accept that this input is missing, empty or shorter than in the previous run. Repeatable.
    """

    model: Path | None = None
    tickets: tuple[TableOption, ...] = ()
    query: str | None = None
    source: str | None = None
    hauls: TableOption | None = None
    federal_waters: Path | None = None
    rescore: bool = False
    reread: bool = False
    allow_removal: tuple[ReferenceInput, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ServeOptions(DatabaseOptions):
    """The network settings of the web application.

    Parameters
    ----------
    host
        The address to listen on. The default accepts connections from this machine only.
    port
        The port to listen on; 0 selects a free port.
    public_url
        The https:// URL of the reverse proxy through which users reach the app.
    open_browser
        Open the app in a browser once it is listening.
    """

    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None
    open_browser: bool = False

    def __post_init__(self) -> None:
        require_between(self, "port", 0, 65_535)
        url = urlsplit(self.public_url or "https://example")
        if url.scheme not in ("http", "https") or not url.hostname or url.path.strip("/"):
            remedy = "Specify a scheme and a host with no path, such as https://review.agency.example"
            raise SettingError(f"--public-url is {self.public_url!r}", remedy)

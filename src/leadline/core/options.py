"""Options shared by all workflows, and their validation. The CLI imports this module, so it has no heavy imports."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, cast

from leadline.core.errors import SettingError

T = TypeVar("T")
DateOrder = Literal["day-first", "month-first", "year-first"]


@dataclass(frozen=True, repr=False, eq=False)
class InMemoryTable:
    """A data frame or result passed for a table option. Unlike a frame, it is truthy and prints as a short name."""

    option_name: str
    source: Any

    def __repr__(self) -> str:
        return f"data frame ({self.option_name})"


class _TableValidator:
    """Pydantic metadata that lets an `InMemoryTable` bypass the validation of a path."""

    def __get_pydantic_core_schema__(self, source_type: type, handler: Any) -> Any:
        from pydantic_core.core_schema import no_info_wrap_validator_function

        return no_info_wrap_validator_function(
            lambda value, validate: value if isinstance(value, InMemoryTable) else validate(value), handler(source_type)
        )


# The type of an option that names an input table. The CLI parses it as a path.
if TYPE_CHECKING:
    TableOption = Path | InMemoryTable
else:
    TableOption = Annotated[Path, _TableValidator()]


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """The limit on parallelism.

    Parameters
    ----------
    jobs
        The maximum number of threads or processes to compute on. The default is the number of cores.
    """

    jobs: int | None = None


@dataclass(frozen=True, kw_only=True)
class ReadOptions(JobOptions):
    """Options for reading tables.

    Parameters
    ----------
    columns
        Map a Leadline column to a header in your files, as in --columns.NAME "Your header".
    date_order
        The order of a date such as 03/04/2024 or 24-07-14, if it cannot be inferred from the file.
    decimal
        The decimal separator, if it cannot be inferred from the file.
    sheet
        The worksheet to read in every workbook, or in the named ones, as in "a.xlsx:2024;b.xlsx:Permits".
    encoding
        The encoding of every text file, as in gbk, or of the named ones, as in "a.csv:gbk;b.csv:cp1251".
        The default is to detect UTF-8 or cp1252. A byte-order mark takes precedence.
    """

    columns: dict[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    encoding: str | None = None


def get_file_values(option_value: str | None, file: str) -> tuple[list[str], list[str]]:
    """Return the values of a per-file option that name `file`, and those that name no file.

    >>> get_file_values("2024;b.xlsx:Permits;c.xlsx:Hauls", "data/b.xlsx")
    (['Permits'], ['2024'])
    """
    entries, path_parts = _parse_file_values(option_value), PureWindowsPath(file.lower()).parts
    file_values = [
        value for parts, value in entries if parts and path_parts[-len(parts) :] == parts[-len(path_parts) :]
    ]
    return file_values, [value for parts, value in entries if not parts]


def _parse_file_values(option_value: str | None) -> list[tuple[tuple[str, ...], str]]:
    """Split "[FILE:]VALUE;FILE:VALUE" into path components and values. A sheet's title cannot contain a colon."""
    entries = []
    for entry in filter(None, re.split(r";(?=[^;]*:)", option_value or "")):
        file, _, value = entry.rpartition(":")
        entries.append((PureWindowsPath(file.strip().lower()).parts, value) if "." in file else ((), entry))
    return entries


def _require_text_encodings(option_value: str | None) -> None:
    for _, encoding in _parse_file_values(option_value):
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise SettingError(f"--encoding is {encoding!r}", "Use a name such as utf-8, cp1251 or gbk") from None


@dataclass(frozen=True, kw_only=True)
class WorkOptions(JobOptions):
    """Options for local or distributed execution.

    Parameters
    ----------
    cluster
        The address of a Dask scheduler to run on, such as tcp://10.0.0.1:8786.
    """

    cluster: str | None = None


def parse_options(options_class: type[T], arguments: Mapping[str, Any]) -> T:
    """Build and validate an options dataclass from the matching entries of `arguments`, usually `locals()`.

    A scalar is accepted for a tuple field, and None selects the empty default of a tuple or dict field.
    """
    from pydantic import ValidationError

    values: dict[str, object] = {}
    for option in fields(options_class):  # type: ignore[arg-type]
        value = arguments.get(option.name)
        if value is None and (option.name not in arguments or option.default == () or option.default is MISSING):
            continue
        if isinstance(option.default, tuple):
            items = value if isinstance(value, list | tuple | range) else [value]
            values[option.name] = tuple(_wrap_table(option.name, item) for item in items)
        else:
            values[option.name] = _wrap_table(option.name, value)
    try:
        options = cast(T, _get_type_adapter(options_class).validate_python(values))  # type: ignore[arg-type]
    except ValidationError as error:
        first_error = error.errors()[0]
        raise SettingError(f"{first_error['loc'][0]} cannot be {first_error['input']!r}", first_error["msg"]) from None
    if isinstance(options, JobOptions):
        require_between(options, "jobs", 1, 1000)
    if isinstance(options, ReadOptions):
        _require_text_encodings(options.encoding)
    return options


def _wrap_table(option_name: str, value: object) -> object:
    """Wrap frames and results, which are recognised by attribute so that this module need not import polars."""
    return InMemoryTable(option_name, value) if hasattr(value, "columns") or hasattr(value, "table") else value


@cache
def _get_type_adapter(options_class: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(options_class)


def require_between(options: object, name: str, low: float, high: float) -> None:
    """Raise SettingError unless the option `name` is None or from `low` to `high` inclusive."""
    value = getattr(options, name)
    if value is not None and not low <= value <= high:
        raise SettingError(f"--{name.replace('_', '-')} is {value}", f"Use a value from {low:,} to {high:,}")


def require_seed(options: object) -> None:
    require_between(options, "seed", 0, 2**32 - 1)

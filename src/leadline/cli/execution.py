"""Calling an API function on behalf of a command."""

import os
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cyclopts import App, ArgumentCollection, Parameter

P = ParamSpec("P")
T = TypeVar("T")

FLATTENED = Parameter(name="*")  # gives each field of an options dataclass its own flag
# NPROC is read by JAX's compiler runtime.
_THREAD_COUNT_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NPROC")


def limit_library_threads(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Apply `--jobs` to the libraries that size their pools once, when imported. This is a cyclopts config hook."""
    values = [str(token.value) for argument in arguments if argument.name == "--jobs" for token in argument.tokens]
    if values and values[-1].isdecimal() and int(values[-1]) > 0 and "polars" not in sys.modules:
        os.environ.update(dict.fromkeys(_THREAD_COUNT_VARIABLES, values[-1]))


def run_command(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call an API function, and print its result."""
    print(result := function(*args, **kwargs))
    if output_path := kwargs.get("out"):
        print(f"Wrote {output_path}")
    return result

"""The decorator that gives every public function the same runtime behaviour and option documentation."""

import functools
import inspect
import logging
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from leadline.core.io.atomic import commit_outputs_atomically
from leadline.core.parallel.executor import limit_threads
from leadline.core.progress import PROGRESS_HELP, report_progress

P = ParamSpec("P")
T = TypeVar("T")

_PARAMETERS_HEADING = "Parameters\n----------\n"
_END_OF_PARAMETERS = r"(?=\n\n(?!Parameters)\w+\n-{4,}\n)|\Z"  # the next section heading, or the end of the docstring


def define_api_function(options_class: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Return a decorator for a public function whose keyword parameters include the fields of `options_class`.

    The decorator appends the help text of those fields to the docstring's Parameters section. At run time it
    applies the `jobs` and `progress` arguments, commits all outputs atomically, and logs the result's notes
    and warnings.
    """

    def decorate_function(function: Callable[P, T]) -> Callable[P, T]:
        logger = logging.getLogger(function.__module__)

        @functools.wraps(function)
        def call_function(*args: P.args, **kwargs: P.kwargs) -> T:
            arguments: dict[str, Any] = kwargs
            jobs, progress = arguments.get("jobs"), arguments.get("progress", True)
            with limit_threads(jobs), report_progress(progress), commit_outputs_atomically():
                result = function(*args, **kwargs)
            for note in getattr(result, "notes", ()):
                logger.info(note)
            for warning in getattr(result, "warnings", list)():
                logger.warning(warning)
            return result

        return append_option_help(options_class)(call_function)

    return decorate_function


def append_option_help(options_class: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Return a decorator that appends the help of `options_class` to a docstring's Parameters section."""

    def decorate_function(function: Callable[P, T]) -> Callable[P, T]:
        entries = [(inspect.getdoc(base) or "").partition(_PARAMETERS_HEADING)[2] for base in options_class.__mro__]
        if "progress" in inspect.signature(function).parameters:
            entries.append(PROGRESS_HELP)
        head, tail = re.split(_END_OF_PARAMETERS, inspect.getdoc(function) or "", maxsplit=1)
        separator = "\n" if _PARAMETERS_HEADING in head else f"\n\n{_PARAMETERS_HEADING}"
        function.__doc__ = head + separator + "\n".join(dict.fromkeys(filter(None, entries))) + tail
        return function

    return decorate_function

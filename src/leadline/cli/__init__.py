"""The command line. Commands import their implementation only when they run, so that --help is fast."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from leadline.cli.app import app
from leadline.core.errors import LeadlineError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit status 1 is bad input, 2 is a bad command line, and 130 is Ctrl-C."""
    # Garbage collection during imports and at exit only slows a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # idle threads would busy-wait for 0.1 s
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe cannot encode every character
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_none")
    except CycloptsError as error:
        _exit_with_message(f"Error: {error}", 2)
    except LeadlineError as error:
        _exit_with_message(f"Error: {error}", 1)
    except OSError as error:
        _exit_with_message(f"Error: {error}. Check the path, its permissions, and the free space.", 1)
    except MemoryError:
        _exit_with_message(
            "Error: This machine ran out of memory. Close other programs, or process fewer rows at a time.", 1
        )
    except KeyboardInterrupt:
        _exit_with_message("Stopped.", 130)


def _exit_with_message(message: str, exit_status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(exit_status)

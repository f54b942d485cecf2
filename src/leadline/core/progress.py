"""Progress reporting. Computation opens tasks; `report_progress` selects the receiver of their events."""

import importlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from html import escape
from typing import Any

PROGRESS_HELP = """progress
    True draws progress bars in a terminal or notebook, and False draws none. A function is called with each
    `leadline.ProgressEvent` instead; an exception that it raises cancels the run."""


@dataclass(frozen=True)
class ProgressEvent:
    """The state of a task, sent when it starts, advances and ends.

    Attributes
    ----------
    description
        The name of the task, such as "Training". Tasks can be nested.
    completed
        The number of completed steps.
    total
        The number of steps, or None if it is unknown.
    finished
        True in the last event of a task that succeeds. A task that fails sends no final event.
    """

    description: str
    completed: int = 0
    total: int | None = None
    finished: bool = False


ProgressCallback = Callable[[ProgressEvent], object]
Progress = bool | ProgressCallback
_TaskRenderer = Callable[[dict[str, ProgressEvent]], None]

_logger = logging.getLogger(__name__)
_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def report_progress(progress: Progress = True) -> Iterator[None]:
    """Send the events of the block to a callback, to a display (True), or nowhere (False).

    With True, an enclosing block's receiver stays in effect.
    """
    with ExitStack() as stack:
        callback = progress if callable(progress) else _ignore_event
        if progress is True:
            callback = _callback.get() or _open_display(stack)
        stack.callback(_callback.reset, _callback.set(callback))
        yield


@contextmanager
def track_task(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Report the block as a task of `total` steps. Yields a function that completes one step."""
    callback, event = _callback.get() or _ignore_event, ProgressEvent(description, total=total)
    start_time = time.perf_counter()

    def advance_task() -> None:
        nonlocal event
        callback(event := replace(event, completed=event.completed + 1))

    callback(event)
    yield advance_task
    callback(replace(event, finished=True))
    _logger.debug("%s took %.2f s", description, time.perf_counter() - start_time)


def _ignore_event(event: ProgressEvent) -> None:
    pass


def _open_display(stack: ExitStack) -> ProgressCallback:
    """Return a callback that draws the unfinished tasks, until `stack` is closed."""
    ipython: Any = sys.modules.get("IPython")
    if hasattr(ipython and ipython.get_ipython(), "kernel"):
        draw_tasks = _open_notebook_display()
    elif sys.stderr and sys.stderr.isatty():
        draw_tasks = _open_terminal_display(stack)
    else:
        return _ignore_event
    tasks: dict[str, ProgressEvent] = {}
    stack.callback(draw_tasks, {})

    def update_display(event: ProgressEvent) -> None:
        tasks[event.description] = event
        if event.finished:
            del tasks[event.description]
        draw_tasks(tasks)

    return update_display


def _open_notebook_display() -> _TaskRenderer:
    """Use HTML progress elements, which need no widget extension. Nothing is displayed until a task starts."""
    handle, previous_html = importlib.import_module("IPython.display").DisplayHandle(), None

    def draw_tasks(tasks: dict[str, ProgressEvent]) -> None:
        nonlocal previous_html
        html = ""
        for task in tasks.values():
            value = f' value="{100 * task.completed // task.total}"' if task.total else ""
            html += f'<div><progress max="100"{value}></progress> {escape(task.description)}</div>'
        if html != (previous_html or ""):  # limits the messages to about 100 per task
            send_html = handle.display if previous_html is None else handle.update
            send_html({"text/html": (previous_html := html)}, raw=True)

    return draw_tasks


def _open_terminal_display(stack: ExitStack) -> _TaskRenderer:
    from rich import console, progress

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
    bars = progress.Progress(*columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(bars)
    bar_ids: dict[str, progress.TaskID] = {}

    def draw_tasks(tasks: dict[str, ProgressEvent]) -> None:
        for description in bar_ids.keys() - tasks.keys():
            bars.remove_task(bar_ids.pop(description))
        for description, task in tasks.items():
            if description not in bar_ids:
                bar_ids[description] = bars.add_task(description, total=task.total)
            bars.update(bar_ids[description], completed=task.completed)

    return draw_tasks

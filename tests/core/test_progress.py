import io
import logging
import sys
from types import SimpleNamespace

import pytest

from leadline.core.progress import report_progress, track_task


def run_steps(description="Training", step_count=2):
    with track_task(description, step_count) as advance_task:
        for _ in range(step_count):
            advance_task()


@pytest.fixture
def notebook_messages(monkeypatch):
    """The (method, HTML) pairs that a fake IPython kernel receives."""
    messages = []

    class DisplayHandle:
        def display(self, bundle, *, raw):
            messages.append(("display", bundle["text/html"]))

        def update(self, bundle, *, raw):
            messages.append(("update", bundle["text/html"]))

    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=object())))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=DisplayHandle))
    return messages


def test_report_progress_in_notebook_updates_one_display_and_clears_it(notebook_messages):
    with report_progress():
        run_steps("<Training>")
    bars = [f'<div><progress max="100" value="{value}"></progress> &lt;Training&gt;</div>' for value in (0, 50, 100)]
    assert notebook_messages == [("display", bars[0]), ("update", bars[1]), ("update", bars[2]), ("update", "")]


def test_report_progress_in_notebook_with_many_steps_limits_messages(notebook_messages):
    with report_progress():
        run_steps(step_count=5000)
    assert len(notebook_messages) == 102


def test_report_progress_in_notebook_after_error_clears_nested_bars(notebook_messages):
    with pytest.raises(KeyboardInterrupt), report_progress(), track_task("Outer"), track_task("Inner", 0):
        raise KeyboardInterrupt
    assert notebook_messages[-2][1].count("<progress") == 2 and notebook_messages[-1] == ("update", "")


def test_report_progress_disabled_or_without_tasks_displays_nothing(notebook_messages):
    with report_progress(False), report_progress(True):
        run_steps()
    with report_progress():
        pass
    assert notebook_messages == []


def test_report_progress_nested_default_keeps_outer_callback():
    events = []
    with report_progress(events.append), report_progress(True):
        run_steps()
    run_steps()
    assert [(event.completed, event.finished) for event in events] == [(0, False), (1, False), (2, False), (2, True)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_report_progress_outside_notebook_draws_only_on_terminal(monkeypatch, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: None))
    with report_progress():
        run_steps()
    assert ("Training" in stderr.getvalue()) == is_terminal


def test_track_task_finished_logs_duration(caplog):
    with caplog.at_level(logging.DEBUG, "leadline"):
        run_steps()
    assert caplog.messages[0].startswith("Training took ")

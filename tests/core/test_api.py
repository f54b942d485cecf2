import inspect
import logging
from dataclasses import dataclass
from functools import partial

import polars as pl
import pytest

from leadline import ProgressEvent, SettingError
from leadline.core.api import append_option_help, define_api_function
from leadline.core.options import JobOptions, ReadOptions
from leadline.core.parallel.executor import get_thread_count, run_ordered
from leadline.core.provenance import SIMULATED_WARNING
from leadline.core.reports.page import Page
from leadline.core.results import ReportResult, save_report
from leadline.core.tables import write_table


@define_api_function(ReadOptions)
def run_command(out, *, jobs=None, progress=True):
    """Write a table and a report.

    Parameters
    ----------
    out
        The output directory.

    Returns
    -------
    ReportResult
    """
    write_table(pl.DataFrame({"a": [1]}), out / "a.csv")
    run_ordered(abs, [(-1,), (-2,)], 2, "Computing")
    summary = {"simulated": True, "notes": ["100% read %s"], "thread_count": get_thread_count()}
    result = ReportResult(summary, page_factory=partial(Page, "Title", "", [], [], []))
    save_report(result, out)
    return result


def test_define_api_function_callback_receives_every_event(tmp_path):
    events = []
    run_command(tmp_path, progress=events.append)
    assert events == [
        *(ProgressEvent("Computing", completed, 2) for completed in range(3)),
        ProgressEvent("Computing", 2, 2, finished=True),
        ProgressEvent("Writing the report"),
        ProgressEvent("Writing the report", finished=True),
    ]
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "metrics.json", "report.html"}


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, TimeoutError])
@pytest.mark.parametrize("event_index", range(6))
def test_define_api_function_callback_exception_propagates_and_leaves_no_output(tmp_path, event_index, error_type):
    events = []

    def cancel_run(event):
        if len(events) == event_index:
            raise error_type
        events.append(event)

    with pytest.raises(error_type):
        run_command(tmp_path / "out", progress=cancel_run)
    assert not any(tmp_path.iterdir())


def test_define_api_function_notes_and_warnings_are_logged_and_not_printed(tmp_path, caplog, capsys):
    with caplog.at_level(logging.INFO):
        run_command(tmp_path)
    assert caplog.record_tuples == [
        (__name__, logging.INFO, "100% read %s"),
        (__name__, logging.WARNING, SIMULATED_WARNING),
    ]
    assert capsys.readouterr() == ("", "")


def test_define_api_function_jobs_applies_only_during_call(tmp_path):
    default_count = get_thread_count()
    assert run_command(tmp_path, jobs=77).summary["thread_count"] == 77
    assert get_thread_count() == default_count


@pytest.mark.parametrize("jobs", [0, -1, "many"])
def test_define_api_function_invalid_jobs_raises(tmp_path, jobs):
    with pytest.raises(SettingError, match="jobs"):
        run_command(tmp_path, jobs=jobs)


def test_define_api_function_docstring_lists_each_option_once_before_returns():
    unindented_lines = [line for line in run_command.__doc__.splitlines() if line.isidentifier()]
    option_names = ["columns", "date_order", "decimal", "sheet", "encoding", "jobs", "progress"]
    assert unindented_lines == ["Parameters", "out", *option_names, "Returns", "ReportResult"]
    assert list(inspect.signature(run_command).parameters) == ["out", "jobs", "progress"]


@pytest.mark.parametrize("tail", ["", "\n\nRaises\n------\nInputError"])
def test_append_option_help_without_parameters_section_creates_it(tail):
    @dataclass(frozen=True)
    class UndocumentedOptions(JobOptions):
        pass

    def run_task():
        pass

    run_task.__doc__ = "Summary." + tail
    docstring = append_option_help(UndocumentedOptions)(run_task).__doc__
    assert docstring.startswith("Summary.\n\nParameters\n----------\njobs\n") and docstring.endswith("cores." + tail)

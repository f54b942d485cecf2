import json
import pickle
from functools import partial

from leadline.core.provenance import SIMULATED_WARNING
from leadline.core.reports.page import Page, Section
from leadline.core.results import ReportResult, save_report

SUMMARY = {"simulated": True, "notes": ["<note>"], "warnings": ["<warning>"]}


class ExampleResult(ReportResult):
    def format_summary_lines(self):
        return ["<finding>"]


RESULT = ExampleResult(SUMMARY, page_factory=partial(Page, "<title>", "", [], [], [Section("Data", ["<text>"])]))


def test_repr_lists_notes_findings_and_warnings():
    assert repr(RESULT).splitlines() == ["<note>", "", "<finding>", SIMULATED_WARNING, "<warning>"]


def test_repr_html_markup_in_text_is_escaped():
    assert all(f"&lt;{word}&gt;" in RESULT._repr_html_() for word in ("note", "finding", "warning"))


def test_save_report_writes_summary_and_same_html_as_to_html(tmp_path):
    save_report(RESULT, tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text()) == SUMMARY
    assert (tmp_path / "report.html").read_text("utf-8") == RESULT.to_html()
    assert "&lt;text&gt;" in RESULT.to_html()


def test_save_report_without_directory_does_not_build_page():
    pages = []
    save_report(ExampleResult(SUMMARY, page_factory=lambda: pages.append("built")), None)
    assert pages == []


def test_to_html_after_pickling_is_unchanged():
    assert pickle.loads(pickle.dumps(RESULT)).to_html() == RESULT.to_html()

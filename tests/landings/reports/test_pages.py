import json

import polars as pl

from leadline import landings
from leadline.core.reports.page import write_report
from leadline.landings.reports.training import build_training_page

MARKUP = "<img src=x onerror=alert(1)> $x^{$"


def open_offline(browser, path):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    return page


def test_build_training_page_simulated_model_has_all_figures_offline(browser, fishery):
    page = open_offline(browser, fishery / "model" / "report.html")
    captions = " ".join(page.locator("figcaption, caption").all_inner_texts())
    for caption in [
        *("Confusion", "ROC", "Calibration", "by year", "never saw", "Forward selection", "most important"),
        *("species, by zone", "Weights by zone", "Catch by month", "with sablefish", "200 m contour"),
    ]:
        assert caption in captions
    assert "simulated" in page.locator(".warning").inner_text()


def test_build_training_page_markup_in_names_is_escaped(browser, fishery, tmp_path):
    text = (fishery / "model" / "metrics.json").read_text()
    summary = json.loads(text.replace('"sablefish"', f'"{MARKUP}"').replace('"MOS"', f'"{MARKUP}"'))
    write_report(tmp_path, summary, build_training_page(summary))
    page = open_offline(browser, tmp_path / "report.html")
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 2


def test_group_output_is_marked_unvalidated_and_has_no_flags(browser, fishery, tmp_path):
    result = landings.group(fishery / "new_tickets.csv", out=tmp_path, groups=4)
    table = pl.read_csv(tmp_path / "groups.csv")
    assert set(table["group"].drop_nulls()) == {1, 2, 3, 4}
    assert set(table["note"]) == {"unvalidated"}
    assert not any("federal" in name or "flag" in name for name in table.columns)
    assert "Unvalidated" in str(result)
    assert "Unvalidated" in open_offline(browser, tmp_path / "report.html").inner_text("main")

from types import SimpleNamespace

import pytest

from leadline import fleets
from leadline.fleets.simulation import vessels as simulation


@pytest.fixture(scope="session")
def training_run(tmp_path_factory):
    """Simulated vessel-years for 2021 and 2022, cases reported in 2023, and the model trained on them."""
    directory = tmp_path_factory.mktemp("training_run")
    vessels = simulation.simulate_vessels(600)
    table = simulation.simulate_vessel_years(vessels, range(2021, 2023))
    cases = simulation.simulate_cases(vessels, 20, 2023)
    table.write_csv(directory / "vessel_years.csv")
    cases.write_csv(directory / "cases.csv")
    trained = fleets.train(directory / "vessel_years.csv", cases=cases, out=directory / "model")
    return SimpleNamespace(directory=directory, vessels=vessels, table=table, cases=cases, trained=trained)


@pytest.fixture
def small_forests(monkeypatch):
    """Reduce the forest sizes, for tests that do not depend on them."""
    from leadline.fleets.training import trainer

    monkeypatch.setitem(trainer.FOLD_FOREST_SIZES, "fast", trainer.ForestSize(40, 1))
    monkeypatch.setattr(trainer, "ROBUSTNESS_FOREST_SIZE", trainer.ForestSize(20, 1))
    monkeypatch.setitem(trainer.FINAL_FOREST_SIZES, "fast", trainer.ForestSize(200, 1))


@pytest.fixture
def open_report(browser):
    """A function that opens a directory's report. The test fails on any request or script error from the page."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 1400}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or errors.append(request.url))

    def open_page(directory):
        page.goto((directory / "report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert [error for error in errors if not str(error).startswith("data:")] == []

import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from leadline import landings
from leadline.demo import landings as demo_landings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("LEADLINE_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The real data, read in place."""
    directory = Path(os.environ.get("LEADLINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        skip_or_fail("the real data is not here: set LEADLINE_DATA")
    return directory


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        skip_or_fail("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="session")
def simulation(tmp_path_factory):
    """The demo's landings part."""
    return demo_landings.run_landings_demo(tmp_path_factory.mktemp("demo"), seed=0)


@pytest.fixture(scope="session")
def fishery(simulation):
    """The folder of the simulated fishery's files, with a trained model in `model`."""
    return simulation.folder


@pytest.fixture(scope="session")
def scored(fishery):
    """The simulated year's tickets, scored without permits or VMS."""
    return landings.score(fishery / "model", fishery / "new_tickets.csv")


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def github(monkeypatch):
    """A local stand-in for GitHub, serving its `files`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200 if self.path in server.files else 404)
            self.end_headers()
            self.wfile.write(server.files.get(self.path, b""))

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.address = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()

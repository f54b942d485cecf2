"""Benchmarks of the server's startup, and of each page and export."""

import re
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from statistics import median_high

import httpx
import psutil

from benchmarks.measure import Cost

_REPEAT_COUNT = 3
_MONTH_FILTER = "from=2024-07-01"
PAGE_URLS = {
    "queue": ("/", "/?status=all&sort=p_difference&page=40", "/?rate=2", "/?threshold=0.6&threshold.MOS=0.99"),
    "live count of flags": ("/counts?threshold=0.7",),
    "all tickets": (
        *("/tickets", "/tickets?sort=vessel&page=6000", "/tickets?sort=-number&page=3000"),
        *("/tickets?sort=status", "/tickets?sort=p_forest&page=6000", "/tickets?q=simulated+12"),
        "/tickets?port=MOS&from=2021-01-01&p_forest_min=0.4",
    ),
    "ticket": ("{ticket}",),
    "vessels": ("/vessels", "/vessels?sort=vessel&page=100"),
    "vessel": ("{vessel}",),
    "overview": ("/overview", "/overview?from=2023-01-01&threshold=0.8"),
    **{name: (f"/{name}",) for name in ("summary", "runs", "people", "log", "password")},
}
EXPORT_URLS = {
    **{f"a month's {name}": f"/export/{name}.{{}}?{_MONTH_FILTER}" for name in ("queue", "tickets", "vessels")},
    **{name: f"/export/{name}.{{}}" for name in ("overview", "log")},
}


def measure_pages(directory, database, size, username, password):
    """Yield a table row for each page: the latency of its slowest URL, and the server's peak memory so far."""
    start_time = time.perf_counter()
    with _start_server(database, directory) as (client, get_peak_gb):
        client.get("/sign-in").raise_for_status()
        yield "`serve`, until it answers", size, Cost(time.perf_counter() - start_time, get_peak_gb())
        _post_form(client, "/sign-in", username=username, password=password)
        queue = client.get("/?finding=vms_fault").text
        links = {name: re.search(rf'href="(/{name}s/\w+)', queue)[1] for name in ("ticket", "vessel")}
        urls_by_row = {f"page: {name}": [url.format(**links) for url in urls] for name, urls in PAGE_URLS.items()}
        urls_by_row |= {f"export: {name}": [url.format("xlsx"), url.format("csv")] for name, url in EXPORT_URLS.items()}
        review_latencies = []
        for name, urls in urls_by_row.items():
            max_latency = 0
            for url in urls:
                latencies = []
                for _ in range(_REPEAT_COUNT):  # a review before each request forces a snapshot refresh
                    review_latencies.append(_submit_review(client))
                    latencies.append(client.get(url).raise_for_status().elapsed.total_seconds())
                max_latency = max(max_latency, latencies[0], median_high(latencies))
            yield name, size, f"{1000 * max_latency:.0f} ms, {get_peak_gb():.1f} GB"
        yield "reviewing 50 tickets", size, f"{1000 * median_high(review_latencies):.0f} ms, {get_peak_gb():.1f} GB"


@contextmanager
def _start_server(database, directory):
    """Yield an HTTP client, and a function that returns the server's peak resident memory in GB."""
    command = [sys.executable, "-m", "leadline", "serve", "--port", "0", "--database", database]
    peak_bytes, stop_event = 0, threading.Event()

    def poll_memory():
        nonlocal peak_bytes
        while not stop_event.wait(0.05):
            peak_bytes = max(peak_bytes, server.memory_info().rss)

    with psutil.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as server:
        poller = threading.Thread(target=poll_memory)
        poller.start()
        try:
            base_url = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=base_url, trust_env=False, timeout=60) as client:
                yield client, lambda: peak_bytes / 1e9
        finally:
            stop_event.set()
            poller.join()
            server.terminate()


def _submit_review(client):
    """Close 50 open flags, and return the latency. When none is left, reopen 50."""
    for status, action in (("open", "close"), ("closed", "reopen")):
        if selection := re.findall(r'value="(\d+:\d+)"', client.get(f"/?status={status}").text):
            fields = {"ticket": selection, "action": action, "outcome": "referred" if action == "close" else ""}
            return _post_form(client, "/review", **fields, confirmed=1, form_id=uuid.uuid4().hex)
    raise RuntimeError("The database has no flags")


def _post_form(client, url, **fields):
    """Post a form, and return the latency in seconds."""
    response = client.post(url, data={"csrfmiddlewaretoken": client.cookies["leadline_csrf"], **fields})
    assert response.status_code == 302
    return response.elapsed.total_seconds()

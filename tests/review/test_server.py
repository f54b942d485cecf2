import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import polars as pl
import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect
from review.helpers import PASSWORD, build_command, dump_sqlite_tables, sqlite_only

from leadline import review
from leadline.review.options import ServeOptions
from leadline.review.server import configure_server

HAS_NO_OVERFLOW = "[...document.querySelectorAll('html, .flush .scroll')].every(e => e.scrollWidth <= e.clientWidth)"


@contextmanager
def start_server(database, url_count):
    """Yield the URLs on the first `url_count` lines of the server's output."""
    command = [sys.executable, "-m", "leadline", "serve", "--port", "0", "--database", database]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield [re.search(r"http://\S+", server.stdout.readline())[0] for _ in range(url_count)]
        finally:
            server.terminate()


def test_serve_browser_session_from_first_account_to_export_succeeds(browser, database):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    requested_urls, errors = [], []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    with start_server(database, 2) as (home_url, first_account_url):
        assert home_url.startswith("http://127.0.0.1:")
        page.goto(first_account_url)
        page.get_by_label("Username").fill("First")
        for name in ("new_password1", "new_password2"):
            page.fill(f"[name={name}]", PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Username").fill("first")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

        page.select_option("[name=finding]", "vms_fault")
        page.get_by_role("button", name="Apply", exact=True).click()
        expect(page).to_have_url(f"{home_url}?finding=vms_fault&status=open")
        row_count = page.locator("[data-row]").count()
        assert row_count == page.locator("td .pill.vms_fault").count() > 3
        assert page.evaluate(HAS_NO_OVERFLOW)

        page.click("#thresholds summary")
        total = page.locator("summary [data-count=flags]")
        initial_total = total.inner_text()
        page.locator("[data-moves]").fill("0.5")
        expect(total).not_to_have_text(initial_total)
        assert int(total.inner_text()) > int(initial_total)
        page.keyboard.press("Escape")

        number = page.locator("[data-row]").nth(1).inner_text()
        for key in ("j", "j", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text(number)
        expect(page.locator("svg.map")).to_be_visible()
        page.wait_for_load_state()
        page.keyboard.press("n")
        page.keyboard.type("Blown fuse")
        page.select_option("[name=outcome]", label="VMS fault")
        page.get_by_role("button", name="Close").click()
        expect(page.locator(".history")).to_contain_text("Blown fuse")
        page.wait_for_load_state()
        page.keyboard.press("b")
        expect(page.locator("[data-row]")).to_have_count(row_count - 1)

        page.wait_for_load_state()
        for key in "jxjx":
            page.keyboard.press(key)
        expect(page.locator("[data-selected]")).to_have_text("2 selected")
        page.get_by_role("button", name="Assign").click()
        expect(page.get_by_role("status")).to_have_text("Assigned to first: 2 tickets.")

        page.select_option("[name=status]", "closed")
        page.get_by_role("button", name="Apply", exact=True).click()
        expect(page.locator("[data-row]")).to_have_count(1)
        for name, read_frame in {"CSV": pl.read_csv, "Excel": pl.read_excel}.items():
            with page.expect_download() as download:
                page.get_by_role("link", name=f"Export {name}").click()
            rows = read_frame(download.value.path().read_bytes())
            assert rows.select(pl.col("ticket").cast(str), "status").rows() == [(number, "vms_fault")]
        assert not errors and all(url.startswith(home_url) for url in requested_urls)
        assert page.goto(first_account_url).status == 404

    with start_server(database, 1) as (home_url,):  # the stored secret key keeps the session valid
        page.goto(home_url)
        expect(page.locator("h1")).to_have_text("Queue")


def test_configure_server_public_url_enables_secure_cookies_and_hsts(clients):
    configure_server(ServeOptions(public_url=(origin := "https://review.agency.example")))
    client = Client(enforce_csrf_checks=True, SERVER_NAME="review.agency.example")
    token = re.search(r'token" value="(\w+)', client.get("/sign-in", secure=True).text)[1]
    form = {"username": "viewer", "password": "the viewer's own words", "csrfmiddlewaretoken": token}
    response = client.post("/sign-in?next=//other.example", form, secure=True, HTTP_ORIGIN=origin)
    assert response.url == "/" and response.cookies["leadline_session"]["secure"]
    assert response["Strict-Transport-Security"]


@pytest.mark.skipif(sys.platform != "linux", reason="sets a resource limit on another process")
@sqlite_only
def test_serve_full_disk_rejects_review_with_503_and_recovers(database):
    import resource

    review.add_user("ana", PASSWORD, database=database)
    original_tables = dump_sqlite_tables(database)
    prelude = f"from leadline.review import settings; settings.PASSWORD_HASHERS = {settings.PASSWORD_HASHERS}"
    command = build_command("serve", "--port", 0, "--database", database, prelude=prelude)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            client = httpx.Client(base_url=re.search(r"http://\S+", server.stdout.readline())[0], trust_env=False)

            def post_form(url, **fields):
                return client.post(url, data={"csrfmiddlewaretoken": client.cookies["leadline_csrf"], **fields})

            client.get("/sign-in")
            post_form("/sign-in", username="ana", password=PASSWORD)
            selection = re.findall(r'value="(\d+:\d+)"', client.get("/").text)
            max_bytes = Path(f"{database}-wal").stat().st_size + 20_000
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (max_bytes, resource.RLIM_INFINITY))
            form = {
                "ticket": selection,
                "action": "close",
                "outcome": "referred",
                "note": "long " * 1000,
                "confirmed": 1,
            }
            response = post_form("/review", **form)
            assert response.status_code == 503 and "Nothing was changed" in response.text
            assert dump_sqlite_tables(database) == original_tables
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            assert post_form("/review", **form).status_code == 302
        finally:
            server.terminate()
        stderr = server.stderr.read()
    assert len(stderr.splitlines()) == 1 and "free space" in stderr

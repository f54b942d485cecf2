import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime

import polars as pl
import pytest
from django.db import DatabaseError, connection
from django.test import Client
from playwright.sync_api import expect
from review.helpers import PASSWORD, connect_database, read_export, sqlite_only
from review.landings.release_helpers import (
    build_preview_url,
    create_flags,
    get_total,
    publish_months,
    read_digest,
    store_flags,
)
from review.test_server import HAS_NO_OVERFLOW, start_server

from leadline.review.audit.models import LogEntry
from leadline.review.landings import releases
from leadline.review.landings.models.releases import Release, ReleasedTicket
from leadline.review.landings.models.tickets import Run, Ticket
from leadline.review.landings.release_tables import select_release_columns

PUBLICATION_LOG = LogEntry.objects.filter(action="changed", what__startswith="Published release")


def test_publish_release_simulated_year_is_complete_logged_and_append_only(clients, scored_table):
    assert clients["viewer"].get("/export/summary.csv").status_code == 409
    release, flagged = publish_months(clients["admin"], 1, 12), scored_table.filter("flagged")
    total_kg = sum(Ticket.objects.filter(flagged=True).values_list("total_kg", flat=True))
    expected = {"Flags": len(flagged), "Landed, kg": total_kg, "Revenue": flagged["revenue"].sum()}
    for (_, measure), cells in release.group_by("table", "measure"):
        assert cells["value"].sum() == pytest.approx(expected[measure], abs=len(cells) / 2)
    row_counts = dict(release.filter(measure="Flags")["table"].value_counts().rows())
    assert row_counts["By finding"] == 3 and row_counts["By port"] >= 5 and row_counts["By month"] >= 9
    assert release["release", "first_day", "last_day"].unique().rows() == [(1, "2024-01-01", "2024-12-31")]
    assert read_export(clients["viewer"], "summary", "port=MOS").equals(release)
    assert pl.read_excel(io.BytesIO(clients["viewer"].get("/export/summary.xlsx").content)).shape == release.shape
    assert PUBLICATION_LOG.get().who == "admin" and "2024-01-01 to 2024-12-31" in PUBLICATION_LOG.get().what
    for model in (Release, ReleasedTicket):
        for statement in ("UPDATE {} SET who = 'x'", "DELETE FROM {}"):
            with pytest.raises(DatabaseError, match="append-only"), connection.cursor() as cursor:
                cursor.execute(statement.format(model._meta.db_table))


@pytest.mark.parametrize(
    ("second_months", "status_codes", "release_count"),
    [((1, 6), [302, 302], 1), ((6, 12), [302, 409], 1), ((7, 12), [302, 302], 2)],
    ids=["same", "overlapping", "disjoint"],
)
def test_publish_release_concurrent_requests_store_each_month_once(
    clients, monkeypatch, second_months, status_codes, release_count
):
    urls = [build_preview_url(1, 6), build_preview_url(*second_months)]
    digests = [read_digest(clients["admin"], url) for url in urls]
    barrier, store_release = threading.Barrier(2, timeout=30), releases._store_release

    def store_after_both_drafts(request, period, draft):
        if draft.number == 1:
            barrier.wait()
        return store_release(request, period, draft)

    def post_form(url, digest):
        client = Client(SERVER_NAME="localhost")
        client.cookies = clients["admin"].cookies
        try:
            return client.post(url, {"digest": digest}).status_code
        finally:
            connection.close()

    monkeypatch.setattr(releases, "_store_release", store_after_both_drafts)
    with ThreadPoolExecutor(2) as executor:
        assert sorted(executor.map(post_form, urls, digests)) == status_codes
    assert Release.objects.count() == PUBLICATION_LOG.count() == release_count


@sqlite_only
def test_create_release_preview_has_no_figures_and_expires_on_revision(clients):
    client, url, flags = clients["admin"], build_preview_url(1, 1), create_flags(6)
    store_flags(flags[:5])
    digest, first_page = read_digest(client, url), client.get(url).text
    store_flags([replace(flags[0], kg=1234, revenue=5678), *flags[1:]])
    pages = {
        re.sub(r'value="\w{64}"|name="form_id" value="[^"]*"', "", page) for page in (first_page, client.get(url).text)
    }
    assert len(pages) == 1 and "AST" in pages.pop()
    response = client.post(url, {"digest": digest})
    assert response.status_code == 409 and "changed after the preview" in response.text
    assert client.post(url).status_code == 409
    assert clients["investigator"].post(url, {"digest": read_digest(client, url)}).status_code == 403
    assert not Release.objects.exists()


@sqlite_only
def test_create_release_invalid_or_open_period_is_rejected_with_cause(clients):
    Run.objects.update(time=datetime(2024, 12, 20, tzinfo=UTC))
    publish_months(client := clients["admin"], 3, 6)
    for first_month, last_month, status_code, expected in [
        ("2024-07", "2024-12", 409, "2024-12 has no tickets, or had not ended"),
        ("2019-01", "2024-02", 409, "2019-01 has no tickets"),
        ("2024-07", "9999-12", 409, "9999-12 has no tickets"),
        ("2024-09", "2024-08", 409, "is after the last month"),
        ("2024-04", "2024-05", 409, "overlaps release 1"),
        ("2024-02", "2024-07", 409, "overlaps release 1"),
        ("2024-13", "", 400, "First month: Enter a valid date"),
    ]:
        for send_request in (client.get, client.post):
            response = send_request(f"/summary/new?first_month={first_month}&last_month={last_month}")
            assert response.status_code == status_code and expected in response.text
    offered_months = set(re.findall(r'<option value="2024-(\d+)', client.get("/summary/new").text))
    assert offered_months == {"01", "02", "07", "08", "09", "10", "11"} and Release.objects.count() == 1
    for url in ("/summary/2", f"/summary/{10**30}", *(f"/export/summary.csv?release={n}" for n in (2, "x", 10**30))):
        assert client.get(url).status_code == 404, url


@sqlite_only
def test_draft_release_aliases_and_placeholders_are_not_a_third_party(clients, fishery):
    vessel, alias = pl.read_csv(fishery / "vessels.csv", infer_schema=False)["vessel", "DOCNUM"].drop_nulls().row(0)
    flags = create_flags(3)
    flags[0].vessel, flags[0].dealer = vessel, "17"
    for third_party in (
        {"vessel": alias},
        {"vessel": "UNKNOWN"},
        {"vessel": None},
        {"dealer": "0017"},
        {"dealer": "N/A"},
    ):
        store_flags([*flags[:2], replace(flags[2], **third_party)])
        assert "everything is withheld" in clients["admin"].get(build_preview_url(1, 1)).text, third_party
    store_flags(flags)
    assert get_total(publish_months(clients["admin"], 1, 1)) == 3


def test_select_release_columns_linked_ids_merge_transitively_except_through_placeholders():
    values = {"dealer": "1", "port": "AST", "finding": "no_vms", "outcome": "cleared", "total_kg": 1, "revenue": 1}
    flags = pl.DataFrame({"id": range(5), "vessel": [*"ABCDE"], "date": date(2024, 1, 1), **values})
    linked_ids = [["A", "X"], ["Y", "X"], ["B", "Y"], ["C", "NONE"], ["D", "NONE"]]
    vessels = select_release_columns(flags, linked_ids)["vessel"]
    assert vessels[0] == vessels[1] and vessels[2:].to_list() == [*"CDE"] and vessels.n_unique() == 4


@sqlite_only
def test_draft_release_released_ticket_stored_again_under_another_date_is_omitted(clients):
    store_flags(flags := create_flags(3))
    publish_months(clients["admin"], 1, 1)
    original = Ticket.objects.filter(flagged=True).first()
    store_flags([*flags, *create_flags(4, month=2)])
    copy = Ticket.objects.filter(flagged=True).last()
    Ticket.objects.filter(id=copy.id).update(printed_key=original.printed_key, vessel_key=original.vessel_key)
    assert "are left out" in clients["admin"].get(build_preview_url(2, 2)).text
    assert get_total(publish_months(clients["admin"], 2, 2)) == 3


@sqlite_only
def test_publish_release_blank_or_single_vessel_revenue_is_missing(clients):
    flags = [
        flag for month in (1, 2, 3) for flag in create_flags(3, month=month) + create_flags(3, month=month, port="NEW")
    ]
    flags[0].revenue = None
    for flag in flags[7:12]:
        flag.revenue = 0
    store_flags(flags)
    for month in (1, 2):
        assert "Revenue will be shown as missing" in clients["admin"].get(build_preview_url(month, month)).text
        release = publish_months(clients["admin"], month, month)
        assert release.filter(measure="Revenue")["value"].count() == 0 and get_total(release, "Landed, kg") == 606
        assert "<strong>Missing</strong>" in clients["viewer"].get(f"/summary/{month}").text
    assert get_total(publish_months(clients["admin"], 3, 3), "Revenue") == 4206


@sqlite_only
def test_serve_browser_double_click_publishes_one_printable_release(browser, database):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    with start_server(database, 2) as (_, first_account_url):
        page.goto(first_account_url)
        for name, value in {"username": "ana", "new_password1": PASSWORD, "new_password2": PASSWORD}.items():
            page.fill(f"[name={name}]", value)
        page.keyboard.press("Enter")
        for name in ("Overview", "Shareable summary"):
            page.get_by_role("link", name=name).click()
        page.get_by_role("link", name="New release").click()
        page.get_by_label("First month").select_option("2024-01")
        page.get_by_label("Last month").select_option("2024-12")
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Publish 2024-01-01 to 2024-12-31").dblclick()
        expect(page.locator("h1")).to_contain_text("Flagged landings, 2024-01-01 to 2024-12-31")
        assert page.evaluate(HAS_NO_OVERFLOW)
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        expect(page.locator(".tile strong").first).to_have_text(f"{get_total(pl.read_csv(download.value.path())):.0f}")

        page.emulate_media(media="print")
        printed_text = page.inner_text("body")
        assert all(text in printed_text for text in ("Release 1, frozen", "Simulated data", "By month"))
        assert not re.search(r"\bana\b|Export|Published|Last updated|All releases", printed_text)
        page.emulate_media(media="screen")
        page.get_by_role("link", name="All releases").click()
        expect(page.locator("[data-row]")).to_have_text(["Release 1"])
    with connect_database(database):
        assert PUBLICATION_LOG.count() == 1 and not errors

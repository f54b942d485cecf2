"""The app in Chromium, served from a thread of this process."""

import threading
from datetime import date

import polars as pl
import pytest
from django.contrib.sessions.models import Session
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db.models import Count
from playwright.sync_api import expect
from review.helpers import NEARSHORE_SPECIES, find_isolated_flag, list_flagged_tickets, sqlite_only

from leadline.review.accounts.models import User
from leadline.review.landings.models.reviews import Event, Review, Silence
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.services import ReviewChange, apply_review_change
from leadline.review.landings.ticket_facts import TicketFacts
from leadline.review.server import create_application

pytestmark = sqlite_only
WEIGHT = pl.col("LANDED_WEIGHT_LBS").cast(float)


@pytest.fixture
def open_page(browser, clients):
    """A function that returns a new browser session of `role`, at `url`."""
    contexts, errors = [], []
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(create_application())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"

        def open_session(url="/", role="investigator"):
            contexts.append(context := browser.new_context(base_url=base_url))
            session_key = clients[role].cookies["leadline_session"].value
            context.add_cookies([{"name": "leadline_session", "value": session_key, "url": base_url}])
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            return page

        yield open_session
        for context in contexts:
            context.close()
        server.shutdown()
    assert not errors


def click_and_wait(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def close_as(page, outcome):
    page.select_option("[name=outcome]", outcome)
    click_and_wait(page, "Close")


def sign_in(page, name):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(f"the {name}'s own words")
    click_and_wait(page, "Sign in")


def download_csv(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    return pl.read_csv(download.value.path().read_bytes(), schema_overrides={"ticket": pl.String})


def list_user_events():
    return list(Event.objects.exclude(who="").order_by("id").values_list("summary", "note"))


def test_queue_back_after_closing_restores_no_selection(open_page):
    page = open_page()
    for index in (0, 1):
        page.locator("td.pick input").nth(index).check()
    page.fill("[name=note]", "Both had a fuse blown")
    close_as(page, "cleared")
    expect(page.get_by_role("status")).to_have_text("Closed as Cleared: 2 tickets.")
    page.go_back()
    page.wait_for_load_state()
    expect(page.locator("td.pick input")).to_have_count(50)
    assert page.locator("input:checked").count() == 0
    assert [page.input_value(f"[name={name}]") for name in ("outcome", "note")] == ["", ""]


def test_ticket_back_from_vessel_keeps_typed_note(open_page):
    ticket = list_flagged_tickets(1)[0]
    page = open_page(f"/tickets/{ticket.id}")
    page.get_by_label("Note").fill("Unfinished")
    click_and_wait(page, f"{ticket.vessel_name}, {ticket.vessel}", "link")
    page.go_back()
    expect(page.get_by_label("Note")).to_have_value("Unfinished")


def test_close_ticket_revised_since_page_load_shows_conflict(open_page, run_job, ticket_lines, inbox):
    ticket, lines = find_isolated_flag(ticket_lines)
    ticket_page, list_page = open_page(f"/tickets/{ticket.id}"), open_page(f"/?q={ticket.number}")
    list_page.locator("td.pick input").first.check()
    lines.with_columns(WEIGHT * 10).write_csv(inbox / "revised.csv")
    run_job()
    change = f"total weight from {TicketFacts.from_ticket(ticket).total_kg:,.1f} kg to"
    for page in (list_page, ticket_page):
        close_as(page, "cleared")
        expect(page.get_by_role("alert")).to_contain_text(change)
        assert Review.objects.get().outcome == ""
    close_as(ticket_page, "cleared")
    assert Review.objects.get().outcome == "cleared"


def test_queue_closed_ticket_that_changes_returns_marked(open_page, run_job, ticket_lines, inbox):
    ticket, lines = find_isolated_flag(ticket_lines)
    close_as(page := open_page(f"/tickets/{ticket.id}"), "referred")
    lines.with_columns(WEIGHT * 1.01, DEALER_ID=pl.lit("77")).write_csv(inbox / "1.csv")
    assert run_job().counts["revised"] == 1
    page.goto(f"/?q={ticket.number}")
    expect(page.locator("[data-row]")).to_have_count(0)

    for index, revision in enumerate([{"LANDED_WEIGHT_LBS": WEIGHT * 1.3}, NEARSHORE_SPECIES], 2):
        lines.with_columns(**revision).write_csv(inbox / f"{index}.csv")
        run_job()
        page.goto("/")
        click_and_wait(page, "Show it", "link")
        expect(page.locator("tbody tr:has([data-row])")).to_contain_text("Open Changed")
        click_and_wait(page, ticket.number, "link")
        expect(page.locator("#changes")).to_contain_text("since investigator closed it as Referred")
        expect(page.locator("#changes")).to_contain_text("total weight from")
        close_as(page, "referred")
        expect(page.locator("#changes, .pill.changed")).to_have_count(0)


def test_vessel_close_all_asks_and_skips_closed_and_unflagged(open_page):
    scored = Ticket.objects.filter(set_aside=None)
    flag_counts = dict(scored.filter(flagged=True).values_list("vessel").annotate(Count("id")))
    ticket_counts = dict(scored.values_list("vessel").annotate(Count("id")))
    vessel = next(name for name, count in flag_counts.items() if 2 < count < ticket_counts[name] <= 50)
    referred, *open_flags = scored.filter(vessel=vessel, flagged=True)
    apply_review_change(ReviewChange("close", "", "referred"), {referred.id: 0}, "admin")
    page = open_page(f"/vessels/{vessel}")
    page.get_by_label("Select all on this page").check()
    page.get_by_label("Note").fill("Logbook seen")
    close_as(page, "cleared")
    expect(page.locator("main")).to_contain_text(f"1 already closed will be skipped: {referred.number}")
    expect(page.locator("main")).to_contain_text(f"{ticket_counts[vessel] - flag_counts[vessel]} not flagged")
    click_and_wait(page, "Cancel")
    assert Review.objects.count() == 1
    click_and_wait(page, "Close")
    click_and_wait(page, f"Close {len(open_flags)} tickets")
    expected = {referred.id: "referred"} | {ticket.id: "cleared" for ticket in open_flags}
    assert dict(Review.objects.values_list("pk", "outcome")) == expected
    assert list_user_events()[1:] == [("Closed as Cleared", "Logbook seen")] * len(open_flags)
    page.go_back()
    expect(page.locator("td.pick input:not(:checked)")).to_have_count(ticket_counts[vessel])


@pytest.mark.parametrize("cause", ["expired", "cookies deleted"])
def test_add_note_after_session_ended_keeps_note_through_sign_in(open_page, cause):
    ticket, note = list_flagged_tickets(1)[0], "Rang the skipper.\nHe will send <the> logbook."
    page = open_page(f"/tickets/{ticket.id}")
    page.get_by_label("Note").fill(note)
    Session.objects.all().delete() if cause == "expired" else page.context.clear_cookies()
    click_and_wait(page, "Add note")
    sign_in(page, "investigator")
    expect(page.locator("h1")).to_contain_text(ticket.number)
    expect(page.get_by_label("Note")).to_have_value(note)
    click_and_wait(page, "Add note")
    assert list_user_events() == [("Note", note.replace("\n", "\r\n"))]
    expect(page.get_by_label("Note")).to_have_value("")


def test_forms_submitted_twice_record_one_event(open_page):
    ticket = list_flagged_tickets(1)[0]
    page = open_page(ticket_url := f"/tickets/{ticket.id}")
    post_twice = """button => Promise.all([0, 1].map(() => fetch(button.form.getAttribute("action"),
        {method: "POST", body: new URLSearchParams(new FormData(button.form, button))})))"""
    for name in ("Add note", "Close"):
        page.goto(ticket_url)
        page.get_by_label("Note").fill("Once")
        page.select_option("[name=outcome]", "cleared" if name == "Close" else "")
        button = page.get_by_role("button", name=name)
        button.evaluate(post_twice)
        with page.expect_navigation():
            button.dblclick()
    assert list_user_events() == [("Note", "Once"), ("Closed as Cleared", "Once")]
    page.goto(f"/vessels/{ticket.vessel}")
    page.get_by_label("Until").fill(str(date.today()))
    page.get_by_role("button", name="Silence").evaluate(post_twice)
    assert Silence.objects.count() == 1


def test_review_form_enter_does_nothing_and_close_applies_only_chosen_assignee(open_page):
    first, second = list_flagged_tickets(2)
    assign = ReviewChange("assign", "", assignee=User.objects.get(username="admin"))
    apply_review_change(assign, {first.id: 0}, "admin")
    page = open_page(f"/?q={first.number}")
    (checkbox := page.get_by_label(f"Select {first.number}")).check()
    page.select_option("[name=outcome]", "cleared")
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    for control in (checkbox, page.get_by_label("Select all on this page")):
        control.press("Enter")
    assert page.locator("form[aria-busy]").count() == 0
    click_and_wait(page, "Assign")
    assert methods.count("POST") == 1
    expect(page.get_by_role("alert")).to_contain_text("assigned to someone else")
    click_and_wait(page, "Close")
    assert Review.objects.values_list("outcome", "assignee__username").get() == ("cleared", "admin")

    page.goto(f"/tickets/{second.id}")
    page.select_option("[name=assignee]", "admin")
    page.get_by_label("Note").fill("Yours")
    click_and_wait(page, "Add note")
    assert Review.objects.get(pk=second.id).assignee.username == "admin"
    page.select_option("[name=assignee]", "investigator")
    close_as(page, "referred")
    review = Review.objects.get(pk=second.id)
    assert (review.outcome, review.assignee.username) == ("referred", "investigator")


def test_people_grants_export_and_disabling_ends_sessions(open_page):
    User.objects.update(can_export=False)
    admin_page, page = open_page("/people", "admin"), open_page("/", "viewer")
    row = admin_page.get_by_role("row").filter(has=admin_page.get_by_role("rowheader", name="viewer"))

    def press_button(name):
        with admin_page.expect_navigation():
            row.get_by_role("button", name=name).click()

    expect(page.get_by_role("link", name="Export CSV")).to_have_count(0)
    assert page.goto("/export/tickets.csv").status == 403
    press_button("Allow export")
    page.goto("/")
    assert len(download_csv(page)) > 50
    press_button("Disable")
    press_button("Enable")
    page.reload()
    sign_in(page, "viewer")
    expect(page.locator("h1")).to_have_text("Queue")


def test_overview_expected_false_flags_by_finding_add_up_to_score(open_page, simulation):
    page, expected_counts = open_page("/overview"), []
    for finding in ("", "no_vms", "vms_fault", "no_permit", "compliant"):
        page.select_option("[name=finding]", finding)
        click_and_wait(page, "Apply")
        expected_counts.append(download_csv(page).filter(row="Expected false flags")["value"].item())
        expect(page.locator(".tiles")).to_contain_text(f"about {expected_counts[-1]:.1f} expected")
    total = simulation.scored.summary["expected_false_findings"]
    assert [expected_counts[0], sum(expected_counts[1:])] == pytest.approx([total, total], abs=1e-3)
    assert expected_counts[-1] == 0 < expected_counts[2] < expected_counts[1]


def test_moved_threshold_is_kept_and_shown_on_every_page(open_page):
    page = open_page(role="admin")
    page.click("#thresholds summary")
    page.locator("[data-moves]").fill("0.6")
    flag_count = page.request.get("/counts?threshold=0.6").json()["flags"]

    def follow_link(link):
        with page.expect_navigation():
            link.click()
        expect(page.locator("#moved-thresholds")).to_contain_text("0.6 at all ports")

    follow_link(page.get_by_role("link", name="Vessels"))
    for _ in ("vessel", "ticket"):
        follow_link(page.locator("[data-row]").first)
    for name in ("Runs", "People", "Log", "Overview", "Reset"):
        follow_link(page.get_by_role("link", name=name, exact=True))
    expect(page.locator(".tile strong").nth(1)).to_have_text(str(flag_count))
    click_and_wait(page, "Restore the thresholds", "link")
    expect(page.locator(".tile strong").nth(1)).to_have_text(str(Ticket.objects.filter(flagged=True).count()))


def test_overview_blank_revenue_is_shown_as_missing(open_page, run_job, ticket_lines, inbox):
    ticket, lines = find_isolated_flag(ticket_lines)
    lines.with_columns(EXVESSEL_REVENUE=None).write_csv(inbox / "revised.csv")
    flag_count = run_job().counts["flags"]
    page = open_page("/overview")
    expect(page.locator(".tile").last).to_contain_text(f"missing for 1 of {flag_count}")
    page.goto(f"/overview?q={ticket.number}")
    expect(page.locator(".tile strong").last).to_have_text("Missing")
    assert download_csv(page).filter(table="Revenue", measure="Revenue")["value"].to_list() == [None]
    page.goto(f"/tickets/{ticket.id}")
    expect(page.locator("main")).to_contain_text("its revenue is missing")


def test_search_finds_printed_number_and_ranks_exact_name_first(open_page):
    ticket = list_flagged_tickets(1)[0]
    vessel = Ticket.objects.filter(vessel_name="Simulated 2").first().vessel
    page = open_page()

    def search_for(url, text):
        page.goto(url)
        page.get_by_role("searchbox").fill(text)
        click_and_wait(page, "Apply")
        return page.locator("[data-row]").all_inner_texts()

    assert ticket.printed_number != ticket.number and search_for("/", ticket.printed_number) == [ticket.number]
    vessels = search_for("/vessels", " simulated  2")
    assert len(vessels) > 10 and vessels[0] == vessel
    assert Ticket.objects.get(number=search_for("/tickets", "Simulated 2")[0]).vessel == vessel


def test_exports_have_review_notes_period_and_filters(open_page):
    ticket = list_flagged_tickets(1)[0]
    apply_review_change(ReviewChange("note", "Asked for the logbook"), {ticket.id: 0}, "admin")
    page = open_page(f"/tickets/{ticket.id}")
    page.get_by_label("Note").fill("Sent to enforcement")
    close_as(page, "referred")
    page.goto("/?status=closed")
    row, time = download_csv(page).row(0, named=True), f"{Review.objects.get().closed_at:%Y-%m-%d %H:%M} UTC"
    assert (row["closed_by"], row["closed_at"], row["filters"]) == ("investigator", time, "Status: Closed, any way")
    notes = [line.split("UTC, ")[1] for line in row["review_notes"].splitlines()]
    assert notes == ["admin (Note): Asked for the logbook", "investigator (Closed as Referred): Sent to enforcement"]
    page.goto("/overview?from=2024-03-01&to=2024-05-31&port=MOS&rate=2")
    filters = "From: 2024-03-01; To: 2024-05-31; Port: MOS; False-flag rate, %: 2.0"
    assert set(download_csv(page)["period_from", "period_to", "filters"].rows()) == {
        ("2024-03-01", "2024-05-31", filters)
    }

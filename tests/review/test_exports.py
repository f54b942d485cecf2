import io

import openpyxl
import polars as pl
from review.helpers import list_flagged_tickets, read_export

from leadline.review.accounts.models import ROLES, User
from leadline.review.audit.models import LogEntry
from leadline.review.exports import MAX_ROW_COUNTS
from leadline.review.landings.models.tickets import Ticket


def test_export_table_over_row_limit_returns_413(clients, monkeypatch):
    monkeypatch.setitem(MAX_ROW_COUNTS, "csv", 1)
    assert [clients["admin"].get(f"/export/{name}.csv").status_code for name in ("tickets", "log")] == [413, 413]


def test_export_table_unknown_name_or_format_returns_404(clients):
    for file_name in ("other.csv", "queue.pdf", "log.pdf"):
        assert clients["admin"].get(f"/export/{file_name}").status_code == 404, file_name


def test_pages_and_exports_markup_and_formula_in_input_are_escaped(clients, run_job, ticket_lines, inbox):
    text = '=1+1<img src=x onerror="alert(1)">'
    lines = ticket_lines.filter(FISH_TICKET_ID=list_flagged_tickets(1)[0].number)
    columns = ["FISH_TICKET_ID", "DEALER_ID", "PACFIN_PORT_CODE", "VESSEL_NUM", "PACFIN_SPECIES_COMMON_NAME"]
    lines.with_columns(pl.lit(text).alias(name) for name in columns).write_csv(inbox / "markup.csv")
    run_job()
    ticket, client = Ticket.objects.get(number=text), clients["admin"]
    client.post("/review", {"ticket": f"{ticket.id}:0", "action": "note", "note": text})
    for url in (f"/tickets/{ticket.id}", "/tickets?q=img", f"/vessels/{ticket.vessel}", "/overview", "/log"):
        page = client.get(url).text.lower()
        assert "&lt;img" in page and "<img src=x" not in page, url
    assert read_export(client, "tickets", "q=img")["ticket", "dealer"].row(0) == (f"'{text}", f"'{text.upper()}")
    sheet = openpyxl.load_workbook(io.BytesIO(client.get("/export/tickets.xlsx?q=img").content)).active
    assert (sheet["A2"].value, sheet["A2"].data_type) == (text, "s")


def test_export_table_without_permission_is_refused_and_logged(clients):
    User.objects.update(can_export=False)
    for name in ("queue", "tickets", "vessels", "overview"):
        status_codes = [clients[role].get(f"/export/{name}.csv?port=MOS").status_code for role in ROLES]
        assert status_codes == [403, 403, 200], name
    assert LogEntry.objects.filter(action="refused").count() == 8
    assert clients["viewer"].get("/export/summary.csv").status_code != 403


def test_export_table_notes_over_excel_cell_limit_keep_latest_and_later_columns(clients):
    ticket, client = list_flagged_tickets(1)[0], clients["admin"]
    for letter in "abcd":
        client.post("/review", {"ticket": f"{ticket.id}:0", "action": "note", "note": letter * 10_000})
    row = pl.read_excel(client.get(f"/export/queue.xlsx?q={ticket.number}").content).row(0, named=True)
    assert (
        row["review_notes"].startswith("[Truncated") and row["review_notes"].endswith("d" * 10_000) and row["filters"]
    )

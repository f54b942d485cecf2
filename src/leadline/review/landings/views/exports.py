"""The exported table of each page, with the page's filters and order."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import polars as pl
from django.http import HttpRequest, HttpResponse

from leadline.landings.services import format_evidence
from leadline.review.bulk_sql import read_frame
from leadline.review.error_views import render_error_page
from leadline.review.exports import check_row_limit
from leadline.review.landings.models.reviews import Event, Review
from leadline.review.landings.models.tickets import Ticket
from leadline.review.landings.queries import VESSEL_ORDER, TicketQuery, summarise_vessels
from leadline.review.landings.statistics import compute_overview, stack_tables
from leadline.review.landings.storage.snapshot import get_snapshot
from leadline.review.landings.views.releases import export_release

_SNAPSHOT_COLUMNS = (
    *("date", "vessel", "vessel_name", "length_m", "port", "dealer", "total_kg", "revenue", "p_forest"),
    *("p_boosting", "p_difference", "p_federal", "threshold", "likely_federal", "paper_rule", "finding"),
    *("status", "withdrawn", "assignee"),
)
_EVIDENCE_COLUMNS = ("vms_evidence", "permit_evidence", "exemption")
_TOTAL_LABELS = {
    "tickets": "Tickets",
    "flags": "Flags",
    "expected": "Expected false flags",
    "open": "Open",
    "vessels": "Vessels flagged",
}
_REVIEW_COLUMNS = ("closed_by", "closed_at", "review_notes")
_TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M UTC"
_IDS_PER_QUERY = 900
_MAX_EXCEL_CELL_LENGTH = 32_767


def _export_tickets(request: HttpRequest, file_format: str, is_queue: bool = False) -> pl.DataFrame | HttpResponse:
    query = TicketQuery(request.GET, is_queue=is_queue)
    tickets = query.sort_rows(query.tickets)
    if error_page := _check_filters(query) or check_row_limit(len(tickets), file_format):
        return error_page
    # The long texts are not in the snapshot. Only likely-federal and unclassified tickets need them.
    ids = tickets.filter(pl.col("likely_federal") | ~pl.col("is_classified")).select(pl.col("id").sort())
    texts = read_frame(Ticket.objects.all(), ["id", "reason", "note", *_EVIDENCE_COLUMNS], ids)
    reviews = _load_review_texts(tickets["id"], _MAX_EXCEL_CELL_LENGTH if file_format == "xlsx" else None)
    appended = tickets.select("id", "printed_number", changed_since_closed_as="outdated_outcome")
    appended = appended.join(reviews, "id", "left", maintain_order="left").drop("id")
    tickets = tickets.select("id", pl.col("number").alias("ticket"), *_SNAPSHOT_COLUMNS, flagged="flag")
    tickets = tickets.join(texts, "id", "left", maintain_order="left")
    evidence = pl.when("likely_federal").then(format_evidence())
    tickets = tickets.with_columns(evidence=evidence).drop("id", *_EVIDENCE_COLUMNS)
    return _add_filter_column(tickets.hstack(appended), query)


def _load_review_texts(ticket_ids: pl.Series, max_length: int | None) -> pl.DataFrame:
    """Return the `id` and `_REVIEW_COLUMNS` of each reviewed ticket. Each note is preceded by its time and author."""
    reviewed, rows = get_snapshot().reviews.filter(pl.col("ticket_id").is_in(ticket_ids.implode())), []
    for batch in reviewed.iter_slices(_IDS_PER_QUERY):
        ids, notes = batch["ticket_id"].to_list(), defaultdict(list)
        events = Event.objects.filter(ticket_id__in=ids).exclude(who="").exclude(note="").order_by("id")
        for pk, time, who, summary, note in events.values_list("ticket_id", "time", "who", "summary", "note"):
            notes[pk].append(f"{time:{_TIMESTAMP_FORMAT}}, {who} ({summary}): {note}")
        for pk, who, closed_at in Review.objects.filter(pk__in=ids).values_list("pk", "closed_by", "closed_at"):
            text = "\n".join(notes[pk])
            if max_length and len(text) > max_length:
                text = "[Truncated: the CSV export has all notes] …" + text[100 - max_length :]
            rows.append((pk, who or None, closed_at and f"{closed_at:{_TIMESTAMP_FORMAT}}", text or None))
    return pl.DataFrame(rows, {"id": pl.Int64, **dict.fromkeys(_REVIEW_COLUMNS, pl.String)}, orient="row")


def _add_filter_column(table: pl.DataFrame, query: TicketQuery) -> pl.DataFrame:
    return table.with_columns(filters=pl.lit(query.describe_filters() or None, pl.String))


def _export_vessels(request: HttpRequest, file_format: str) -> pl.DataFrame | HttpResponse:
    query = TicketQuery(request.GET, order=VESSEL_ORDER)
    vessels = query.sort_rows(summarise_vessels(query.tickets).lazy()).drop("is_exact_match", strict=False)
    return _check_filters(query) or _add_filter_column(vessels, query)


def _export_overview(request: HttpRequest, file_format: str) -> pl.DataFrame | HttpResponse:
    totals, tables = compute_overview(query := TicketQuery(request.GET))
    values = pl.Series("All", [dict(totals)[name] for name in _TOTAL_LABELS], pl.Float64, strict=False)
    table = stack_tables({"Totals": pl.DataFrame([pl.Series("Figure", _TOTAL_LABELS.values()), values]), **tables})
    period = {"period_from": pl.lit(totals["first_day"], pl.Date), "period_to": pl.lit(totals["last_day"], pl.Date)}
    return _check_filters(query) or _add_filter_column(table.with_columns(**period), query)


def _check_filters(query: TicketQuery) -> HttpResponse | None:
    is_valid = not query.form.errors
    return None if is_valid else render_error_page(400, "The filters are not valid", "Go back, and correct them.")


EXPORTS: dict[str, Callable[[HttpRequest, str], pl.DataFrame | HttpResponse]] = {
    "queue": partial(_export_tickets, is_queue=True),
    "tickets": _export_tickets,
    "vessels": _export_vessels,
    "overview": _export_overview,
    "summary": export_release,
}

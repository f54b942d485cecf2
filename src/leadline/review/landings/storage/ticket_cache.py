"""Loading the ticket columns that the snapshot needs, from a Parquet cache and the rows that changed after it."""

import io

import polars as pl

from leadline.review.bulk_sql import read_frame
from leadline.review.landings.models.tickets import Run, Ticket, TicketCache

_CACHED_COLUMNS = (  # changing these requires a migration that deletes the cache
    *("id", "number", "date", "vessel", "given_vessel", "vessel_ids", "vessel_name", "length_m", "dealer"),
    *("port", "port_distance_km", "revenue", "total_kg", "catch", "p_forest", "p_boosting", "p_federal"),
    *("threshold", "likely_federal", "paper_rule", "note", "finding", "flagged", "was_flagged"),
    *("printed_number", "observed"),
)
_MAX_STALE_FRACTION = 0.2  # keeps the amortised cost of rebuilding constant per ticket


def load_tickets_changed_since(run_id: int) -> pl.DataFrame:
    return read_frame(Ticket.objects.filter(run_id__gt=run_id), _CACHED_COLUMNS)


def load_all_tickets() -> pl.DataFrame:
    if not (cache := TicketCache.objects.first()):
        return load_tickets_changed_since(0)
    changed = load_tickets_changed_since(cache.run_id)
    unchanged = pl.scan_parquet(bytes(cache.content)).filter(~pl.col("id").is_in(changed["id"].implode()))
    return pl.concat([unchanged.collect(), changed])


def refresh_ticket_cache(run: Run) -> None:
    """Rebuild the cache if more than `_MAX_STALE_FRACTION` of the tickets have changed since it was written."""
    cached_run_id = TicketCache.objects.values_list("run_id", flat=True).first() or 0
    if Ticket.objects.filter(run_id__gt=cached_run_id).count() > _MAX_STALE_FRACTION * run.counts["tickets"]:
        load_all_tickets().write_parquet(content := io.BytesIO())
        TicketCache.objects.all().delete()
        TicketCache.objects.create(run=run, content=content.getvalue())

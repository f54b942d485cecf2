"""The history events of a run. The expressions apply to the frame of `TicketUnitOfWork.collect_changes`."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from leadline.landings.services import FINDINGS
from leadline.review.landings.ingestion.unit_of_work import IMPORT_COLUMNS, IS_NEW
from leadline.review.landings.models.reviews import Event

IS_REVISED = ~IS_NEW & pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_before")) for name in IMPORT_COLUMNS)
IS_RAISED = pl.col("flagged") & ~pl.col("flagged_before").fill_null(False)
IS_WITHDRAWN = ~pl.col("flagged") & pl.col("flagged_before").fill_null(False)
_IS_RECLASSIFIED = pl.col("flagged") & pl.col("flagged_before") & (pl.col("finding") != pl.col("finding_before"))
_COLUMN_LABELS = {
    "number": "number",
    "date": "date",
    "given_vessel": "vessel",
    "dealer": "dealer",
    "port": "port",
    "fleet": "fleet",
    "revenue": "revenue",
    "set_aside": "reason to set it aside",
}


def build_events(changes: pl.DataFrame, species_names: Mapping[str, str]) -> Iterator[Event]:
    """Yield an event for each revision and flag change. A new unflagged ticket has none."""
    kinds = {"revised": IS_REVISED, "raised": IS_RAISED, "withdrawn": IS_WITHDRAWN, "reclassified": _IS_RECLASSIFIED}
    for row in changes.with_columns(**kinds).filter(pl.any_horizontal(*kinds)).iter_rows(named=True):
        finding, previous_finding = FINDINGS.get(row["finding"]), FINDINGS.get(row["finding_before"])
        if row["revised"]:
            note = "; ".join(_describe_revision(row, species_names))
            yield Event(ticket_id=row["id"], summary="Ticket revised", note=note)
        if row["raised"]:
            yield Event(ticket_id=row["id"], summary=f"Flagged: {finding}")
        if row["reclassified"]:
            summary = f"Finding changed from {previous_finding} to {finding}"
            yield Event(ticket_id=row["id"], summary=summary, note=row["vms_evidence"])
        if row["withdrawn"]:
            summary = f"Flag withdrawn (it was {previous_finding})"
            yield Event(ticket_id=row["id"], summary=summary, note=_explain_withdrawal(row))


def _describe_revision(row: Mapping[str, Any], species_names: Mapping[str, str]) -> Iterator[str]:
    for column, label in _COLUMN_LABELS.items():
        if (old := row[f"{column}_before"]) != (new := row[column]):
            yield f"{label} from {'none' if old is None else old} to {'none' if new is None else new}"
    old, new = (dict(line.split("=") for line in row[name].split(";") if line) for name in ("catch_before", "catch"))
    for species in sorted(old | new):
        if old.get(species) != new.get(species):
            old_kg, new_kg = float(old.get(species, 0)), float(new.get(species, 0))
            yield f"{species_names.get(species, species)} from {old_kg:,.1f} to {new_kg:,.1f} kg"


def _explain_withdrawal(row: Mapping[str, Any]) -> str:
    if row["set_aside"]:
        return f"The ticket is now set aside: {row['set_aside']}."
    if row["likely_federal"]:
        return f"The finding is now {FINDINGS[row['finding']]}."
    change = f"Its probability went from {row['p_federal_before']:.3f} to {row['p_federal']:.3f}"
    return f"{change}, and it cannot be judged: {row['note']}." if row["note"] else f"{change}."

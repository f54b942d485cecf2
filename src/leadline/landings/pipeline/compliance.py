"""The compliance check of one batch of tickets: `read_compliance_input`, then `check_compliance`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from leadline.core.errors import InputError
from leadline.core.progress import track_task
from leadline.core.tables import ROW
from leadline.landings.analysis.compliance import findings
from leadline.landings.analysis.compliance.feed_coverage import FeedCoverage
from leadline.landings.analysis.compliance.reference_data import ReferenceData
from leadline.landings.analysis.compliance.vms import add_vms_status
from leadline.landings.domain.codes import ExclusionReason
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.pings import Pings
from leadline.landings.domain.summaries import FindingsSummary
from leadline.landings.io.compliance_tables import read_reference_data
from leadline.landings.io.vms import PingFile
from leadline.landings.model.prediction import Classification
from leadline.landings.options import ClassificationOptions, ComplianceRules
from leadline.landings.preprocessing.ticket_aggregation import FILE, SET_ASIDE


class ComplianceInput(NamedTuple):
    all_tickets: pl.DataFrame  # including those of other fisheries, since any landing ends a trip
    reference: ReferenceData
    pings: Pings
    notes: list[str]


def read_compliance_input(
    unfiltered: Landings, ping_files: Iterable[PingFile], options: ClassificationOptions
) -> ComplianceInput:
    """Read the reference tables, and wait for `ping_files`. `unfiltered` includes the excluded tickets."""
    if missing := [name for name in ("vessel", "date") if name not in unfiltered.tickets.columns]:
        remedy = f'Add it, or map it with --columns.{missing[0]} "YOUR HEADER"'
        raise InputError(f"Findings need each ticket's {missing[0]}, and the tickets have no such column", remedy)
    tickets = unfiltered.tickets.select(FILE, ROW, SET_ASIDE, "vessel", "date", fleet=unfiltered.get_column("_fleet"))
    tickets = tickets.filter(pl.col(SET_ASIDE).ne_missing(ExclusionReason.REPLACED.value))
    with track_task("Reading VMS and permits"):
        reference = read_reference_data(options if options.vms else replace(options, state_waters=()))
        files = list(ping_files)
    notes = [*reference.notes, *(note for _, file_notes in files for note in file_notes)]
    return ComplianceInput(tickets, reference, Pings.from_parts([pings for pings, _ in files]), notes)


def check_compliance(
    inputs: ComplianceInput, scored: Landings, classification: Classification, rules: ComplianceRules
) -> tuple[pl.DataFrame, FindingsSummary, list[str]]:
    """Return the finding columns for the `scored` tickets, their summary, and notes."""
    all_tickets, reference, pings, notes = inputs
    with track_task("Checking VMS and permits"):
        trips = reference.build_trips(all_tickets, rules).hstack(all_tickets[FILE, ROW])
        trips = scored.tickets[FILE, ROW].join(trips, [FILE, ROW], maintain_order="left")
        coverage = FeedCoverage(pings.list_hours(), pings.list_days)
        trips = findings.add_findings(add_vms_status(trips, pings, coverage, reference.inshore_area, rules))
    trips = trips.with_columns(classification.frame["likely_federal"])
    notes = [*notes, *reference.validate_matches(trips), *findings.validate_joins(trips, rules)]

    is_federal, is_violation = pl.col("likely_federal"), pl.col("finding").is_in(findings.VIOLATIONS)
    table = trips.select(
        finding=pl.when(is_federal).then("finding"),
        flagged=is_federal & is_violation,
        evidence=pl.when(is_federal).then(findings.format_evidence()),
        **({} if reference.register is None else {"vessel_name": "name", "length_m": "length_m"}),
    )
    odds = trips.select(scored.ports, table["flagged"], odds=pl.when(is_violation).then(classification.false_flag_odds))
    expected_by_port = odds.group_by("port").agg(pl.min_horizontal(pl.col("odds").sum(), pl.col("flagged").sum()))
    summary: FindingsSummary = {
        "findings": {name: int((table["finding"] == name).sum()) for name in findings.FINDINGS},
        "flagged": int(table["flagged"].sum()),
        "expected_false_findings": float(expected_by_port["odds"].sum()),
    }
    return table, summary, notes

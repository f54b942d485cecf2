"""The inputs of a compliance check other than tickets and pings."""

from dataclasses import dataclass

import polars as pl

from leadline.core.errors import InputError
from leadline.landings.analysis.compliance.findings import MIN_JOIN_SIZE
from leadline.landings.analysis.compliance.inshore_area import InshoreArea
from leadline.landings.analysis.compliance.permits import add_exemptions, add_permit_status
from leadline.landings.analysis.compliance.trips import infer_trips
from leadline.landings.options import ComplianceRules


@dataclass(frozen=True)
class ReferenceData:
    """The vessel list, permits, exemptions and state waters. An input that was not given is None."""

    register: pl.DataFrame | None
    permits: pl.DataFrame | None
    exemptions: pl.DataFrame | None
    inshore_area: InshoreArea | None
    notes: tuple[str, ...]

    def build_trips(self, tickets: pl.DataFrame, rules: ComplianceRules) -> pl.DataFrame:
        """Return the result of `infer_trips`, with each trip's permit status and exemptions."""
        trips = infer_trips(tickets, self.register, rules)
        return add_exemptions(add_permit_status(trips, self.permits, rules), self.exemptions)

    def validate_matches(self, trips: pl.DataFrame) -> list[str]:
        """Return notes on the vessels that have a ticket. Raise if most ids are null, or if no permit matches."""
        ticket_ids, notes = trips["ids"].explode().drop_nulls().unique().sort(), []
        if len(trips) >= MIN_JOIN_SIZE and (null_count := trips["vessel"].null_count()) > len(trips) / 2:
            problem = f"{null_count:,} of the {len(trips):,} tickets have no vessel or no date"
            raise InputError(problem, "Findings need both; check which columns were read for them")
        for name, periods in {"permits": self.permits, "exemptions": self.exemptions}.items():
            if periods is not None and len(ids := periods["id"].unique().sort()):
                match_count = ids.is_in(ticket_ids.implode()).sum()
                if name == "permits" and not match_count and min(len(ticket_ids), len(ids)) >= MIN_JOIN_SIZE:
                    problem = f"No vessel of the permits, such as {ids[0]}, matches a ticket's, such as {ticket_ids[0]}"
                    raise InputError(problem, "Use the same ids in both, or link them with --vessels")
                notes.append(f"{match_count:,} of the {len(ids):,} vessels with {name} have a ticket.")
        return notes

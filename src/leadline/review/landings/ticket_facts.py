"""The values of a ticket that a reviewer sees, and the comparison of two versions of them."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, FiniteFloat, StringConstraints

from leadline.landings.services import FINDINGS
from leadline.review.landings.models.tickets import Ticket

MATERIAL_CATCH_FRACTION = 0.05  # of the earlier total weight
_MATERIAL_FIELDS = ("date", "vessel", "port", "finding", "is_set_aside")
_COPIED_COLUMNS = ("date", "vessel", "port", "dealer", "revenue")
ROW_COLUMNS = (*_COPIED_COLUMNS, "catch", "p_federal", "stored_finding")
TICKET_FIELDS = (*_COPIED_COLUMNS, "catch", "p_federal", "finding", "likely_federal")

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]  # PostgreSQL rejects NUL


class TicketFacts(BaseModel, frozen=True):
    """Posted with a review form, and stored as JSON in `Review.closed_facts`, so the field names must not change."""

    date: datetime.date | None
    vessel: Text | None
    port: Text | None
    dealer: Text | None
    revenue: float | None
    catch: dict[Text, FiniteFloat]  # kg by species key
    finding: Text | None  # None unless the ticket is likely federal at its stored threshold
    is_set_aside: bool

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Build the facts from the `ROW_COLUMNS` of a snapshot row."""
        lines = (line.split("=") for line in row["catch"].split(";") if line)
        return cls(
            **{name: row[name] for name in _COPIED_COLUMNS},
            catch={species: round(float(kg), 1) for species, kg in lines},
            finding=row["stored_finding"],
            is_set_aside=row["p_federal"] is None,
        )

    @classmethod
    def from_ticket(cls, ticket: Ticket) -> Self:
        """Build the facts from the `TICKET_FIELDS` of `ticket`."""
        return cls.from_row(vars(ticket) | {"stored_finding": ticket.finding if ticket.likely_federal else None})

    @property
    def total_kg(self) -> float:
        return sum(self.catch.values())

    def differs_materially(self, earlier: "TicketFacts") -> bool:
        """Return whether the change since `earlier` could alter a review. Dealer and revenue never do."""
        if any(getattr(self, name) != getattr(earlier, name) for name in _MATERIAL_FIELDS):
            return True
        changed_kg = sum(abs(self.catch.get(key, 0) - earlier.catch.get(key, 0)) for key in self.catch | earlier.catch)
        return changed_kg > MATERIAL_CATCH_FRACTION * earlier.total_kg

    def describe_changes(self, earlier: "TicketFacts", species_names: Mapping[str, str]) -> str:
        """Return every difference from `earlier`, as `NAME from OLD to NEW` separated by semicolons."""
        keys = sorted(self.catch | earlier.catch)
        old, new = (facts._format_values(keys, species_names) for facts in (earlier, self))
        pairs = zip(old, new, strict=True)
        return "; ".join(f"{name} from {before} to {after}" for (name, before), (_, after) in pairs if before != after)

    def _format_values(self, species_keys: list[str], species_names: Mapping[str, str]) -> list[tuple[str, str]]:
        return [
            ("ticket", "set aside" if self.is_set_aside else "scored"),
            ("finding", FINDINGS.get(self.finding or "", "none")),
            *((name, str(getattr(self, name) or "none")) for name in ("date", "vessel", "port", "dealer")),
            ("total weight", f"{self.total_kg:,.1f} kg"),
            *((species_names.get(key, key), f"{self.catch.get(key, 0):,.1f} kg") for key in species_keys),
            ("revenue", "missing" if self.revenue is None else f"{self.revenue:,.2f}"),
        ]

"""Codes for the reasons and notes that are attached to tickets. `{}` marks a parameter.

The values are written to result tables and review databases, and later runs compare them. Never reword one.
"""

from enum import StrEnum

import polars as pl

NOTE_SEPARATOR = "; "


class ExclusionReason(StrEnum):
    """Why a ticket is set aside."""

    REPLACED = "replaced by the same ticket in a later file"
    UNDONE = "its import was undone"
    TRIBAL = "tribal landing"
    AQUACULTURE = "aquaculture"
    RESEARCH = "research catch"
    NO_DATE = "no landing date"
    INCOMPLETE_LINE = "a line has no species or no weight"
    INCONSISTENT_LINES = "its lines disagree on date, vessel, port or label"
    ZERO_WEIGHT = "nothing was landed"
    OTHER_GEAR = "gear is not {}"
    OTHER_SPECIES_GROUP = "{} is not the largest share"


class LabelIssue(StrEnum):
    """Why an observed ticket has no label."""

    MIXED_ZONES = "fished in both state and federal waters"
    NO_POSITION = "a haul has no position"
    OUTSIDE_ZONES = "a position is on land, or outside state and federal waters"
    AMBIGUOUS_NUMBER = "the observer's ticket number fits several tickets"


class PortNote(StrEnum):
    """Why a ticket's port prevents its classification. It is the first part of a `note`."""

    NO_PORT = "the ticket names no port"
    TOO_FEW_TICKETS = "thinly observed port: {} observed tickets, and {} are needed"
    NO_DISTANCE = "the port's distance to deep water is not known"
    NO_THRESHOLD = "too few observed state-waters tickets to set a threshold"


class CatchNote(StrEnum):
    """Why a ticket's catch prevents its classification. It is the last part of a `note`."""

    OUT_OF_RANGE = "catch unlike any observed: far more {} than on any observed ticket"
    RARE_SPECIES = "catch unlike any observed: mostly species that observers have hardly seen"
    NOVEL_MIX = "catch unlike any observed: no observed ticket has a similar mix"


def has_catch_note(notes: pl.Series) -> pl.Series:
    """Return whether the last part of each of `notes` is a `CatchNote`.

    >>> has_catch_note(pl.Series([f"{PortNote.NO_PORT}; {CatchNote.NOVEL_MIX}", "catch unlike", None])).to_list()
    [True, False, False]
    """
    patterns = "|".join(".*".join(map(pl.escape_regex, code.split("{}"))) for code in CatchNote)
    return notes.cast(pl.String).str.contains(f"(?s)(^|{NOTE_SEPARATOR})({patterns})$").fill_null(False)

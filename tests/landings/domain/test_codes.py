"""Review databases store these strings, so they must stay as release 0.1.0 wrote them."""

import polars as pl
import pytest

from leadline.landings.domain.codes import CatchNote, ExclusionReason, LabelIssue, PortNote, has_catch_note

RELEASED_STRINGS = {
    ExclusionReason: {
        "REPLACED": "replaced by the same ticket in a later file",
        "UNDONE": "its import was undone",
        "TRIBAL": "tribal landing",
        "AQUACULTURE": "aquaculture",
        "RESEARCH": "research catch",
        "NO_DATE": "no landing date",
        "INCOMPLETE_LINE": "a line has no species or no weight",
        "INCONSISTENT_LINES": "its lines disagree on date, vessel, port or label",
        "ZERO_WEIGHT": "nothing was landed",
        "OTHER_GEAR": "gear is not {}",
        "OTHER_SPECIES_GROUP": "{} is not the largest share",
    },
    LabelIssue: {
        "MIXED_ZONES": "fished in both state and federal waters",
        "NO_POSITION": "a haul has no position",
        "OUTSIDE_ZONES": "a position is on land, or outside state and federal waters",
        "AMBIGUOUS_NUMBER": "the observer's ticket number fits several tickets",
    },
    PortNote: {
        "NO_PORT": "the ticket names no port",
        "TOO_FEW_TICKETS": "thinly observed port: {} observed tickets, and {} are needed",
        "NO_DISTANCE": "the port's distance to deep water is not known",
        "NO_THRESHOLD": "too few observed state-waters tickets to set a threshold",
    },
    CatchNote: {
        "OUT_OF_RANGE": "catch unlike any observed: far more {} than on any observed ticket",
        "RARE_SPECIES": "catch unlike any observed: mostly species that observers have hardly seen",
        "NOVEL_MIX": "catch unlike any observed: no observed ticket has a similar mix",
    },
}


@pytest.mark.parametrize("codes", RELEASED_STRINGS)
def test_codes_each_value_equals_released_string(codes):
    assert {code.name: code.value for code in codes} == RELEASED_STRINGS[codes]


@pytest.mark.parametrize("catch_code", CatchNote)
@pytest.mark.parametrize("port_code", PortNote)
def test_has_catch_note_any_combination_matches_only_catch_notes(port_code, catch_code):
    port_note, catch_note = port_code.format(3, 30), catch_code.format("cod; ling (species)")
    notes = pl.Series([catch_note, f"{port_note}; {catch_note}", port_note, None], dtype=pl.String)
    assert has_catch_note(notes).to_list() == [True, True, False, False]

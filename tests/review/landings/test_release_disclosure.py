"""Solves for every sum or difference of the cells that the app exports, within and between releases.

The tests derive each cell's tickets from its label and their own history, and check them against its value.
"""

import random
from collections import defaultdict
from dataclasses import replace

import polars as pl
import pytest
from disclosure import Term, find_disclosed_terms
from review.helpers import sqlite_only
from review.landings.release_helpers import Flag, create_flags, get_total, publish_months, store_flags

from leadline.landings.services import FINDINGS, VIOLATIONS
from leadline.review.landings.models.reviews import OUTCOMES

pytestmark = sqlite_only
LABEL_GETTERS = {
    "Total": lambda flag: "All flags",
    "By finding": lambda flag: FINDINGS[flag.finding],
    "By review": lambda flag: OUTCOMES.get(flag.outcome, "Not closed"),
    "By port": lambda flag: flag.port,
    "By month": lambda flag: f"2024-{flag.month:02}",
}
VALUE_GETTERS = {"Flags": lambda flag: 1, "Landed, kg": lambda flag: flag.kg, "Revenue": lambda flag: flag.revenue}


def list_terms(flag_by_ticket, measure):
    get_value = VALUE_GETTERS[measure]
    return [Term(ticket, flag.vessel, flag.dealer, get_value(flag)) for ticket, flag in flag_by_ticket.items()]


class Reader:
    """Collects the published cells of each measure, as terms."""

    def __init__(self, client):
        self.client, self.cells, self.counted_tickets = client, defaultdict(list), set()

    def publish_flags(self, flags, first_month, last_month):
        store_flags(flags)
        if (release := publish_months(self.client, first_month, last_month)) is None:
            return None
        included = {
            ticket: flag
            for ticket, flag in enumerate(flags)
            if flag.is_flagged and first_month <= flag.month <= last_month and ticket not in self.counted_tickets
        }
        self.counted_tickets |= included.keys()
        for table, row, measure, value in release["table", "row", "measure", "value"].drop_nulls().rows():
            listed = set(release.filter(table=table)["row"])
            labels = {ticket: LABEL_GETTERS[table](flag) for ticket, flag in included.items()}
            tickets = [key for key, label in labels.items() if row == (label if label in listed else "All others")]
            terms = list_terms({ticket: included[ticket] for ticket in tickets}, measure)
            assert value == sum(term.value for term in terms), (table, row, measure)
            self.cells[measure].append(terms)
        return release

    def find_disclosed_terms(self):
        return set().union(*map(find_disclosed_terms, self.cells.values()))


def list_live_summary_cells(flags):
    """Return the weight cells of the control design: all current flags, with each table pooled on its own."""

    def is_publishable(group):
        return all(len({getattr(flag, name) for flag in group.values()} - {None}) >= 3 for name in ("vessel", "dealer"))

    cells = []
    for get_label in LABEL_GETTERS.values():
        groups, pooled = defaultdict(dict), {}
        for ticket, flag in enumerate(flags):
            if flag.is_flagged:
                groups[get_label(flag)][ticket] = flag
        published = sorted(filter(is_publishable, groups.values()), key=len)
        for group in groups.values():
            pooled |= {} if is_publishable(group) else group
        if pooled and not is_publishable(pooled):
            pooled |= published.pop(0)
        cells += [list_terms(group, "Landed, kg") for group in (*published, pooled)]
    assert not any(find_disclosed_terms([cell]) for cell in cells)  # each cell is safe on its own
    return cells


def test_releases_all_but_one_flag_of_a_finding_closed_discloses_nothing(clients):
    flags = create_flags(9, finding="no_permit", outcome="permit_renewed") + create_flags(6)
    flags[0].outcome = ""
    assert {term.ticket for term in find_disclosed_terms(list_live_summary_cells(flags))} == {0}
    release = (reader := Reader(clients["admin"])).publish_flags(flags, 1, 1)
    assert not reader.find_disclosed_terms()
    assert FINDINGS["no_permit"] in release["row"] and "Permit renewed" not in release["row"]


def test_releases_before_and_after_one_revision_disclose_nothing(clients):
    before = create_flags(5) + create_flags(4, month=2)
    after = [replace(before[0], kg=950), *before[1:]]
    live_cells = list_live_summary_cells(before) + list_live_summary_cells(after)
    assert {term.ticket for term in find_disclosed_terms(live_cells)} == {0}
    first_release = (reader := Reader(clients["admin"])).publish_flags(before, 1, 1)
    assert reader.publish_flags(after, 1, 2) is None
    assert publish_months(reader.client, 1, 1).equals(first_release)
    assert get_total(reader.publish_flags(after, 2, 2)) == 4 and not reader.find_disclosed_terms()


def test_releases_tickets_moved_to_next_period_are_counted_once(clients):
    flags = create_flags(7)
    (reader := Reader(clients["admin"])).publish_flags(flags[:4], 1, 1)
    moved = [replace(flag, month=2) for flag in flags]
    assert reader.publish_flags(moved[:5], 2, 2) is None  # it would be January plus one ticket
    assert get_total(reader.publish_flags(moved, 2, 2)) == 3 and not reader.find_disclosed_terms()


def generate_flag(generator, aliases):
    """Return a flag whose labels are correlated, so that cells of different tables often differ by a few tickets."""
    common_index, vessel, dealer = generator.randrange(3), generator.choice(list(aliases)), generator.randrange(7)

    def choose_value(values):
        return values[common_index] if generator.random() < 0.85 else generator.choice(values)

    flag = Flag(
        vessel=vessel,
        dealer=f"D{dealer}",
        month=generator.randrange(0, 12, 3) + choose_value([1, 2, 3]),
        port=choose_value(["AST", "NEW", "MOS", "BRG"]),
        finding=choose_value(list(VIOLATIONS)),
        outcome=choose_value(["", *OUTCOMES]),
        kg=generator.randint(1, 2000),
        revenue=generator.choices([generator.randint(1, 9000), 0, None], [90, 9, 1])[0],
        stored_vessel=generator.choice([vessel, aliases[vessel]]),
        stored_dealer=generator.choice([f"D{dealer}", f"D-{dealer}"]),
    )
    unknown_party = generator.choices([None, "vessel", "dealer"], [90, 5, 5])[0]
    return replace(flag, **{unknown_party: None, f"stored_{unknown_party}": None}) if unknown_party else flag


def change_flags(flags, generator, aliases):
    """Revise, move, reassign, review, withdraw or restore some flags, and add late ones."""
    for _ in range(generator.randint(1, 20)):
        other, ticket = generate_flag(generator, aliases), generator.randrange(len(flags))
        names = generator.choice([("kg", "revenue"), ("month",), ("vessel", "stored_vessel"), ("outcome",), ()])
        changes = {name: getattr(other, name) for name in names} or {"is_flagged": not flags[ticket].is_flagged}
        flags[ticket] = replace(flags[ticket], **changes)
    flags += [generate_flag(generator, aliases) for _ in range(generator.randrange(4))]


@pytest.mark.parametrize("seed", range(5))
def test_releases_random_history_discloses_nothing(clients, fishery, seed):
    aliases = dict(pl.read_csv(fishery / "vessels.csv", infer_schema=False)["vessel", "DOCNUM"].drop_nulls()[:8].rows())
    generator, reader, live_cells = random.Random(seed), Reader(clients["admin"]), []
    flags = [generate_flag(generator, aliases) for _ in range(90)]
    for first_month in generator.sample([1, 4, 7, 10], 4):
        assert reader.publish_flags(flags, first_month, first_month + 2) is not None
        live_cells += list_live_summary_cells([flag for flag in flags if (flag.month - 1) // 3 * 3 + 1 == first_month])
        change_flags(flags, generator, aliases)
        assert publish_months(reader.client, 1, 12) is None
    assert len(reader.cells["Flags"]) > 20 and not reader.find_disclosed_terms()
    assert find_disclosed_terms(live_cells)

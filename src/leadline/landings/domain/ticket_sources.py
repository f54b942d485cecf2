"""The sources of ticket copies, and the order that their file names imply."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from leadline.landings.options import RepeatedTickets

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH_NAME = rf"(?<![a-z])({'|'.join([*_MONTHS, 'sept', *(name[:3] for name in _MONTHS)])})(?![a-z])"
_YEAR, _MONTH, _DAY = r"((?:19|20)\d\d)", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"


class TicketSource(NamedTuple):
    """One table of ticket lines. A list of sources is sorted by `sort_key`."""

    name: str  # for messages
    position: int  # the index among the inputs of its run
    series: int  # shared by the successive versions of one file
    repeated_tickets: RepeatedTickets | None
    sequence: int = 0  # increases with the run that imported it
    relative_path: str = ""  # within its input directory
    is_new: bool = True  # only new sources are tested for split tickets

    @property
    def sort_key(self) -> tuple[int, int, "NameOrder", str]:
        return self.sequence, self.position, parse_name_order(self.relative_path), self.relative_path


class NameOrder(NamedTuple):
    """The numbers of a file name, with any date first. The two tuples differ if the date is ambiguous."""

    has_date: bool
    day_first: tuple[int, ...]
    month_first: tuple[int, ...]

    def is_after(self, other: "NameOrder") -> bool:
        """Return whether both names have a date or both only numbers, and this one is later in either reading."""
        is_comparable = self.has_date == other.has_date and bool(other.day_first)
        return is_comparable and self.day_first > other.day_first and self.month_first > other.month_first


def parse_name_order(relative_path: str) -> NameOrder:
    """Extract the date and the numbers of a path.

    >>> [parse_name_order(name).day_first for name in ("v10.csv", "20240705_v2.csv.bz2", "5 Jul 2024.csv", "fix.csv")]
    [(10,), (2024, 7, 5, 2), (2024, 7, 5), ()]
    """
    text = re.sub(r"(\.[a-z][a-z]\w*)+$", "", str(PurePosixPath(relative_path)).lower())
    text = re.sub(rf"(?<!\d){_YEAR}{_MONTH}{_DAY}?(?=\d{{4}}|\D|$)", r"\1-\2-\3-", text)
    text = re.sub(rf"(?<!\d)([0-3]\d)([0-3]\d){_YEAR}(?!\d)", r"\1-\2-\3", text)
    numbers = tuple(map(int, re.findall(r"\d+", text)))
    year = next((index for index, number in enumerate(numbers) if 1990 <= number < 2100), None)
    if month_name := re.search(_MONTH_NAME, text):
        month = [name[:3] for name in _MONTHS].index(month_name[1][:3]) + 1
        if year is not None:
            key = (numbers[year], month, *numbers[:year], *numbers[year + 1 :])
            return NameOrder(True, key, key)
        if not numbers:  # December may precede January, so a month alone implies no order
            return NameOrder(False, (), ())
    if year is None:
        return NameOrder(False, numbers, numbers)
    before, after = numbers[:year], numbers[year + 1 :]
    if len(before) == 2 and min(before) <= 12 and max(before) <= 31:
        readings = [(numbers[year], *pair, *after) for pair in (before[::-1], before) if pair[0] <= 12]
        return NameOrder(True, readings[0], readings[-1])
    key = (numbers[year], *before, *after)
    return NameOrder(True, key, key)

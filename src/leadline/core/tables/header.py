"""Detection of the header among the first rows of a table."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from leadline.core.options import ReadOptions
from leadline.core.tables.limits import MAX_COLUMNS
from leadline.core.tables.schema import Schema

HEADER_SEARCH_ROWS = 50
HeaderScorer = Callable[[Sequence[str]], int]  # counts the schema columns that a candidate header row matches


class HeaderCandidate(NamedTuple):
    match_count: int
    non_empty_count: int
    row_index: int
    cells: list[str]


def build_header_scorer(schemas: Sequence[Schema], options: ReadOptions) -> HeaderScorer:
    return lambda row: max(len(schema.match_header(row, options.columns)) for schema in schemas)


def find_header(rows: Iterable[Sequence[Any]], score_header: HeaderScorer) -> HeaderCandidate:
    """Return the first row with the most matched columns and, among those, the most non-empty cells."""
    texts = ([(cell or "").strip() for cell in row[: MAX_COLUMNS + 1]] for row in islice(rows, HEADER_SEARCH_ROWS))
    candidates = (HeaderCandidate(score_header(row), sum(map(bool, row)), i, row) for i, row in enumerate(texts))
    return max(candidates, key=lambda candidate: candidate[:2], default=HeaderCandidate(0, 0, 0, []))

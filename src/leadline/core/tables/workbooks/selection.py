"""Selection of the one sheet to read. If another sheet may hold rows of the same table, the workbook is rejected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables.header import HEADER_SEARCH_ROWS, HeaderCandidate, build_header_scorer, find_header
from leadline.core.tables.schema import Schema

_MIN_COMPARABLE_WIDTH = 3


@dataclass(frozen=True)
class Sheet:
    title: str
    header: HeaderCandidate
    rows: pl.DataFrame  # below the header

    @property
    def has_rows(self) -> bool:
        return any(series.count() for series in self.rows)


def select_sheet(
    frames: Mapping[str, pl.DataFrame], name: str, schemas: Sequence[Schema], options: ReadOptions
) -> tuple[Sheet, tuple[str, ...]]:
    """Return the sheet whose header matches most columns, and a note that names the other sheets with rows."""
    score_header, sheets = build_header_scorer(schemas, options), []
    for title, frame in frames.items():
        header = find_header(frame.head(HEADER_SEARCH_ROWS).iter_rows(), score_header)
        sheets.append(Sheet(title, header, frame.slice(header.row_index + 1)))
    best = max(sheets, key=lambda sheet: (sheet.header.match_count, sheet.has_rows))
    schema = max(schemas, key=lambda schema: len(schema.match_header(best.header.cells, options.columns)))
    others = [sheet for sheet in sheets if sheet is not best]
    similar_titles = [
        sheet.title
        for sheet in others
        if (sheet.has_rows and _has_similar_header(sheet, best, schema, options))
        or _has_similar_rows(frames[sheet.title], best)
    ]
    if similar_titles:
        problem = f"the sheets {[best.title, *similar_titles]} may each hold {schema.description}"
        remedy = f'Combine them in one sheet, or choose one, as in --sheet "{PurePath(name).name}:{best.title}"'
        raise InputError(problem, remedy, file=name)
    unread_titles = [sheet.title for sheet in others if sheet.has_rows]
    return best, (f"{name}: read the sheet {best.title!r}, and not {unread_titles}.",) if unread_titles else ()


def _has_similar_header(sheet: Sheet, best: Sheet, schema: Schema, options: ReadOptions) -> bool:
    """Test whether `sheet` has the key columns, or most of the matched or of all the columns of `best`."""
    matches = schema.match_header(sheet.header.cells, options.columns)
    required_names = {column.name for column in schema.columns if column.required}
    has_id = any(match.column.kind == "id" for match in matches.values())
    has_key_columns = required_names <= matches.keys() if required_names else has_id
    shared_header_count = len(set(filter(None, sheet.header.cells)) & set(best.header.cells))
    return (
        (has_key_columns and len(matches) >= 2)
        or 2 * len(matches) > best.header.match_count
        or 2 * shared_header_count > best.header.non_empty_count
    )


def _has_similar_rows(frame: pl.DataFrame, best: Sheet) -> bool:
    """Test whether `frame` continues `best` with no header, or with an unrecognised one."""
    if frame.width != best.rows.width or frame.width < _MIN_COMPARABLE_WIDTH:
        return False
    return any(any(layout) for layout in _get_row_layouts(frame) & _get_row_layouts(best.rows))


def _get_row_layouts(frame: pl.DataFrame) -> set[tuple[bool | None, ...]]:
    """For each of the first rows, return which cells are empty, and which start with a number or a date."""
    rows = frame.head(HEADER_SEARCH_ROWS).iter_rows()
    return {tuple(cell.lstrip("-")[:1].isdigit() if cell else None for cell in row) for row in rows}

"""The result of scanning a workbook before it is loaded: each sheet's extent, and its cells with no usable value.

fastexcel allocates a sheet's whole bounding rectangle, and returns null for errors and uncomputed formulas.
"""

from dataclasses import dataclass, field

from leadline.core.errors import InputError
from leadline.core.tables import limits

UNCOMPUTED_FORMULA = "#UNCOMPUTED_FORMULA!"  # the error text of a formula with no stored result


@dataclass
class SheetScan:
    title: str
    row_count: int = 0
    column_count: int = 0
    error_cells: list[tuple[int, int, str]] = field(default_factory=list)  # row index, column index, error text


class WorkbookScan:
    """The sheets scanned so far. The scanner of each format adds them in the workbook's order."""

    def __init__(self, file: str, file_size: int) -> None:
        self.file, self.sheets = file, list[SheetScan]()
        self._file_size, self._text_size = file_size, 0
        self._max_cell_count, self._cell_count = limits.compute_workbook_cell_limit(file_size), 0

    def add_sheet(self, title: str) -> SheetScan:
        self.sheets.append(SheetScan(title))
        return self.sheets[-1]

    def add_repeated_text(self, size: int) -> None:
        """Count text that is stored once and loaded into each of many cells, and raise if it is over the limit."""
        self._text_size += size
        limits.check_size(self.file, self._text_size, self._file_size)

    def extend_sheet(self, row_count: int, column_count: int) -> None:
        """Extend the last sheet to at least this size, and raise if the workbook is then over a limit."""
        sheet = self.sheets[-1]
        self._cell_count -= sheet.row_count * sheet.column_count
        sheet.row_count, sheet.column_count = max(sheet.row_count, row_count), max(sheet.column_count, column_count)
        self._cell_count += sheet.row_count * sheet.column_count
        if self._cell_count > self._max_cell_count:
            extent = f"{format_column_letters(sheet.column_count)}{sheet.row_count}"
            problem = f"the sheet {sheet.title!r} has values out to {extent}, so the workbook is over the limit"
            remedy = "Clear any cells far from the table, or save the table as CSV"
            raise InputError(f"{problem} of {self._max_cell_count:,} cells", remedy, file=self.file)
        limits.check_shape(self.file, 1, sheet.column_count)


def format_column_letters(column_number: int) -> str:
    """
    >>> format_column_letters(28)
    'AB'
    """
    quotient, remainder = divmod(column_number - 1, 26)
    return format_column_letters(quotient) + chr(65 + remainder) if column_number > 0 else ""


def parse_column_letters(letters: str) -> int:
    """
    >>> parse_column_letters("AB")
    28
    """
    return parse_column_letters(letters[:-1]) * 26 + ord(letters[-1]) - 64 if letters else 0

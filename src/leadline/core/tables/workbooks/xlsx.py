"""Scanning of XLSX workbooks. Worksheets are searched with regular expressions, which is faster than parsing."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

import polars as pl

from leadline.core.tables.workbooks.scan import (
    UNCOMPUTED_FORMULA,
    SheetScan,
    WorkbookScan,
    format_column_letters,
    parse_column_letters,
)

BYTES_PER_BLOCK = 4 * 1024**2
_TAIL_LENGTH = 4096
_MAX_UNCOUNTED_STRING_SIZE = 256
# A canonical cell starts as <c r="A1", with no namespace prefix. The patterns below assume that form.
_NON_CANONICAL_PATTERN = r'<row/?>|:row>|:c[ >\t\r\n]|<c(?:[>/\t\r\n]| (?:[^r]|r[^=]|r=[^"]|r="[A-Z]*[0-9]*[^A-Z0-9"]))'
_ERROR_OR_FORMULA_PATTERN = 't="e"|<f[ >/]'
_HAS_CONTENT = r"(?:[^>]*[^/>])?>\s*<[^/]"  # a cell that has only formatting is not loaded
_FORMULA = r"[^>]*>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)\s*"
_EMPTY_VALUE = r"<v\s*/>|<v></v>"
_ERROR_CELL = r'[^>]* t="e"(?:[^>]*[^/>])?>(?s:.*?)</c>'
_TAG_PATTERN = re.compile(r"<(/?)(?:[^<>\s:]+:)?(row|c|f|v)\b([^>]*)>")
_REFERENCE_PATTERN = re.compile(r'\sr\s*=\s*"([A-Za-z]*)([0-9]+)"')


def scan_xlsx(archive: zipfile.ZipFile, scan: WorkbookScan) -> None:
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    workbook, relationships = (
        ElementTree.fromstring(archive.read(members[name]))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    targets = {element.get("Id"): element.get("Target", "").lower() for element in relationships}
    # Libraries that cannot compute formulas store 0 as the result, and request a calculation on opening.
    has_placeholders = any(item.get("fullCalcOnLoad") in ("1", "true") for item in workbook.iterfind("{*}calcPr"))
    string_sizes = _measure_shared_strings(archive, members.get("xl/sharedstrings.xml"))
    for element in workbook.iterfind(".//{*}sheet"):
        scan.add_sheet(element.get("name", ""))
        target = targets[next((value for key, value in element.items() if key.endswith("}id")), None)]
        member = archive.getinfo(members["xl/" + target.lstrip("/").removeprefix("xl/")])
        scan.add_repeated_text(member.file_size)  # many sheets can refer to one member
        with archive.open(member) as stream:
            _scan_sheet(stream, scan, string_sizes, has_placeholders)


def _scan_sheet(stream: IO[bytes], scan: WorkbookScan, string_sizes: pl.Series, has_placeholders: bool) -> None:
    sheet, canonicaliser = scan.sheets[-1], _CellCanonicaliser()
    has_long_strings = (string_sizes > _MAX_UNCOUNTED_STRING_SIZE).any()
    for block in _read_blocks(stream, b"row>"):
        if len(block) > _TAIL_LENGTH:  # so that few cells of the block are beyond the extent
            _measure_extent(pl.Series([block[block.rfind(b"<", 0, -_TAIL_LENGTH) + 1 :]]).cast(pl.String), scan)
        xml = pl.Series([block]).cast(pl.String)
        patterns = (_NON_CANONICAL_PATTERN, _ERROR_OR_FORMULA_PATTERN, _build_outlying_pattern(sheet))
        if xml.str.contains("|".join(patterns)).item():  # most blocks need only this pass
            xml = canonicaliser.rewrite_block(xml)
            _measure_extent(xml, scan)
            sheet.error_cells += _find_error_cells(xml, has_placeholders)
        canonicaliser.row_number = max(canonicaliser.row_number, sheet.row_count)
        if has_long_strings:
            cells = xml.str.extract_all(r't="s"[^>]*>\s*<v>[0-9]+').item()
            scan.add_repeated_text(int(string_sizes.gather(cells.str.extract("[0-9]+$", 0).cast(pl.Int64)).sum()))


def _measure_shared_strings(archive: zipfile.ZipFile, member: str | None) -> pl.Series:
    """Return the size of each shared string, including its markup."""
    sizes = [pl.Series(dtype=pl.Int64)]
    if member:
        with archive.open(member) as stream:
            for block in _read_blocks(stream, b"</si>"):
                xml = pl.Series([block]).cast(pl.String)
                strings = xml.str.extract_all("(?s)<(?:[A-Za-z0-9]+:)?si(?: */>|>.*?[/:]si>)").item()
                sizes.append(strings.str.len_bytes().cast(pl.Int64))
    return pl.concat(sizes)


def _read_blocks(stream: IO[bytes], terminator: bytes) -> Iterator[bytes]:
    """Yield blocks that end with `terminator`, and then the remainder."""
    pending: list[bytes] = []
    while block := stream.read(BYTES_PER_BLOCK):
        head, found_terminator, tail = block.rpartition(terminator)
        if found_terminator:
            yield b"".join([*pending, head, terminator])
            pending = []
        pending.append(tail)
    yield b"".join(pending)


class _CellCanonicaliser:
    """Rewrites one sheet's cells in canonical form. A row or cell with no reference follows the previous one."""

    def __init__(self) -> None:
        self.row_number = self._column_number = 0

    def rewrite_block(self, xml: pl.Series) -> pl.Series:
        is_canonical = not xml.str.contains(_NON_CANONICAL_PATTERN).item()
        return xml if is_canonical else pl.Series([_TAG_PATTERN.sub(self._rewrite_tag, xml.item())])

    def _rewrite_tag(self, match: re.Match[str]) -> str:
        slash, tag, attributes = match[1], match[2], match[3].replace("'", '"')
        reference = _REFERENCE_PATTERN.search(attributes)
        if tag == "row" and not slash:
            self.row_number, self._column_number = int(reference[2]) if reference else self.row_number + 1, 0
        elif tag == "c" and not slash:
            self._column_number = parse_column_letters(reference[1].upper()) if reference else self._column_number + 1
            row_number = reference[2] if reference else self.row_number
            attributes = f' r="{format_column_letters(self._column_number)}{row_number}"{attributes}'
        return f"<{slash}{tag}{attributes}>"


def _measure_extent(xml: pl.Series, scan: WorkbookScan) -> None:
    """Extend the sheet to the cells beyond its current extent. The declared <dimension> can be wrong or absent."""
    if len(cells := _find_cells(xml, _build_outlying_pattern(scan.sheets[-1]))):
        scan.extend_sheet(*cells.select(pl.col("row", "column").max() + 1).row(0))


def _build_outlying_pattern(sheet: SheetScan) -> str:
    later_column = _build_greater_pattern(format_column_letters(sheet.column_count), "A", "Z")
    later_row = _build_greater_pattern(str(sheet.row_count), "0", "9")
    return f'<c r="(?:(?:{later_column})[0-9]+|[A-Z]+(?:{later_row}))"{_HAS_CONTENT}'


def _build_greater_pattern(numeral: str, first_digit: str, last_digit: str) -> str:
    """Return a pattern for the numerals that are longer than `numeral`, or as long and greater.

    >>> _build_greater_pattern("49", "0", "9")
    '[0-9]{3,}|[5-9][0-9]{1}'
    """
    digit_class = f"[{first_digit}-{last_digit}]"
    greater_numerals = (
        f"{numeral[:index]}[{chr(ord(digit) + 1)}-{last_digit}]{digit_class}{{{len(numeral) - index - 1}}}"
        for index, digit in enumerate(numeral)
        if digit != last_digit
    )
    return "|".join([f"{digit_class}{{{len(numeral) + 1},}}", *greater_numerals])


def _find_error_cells(xml: pl.Series, has_placeholders: bool) -> list[tuple[int, int, str]]:
    if not xml.str.contains(_ERROR_OR_FORMULA_PATTERN).item():
        return []
    no_result = _EMPTY_VALUE + ("|<v>0</v>" if has_placeholders else "")
    cells = _find_cells(xml, rf'<c r="(?:{_ERROR_CELL}|{_FORMULA}(?:{no_result})?\s*</c>)')
    if not has_placeholders:  # the computed result of a formula can be the empty string
        cells = cells.filter(~pl.col("xml").str.contains(f'(?s)t="str".*(?:{_EMPTY_VALUE})'))
    text = pl.col("xml").str.extract("<v>(#[^<]*)</v>").fill_null(UNCOMPUTED_FORMULA)
    return cells.select("row", "column", text).rows()


def _find_cells(xml: pl.Series, pattern: str) -> pl.DataFrame:
    """Return the `row` index, `column` index and `xml` of the cells that match `pattern`."""
    cells = xml.str.extract_all(pattern).item()
    letters, digits = cells.str.extract_groups('^<c r="([A-Z]+)([0-9]+)').struct.unnest()
    indices = {value: parse_column_letters(value) - 1 for value in letters.unique().drop_nulls()}
    columns = letters.replace_strict(indices, default=None, return_dtype=pl.Int64)
    return pl.DataFrame({"row": digits.cast(pl.Int64) - 1, "column": columns, "xml": cells}).drop_nulls()

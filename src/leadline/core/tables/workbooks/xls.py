"""Scanning of XLS workbooks, which are BIFF records ([MS-XLS]) in a compound file ([MS-CFB])."""

import struct
from collections.abc import Iterator, Sequence

from leadline.core.tables.workbooks.scan import WorkbookScan

SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_FORMULA, _EOF, _BOUNDSHEET, _MULRK, _BOOLERR = 0x06, 0x0A, 0x85, 0xBD, 0x205
_CELL_RECORDS = {_FORMULA, _MULRK, _BOOLERR, 0xD6, 0xFD, 0x203, 0x204, 0x27E}
_ERROR_TEXTS = {0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!"}
_MIN_REGULAR_STREAM_SIZE, _MINI_SECTOR_SIZE, _DIRECTORY_ENTRY_SIZE = 4096, 64, 128


def scan_xls(data: bytes, scan: WorkbookScan) -> None:
    stream = _read_workbook_stream(data)
    for record_type, record in _iterate_records(stream, 0):
        if record_type == _BOUNDSHEET:
            is_unicode, start = record[7] == 1, 8 if record[7] <= 1 else 7  # before BIFF8 there is no flag byte
            scan.add_sheet(record[start:].decode("utf-16-le" if is_unicode else "latin-1"))
            _scan_sheet(stream, int.from_bytes(record[:4], "little"), scan)


def _scan_sheet(stream: bytes, offset: int, scan: WorkbookScan) -> None:
    sheet = scan.sheets[-1]
    for record_type, record in _iterate_records(stream, offset):
        if record_type not in _CELL_RECORDS:
            continue
        row, column = struct.unpack_from("<HH", record)
        if record_type == _MULRK:
            column = int.from_bytes(record[-2:], "little")
        elif record_type == _BOOLERR and record[7]:
            sheet.error_cells.append((row, column, _ERROR_TEXTS.get(record[6], "#N/A")))
        elif record_type == _FORMULA and record[6] == 2 and record[12:14] == b"\xff\xff":
            sheet.error_cells.append((row, column, _ERROR_TEXTS.get(record[8], "#N/A")))
        if row >= sheet.row_count or column >= sheet.column_count:
            scan.extend_sheet(row + 1, column + 1)


def _iterate_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and contents of the records from `offset` to the next EOF record."""
    while offset < len(stream):
        record_type, size = struct.unpack_from("<HH", stream, offset)
        if record_type == _EOF:
            return
        offset += 4 + size
        yield record_type, stream[offset - size : offset]


def _read_workbook_stream(data: bytes) -> bytes:
    sector_shift, directory_start, mini_table_start, index_sector = struct.unpack_from("<30xH16xi8xi4xi", data)
    sectors = _split_sectors(data, 1 << sector_shift)[1:]
    table_sectors = _unpack_indices(data[76:512])
    while index_sector >= 0 and len(table_sectors) <= len(sectors):
        *indices, index_sector = _unpack_indices(sectors[index_sector])
        table_sectors += indices
    table = _unpack_indices(b"".join(sectors[index] for index in table_sectors if index >= 0))
    entries = _split_sectors(_read_chain(sectors, table, directory_start), _DIRECTORY_ENTRY_SIZE)
    locations = {entry[:64].split(b"\0\0")[0][::2].lower(): struct.unpack_from("<iI", entry, 116) for entry in entries}
    start, size = locations.get(b"workbook") or locations[b"book"]
    if size < _MIN_REGULAR_STREAM_SIZE:
        mini_stream = _read_chain(sectors, table, struct.unpack_from("<i", entries[0], 116)[0])
        table = _unpack_indices(_read_chain(sectors, table, mini_table_start))
        sectors = _split_sectors(mini_stream, _MINI_SECTOR_SIZE)
    return _read_chain(sectors, table, start)[:size]


def _read_chain(sectors: Sequence[bytes], next_indices: Sequence[int], index: int) -> bytes:
    chain: list[bytes] = []
    while index >= 0 and len(chain) < len(sectors):  # a corrupt chain can be a cycle
        chain.append(sectors[index])
        index = next_indices[index]
    return b"".join(chain)


def _split_sectors(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _unpack_indices(data: bytes) -> list[int]:
    return [index for (index,) in struct.iter_unpack("<i", data)]

"""Size limits on tables, checked before a parser allocates memory for them."""

from itertools import accumulate

import polars as pl

from leadline.core.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_COMPRESSION_RATIO = 500  # real tables compress by a factor of 10 to 100
RATIO_EXEMPT_BYTES = 256 * 1024**2  # up to this decompressed size, any ratio is allowed
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
MAX_WORKBOOK_CELLS = 200_000_000  # in the bounding rectangles of all sheets; an empty cell takes 48 bytes too
MAX_CELLS_PER_WORKBOOK_BYTE = 20  # a cell with a value takes about 4 bytes of the file
DENSITY_EXEMPT_CELLS = 20_000_000  # up to this count, a workbook of any size is allowed
MAX_JSON_DEPTH = 32

_NON_BRACKET_BYTES = bytes(set(range(256)) - set(b"{}[]\n"))


def check_size(file: object, size: int, compressed_size: int | None = None) -> None:
    if size > MAX_BYTES:
        problem = f"is over the limit of {MAX_BYTES / 1024**3:g} GiB uncompressed"
        raise InputError(problem, "Split it into several files", file=file)
    check_compression_ratio(file, size, compressed_size or size)


def check_compression_ratio(file: object, size: int, compressed_size: int) -> None:
    if size > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        problem = f"is over the limit of decompressing to {MAX_COMPRESSION_RATIO} times its size"
        raise InputError(problem, "If it is a valid table, decompress it first", file=file)


def check_shape(file: object, row_count: int, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(f"is over the limit of {MAX_COLUMNS:,} columns", "Remove the unused columns", file=file)
    if row_count * column_count > MAX_CELLS:
        problem = f"has {row_count:,} rows of {column_count:,} columns, and is over the limit of {MAX_CELLS:,} cells"
        raise InputError(problem, "Split it into several files", file=file)


def check_json_lines(file: object, data: bytes) -> None:
    rows = data.translate(None, _NON_BRACKET_BYTES).split(b"\n")
    for brackets in {row for row in rows if len(row) > MAX_JSON_DEPTH}:
        if max(accumulate(1 if bracket in b"{[" else -1 for bracket in brackets)) > MAX_JSON_DEPTH:
            problem = f"is over the limit of {MAX_JSON_DEPTH} levels of nesting"
            raise InputError(problem, "Use one value per cell", file=file, row=rows.index(brackets) + 1)
    keys = pl.Series([data]).cast(pl.String).str.extract_all(r'"[^"\n]*"\s*:').explode()
    check_shape(file, len(rows), keys.n_unique())


def compute_workbook_cell_limit(file_size: int) -> int:
    return min(MAX_WORKBOOK_CELLS, max(DENSITY_EXEMPT_CELLS, MAX_CELLS_PER_WORKBOOK_BYTE * file_size))

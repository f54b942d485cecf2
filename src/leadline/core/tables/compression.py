"""Reading of plain and compressed files, within the size limits."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, cast

import polars as pl

from leadline.core.errors import InputError
from leadline.core.tables.limits import check_compression_ratio, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODECS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
_DECOMPRESSION_ERRORS = (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)
_PARSER_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error)


@contextmanager
def translate_read_errors(file: object, *other_errors: type[Exception]) -> Iterator[None]:
    """Convert I/O, decompression and parser errors, and `other_errors`, to InputError."""
    error_types: tuple[type[BaseException], ...] = (OSError, *_DECOMPRESSION_ERRORS, *_PARSER_ERRORS, *other_errors)
    try:
        yield
    except error_types as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot be read ({cause})", "Check its extension, or export it again", file=file) from None


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError("is a directory, not a file" if path.is_dir() else "no such file", "Check the path", file=path)


def read_decompressed(path: Path) -> tuple[bytes, str]:
    """Return the decompressed contents of a file, and the suffix of their format."""
    require_file(path)
    check_size(path, path.stat().st_size)
    with translate_read_errors(path):
        if (suffix := path.suffix.lower()) not in (".zip", *CODECS):
            return path.read_bytes(), suffix
        with open_decompressed(path, _get_only_member(path) if suffix == ".zip" else None) as (stream, inner_suffix):
            return read_stream(stream, path), inner_suffix


@contextmanager
def open_decompressed(path: Path, member: str | None) -> Iterator[tuple[IO[bytes], str]]:
    """Yield a decompressed stream of a file, or of one `member` of a zip archive, and the suffix of its format."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        file, name, start = stream, PurePath(member or path.name), 0
        if member is not None:
            archive = stack.enter_context(zipfile.ZipFile(stream))
            stream, start = stack.enter_context(archive.open(member)), archive.getinfo(member).header_offset
        if name.suffix.lower() in CODECS:
            stream, name = stack.enter_context(CODECS[name.suffix.lower()](stream, "rb")), PurePath(name.stem)
        if stream is not file:
            checked = _CheckedStream(stream, lambda size: check_compression_ratio(path, size, file.tell() - start))
            stream = cast(IO[bytes], checked)
        yield stream, name.suffix.lower()


class _CheckedStream(io.BufferedIOBase):
    """A stream that calls `check_position` with its position after each read."""

    def __init__(self, stream: IO[bytes], check_position: Callable[[int], None]) -> None:
        self._stream, self._check_position = stream, check_position

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def read(self, size: int | None = -1) -> bytes:
        data = self._stream.read(-1 if size is None else size)
        self._check_position(self._stream.tell())
        return data

    read1 = read


def read_stream(stream: IO[bytes], path: Path) -> bytes:
    """Read `stream` to its end, and raise as soon as the size limit is exceeded."""
    blocks, size = [], 0
    while block := stream.read(1 << 24):
        check_size(path, size := size + len(block))
        blocks.append(block)
    return b"".join(blocks)


def list_members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]


def _get_only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        if len(members := list_members(archive)) != 1:
            raise InputError(f"contains {len(members)} files", "Unzip it and name the tables to read", file=path)
        check_size(path, archive.getinfo(members[0]).file_size)
    return members[0]

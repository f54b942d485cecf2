"""Strict decoding of text to UTF-8, for whole and streamed files."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

import charset_normalizer
import numpy as np
import polars as pl

from leadline.core.errors import InputError
from leadline.core.options import get_file_values

BYTES_PER_BLOCK = 1024**2
_MAX_WORD_LENGTH = 1 << 16
_ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Nearly any bytes are valid cp1252, so a strict decoder cannot reject other encodings. Their text looks like this.
_MOJIBAKE_PATTERN = "|".join(
    [
        "[¡-ÿ]{4}",  # cp1251, GBK, cp949
        "(?:^|[^A-Za-z¡-ÿ])[¡-ÿ]{2,3}(?:$|[^A-Za-z¡-ÿ])",  # a short word in those
        r"(?:[[^\x00-\xa0]--[À-ÿ]][^\x00-?\xa0nN…•\u2013—]){2}",  # cp932, Big5: a symbol as every other character
        "[ÂÃ][¡-¿\u2018-\u201a€‰]|â€",  # UTF-8
    ]
)
_REMEDY = "Set its encoding, as in --encoding cp1252, cp1251 or gbk, or save it as CSV UTF-8"


def open_utf8(stream: IO[bytes], name: str, encoding_option: str | None) -> io.BufferedReader:
    """Return a stream of the text of `stream` in UTF-8. Reading raises InputError at text that cannot be decoded."""
    return io.BufferedReader(_BlockStream(decode_blocks(stream, name, encoding_option)))


def decode_blocks(stream: IO[bytes], name: str, encoding_option: str | None) -> Iterator[bytes]:
    """Yield the text of `stream` in UTF-8, with no byte-order mark.

    The encoding is that of the byte-order mark, or `encoding_option`, or the one detected in the first block that
    is not ASCII.
    """
    file_encodings, general_encodings = get_file_values(encoding_option, name)
    block = _read_block(stream)
    bom_encodings = [encoding for bom, encoding in _ENCODING_BY_BOM.items() if block.startswith(bom)]
    encoding = next(iter(bom_encodings + file_encodings + general_encodings), None)
    if encoding is None and b"\0" in block[:2]:
        remedy = "If it is UTF-16 with no byte-order mark, set --encoding utf-16-le or --encoding utf-16-be"
        raise InputError("starts with a null byte", remedy, file=name)
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    needs_detection, is_detected_cp1252, line_number = not (bom_encodings or file_encodings), False, 1
    while block:
        next_block = _read_block(stream)
        if needs_detection and not block.isascii():
            needs_detection, detected = False, _detect_encoding(block)
            if encoding is None:
                encoding, is_detected_cp1252 = detected or "cp1252", detected != "utf_8"
                decoder = codecs.getincrementaldecoder(encoding)()
            elif detected == "utf_8" and not codecs.lookup(encoding).name.startswith("utf"):
                remedy = "Name the file that an encoding applies to, as in --encoding tickets.csv:gbk"
                raise InputError(f"is valid UTF-8, but --encoding is {encoding}", remedy, file=name)
        if decoder:
            try:
                text = decoder.decode(block, final=not next_block)
                block = block if encoding == "utf_8" else text.encode()
            except UnicodeError as error:
                raise _describe_decoding_error(error, name, str(encoding), line_number) from None
            if is_detected_cp1252 and len(text) < len(block):
                _reject_mojibake(text, name, line_number)
        yield block
        line_number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # faster than bytes.count
        block = next_block


def _read_block(stream: IO[bytes]) -> bytes:
    """Read a block that ends between words, and so between characters."""
    parts = [stream.read(BYTES_PER_BLOCK)]
    while parts[-1][-1:] >= b"@" and len(parts) < _MAX_WORD_LENGTH:
        parts.append(stream.read(1))
    return b"".join(parts)


def _detect_encoding(block: bytes) -> str | None:
    """`chunk_size=0` disables the library's language statistics, which assume prose and misjudge short names."""
    match = charset_normalizer.from_bytes(
        block, steps=1, chunk_size=0, cp_isolation=["utf_8", "cp1252"], preemptive_behaviour=False
    ).best()
    return match.encoding if match else None


def _describe_decoding_error(error: UnicodeError, name: str, encoding: str, line_number: int) -> InputError:
    if not isinstance(error, UnicodeDecodeError):
        return InputError(f"is not text in {encoding} ({error})", _REMEDY, file=name)
    value, row = error.object[error.start : error.end], line_number + error.object.count(b"\n", 0, error.start)
    problem = f"is not text in {codecs.lookup(encoding).name}, in which 0x{value.hex()} is invalid"
    return InputError(problem, _REMEDY, file=name, row=row)


def _reject_mojibake(text: str, name: str, line_number: int) -> None:
    match = pl.Series([text]).str.extract(_MOJIBAKE_PATTERN, 0).item()
    if match:
        row = line_number + text.count("\n", 0, text.index(match) + 1)
        problem = f"is not UTF-8, and in cp1252 it has the unlikely text {match.strip()!r}"
        raise InputError(problem, _REMEDY, file=name, row=row)


class _BlockStream(io.RawIOBase):
    """A stream of the concatenated `blocks`."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._pending = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        pending = self._pending or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(pending))
        buffer[:size], self._pending = pending[:size], pending[size:]
        return size

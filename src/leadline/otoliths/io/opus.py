"""The Bruker OPUS format: a header, a directory of blocks, and blocks of parameters or data points."""

import os
import struct
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from leadline.core.errors import InputError
from leadline.core.typing import Floats

MAGIC_NUMBER = b"\n\n\xfe\xfe"
MAX_FILE_BYTES = 64 * 1024**2
# A block's type is a set of bit fields. The status block of a spectrum has the spectrum's type plus STATUS_BIT.
INSTRUMENT_BLOCK, _SAMPLE_BLOCK, ABSORBANCE_BLOCK, STATUS_BIT = 0x20, 0xA0, 0x100F, 0x10
_CONTENT_MASK, _TYPE_MASK = 0x7FFFC, 0x3FFFFF
_LAYOUT_MASK, _COMPACT_LAYOUT, _SERIES_LAYOUTS = 7 << 19, 4 << 19, (2 << 19, 5 << 19)
_MAX_BLOCK_COUNT, _MAX_STATUS_COUNT, _MAX_PARAMETER_COUNT = 10_000, 100, 1000
_PARAMETER_HEADER, _NUMBER_FORMATS = struct.Struct("<3sx2H"), (struct.Struct("<i"), struct.Struct("<d"))
_STATUS_KEYS = frozenset(b"DPF NPT FXV LXV CSF MXY MNY DXU DAT".split())
_TO_WAVENUMBERS: dict[str, Callable[[Floats], Floats]] = {"WN": lambda x: x, "MI": lambda x: 10_000 / x, "LGW": np.exp}
_MAX_WAVENUMBER = 100_000  # beyond the range of any infrared instrument


class InvalidScanError(InputError):
    """A file is not a complete scan. `problem` is the reason, without the file name."""

    problem = ""


class _FormatError(Exception):
    """The content of a file is invalid."""


@dataclass(frozen=True)
class Scan:
    """The final absorbance spectrum of an OPUS file, on the instrument's own grid.

    Attributes
    ----------
    wavenumbers
        The wavenumber of each point, in waves per centimetre.
    absorbance
        The absorbance at each wavenumber.
    instrument
        The instrument's model and serial number, if recorded.
    day
        The date of the scan, if recorded.
    sample
        The sample name that was entered in OPUS.
    """

    wavenumbers: Floats
    absorbance: Floats
    instrument: str | None
    day: date | None
    sample: str


def read_scan(path: str | os.PathLike[str]) -> Scan:
    """Read one Bruker OPUS file.

    Parameters
    ----------
    path
        The file, of up to 64 MiB.

    Returns
    -------
    Scan
        The last absorbance block, with the instrument and the date.

    Raises
    ------
    InputError
        If the file cannot be opened, is not an OPUS file, or is truncated or damaged.
    """
    try:
        with np.errstate(all="ignore"):  # invalid numbers from a damaged file are detected afterwards
            return _parse_scan(_read_content(path))
    except OSError as error:
        problem = f"cannot be opened ({error.strerror})"
    except _FormatError as error:
        problem = str(error)
    except (struct.error, ValueError, LookupError, TypeError):
        problem = "is damaged"
    scan_error = InvalidScanError(problem, "Copy it again from the instrument", file=path)
    scan_error.problem = problem
    raise scan_error


def _read_content(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        if stream.read(len(MAGIC_NUMBER)) != MAGIC_NUMBER:
            raise _FormatError("is not an OPUS file")
        if os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES:
            raise _FormatError(f"is over the limit of {MAX_FILE_BYTES // 1024**2} MiB for a scan")
        stream.seek(0)
        return stream.readall()


def _parse_scan(content: bytes) -> Scan:
    blocks = _parse_directory(content)
    spectra = [block for block in blocks if block[0] & _CONTENT_MASK == ABSORBANCE_BLOCK & _CONTENT_MASK]
    if not (spectra := [block for block in spectra if block[0] & _LAYOUT_MASK not in _SERIES_LAYOUTS]):
        raise _FormatError("holds no absorbance spectrum")
    # An MPA instrument stores the spectrum before and after processing, with no link to either status block.
    # The final spectrum has the highest offset, and its status block is the one that records its extrema.
    block_type, start, end = max(spectra, key=lambda block: block[1])
    for _, *bounds in [block for block in blocks if block[0] == block_type | STATUS_BIT][:_MAX_STATUS_COUNT]:
        status = _parse_parameters(content, *bounds, keys=_STATUS_KEYS)
        if (absorbance := _parse_points(content[start:end], block_type, status)) is not None:
            break
    else:
        raise _FormatError("is damaged")
    if status["DXU"] not in _TO_WAVENUMBERS:
        raise _FormatError("has no scale of wavenumbers")
    step = (status["LXV"] - status["FXV"]) / (len(absorbance) - 1)
    wavenumbers = _TO_WAVENUMBERS[status["DXU"]](status["FXV"] + step * np.arange(len(absorbance)))
    low, high = sorted((wavenumbers[0], wavenumbers[-1]))
    if not 0 <= low < high <= _MAX_WAVENUMBER:
        raise _FormatError("is damaged")
    metadata: dict[str, Any] = {}
    for block_type, keys in ((INSTRUMENT_BLOCK, (b"INS", b"SRN")), (_SAMPLE_BLOCK, (b"SNM",))):
        for _, *bounds in [block for block in blocks if block[0] == block_type][-1:]:
            metadata |= _parse_parameters(content, *bounds, keys=keys)
    instrument = " ".join(str(metadata[key]).strip() for key in ("INS", "SRN") if metadata.get(key)) or None
    return Scan(wavenumbers, absorbance, instrument, _parse_date(str(status.get("DAT"))), str(metadata.get("SNM", "")))


def _parse_directory(content: bytes) -> list[tuple[int, int, int]]:
    """Return each block's type, start offset and end offset."""
    offset, entry_count = struct.unpack_from("<2I", content, 12) if len(content) >= 24 else (0, 0)
    blocks = []
    if offset + 12 * entry_count <= len(content):
        entries = content[offset : offset + 12 * min(entry_count, _MAX_BLOCK_COUNT)]
        for block_type, word_count, start in struct.iter_unpack("<3I", entries):
            if not start:
                break
            blocks.append((block_type & _TYPE_MASK, start, start + 4 * word_count))
    if not blocks or max(end for _, _, end in blocks) > len(content):
        raise _FormatError("is cut short")
    return blocks


def _parse_parameters(content: bytes, offset: int, end: int, *, keys: Collection[bytes]) -> dict[str, Any]:
    """Return the values of `keys`. Each parameter has a 3-letter key, a type, a size in 2-byte words, and a value."""
    parameters: dict[str, Any] = {}
    for _ in range(_MAX_PARAMETER_COUNT):
        if offset + 8 > end or len(parameters) == len(keys):
            break
        key, value_type, word_count = _PARAMETER_HEADER.unpack_from(content, offset)
        if key == b"END":
            break
        offset += 8 + 2 * word_count
        if key in keys:
            value = content[offset - 2 * word_count : offset]
            if value_type < len(_NUMBER_FORMATS):
                parameters[key.decode()] = _NUMBER_FORMATS[value_type].unpack_from(value)[0]
            else:
                parameters[key.decode()] = value.partition(b"\0")[0].decode("latin-1")
    return parameters


def _parse_points(block: bytes, block_type: int, status: dict[str, Any]) -> Floats | None:
    """Return the values of a data block, or None if their count or extrema do not match `status`."""
    values, count = np.frombuffer(block, "<i4" if status.get("DPF") == 2 else "<f4"), status["NPT"]
    if not 2 <= count <= len(values):
        return None
    values = values[-count:] if block_type & _LAYOUT_MASK == _COMPACT_LAYOUT else values[:count]
    points = (status["CSF"] * values).astype(np.float64)
    return points if abs(points.min() - status["MNY"]) + abs(points.max() - status["MXY"]) < 1e-5 else None


def _parse_date(text: str) -> date | None:
    """Parse day/month/year or year/month/day, both of which OPUS writes."""
    try:
        first, month, last = map(int, text.split("/"))
        return date(first, month, last) if first > 31 else date(last, month, first)
    except (ValueError, OverflowError):
        return None

"""Validation and normalisation of vessel identifiers. A key is null if the identifier cannot identify one vessel."""

import hashlib
from functools import cache
from pathlib import Path

import polars as pl

from leadline.fleets.domain.normalisation import normalise_text

HASHED_ID_BIT = 1 << 62  # set in the code of a non-numeric id

_NULL_IMOS = ("", "0", "0000000")
_FACTORY_DEFAULT_IMOS = ("1234567", "1193046")  # broadcast by transponders that were never configured
_FACTORY_DEFAULT_MMSIS = ("123456789", "987654321", "1193046", "001193046")
_ROMAN_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
_NUMBER_BY_NUMERAL = {numeral: number for number, numeral in enumerate(_ROMAN_NUMERALS, 1)}
_NON_SHIP_MMSI_RANGES = (
    (2_010_000, 7_759_999),  # 00MID...: coast stations
    (111_201_000, 111_775_999),  # 111MID...: rescue aircraft
    *((prefix * 10**6, (prefix + 1) * 10**6 - 1) for prefix in (970, 972, 974)),  # distress beacons
    (992_010_000, 997_759_999),  # 99MID...: aids to navigation
)


def extract_imo_digits(imo: pl.Expr) -> pl.Expr:
    """Remove the prefix of an IMO number, without validating it. Zero, the AIS value for none, becomes null."""
    digits = imo.str.to_uppercase().str.replace_all(r"^IMO\W*(NO\W*)?|\.0$|\s", "")
    return pl.when(~digits.is_in(_NULL_IMOS)).then(digits)


def classify_imo(imo: pl.Expr) -> pl.Expr:
    """Return "valid", or the reason why an IMO number is invalid. These are the values of the `imo_status` column.

    >>> numbers = pl.Series(["IMO 9074729", "9074728", "1234567", "0"])
    >>> pl.select(classify_imo(pl.lit(numbers))).to_series().to_list()
    ['valid', 'bad check digit', 'placeholder', 'missing']
    """
    text = extract_imo_digits(imo)
    *digits, check_digit = (text.str.slice(index, 1).cast(pl.Int32, strict=False) for index in range(7))
    checksum = pl.sum_horizontal(digit * (7 - index) for index, digit in enumerate(digits)) % 10
    return pl.coalesce(
        pl.when(text.is_null()).then(pl.lit("missing")),
        pl.when(~text.str.contains(r"^[1-9][0-9]{6}$")).then(pl.lit("not seven digits")),
        pl.when(text.is_in(_FACTORY_DEFAULT_IMOS)).then(pl.lit("placeholder")),
        pl.when(checksum != check_digit).then(pl.lit("bad check digit")),
        pl.lit("valid"),
    )


def build_imo_key(imo: pl.Expr) -> pl.Expr:
    return pl.when(classify_imo(imo) == "valid").then(extract_imo_digits(imo))


def mask_zero_mmsi(mmsi: pl.Expr) -> pl.Expr:
    """Replace an MMSI of all zeros with null."""
    return pl.when(mmsi.str.strip_chars("0") != "").then(mmsi)


def build_mmsi_key(mmsi: pl.Expr) -> pl.Expr:
    """Return the MMSI, or null for a placeholder that many transponders send, such as 111111111 or 412000000."""
    placeholders = [*(digit * 9 for digit in "0123456789"), *_FACTORY_DEFAULT_MMSIS]
    return pl.when(~(mmsi.is_in(placeholders) | mmsi.str.contains(r"^\d{1,3}(0{6})?$"))).then(mmsi)


def build_call_sign_key(call_sign: pl.Expr) -> pl.Expr:
    """Return the normalised call sign, if it has three to eight characters and at least one letter."""
    text = normalise_text(call_sign).str.replace_all(" ", "")
    return pl.when(text.str.contains(r"^[A-Z0-9]{3,8}$") & text.str.contains("[A-Z]") & (text != "UNKNOWN")).then(text)


def build_name_key(name: pl.Expr) -> pl.Expr:
    """Return a vessel name without its prefix and spaces, and with any number as trailing decimal digits.

    >>> names = pl.Series(["F/V Sea Star No. 08", "SEASTAR8", "No.8 Sea-Star", "Sea Star VIII"])
    >>> pl.select(build_name_key(pl.lit(names))).to_series().unique().to_list()
    ['SEASTAR8']
    """
    words = normalise_text(name).str.replace(r"^(F V|M V|M F V|FV|MV|MFV) ", "")
    number = words.str.extract(r" ([IVX]+)$").replace_strict(_NUMBER_BY_NUMERAL, default=None, return_dtype=pl.String)
    words = pl.when(number.is_null()).then(words).otherwise(words.str.replace(r" [IVX]+$", " ") + number)
    words = words.str.replace(r"^(?:NO|NR) ?(\d+) ?(\D+)$", "${2}${1}").str.replace_all(" ", "")
    # Many sources strip spaces, so "NO" before a trailing number is removed even if it ends a word.
    text = words.str.replace(r"(\D)0+(\d+)$", "${1}${2}").str.replace(r"(.)(?:NO)+(\d+)$", "${1}${2}")
    return pl.when(~text.is_in(["", "UNKNOWN"])).then(text)


def encode_mmsis(ids: pl.Series) -> pl.Series:
    """Convert ids to Int64: the numeric value, or a hash for a non-numeric id.

    >>> encode_mmsis(pl.Series(["000000001", "412\u00a0440\u00a0001", "412440001.0", None])).to_list()
    [1, 412440001, 412440001, None]
    """
    numbers = ids.cast(pl.Int64, strict=False)
    unparsed = ids.filter(~numbers.is_between(0, HASHED_ID_BIT - 1).fill_null(False)).drop_nulls().unique()
    if unparsed.is_empty():
        return numbers
    ungrouped = unparsed.str.replace(r"^(\d{3})\W(\d{3})\W(\d{3})$", "${1}${2}${3}")
    pairs = zip(unparsed, ungrouped.str.extract(r"^([0-9]{1,18})(?:\.0+)?$"), strict=True)
    codes = [_hash_id(text) if digits is None else int(digits) for text, digits in pairs]
    return ids.replace_strict(unparsed, codes, default=numbers, return_dtype=pl.Int64)


def _hash_id(text: str) -> int:
    return HASHED_ID_BIT | int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 2


def is_non_ship_mmsi(mmsi: pl.Expr) -> pl.Expr:
    """Test for the MMSI ranges that the ITU reserves for stations other than ships."""
    return pl.any_horizontal(mmsi.is_between(*bounds) for bounds in _NON_SHIP_MMSI_RANGES)


@cache
def _load_flags() -> pl.DataFrame:
    content = Path(__file__).with_name("flags.csv").read_bytes()
    return pl.read_csv(content, schema_overrides={"maritime_digits": pl.String})


def infer_flag_from_mmsi(mmsi: pl.Expr) -> pl.Expr:
    """Return the flag for the maritime identification digits (MID), the first three of a nine-digit MMSI.

    >>> pl.select(infer_flag_from_mmsi(pl.lit(pl.Series([659000001, 412440001, 41244])))).to_series().to_list()
    ['NAM', 'CHN', None]
    """
    flag_by_mid = {int(mid): flag for flag, mids, _ in _load_flags().rows() for mid in mids.split()}
    return (mmsi // 10**6).replace_strict(flag_by_mid, default=None, return_dtype=pl.String)


def get_first_mmsi(flag: str) -> int:
    return int(_load_flags().filter(flag=flag)["maritime_digits"].item()[:3]) * 10**6


def is_flag_of_convenience(flag: pl.Expr) -> pl.Expr:
    """Test against the International Transport Workers' Federation list of January 2013, without second registers."""
    return flag.is_in(_load_flags().filter("convenience")["flag"].to_list())

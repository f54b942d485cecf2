"""Parsing of NOAA's scan file names, and canonical species names."""

import re

import polars as pl

from leadline.core.tables import normalise_header

REFERENCE_TYPES = ("SREF", "MREF")
IS_FISH = ~pl.col("scan_type").is_in(REFERENCE_TYPES).fill_null(False)
EXTENSION_PATTERN = r"\.\d{1,3}$"

# SABL_COMBO2015_NIR0040A_PRD_10_102052430_O1, and WALLEYE_POLLOCK_94201701201_556_OT1
_NORTHWEST_PATTERN = (
    r"^(?<species>[A-Z][A-Z0-9]{2,3})_\w*?(?<year>(?:19|20)[0-9]{2})_NIR[A-Z0-9]+_"
    r"(?:PRD|STB|MREF|SREF)\d*_\d+_(?:NA|(?<fish>[A-Z0-9-]+))_O\d"
)
_ALASKA_PATTERN = r"^(?<fish>(?<species>[A-Z_]+)_[A-Z]*\d{0,4}?(?<year>(?:19|20)[0-9]{2})\d{5}[A-Z]?_\d+)_O[A-Z]\d"
_SPECIES_BY_ALIAS = {
    **dict.fromkeys(("sabl", "blackcod", "anoplopomafimbria"), "sablefish"),
    **dict.fromkeys(("pwht", "hake", "pacificwhiting", "merlucciusproductus"), "pacific hake"),
    **dict.fromkeys(("plck", "pollock", "gaduschalcogrammus"), "walleye pollock"),
    "simu": "simulated fish",
    "pcod": "pacific cod",
}


def normalise_file_name(path: pl.Expr) -> pl.Expr:
    """Return the file name in upper case, without its directories."""
    name = path.str.replace(rf"^.*[\\/]([^\\/]+{EXTENSION_PATTERN[:-1]})$", "${1}")
    return name.str.normalize("NFC").str.to_uppercase()


def normalise_file_stem(path: pl.Expr) -> pl.Expr:
    """As `normalise_file_name`, without the numeric extension that OPUS appends."""
    return normalise_file_name(path).str.replace(EXTENSION_PATTERN, "")


def parse_scan_names(names: pl.Series) -> pl.DataFrame:
    """Return the `fish`, `species`, `year` and `scan_type` encoded in each name, or null.

    >>> parse_scan_names(pl.Series(["SABL_COMBO2015_NIR0040A_PRD_10_102052430_O1.0"])).row(0)
    ('102052430', 'SABL', 2015, 'PRD')
    """
    stem = normalise_file_stem(pl.col("name"))
    matches = [stem.str.extract_groups(pattern).struct for pattern in (_NORTHWEST_PATTERN, _ALASKA_PATTERN)]
    fish, species, year = (pl.coalesce(match[group] for match in matches) for group in ("fish", "species", "year"))
    scan_type = stem.str.extract(r"(?:^|_)(PRD|STB|MREF|SREF)\d*(?:_|$)")
    return names.to_frame("name").select(fish=fish, species=species, year=year.cast(pl.Int64), scan_type=scan_type)


def normalise_species(text: str) -> str:
    """Return the canonical spelling of a species.

    >>> normalise_species("SABL"), normalise_species("PACIFIC_HAKE")
    ('sablefish', 'pacific hake')
    """
    return _SPECIES_BY_ALIAS.get(normalise_header(text), re.sub(r"[\W_]+", " ", text).strip().lower())

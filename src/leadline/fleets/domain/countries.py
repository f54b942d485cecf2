"""Normalisation of flags and port states to three-letter ISO 3166 codes."""

from functools import cache
from pathlib import Path

import polars as pl

from leadline.fleets.domain.normalisation import build_location_key, normalise_text, recode_values

_NULL_COUNTRIES = ("", "UNK", "UNKNOWN", "NONE", "NULL", "NAN", "XX", "XXX", "ZZ", "ZZZ")


@cache
def _load_countries() -> pl.DataFrame:
    return pl.read_csv(Path(__file__).with_name("countries.csv").read_bytes(), infer_schema=False)


@cache
def _build_code_index() -> dict[str, str]:
    spellings = pl.concat_list("code", "two_letters", "name", pl.col("other_names").fill_null("").str.split("|"))
    table = _load_countries().select(spelling=spellings, code="code").explode("spelling")
    return dict(table.filter(pl.col("spelling") != "").select(build_location_key(pl.col("spelling")), "code").rows())


def to_country_codes(values: pl.Series) -> pl.Series:
    """Convert two-letter codes, three-letter codes and English names. Other text is only normalised.

    "NA" is Namibia, unless the other values are mostly longer codes or names: then it is R's missing value.

    >>> to_country_codes(pl.Series(["NA", "es", "Chinese Taipei", "unknown"])).to_list()
    ['NAM', 'ESP', 'TWN', None]
    >>> to_country_codes(pl.Series(["NA", "ESP", "Atlantis."])).to_list()
    [None, 'ESP', 'ATLANTIS']
    """
    distinct = values.drop_nulls().unique()
    keys, fallbacks = distinct.to_frame().select(key=build_location_key(pl.first()), text=normalise_text(pl.first()))
    lengths = [len(key) for key in keys if key not in ("NA", "UK", *_NULL_COUNTRIES)]
    na_is_namibia = not lengths or lengths.count(2) >= max(1, lengths.count(3))

    def find_code(text: str, key: str, fallback: str) -> str | None:
        is_null = key in _NULL_COUNTRIES or (key == "NA" and not (na_is_namibia and text.upper() == "NA"))
        return None if is_null else _build_code_index().get(key, fallback)

    return recode_values(values, distinct, pl.Series(list(map(find_code, distinct, keys, fallbacks)), dtype=pl.String))


@cache
def get_country_names() -> dict[str, str]:
    return dict(_load_countries().select("code", "name").rows())


def get_sovereign_state(code: pl.Expr) -> pl.Expr:
    """Replace each territory with its sovereign state. Other codes are unchanged.

    >>> pl.select(get_sovereign_state(pl.lit(pl.Series(["REU", "MUS"])))).to_series().to_list()
    ['FRA', 'MUS']
    """
    return code.replace(dict(_load_countries().select("code", "sovereign").drop_nulls().rows()))


def is_treaty_in_force(treaty: pl.DataFrame, country: pl.Expr) -> pl.Expr:
    """Return the date on which the Port State Measures Agreement took effect in `country`, or null.

    If `treaty` lists any territory, it is assumed to list every territory that the Agreement covers. Otherwise a
    territory takes the date of its sovereign state.
    """
    lists_territories = not treaty.select((get_sovereign_state(pl.col("country")) == pl.col("country")).all()).item()
    party = country if lists_territories else get_sovereign_state(country)
    return party.replace_strict(treaty["country"], treaty["in_force"], default=None, return_dtype=pl.Date)

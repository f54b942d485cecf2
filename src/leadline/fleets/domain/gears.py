"""Normalisation of gear names to Global Fishing Watch's classes."""

import re
import unicodedata

import polars as pl

from leadline.fleets.domain.normalisation import recode_values

# The synonyms and FAO abbreviations of each class.
_GEAR_ALIASES = {
    "drifting_longlines": "longlines, pelagic longlines, tuna longlines, surface longlines, LL, LLD",
    "set_longlines": "bottom longlines, demersal longlines, LLS",
    "squid_jigger": "jiggers, squid jigs, squid, LHM",
    "trawlers": "bottom trawls, midwater trawls, pelagic trawls, otter trawls, beam trawls, pair trawls, "
    "stern trawlers, OT, OTB, OTM, OTT, PTB, PTM, TBB, TB, TM, TX",
    "purse_seines": "PS",
    "tuna_purse_seines": "tuna seiners",
    "other_purse_seines": "",
    "pole_and_line": "pole line, baitboats, LHP",
    "set_gillnets": "gillnets, GN, GNS",
    "pots_and_traps": "pots, traps, FPO",
    "dredge_fishing": "dredges, DRB",
    "trollers": "LTL",
}
PARENT_GEARS = {"tuna_purse_seines": "purse_seines", "other_purse_seines": "purse_seines"}
_NULL_GEARS = ("", "na", "nan", "null", "none", "unknown", "unk", "inconclusive")


def _extract_stem(text: str) -> str:
    """Return a stem that is equal for "Long-liner", "longlines" and "LONGLINING"."""
    return re.sub(r"(?<=...)(ers?|ing|es?|s)$", "", re.sub(r"[\W_]+", "", text.casefold())).replace("gg", "g")


_CLASS_BY_STEM = {
    _extract_stem(name): gear for gear, names in _GEAR_ALIASES.items() for name in (gear, *names.split(", ")) if name
}


def to_gear_classes(values: pl.Series) -> pl.Series:
    """Return the class of each gear. An unrecognised gear is kept, in snake case.

    >>> to_gear_classes(pl.Series(["Long-liner", "SQUID JIGGING", "OTB", "Fish Carrier", "n/a"])).to_list()
    ['drifting_longlines', 'squid_jigger', 'trawlers', 'fish_carrier', None]
    """

    def classify_gear(text: str) -> str | None:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())
        compact = "".join(words)
        return None if compact in _NULL_GEARS else _CLASS_BY_STEM.get(_extract_stem(compact), "_".join(words))

    distinct = values.drop_nulls().unique()
    return recode_values(values, distinct, pl.Series([classify_gear(text) for text in distinct], dtype=pl.String))

import polars as pl

from leadline.fleets.domain.countries import get_country_names, to_country_codes


def test_to_country_codes_codes_and_names_are_recognised():
    codes, names = (pl.Series(list(values)) for values in (get_country_names(), get_country_names().values()))
    assert to_country_codes(codes).equals(codes) and to_country_codes(names).equals(codes)
    code_by_text = {
        "NA": "NAM",
        "st": "STP",
        "Korea, Republic of": "KOR",
        "côte d'ivoire": "CIV",
        "The Bahamas": "BHS",
        "N/A": None,
    }
    assert to_country_codes(pl.Series(list(code_by_text))).to_list() == list(code_by_text.values())
    assert to_country_codes(pl.Series(["NA"]))[0] == "NAM"


def test_to_country_codes_any_case_or_spacing_is_recognised():
    names = pl.Series(list(get_country_names().values()))
    for variants in (names, names.str.to_uppercase() + ".", " " + names.str.replace_all(" ", "\u00a0")):
        assert to_country_codes(variants).to_list() == list(get_country_names())
    assert to_country_codes(pl.Series(["XAA", "xaa.", "\uff38\uff21\uff21"])).n_unique() == 1

import polars as pl
import pytest

from leadline.fleets.domain.gears import to_gear_classes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Purse seiner", "purse_seines"),
        ("TUNA_PURSE_SEINES", "tuna_purse_seines"),
        ("Squid Jiggers", "squid_jigger"),
        ("drifting longline", "drifting_longlines"),
        ("Set longliner", "set_longlines"),
        ("Trawling", "trawlers"),
        ("Pole & line", "pole_and_line"),
    ],
)
def test_to_gear_classes_synonyms_are_recognised(text, expected):
    assert to_gear_classes(pl.Series([text]))[0] == expected

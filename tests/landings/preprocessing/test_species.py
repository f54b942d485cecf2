import polars as pl
import pytest

from leadline import landings


def prepare_species(species):
    lines = pl.DataFrame({"species": species, "weight_kg": [30, 20, 7, 5]})
    return landings.prepare(lines.with_columns(ticket=pl.lit("T1"), date=pl.lit("2023-05-14"))).table


@pytest.mark.parametrize("convert", [str.lower, str.title])
def test_prepare_species_codes_in_any_case_give_same_table(convert):
    codes = ["SABL", "LCD1", "LCOD", "SUM"]
    table = prepare_species(list(map(convert, codes)))
    assert table.equals(prepare_species(codes))
    assert table.select("SABL", "LCOD", "SUM").row(0) == (30, 27, 5)


def test_prepare_short_species_names_keep_their_case():
    assert prepare_species(["cod", "cod", "COD", "Hake"]).select("cod", "Hake").row(0) == (57, 5)

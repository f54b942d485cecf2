import polars as pl

from leadline.landings.domain.pacfin_codes import NOMINAL_SPECIES


def test_nominal_species_real_code_list_matches(data):
    codes = pl.read_csv(data / "landings" / "west_coast" / "species_codes.csv")
    for code, actual in codes[:, 1:3].iter_rows():
        assert NOMINAL_SPECIES.get(code, code) == actual

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import InputError, otoliths


def test_read_workbook_and_survey_in_either_order_gives_same_table(real_data_directory):
    directory, survey = (
        real_data_directory / "scans" / "sablefish_2015",
        real_data_directory / "ages" / "sablefish_survey.csv",
    )
    workbook = next(directory.glob("*.xlsx"))
    result = otoliths.read(directory, metadata=[survey, workbook])
    first = result.table.filter(fish="102052421").row(0, named=True)
    columns = ("age", "otolith_weight_g", "length_cm", "weight_kg", "sex", "depth_m", "year", "species")
    assert [first[name] for name in columns] == [7, 0.0171, 49, 1.1, "M", 860.4, 2015, "sablefish"]
    unscanned = result.set_aside.filter(file=str(workbook))
    assert unscanned.select("id", "reason").rows() == [(f"10205243{i}", "a fish without a scan") for i in (6, 7)]
    from_file_list = otoliths.read(sorted(directory.iterdir()), metadata=survey).table
    assert_frame_equal(result.table, from_file_list, check_column_order=False)
    assert "joined only if given with --metadata" in repr(otoliths.read(directory))


def test_read_tables_on_different_scales_raises():
    one, other = pl.DataFrame({"id": ["a"], "length_cm": [45]}), pl.DataFrame({"id": ["b"], "length": [430]})
    with pytest.raises(InputError, match="units differ"):
        otoliths.read([one, other])
    assert otoliths.read([one, other], columns={"length_mm": "length"}).table["length_cm"].to_list() == [45, 43]


def test_read_reused_number_joins_same_year_only(write):
    fish = pl.DataFrame({"specimen_id": ["1", "1", "2"], "year": [2021, 2022, 2021]})
    survey = write("specimen_id,year,length_cm\n1,2021,41\n1,2022,42\n2,2022,43\n")
    assert otoliths.read(fish, metadata=survey).table["length_cm"].to_list() == [41, 42, None]


def test_read_metadata_ignores_case_directory_and_extension(write_scans, write):
    workbook = write("File name,Age\nC:\\scans\\A.0,1\nb,2\nc.0,3\nghost.0,4\n")
    result = otoliths.read(write_scans("a.0", "b.0", "c.1", "d.0"), metadata=workbook)
    assert result.table["age"].to_list() == [1, 2, 3, None]
    exclusions = result.set_aside.select("id", "reason").rows()
    assert exclusions == [("d.0", "a scan without a fish"), ("ghost.0", "a fish without a scan")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file_name,age\na,1\na,2\n", "row 2: A has a different age in row 3"),
        ("file_name,barcode\na.1,7\na.2,8\n", "a different barcode"),
        ("file_name,age\nz,1\n", "matches no scan: it has z, and the scans are a.0"),
        ("vial,age\na,1\n", "no column of file names or barcodes"),
        ("file_name,age\na,3.5\n", "row 2, column 'age': 3.5 is not a whole number"),
        ("file_name,age\na,5+\n", "row 2, column 'age': '5\\+' is not a number"),
        ("a,b\n1,2\n", "no recognised column"),
    ],
)
def test_read_invalid_metadata_raises_with_location(write_scans, write, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        otoliths.read(write_scans("a.0"), metadata=write(text), out=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import InputError, SettingError, otoliths

SHORT_GRID = np.arange(8000, 7500, -8)


def read_one_row(cells, **options):
    return otoliths.read(pl.DataFrame({"id": "a"} | {name: [value] for name, value in cells.items()}), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", ["{}", "X{}", "WN_{}", "{}.00", "{},0", "{} cm-1", "Abs {} (1/cm)", "X{}.cm.1"])
def test_read_each_wavenumber_spelling_gives_same_spectrum(spelling):
    table = pl.DataFrame({"id": "a"} | {spelling.format(item): [item / 1e4] for item in SHORT_GRID[::-1]})
    assert otoliths.read(table).table["wn7992"].item() == pytest.approx(0.7992)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ([f"{item:,}" for item in SHORT_GRID], "headers are not wavenumbers: 8,000"),
        ([f"{1e7 / item:.1f} nm" for item in SHORT_GRID], "headers are not wavenumbers: 1250.0 nm"),
        ([f"{1e7 / item:.1f}" for item in SHORT_GRID], "has spectra from 1332.6 to 1250"),
        ([*map(str, SHORT_GRID), "wn8000.0"], "is the same wavenumber as '8000'"),
    ],
)
def test_read_ambiguous_wavenumber_headers_raises(headers, message):
    table = pl.DataFrame({"id": "a"} | {item: [i / 100] for i, item in enumerate(headers)})
    with pytest.raises(InputError, match=message):
        otoliths.read(table)


@pytest.mark.parametrize("header", ["X{}", "{}", "wn{}.0", "WN_{}"])
def test_read_each_spectral_header_layout_gives_same_table(training_table, header):
    table = training_table.head(5)
    renamed = table.rename(lambda name: header.format(name[2:]) if name.startswith("wn") else name)
    assert_frame_equal(otoliths.read(renamed.select(renamed.columns[::-1])).table, otoliths.read(table).table)


@pytest.mark.parametrize("header", ["age", "age_best", "TMA", "final_age", "Read Age"])
def test_read_each_age_alias_is_recognised(header):
    assert otoliths.read(pl.DataFrame({"id": ["a", "b"], header: [3, -9]})).table["age"].to_list() == [3, None]


def test_read_predicted_age_column_is_never_read_age():
    table = pl.DataFrame({"id": ["a"], "predicted_age": [3], "Age_Rounded": [3], "estimate": [3.1]})
    assert otoliths.read(table).table["age"].to_list() == [None]
    with pytest.raises(SettingError, match="predicted ages"):
        otoliths.read(table, columns={"age": "Age_Rounded"})


def test_read_units_and_missing_codes_are_converted(write):
    text = "Barcode;Fork length (mm);Weight (lbs);Oto wt (mg);Depth (fm);Sex;Month;Day\n1;455;2,2;17,1;-100;2;June;3\n"
    table = otoliths.read(write(text + "2;-999;0;NA;;male;13;1\n")).table.drop("id", "age", "fish")
    assert table.columns == ["otolith_weight_g", "length_cm", "weight_kg", "depth_m", "sex", "month", "day_of_year"]
    assert table.row(0) == pytest.approx((0.0171, 45.5, 0.9979032, 182.88, "F", 6, 154))
    assert table.row(1) == (None, None, None, None, "M", None, None)


def test_read_unstated_unit_is_converted_only_if_mapped(real_data_directory):
    path = real_data_directory / "spectra" / "sablefish.csv"
    assert otoliths.read(path).table["otolith_weight"][0] == 0.42
    stated = otoliths.read(path, columns={"otolith_weight_dg": "otolith_weight"}).table
    assert stated["otolith_weight_g"][0] == 0.042


@pytest.mark.parametrize(
    ("header", "value", "column", "expected"),
    [
        ("Length (millimetres)", 520, "length_cm", 52),
        ("Otolith weight [milligrams]", 12, "otolith_weight_g", 0.012),
        ("Otolith weight (µg)", 12_000, "otolith_weight_g", 0.012),
    ],
)
def test_read_stated_unit_is_converted(header, value, column, expected):
    assert read_one_row({header: value}).table[column].item() == pytest.approx(expected)


def test_read_mapped_header_keeps_its_unit():
    assert read_one_row({"FL (mm)": 520}, columns={"length": "FL (mm)"}).table["length_cm"].item() == 52
    with pytest.raises(InputError, match=r"'Oto mg': is in mg by its header.*--columns.otolith_weight_mg"):
        read_one_row({"Oto mg": 12}, columns={"otolith_weight_g": "Oto mg"})


def test_read_unstated_or_unknown_unit_adds_note():
    result = read_one_row({"length": 520, "Weight (oz)": 40})
    assert result.table["length"].item() == 520
    assert "no unit is stated for length, so nothing was converted" in repr(result)
    assert "ignored 'Weight (oz)', because its unit is not recognised" in repr(result)
    tables = [pl.DataFrame({"id": "a", "length": 52}), pl.DataFrame({"id": "b", "length_mm": 480})]
    assert "length (taken as cm, like the other tables)" in repr(otoliths.read(tables))

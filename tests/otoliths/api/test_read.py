import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leadline import OutputError, otoliths


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_read_own_output_gives_same_table(real_data_directory, tmp_path, suffix):
    for source in (real_data_directory / "scans" / "sablefish_2015", real_data_directory / "spectra" / "sablefish.csv"):
        first = otoliths.read(source, out=tmp_path / f"spectra{suffix}").table
        assert_frame_equal(otoliths.read(tmp_path / f"spectra{suffix}").table, first, check_exact=True)


def test_read_keep_adds_only_named_column(training_table):
    table = training_table.head(3).with_columns(rings=pl.col("age"), otolith_width_mm=4.5)
    columns = otoliths.read(table, keep="otolith_width_mm").table.columns
    assert "otolith_width_mm" in columns
    assert "rings" not in columns


def test_read_output_equal_to_input_raises(write):
    with pytest.raises(OutputError):
        otoliths.read(path := write("id,age\na,1\n"), out=path)

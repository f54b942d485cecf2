import numpy as np
import polars as pl
import pytest
from otoliths.helpers import SPECTRAL_COLUMNS

from leadline import InputError, otoliths
from leadline.otoliths.simulation.scans import write_scan


def test_read_names_differing_in_case_are_one_fish(new_sample, tmp_path):
    for name, spectrum in zip(("Cod7.0", "cod7.1"), new_sample.spectra, strict=False):
        write_scan(tmp_path / name, spectrum)
    assert otoliths.read(tmp_path).table["fish"].to_list() == ["Cod7", "Cod7"]


def test_read_repeat_scans_share_one_fish(write_scans):
    names = ["SABL_COMBO2015_NIR0040A_PRD_1_1020_O1.0", "SABL_COMBO2015_NIR0041B_STB_7_1020_O1.0"]
    names += ["WALLEYE_POLLOCK_94201701201_556_OT1.0", "WALLEYE_POLLOCK_94201701201_556_OT2.0", "x.0", "x.1", "y.0"]
    table = otoliths.read(write_scans(*names)).table
    assert table["fish"].rle_id().to_list() == [0, 0, 1, 1, 2, 2, 3]
    assert table["year"].to_list()[:4] == [2015, 2015, 2017, 2017]


def test_read_ambiguous_names_raises(write_scans, write):
    directory = write_scans("2021/1.0", "2022/1.0")
    with pytest.raises(InputError, match="one fish or several"):
        otoliths.read(directory)
    with pytest.raises(InputError, match="too many for one fish"):
        otoliths.read(write_scans(*(f"run/Sample.{i}" for i in range(9))) / "run")
    barcodes = write("file_name,barcode\n" + "".join(f"Sample.{i},B{i}\n" for i in range(9)))
    assert otoliths.read(directory / "run", metadata=barcodes).table["fish"].n_unique() == 9


def test_read_placeholder_barcode_does_not_merge_fish(write_scans):
    directory = write_scans(*(f"SABL_COMM2018_NIR0001A_PRD_{i}_NA_O1.0" for i in range(3)))
    assert otoliths.read(directory).summary["fish"] == 3
    with pytest.raises(InputError, match="50 scans have the barcode '0'"):
        otoliths.read(pl.DataFrame({"id": np.arange(50), "barcode": 0}))


def test_read_references_in_scan_directory_are_not_fish(write_scans):
    directory = write_scans("a.0", "daily/ref.0", "daily/ref.1")
    summary = otoliths.read(directory, references=directory / "daily").summary
    assert (summary["fish"], summary["references"]) == (1, 2)


def test_read_dotted_ids_and_reused_numbers_are_distinct_fish():
    assert otoliths.read(pl.DataFrame({"id": ["H17.1", "H17.2"], "age": [1, 2]})).summary["fish"] == 2
    reused = pl.DataFrame({"specimen_id": ["1", "1"], "year": [2021, 2022], "age": [1, 2]})
    assert otoliths.read(reused).table["fish"].to_list() == ["1-2021", "1-2022"]


def test_read_conflicting_and_empty_scans_are_excluded(training_table):
    table = training_table.head(4).with_columns(
        pl.when(pl.int_range(4) < 3).then(SPECTRAL_COLUMNS), fish=np.array(["a", "a", "b", "c"]), age=np.arange(4)
    )
    result = otoliths.read(table)
    assert result.table["fish"].to_list() == ["b"]
    assert result.set_aside["reason"].n_unique() == 2

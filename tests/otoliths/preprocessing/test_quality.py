import pytest

from leadline import InputError, otoliths


def test_read_defective_otoliths_are_excluded(write_scans, write):
    rows = ["15,10,,", "16,,,", ",11%,,", ",,yes,", ",,,light", "<5,5-10,no,", ">15,,,", ",,x,"]
    header = "file_name,percent_crystallized_scan,percent_missing_scan,tissue_present_scan,tissue_level_scan\n"
    workbook = write(header + "".join(f"f{i},{row}\n" for i, row in enumerate(rows)))
    directory = write_scans(*(f"f{i}.0" for i in range(8)))
    result = otoliths.read(directory, metadata=workbook)
    assert result.table["id"].to_list() == ["f0.0", "f5.0"]
    assert result.set_aside.filter(id="f2.0")["reason"].item() == "the otolith is over 10% missing"
    assert len(otoliths.read(directory, metadata=workbook, max_crystallised=20).table) == 4
    fractions = write("file_name,percent_missing\nf0,0.1\nf1,0.2\n")
    assert otoliths.read(directory, metadata=fractions).set_aside["id"][-1] == "f1.0"
    with pytest.raises(InputError, match=r"row 2.*'half' is not a percentage"):
        otoliths.read(directory, metadata=write("file_name,percent_missing\nf0,half\n"))

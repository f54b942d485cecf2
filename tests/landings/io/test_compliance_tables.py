import pytest

from leadline import InputError
from leadline.landings.io.compliance_tables import read_reference_data
from leadline.landings.options import ClassificationOptions


def test_read_reference_data_grouped_digits_and_null_ids_are_handled(write):
    rows = 'vessel,other_ids,start,end\nA,"1,098,765",,\n"B","77,78",,\n,,2024-01-01,\n'
    reference = read_reference_data(ClassificationOptions(vessels=write(rows)))
    assert reference.register["ids"].to_list() == [["A", "1098765"], ["B", "77", "78"]]
    assert "set aside 1 rows with no vessel, such as row 4" in reference.notes[-1]
    merged_cells = "vessel,start,end\nA,2022-01-01,\n,2023-01-01,\n,2024-01-01,\n"  # as merged cells are saved
    with pytest.raises(InputError, match="2 of its 3 permits have no vessel id"):
        read_reference_data(ClassificationOptions(permits=write(merged_cells)))


def test_read_reference_data_permits_with_no_end_are_counted_in_note(write):
    rows = "vessel,start,end\nA,2022-01-01,N/A\nB,2022-01-01,\nC,2022-01-01,2022-12-31\n"
    assert "2 permits have no end date" in read_reference_data(ClassificationOptions(permits=write(rows))).notes[-1]

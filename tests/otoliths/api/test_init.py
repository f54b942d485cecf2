from leadline import otoliths


def test_init_templates_are_readable(tmp_path):
    otoliths.init(tmp_path)
    assert otoliths.read(tmp_path / "fish.csv").summary["fish"] == 2
    assert otoliths.agree(tmp_path / "double_reads.csv", reads=["first_read", "second_read"]).summary["sad"] == 1

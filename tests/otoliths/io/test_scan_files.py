import shutil

import pytest
from otoliths.helpers import SCAN_PER_INSTRUMENT

from leadline import InputError, otoliths
from leadline.otoliths.simulation.scans import write_scan


def test_read_invalid_files_are_excluded_with_reasons(real_data_directory, tmp_path):
    good = real_data_directory / "scans" / SCAN_PER_INSTRUMENT[1]
    for name in ("a.0", "b.001", "c"):
        shutil.copyfile(good, tmp_path / name)
    (tmp_path / "cut.0").write_bytes(good.read_bytes()[:50_000])
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "empty.1").touch()
    result = otoliths.read(tmp_path)
    assert result.table["id"].to_list() == ["a.0", "b.001", "c"]
    assert dict(result.set_aside.select("id", "reason").rows()) == {
        "cut.0": "the file is cut short",
        "empty.1": "the file is not an OPUS file",
        "photo.jpg": "the file is not an OPUS file",
    }
    assert "cut.0" in repr(result)
    with pytest.raises(InputError, match=r"cut short.*cut\.0"):
        otoliths.read(tmp_path / "cut.0")
    assert len(otoliths.read(tmp_path / "*.0*").table) == 2


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("core.tables.discovery.MAX_FILE_COUNT", "over the limit of 2 files"),
        ("otoliths.io.scan_files.MAX_SCAN_COUNT", "over the limit of 2 scans"),
        ("otoliths.io.opus.MAX_FILE_BYTES", "MiB for a scan"),
    ],
)
def test_read_over_limit_raises(new_sample, tmp_path, monkeypatch, limit, message):
    for i in range(3):
        write_scan(tmp_path / f"{i}a.0", new_sample.spectra[i])
    monkeypatch.setattr(f"leadline.{limit}", 2)
    with pytest.raises(InputError, match=message):
        otoliths.read(tmp_path)

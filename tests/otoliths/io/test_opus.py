import struct
from datetime import date

import numpy as np
import polars as pl
import pytest
from brukeropus import read_opus
from otoliths.helpers import SCAN_PER_INSTRUMENT

from leadline import InputError, otoliths
from leadline.otoliths.simulation.scans import write_scan


@pytest.fixture
def scan_path(new_sample, tmp_path):
    write_scan(path := tmp_path / "a.0", new_sample.spectra[0])
    return path


@pytest.mark.filterwarnings("error")
def test_read_scan_random_damage_raises_or_returns_original_points(real_data_directory, scan_path):
    rng, outcomes = np.random.default_rng(0), set()
    for source in (scan_path, real_data_directory / "scans/hake_2019/PACIFIC_HAKE_BMS201906206A_4_OD1.0"):
        original, expected = source.read_bytes(), otoliths.read_scan(source).absorbance
        status_offsets = [
            position for position in range(len(original) - 3) if original[position : position + 3] == b"DPF"
        ]
        for _ in range(400):
            content = bytearray(original)
            for offset in rng.choice([4, *status_offsets]) + rng.integers(0, 200, 3):
                content[min(offset, len(content) - 1)] = rng.choice([0, 127, 128, 255, rng.integers(256)])
            (path := scan_path.with_name("damaged.0")).write_bytes(content)
            try:
                actual = otoliths.read_scan(path)
            except InputError:
                outcomes.add("rejected")
                continue
            outcomes.add("read")
            assert len(actual.wavenumbers) == len(actual.absorbance)
            assert ((actual.wavenumbers >= 0) & (actual.wavenumbers <= 100_000)).all()
            assert actual.absorbance.max() == pytest.approx(expected.max(), abs=1e-5)
    assert outcomes == {"read", "rejected"}


@pytest.mark.filterwarnings("error")
def test_read_scan_negative_parameter_size_raises(scan_path):
    content = scan_path.read_bytes()
    position = content.index(b"DPF") + 6
    scan_path.write_bytes(content[:position] + struct.pack("<h", -4) + content[position + 2 :])
    with pytest.raises(InputError, match="is damaged"):
        otoliths.read_scan(scan_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("unit", "first", "last"), [(b"WN", 4e3, 8e3), (b"MI", 1.25, 2.5), (b"LGW", 9, 8.3)])
def test_read_scan_each_x_unit_matches_brukeropus(scan_path, unit, first, last):
    content = scan_path.read_bytes().replace(b"WN\0\0", unit.ljust(4, b"\0"))
    for old, new in ((8000, first), (3952, last)):
        content = content.replace(struct.pack("<d", old), struct.pack("<d", new))
    scan_path.write_bytes(content)
    actual, expected = otoliths.read_scan(scan_path), read_opus(scan_path).a
    np.testing.assert_allclose([actual.wavenumbers, actual.absorbance], [expected.wn, expected.y], rtol=1e-12)


def test_read_scan_public_scans_matches_opusreader2(real_data_directory):
    expected = pl.read_csv(real_data_directory / "scans" / "expected.csv")
    assert len(expected) == 78
    for name, *values in expected.rows():
        scan = otoliths.read_scan(real_data_directory / "scans" / name)
        x, y = scan.wavenumbers, scan.absorbance
        assert [len(x), x[0], x[-1], y[0], y[-1], y.mean()] == pytest.approx(values, rel=1e-9), name


def test_read_scan_tango_file_gives_instrument_and_date(real_data_directory):
    scan = otoliths.read_scan(real_data_directory / "scans" / SCAN_PER_INSTRUMENT[1])
    assert (scan.instrument, scan.day) == ("Tango 102336", date(2024, 5, 8))


@pytest.mark.parametrize("name", SCAN_PER_INSTRUMENT)
def test_read_scan_truncated_file_never_gives_wrong_spectrum(real_data_directory, name, tmp_path):
    path, copy = real_data_directory / "scans" / name, tmp_path / "cut.0"
    content, expected = path.read_bytes(), otoliths.read_scan(path).absorbance
    edges = {block["start"] + step for block in read_opus(path).directory.toc for step in (-1, 0, 1, block["size"])}
    for size in sorted({*range(40), *range(40, len(content), 997), *edges} - {len(content)}):
        copy.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"cut short|not an OPUS"):
            otoliths.read_scan(copy)
        copy.write_bytes(content[:size].ljust(len(content), b"\0"))  # as an interrupted copy leaves it
        try:
            assert np.array_equal(otoliths.read_scan(copy).absorbance, expected), size
        except InputError:
            assert size < len(content) - 4000

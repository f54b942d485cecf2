import numpy as np
import polars as pl
import pytest
from otoliths.helpers import SCAN_PER_INSTRUMENT
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA

from leadline import otoliths
from leadline.otoliths.preprocessing.spectra import (
    build_grid,
    compute_derivative,
    compute_principal_components,
    resample_spectra,
)


def test_read_three_instrument_grids_gives_one_grid(real_data_directory):
    table = otoliths.read(real_data_directory / "scans").table
    assert len(table) == 78
    for name in SCAN_PER_INSTRUMENT:
        scan = otoliths.read_scan(real_data_directory / "scans" / name)
        actual = table.filter(id=name.split("/")[1]).select(pl.col(r"^wn\d+$")).to_numpy()[0]
        assert actual == pytest.approx(
            np.interp(build_grid((8000, 3952)), scan.wavenumbers[::-1], scan.absorbance[::-1])
        )


def test_resample_spectra_outside_range_or_in_gap_gives_nan(real_data_directory):
    table = otoliths.read(real_data_directory / "scans", wavenumbers=(12488, 3600)).table
    assert table["wn12488"].null_count() == table["wn3600"].null_count() == 20
    assert otoliths.read(real_data_directory / "spectra" / "pollock.csv").table.columns[-1] == "wn4000"
    actual = resample_spectra(np.array([4000.0, 4008, 4200, 4208]), np.ones((1, 4)), np.array([4004.0, 4100, 4200]))
    assert np.isnan(actual[0]).tolist() == [False, True, False]


def test_compute_derivative_matches_savgol_filter(new_sample):
    expected = savgol_filter(new_sample.spectra.astype(float), 15, 2, deriv=1)[:, 7:-7]
    assert expected.shape[1] == 493
    np.testing.assert_allclose(compute_derivative(new_sample.spectra), expected, atol=1e-7)


@pytest.mark.parametrize("column_step", [1, 10], ids=["wide", "tall"])
def test_compute_principal_components_matches_sklearn_up_to_sign(new_sample, column_step):
    rows = new_sample.spectra[:, ::column_step].astype(float)
    _, components, sds = compute_principal_components(rows, 5)
    expected = PCA(5, svd_solver="full").fit(rows)
    np.testing.assert_allclose(np.abs(expected.components_ @ components), np.eye(5), atol=1e-5)
    np.testing.assert_allclose(sds, expected.singular_values_ / np.sqrt(len(rows)))

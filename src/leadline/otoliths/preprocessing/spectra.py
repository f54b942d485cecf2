"""Spectral transforms: resampling, differentiation, normalisation and principal components."""

import numpy as np

from leadline.core.typing import Floats

GRID_STEP = 8  # waves per centimetre
WINDOW_LENGTH = 15  # points
_WAVENUMBER_TOLERANCE = 0.01  # smaller differences are due to rounding
_MAX_INTERPOLATION_GAP = 8 * GRID_STEP  # a wider gap is treated as missing data


def build_grid(limits: tuple[int, int]) -> Floats:
    """Return the multiples of 8 between two wavenumbers, in descending order.

    >>> len(build_grid((8000, 3952)))
    507
    """
    return np.arange(max(limits) // GRID_STEP * GRID_STEP, min(limits) - 1, -GRID_STEP, dtype=np.float64)


def resample_spectra(wavenumbers: Floats, absorbance: Floats, grid: Floats) -> Floats:
    """Interpolate each row of `absorbance` linearly to `grid`. Points outside `wavenumbers` are NaN.

    >>> resample_spectra(np.array([12.0, 4.0]), np.array([[1.0, 3.0]]), np.array([16.0, 8.0, 4.0])).tolist()
    [[nan, 2.0, 3.0]]
    """
    order = np.argsort(wavenumbers)
    source = wavenumbers[order]
    left = (np.searchsorted(source, grid + _WAVENUMBER_TOLERANCE) - 1).clip(0)
    right = np.searchsorted(source, grid - _WAVENUMBER_TOLERANCE).clip(max=len(source) - 1)
    gap = source[right] - source[left]
    fraction = (grid - source[left]) / np.where(gap > 0, gap, np.inf)
    values = absorbance[:, order[left]] * (1 - fraction) + absorbance[:, order[right]] * fraction
    in_range = (grid >= source[0] - _WAVENUMBER_TOLERANCE) & (grid <= source[-1] + _WAVENUMBER_TOLERANCE)
    return np.where(in_range & (gap <= _MAX_INTERPOLATION_GAP), values, np.nan).astype(np.float32)


def compute_derivative(spectra: Floats, window_length: int = WINDOW_LENGTH) -> Floats:
    """Return the Savitzky-Golay first derivative of order 2, per point, without the half window at each end.

    `scipy.signal.savgol_filter` differs in the last bit, which would change the hashes that name checkpoints.
    """
    if not spectra.shape[1]:
        return spectra
    from scipy.ndimage import correlate

    offsets = np.arange(window_length) - (margin := window_length // 2)
    derivative = correlate(spectra, offsets[None] / (offsets @ offsets), output=np.float32)
    return np.ascontiguousarray(derivative[:, margin:-margin])


def normalise_spectra(spectra: Floats) -> Floats:
    """Scale each row to unit norm, which keeps the otolith's composition and removes its scattering strength."""
    return np.asarray(spectra / np.linalg.norm(spectra, axis=1, keepdims=True).clip(1e-12))


def compute_principal_components(rows: Floats, max_count: int) -> tuple[Floats, Floats, Floats]:
    """Return the mean row, up to `max_count` principal components as columns, and the SD along each.

    The model layer calls this, and may not import scikit-learn. The tests compare it with `sklearn`'s PCA.
    """
    mean = rows.mean(axis=0, dtype=np.float64)
    centred = rows - mean
    if len(rows) < rows.shape[1]:  # the smaller Gram matrix gives the same components
        variances, vectors = np.linalg.eigh(centred @ centred.T)
        vectors = centred.T @ vectors
    else:
        variances, vectors = np.linalg.eigh(centred.T @ centred)
    leading = np.flatnonzero(variances > 1e-10 * variances.max(initial=0))[::-1][:max_count]
    components = vectors[:, leading] / np.linalg.norm(vectors[:, leading], axis=0)
    return mean, components.astype(np.float32), np.sqrt(variances[leading] / len(rows))

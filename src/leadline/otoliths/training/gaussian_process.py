"""Fitting the Gaussian process.

The features form blocks: three representations of the spectrum, and each measurement. Every block has one weight in
the linear kernel and one in the Matérn distance. The weights maximise the marginal likelihood, under priors that
prevent a small sample from overfitting any one block.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, cho_solve, lapack
from scipy.optimize import minimize

from leadline.core.typing import Floats, Ints
from leadline.otoliths.model import gaussian_process as inference
from leadline.otoliths.model.gaussian_process import GaussianProcess, apply_matern_kernel, build_distance_function
from leadline.otoliths.preprocessing.design_matrix import Features, compute_column_scales, to_log_age
from leadline.otoliths.preprocessing.smoothing import compute_local_error_scale
from leadline.otoliths.preprocessing.spectra import compute_principal_components, normalise_spectra

MAX_CENTRE_COUNT = 2000  # with more fish, a random subset of this size spans the Matérn kernel
COMPONENT_COUNT = 64  # a 15-point filter leaves about this many independent values in 493
_FISH_PER_COMPONENT = 16
_TUNING_SUBSET_SIZE = 500
_COLUMNS_PER_CHUNK, _ROWS_PER_CHUNK = 250, 2000  # in the matrix products of a large sample
_PRIOR_SD = 1.0  # of each log hyperparameter
_STUDENT_T_DF = 4  # heavy tails reduce the influence of a misread age

# Maps each fish's noise variance to the linear coefficients, the centres' weights, and a function for the residuals.
_Solver = Callable[[Floats], tuple[Floats, Floats, Callable[[], Floats]]]


@dataclass(frozen=True)
class _Kernel:
    linear_variances: Floats  # per feature
    distance_weights: Floats  # per feature, in the squared distance
    amplitude: float
    noise_variance: float

    @classmethod
    def from_log_parameters(cls, log_parameters: Floats, blocks: Floats) -> Self:
        values, block_count = np.exp(log_parameters), len(blocks)
        return cls(values[:block_count] @ blocks, values[block_count:-2] @ blocks, values[-2], values[-1] + 1e-4)


def fit_gaussian_process(features: Features, age: Ints, seed: int) -> GaussianProcess:
    spectra, target = features.derivative_spectra, to_log_age(age)
    _, derivative_components, derivative_sds = compute_principal_components(spectra, COMPONENT_COUNT)
    _, shape_components, shape_sds = compute_principal_components(normalise_spectra(spectra), COMPONENT_COUNT)
    x = inference.project_features(features, derivative_components, shape_components)
    blocks = _build_blocks(derivative_sds, shape_sds, compute_column_scales(features.measurements), len(x))
    mean, intercept, scale = x.mean(axis=0), target.mean(keepdims=True), float(compute_column_scales(target))
    order = (rng := np.random.default_rng(seed)).permutation(len(x))
    x, y = (x - mean)[order], (target[order] - intercept) / scale

    kernel = _tune_kernel(x, y, blocks, rng)
    inverse_length_scales = np.sqrt(kernel.distance_weights)
    centres = (x[:MAX_CENTRE_COUNT] * inverse_length_scales).astype(np.float32)
    build_solver = _build_exact_solver if len(x) <= MAX_CENTRE_COUNT else _build_nystrom_solver
    solve_weights = build_solver(x, y, kernel, centres.astype(np.float64))
    residuals = solve_weights(np.full(len(x), kernel.noise_variance))[2]()
    # Fit again, with each fish's noise scaled by the residuals of its age class and by its own residual.
    local_variance = compute_local_error_scale(y - residuals, residuals) ** 2
    squared_z = residuals**2 / local_variance / np.mean(residuals**2 / local_variance).clip(1e-12)
    noise = kernel.noise_variance * local_variance * (_STUDENT_T_DF + squared_z) / (_STUDENT_T_DF + 1)
    linear, weights, _ = solve_weights(noise)
    projection = derivative_components, shape_components, mean
    return GaussianProcess(*projection, scale * linear, inverse_length_scales, centres, scale * weights, intercept)


def _build_blocks(derivative_sds: Floats, shape_sds: Floats, measurement_sds: Floats, fish_count: int) -> Floats:
    """Return a row of feature weights per block, scaled so that every block has unit variance."""
    sds = np.concatenate([derivative_sds, shape_sds, measurement_sds])
    block_ids = np.concatenate([[0] * len(derivative_sds), [1] * len(shape_sds), 2 + np.arange(len(measurement_sds))])
    rows = [(block_ids == block_id) * 1.0 for block_id in np.unique(block_ids)]
    if len(derivative_sds):
        # A half-whitened block, since low-variance components may predict age. The whitening stops at the last
        # component that the sample can estimate: beyond it, new scans vary far more than the training scans.
        min_sd = derivative_sds[: fish_count // _FISH_PER_COMPONENT + 1][-1]
        rows.append((block_ids == 0) / np.maximum(sds, min_sd))
    return np.array([row / (row @ sds**2) for row in rows]).reshape(len(rows), len(sds))


def _tune_kernel(x: Floats, y: Floats, blocks: Floats, rng: np.random.Generator) -> _Kernel:
    """Maximise the posterior. A large sample uses the summed likelihood of a few disjoint subsets.

    Each member centres its priors on a draw from them. The members therefore vary in the hyperparameters that the
    data does not determine, and their median averages over those.
    """
    prior_mean = np.log([*[0.3 / max(len(blocks), 1)] * (2 * len(blocks)), 0.5, 0.05])
    prior_mean += rng.normal(0, _PRIOR_SD, len(prior_mean))
    subset_count = min(max(len(x) // 1500, 1), 6)
    subsets = [slice(index * _TUNING_SUBSET_SIZE, (index + 1) * _TUNING_SUBSET_SIZE) for index in range(subset_count)]

    def compute_loss(log_parameters: Floats) -> tuple[float, Floats]:
        z = (log_parameters - prior_mean) / _PRIOR_SD
        loss, gradient = z @ z / 2, z / _PRIOR_SD
        for rows in subsets:
            subset_loss, subset_gradient = _compute_negative_log_likelihood(log_parameters, x[rows], y[rows], blocks)
            loss, gradient = loss + subset_loss, gradient + subset_gradient
        return float(loss), gradient

    bounds, options = [(centre - 8, centre + 8) for centre in prior_mean], {"maxiter": 40, "ftol": 1e-4}
    optimum = minimize(compute_loss, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return _Kernel.from_log_parameters(optimum.x, blocks)


def _compute_negative_log_likelihood(
    log_parameters: Floats, x: Floats, y: Floats, blocks: Floats
) -> tuple[float, Floats]:
    """Return the negative log marginal likelihood and its gradient."""
    kernel = _Kernel.from_log_parameters(log_parameters, blocks)
    scaled = x * np.sqrt(kernel.distance_weights)
    distances = build_distance_function(scaled)(scaled)
    decay = np.exp(np.log(kernel.amplitude) - distances)
    matern = np.multiply(distances + 1, decay, out=distances)
    factor = _compute_cholesky(matern + (x * kernel.linear_variances) @ x.T, kernel.noise_variance)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    alpha = cho_solve((factor, True), y, check_finite=False)
    triangle = blas.dsyr(-1, alpha, a=lapack.dpotri(factor, True, True)[0], lower=True, overwrite_a=True)
    d_covariance = triangle + triangle.T  # each d_ array is twice the gradient with respect to that quantity
    d_covariance[np.diag_indices_from(d_covariance)] /= 2
    d_linear = np.einsum("ij,ij->j", x, d_covariance @ x)
    decay *= d_covariance
    d_distance = np.einsum("ij,ij->j", x, decay @ x) - decay.sum(axis=1) @ x**2
    gradient = np.concatenate([blocks @ d_linear, blocks @ d_distance, [0, np.trace(d_covariance)]])
    gradient *= np.exp(log_parameters)
    gradient[-2] = np.vdot(d_covariance, matern)
    return float(y @ alpha + log_determinant) / 2, gradient / 2


def _compute_cholesky(covariance: Floats, noise: float | Floats) -> Floats:
    """Add `noise` to the diagonal of `covariance` in place, and return the lower Cholesky factor.

    SciPy's routines hold the GIL, so the expensive steps use NumPy's.
    """
    covariance[np.diag_indices_from(covariance)] += noise
    return np.linalg.cholesky(covariance.T, upper=True).T


def _build_exact_solver(x: Floats, y: Floats, kernel: _Kernel, centres: Floats) -> _Solver:
    covariance = apply_matern_kernel(build_distance_function(centres)(centres))
    covariance *= kernel.amplitude
    covariance += (x * kernel.linear_variances) @ x.T

    def solve_weights(noise: Floats) -> tuple[Floats, Floats, Callable[[], Floats]]:
        factor = _compute_cholesky(covariance.copy(), noise)
        alpha = cho_solve((factor, True), y, check_finite=False)

        def compute_leave_one_out_residuals() -> Floats:
            inverse_factor = lapack.dtrtri(factor, lower=True)[0]
            return np.asarray(alpha / np.einsum("ij,ij->j", inverse_factor, inverse_factor))

        return kernel.linear_variances * (alpha @ x), kernel.amplitude * alpha, compute_leave_one_out_residuals

    return solve_weights


def _build_nystrom_solver(x: Floats, y: Floats, kernel: _Kernel, centres: Floats) -> _Solver:
    """Nyström's approximation: a ridge regression of all fish on the kernel values at the centres."""
    compute_distances = build_distance_function(centres)
    centre_covariance = apply_matern_kernel(compute_distances(centres)) / kernel.amplitude
    factor = _compute_cholesky(centre_covariance, 1e-6 / kernel.amplitude)
    whitening = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    chunks = [slice(start, start + _ROWS_PER_CHUNK) for start in range(0, len(x), _ROWS_PER_CHUNK)]
    design = np.empty((len(x), len(centres) + x.shape[1]), dtype=np.float32)
    for rows in chunks:
        similarities = apply_matern_kernel(compute_distances(x[rows] * np.sqrt(kernel.distance_weights)))
        for start in range(0, len(centres), _COLUMNS_PER_CHUNK):  # skips the zeros of the triangular matrix
            end = min(start + _COLUMNS_PER_CHUNK, len(centres))
            design[rows, start:end] = similarities[:, :end] @ whitening[:end, start:end]
        design[rows, len(centres) :] = x[rows] * np.sqrt(kernel.linear_variances)

    def solve_weights(noise: Floats) -> tuple[Floats, Floats, Callable[[], Floats]]:
        gram, moment = np.zeros((design.shape[1], design.shape[1])), np.zeros(design.shape[1])
        for rows in chunks:
            weighted = design[rows] / np.sqrt(noise[rows, None])
            gram += weighted.T @ weighted
            moment += (y[rows] / np.sqrt(noise[rows])) @ weighted
        ridge = cho_solve((_compute_cholesky(gram, 1), True), moment, check_finite=False)
        linear, weights = np.sqrt(kernel.linear_variances) * ridge[len(centres) :], whitening @ ridge[: len(centres)]
        return linear, weights, lambda: y - np.concatenate([design[rows] @ ridge for rows in chunks])

    return solve_weights

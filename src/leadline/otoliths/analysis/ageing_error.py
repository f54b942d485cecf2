"""Maximum likelihood estimation of ageing bias and imprecision, for a stock assessment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import chdtrc, log_softmax, ndtr

from leadline.core.errors import InputError
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.domain.agreement_statistics import count_read_patterns
from leadline.otoliths.domain.dataset import AgeReads
from leadline.otoliths.domain.measurements import is_prediction_header
from leadline.otoliths.domain.summaries import ErrorDefinition, ErrorSummary
from leadline.otoliths.options import ErrorOptions

_MIN_FISH_COUNT, _MIN_TRIPLE_READ_COUNT = 20, 30
_FISH_PER_KNOT, _MAX_KNOT_COUNT = 100, 5
_MIN_SD_YEARS = 0.05  # below this, every read equals the true age
_OUTLIER_PROBABILITY = 1e-7  # of any one read, so that a typing error does not determine the SD
_LEVEL_PRIOR_SD, _STEP_PRIOR_SD = 2.0, 0.4  # of a curve's logarithm, and of its change between knots
_SMOOTHING_AGE_YEARS = 5
_ASSUMPTIONS = {
    "shared": "All the reads are taken to be equally precise.",
    "separate": "Each column has its own precision. At ages with few fish, how the error divides "
    "between two good readers is uncertain.",
    "exact-reference": "The reference is taken as exact, so every disagreement counts against the other "
    "reads. That overstates their error by the reference's own.",
}


def estimate_ageing_error(reads: AgeReads, options: ErrorOptions) -> ErrorSummary:
    ages, is_read = reads.ages, ~np.isnan(reads.ages)
    for name, count in zip(reads.names, is_read.sum(axis=0), strict=True):
        if count < _MIN_FISH_COUNT:
            problem = f"only {count} fish have this read and another"
            raise InputError(problem, f"Ageing error needs at least {_MIN_FISH_COUNT}", column=name)
    has_triple_reads = is_read[is_read.sum(axis=1) >= 3].sum(axis=0).min() >= _MIN_TRIPLE_READ_COUNT
    if (precision := options.precision) == "auto":
        has_predictions = any(map(is_prediction_header, reads.names[1:]))
        precision = "separate" if has_triple_reads else "exact-reference" if has_predictions else "shared"
    columns, max_age = np.arange(len(reads.names)), options.max_age or int(np.nanmax(ages))
    model, parameters = _select_model(ages, {"shared": 0 * columns, "separate": columns}.get(precision, columns - 1))
    means, sds = model.compute_curves(parameters, np.arange(max_age + 1.0))
    means, sds = np.maximum.accumulate(means, axis=1).round(4), sds.round(4)
    counts, is_biased = is_read.sum(axis=0).tolist(), model.is_biased.tolist()
    rows = zip(reads.names, counts, is_biased, means.tolist(), sds.tolist(), strict=True)
    warnings = []
    if precision == "separate" and not has_triple_reads:
        warnings.append("Few fish have three reads, so the split of the error between the columns is uncertain.")
    if is_prediction_header(reads.names[0]):
        warnings.append(f"{reads.names[0]} appears to be predicted ages, but is first and so is taken as unbiased.")
    if len(ages) < 200:
        warnings.append(f"{len(ages)} fish are few for an assessment's ageing error; the curves are imprecise.")
    return {
        "simulated": reads.simulated,
        "n": len(ages),
        "precision": precision,
        "assumption": _ASSUMPTIONS[precision],
        "max_age": max_age,
        "supported_to": int(model.knots[-1]),
        "definitions": [
            {"read": name, "n": n, "biased": biased, "mean": mean, "sd": sd} for name, n, biased, mean, sd in rows
        ],
        "warnings": warnings,
        "notes": list(reads.notes),
    }


def get_estimated_definitions(summary: ErrorSummary) -> list[ErrorDefinition]:
    """Return the definitions, without the reference if it was assumed to be exact."""
    return summary["definitions"][summary["precision"] == "exact-reference" :]


def build_curve_table(summary: ErrorSummary) -> pl.DataFrame:
    ages = np.arange(summary["max_age"] + 1)
    return pl.concat(
        pl.DataFrame({"read": curve["read"], "true_age": ages, "expected_age": curve["mean"], "sd": curve["sd"]})
        for curve in get_estimated_definitions(summary)
    ).with_columns(cv=(pl.col("sd") / pl.col("true_age").clip(1)).round(4))


@dataclass(frozen=True)
class _ErrorModel:
    """The penalised likelihood of the read patterns. Each read is a rounded normal variable around a true age."""

    patterns: Ints  # (pattern, reader); -1 for unread
    counts: Ints
    true_ages: Floats  # the support of the latent age
    knots: Floats
    sd_indices: Ints  # each reader's SD curve; -1 for a reader with no error
    is_biased: Bools

    @classmethod
    def from_reads(cls, reads: Floats, sd_indices: Ints) -> Self:
        patterns, counts = count_read_patterns(reads)
        low, high = np.log(np.quantile(np.nanmean(reads, axis=1), [0.02, 0.98]) + 0.5)
        knot_count = int(np.clip(len(reads) // _FISH_PER_KNOT, 2, _MAX_KNOT_COUNT))
        knots = np.unique((np.exp(np.linspace(low, high, knot_count)) - 0.5).round())
        return cls(patterns, counts, np.arange(patterns.max() + 2.0), knots, sd_indices, np.arange(len(sd_indices)) > 0)

    @cached_property
    def read_indicators(self) -> csr_array:
        """A one-hot matrix with a row per pattern and a column per (reader, read age)."""
        pattern, reader = np.nonzero(self.patterns >= 0)
        indices = pattern, reader * len(self.true_ages) + self.patterns[pattern, reader]
        shape = len(self.counts), len(self.sd_indices) * len(self.true_ages)
        return csr_array((np.ones(len(pattern)), indices), shape)

    @cached_property
    def smoothing_weights(self) -> Floats:
        """The penalty on the difference between each true age's logit and the previous one."""
        return 0.5 + (self.true_ages / _SMOOTHING_AGE_YEARS) ** 2

    @cached_property
    def initial_parameters(self) -> Floats:
        first_reads = self.patterns[np.arange(len(self.counts)), (self.patterns >= 0).argmax(axis=1)]
        logits = np.log(np.bincount(first_reads, self.counts, len(self.true_ages)) + 0.5)
        log_sd = np.tile(np.log(0.2 + 0.08 * self.knots), len(self.sd_indices))
        return np.concatenate([np.zeros(len(log_sd)), log_sd, logits])

    def build_basis(self, ages: Floats) -> Floats:
        """Return the basis of functions that are piecewise linear in log age between the knots."""
        log_ages, log_knots = np.log(ages + 0.5), np.log(self.knots + 0.5)
        return np.array([np.interp(log_ages, log_knots, row) for row in np.eye(len(log_knots))])

    def compute_curves(self, parameters: Floats, ages: Floats) -> tuple[Floats, Floats]:
        """Return each reader's mean and SD at `ages`. Beyond the last knot, the bias and SD are proportional to age.

        `parameters` has each reader's relative bias at the knots, then the log SDs, then the logits of the true ages.
        """
        bias, log_sd = parameters[: -len(self.true_ages)].reshape(2, len(self.sd_indices), -1)
        basis, extrapolation = self.build_basis(ages), np.maximum((ages + 0.5) / (self.knots[-1] + 0.5), 1)
        sds = np.where(self.sd_indices[:, None] < 0, 0, np.exp(log_sd[self.sd_indices] @ basis) * extrapolation)
        return (ages + 0.5) * np.exp((bias * self.is_biased[:, None]) @ basis), sds + _MIN_SD_YEARS

    def compute_loss(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the penalised negative log likelihood and its gradient."""
        age_count, (means, sds) = len(self.true_ages), self.compute_curves(parameters, self.true_ages)
        z = (np.arange(1, age_count)[:, None] - means[:, None]) / sds[:, None]  # (reader, bin edge, true age)
        cdf = np.pad(ndtr(z), ((0, 0), (1, 1), (0, 0)), constant_values=(0, 1))
        probability = np.diff(cdf, axis=1) + _OUTLIER_PROBABILITY  # (reader, read age, true age)
        log_prior = log_softmax(parameters[-age_count:])
        log_joint = self.read_indicators @ np.log(probability).reshape(-1, age_count) + log_prior
        posterior = np.exp(log_joint - (log_max := log_joint.max(axis=1, keepdims=True)))
        total = posterior.sum(axis=1, keepdims=True)
        posterior *= self.counts[:, None] / total  # the expected count of each pattern at each true age

        expected_counts = (self.read_indicators.T @ posterior).reshape(probability.shape)
        d_z = np.diff(expected_counts / probability, axis=1) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        basis = self.build_basis(self.true_ages)
        d_bias = (-d_z.sum(axis=1) * means / sds) @ basis.T * self.is_biased[:, None]
        d_log_sd = np.zeros_like(d_bias)
        np.add.at(d_log_sd, self.sd_indices, (-(d_z * z).sum(axis=1) * (1 - _MIN_SD_YEARS / sds)) @ basis.T)
        d_logits = self.counts.sum() * np.exp(log_prior) - posterior.sum(axis=0)
        penalty, d_penalty = self.compute_penalty(parameters)
        loss = penalty - self.counts @ (log_max + np.log(total))[:, 0]
        return float(loss), np.concatenate([d_bias.ravel(), d_log_sd.ravel(), d_logits]) + d_penalty

    def compute_penalty(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the negative log prior, which constrains the curves where there are few fish, and its gradient.

        Year classes are visible in young fish only. If the proportions of old ages were unconstrained, they could
        fit one reader's sampling noise, and that reader would appear to have no error.
        """
        offsets = (parameters - self.initial_parameters)[: -len(self.true_ages)].reshape(-1, len(self.knots))
        curve_steps = np.diff(offsets, axis=1) / _STEP_PRIOR_SD**2
        logit_steps = np.diff(parameters[-len(self.true_ages) :])
        weighted_steps = logit_steps * self.smoothing_weights[1:]
        penalty = np.sum(offsets**2) / 2 / _LEVEL_PRIOR_SD**2 + np.sum(curve_steps**2) * _STEP_PRIOR_SD**2 / 2
        d_curves = offsets / _LEVEL_PRIOR_SD**2 - np.diff(curve_steps, axis=1, prepend=0, append=0)
        d_logits = -np.diff(weighted_steps, prepend=0, append=0)
        return float(penalty + weighted_steps @ logit_steps / 2), np.concatenate([d_curves.ravel(), d_logits])

    def fit_parameters(self) -> tuple[float, Floats]:
        """Return the minimum loss and its parameters."""
        start, age_count = self.initial_parameters, len(self.true_ages)
        # Preconditioning: the likelihood has far more curvature in the relative biases than in the other parameters.
        scale = np.where(np.arange(len(start)) < len(self.sd_indices) * len(self.knots), 0.1, 1.0)
        curvature = np.exp(start[-age_count:]) + 2 * self.smoothing_weights
        scale[-age_count:] = np.sqrt(self.counts.sum() / len(self.knots) / curvature)

        def compute_scaled_loss(steps: Floats) -> tuple[float, Floats]:
            loss, gradient = self.compute_loss(start + steps * scale)
            return loss, gradient * scale

        bounds, options = [(-10 / factor, 10 / factor) for factor in scale], {"maxiter": 2000}
        optimum = minimize(compute_scaled_loss, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return float(optimum.fun), start + optimum.x * scale


def _select_model(reads: Floats, sd_indices: Ints) -> tuple[_ErrorModel, Floats]:
    """Fit to `reads` (fish, reader). A reader's bias is kept only if a likelihood-ratio test is significant at 5%."""
    model = _ErrorModel.from_reads(reads, sd_indices)
    loss, parameters = model.fit_parameters()
    for reader in range(1, len(sd_indices)):
        reduced = replace(model, is_biased=model.is_biased & (np.arange(len(sd_indices)) != reader))
        reduced_loss, reduced_parameters = reduced.fit_parameters()
        if chdtrc(len(model.knots), max(2 * (reduced_loss - loss), 0)) > 0.05:
            model, loss, parameters = reduced, reduced_loss, reduced_parameters
    return model, parameters

"""scikit-learn estimators that wrap the workflow's model and spectral steps."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from sklearn import base
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from leadline.core.errors import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import open_table
from leadline.core.tables.pandas_adapter import PandasFrame
from leadline.core.typing import Bools, Floats, Ints
from leadline.otoliths.api.predict import predict
from leadline.otoliths.api.train import train
from leadline.otoliths.domain.dataset import format_exclusion_notes
from leadline.otoliths.domain.schemas import BASE_SCHEMA
from leadline.otoliths.io.fish_tables import parse_wavenumber
from leadline.otoliths.model.pls import select_intervals
from leadline.otoliths.options import InputScaling, ModelName
from leadline.otoliths.preprocessing import spectra as steps

Matrix = ArrayLike | pl.DataFrame | PandasFrame
_DEFAULT_LIMITS = (8000, 3952)
# The rows of X are identified by position, so these columns are dropped. That also keeps the target out of X.
_IGNORED_COLUMNS = [BASE_SCHEMA.resolve_column(name) for name in ("id", "fish", "age", "year", "scan_type")]


def _resolve_wavenumbers(wavenumbers: ArrayLike | None, column_count: int) -> Floats:
    """Return the wavenumber of each column of an array. The default descends from 8000 in steps of 8."""
    if wavenumbers is None:
        return np.asarray(_DEFAULT_LIMITS[0] - steps.GRID_STEP * np.arange(column_count), dtype=np.float64)
    if np.shape(wavenumbers) != (column_count,):
        raise ValueError(f"source_wavenumbers has shape {np.shape(wavenumbers)}, but X has {column_count} features")
    return np.asarray(wavenumbers, dtype=np.float64)


class AgeRegressor(base.RegressorMixin, base.BaseEstimator):  # type: ignore[misc]
    """The model of `otoliths.train` as a scikit-learn regressor, with prediction intervals.

    `X` is an array of absorbance spectra, or a polars or pandas frame with columns such as `wn8000` and, optionally,
    measurements such as `length_cm`. The regressor resamples and differentiates the spectra itself. As in
    `otoliths.predict`, a spectrum from the training set gets its out-of-fold estimate.

    Parameters
    ----------
    model, with_fcnn, covariates, wavenumbers, correct_bias, folds, repeats, rounds, epochs, fcnn_inputs, seed, jobs
        As in `otoliths.train`.
    source_wavenumbers
        The wavenumber of each column of an array `X`. The default is 8000, 7992, 7984 and so on.

    Attributes
    ----------
    trained_
        The result of `otoliths.train`, with the model, its out-of-fold metrics and `to_html`.
    """

    def __init__(
        self,
        model: ModelName = "auto",
        *,
        with_fcnn: bool = False,
        covariates: str | Sequence[str] = (),
        wavenumbers: Sequence[int] = _DEFAULT_LIMITS,
        source_wavenumbers: ArrayLike | None = None,
        correct_bias: bool = True,
        folds: int = 10,
        repeats: int | None = None,
        rounds: int = 8,
        epochs: int = 500,
        fcnn_inputs: InputScaling = "published",
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.model, self.with_fcnn, self.covariates, self.correct_bias = model, with_fcnn, covariates, correct_bias
        self.wavenumbers, self.source_wavenumbers = wavenumbers, source_wavenumbers
        self.folds, self.repeats = folds, repeats
        self.rounds, self.epochs, self.fcnn_inputs, self.seed, self.jobs = rounds, epochs, fcnn_inputs, seed, jobs

    def fit(self, X: Matrix, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the model.

        Parameters
        ----------
        X
            One row per scan.
        y
            The read ages, in whole years.
        groups
            The fish of each scan. Scans of one fish are averaged, so that they cannot leak between folds.
            By default each row is a different fish.

        Returns
        -------
        AgeRegressor
            This estimator.

        Raises
        ------
        ValueError
            If the arguments differ in length, or a group has several ages.
        LeadlineError
            As `otoliths.train` does.
        """
        check_consistent_length(X, y, groups)
        frame = self._build_frame(X, is_training=True).with_columns(age=column_or_1d(y, dtype=np.float64))
        if groups is not None:
            frame = frame.with_columns(fish=np.unique(column_or_1d(groups), return_inverse=True)[1])
            if frame.n_unique(["fish", "age"]) > frame["fish"].n_unique():
                raise ValueError("groups must identify fish, but a group has several values of y")
        options = {name: value for name, value in self.get_params().items() if name != "source_wavenumbers"}
        self.trained_ = train(frame, progress=False, **options)
        return self

    def predict(self, X: Matrix) -> Floats:
        """Predict unrounded ages.

        Parameters
        ----------
        X
            One row per fish, with the columns that were given to `fit`.

        Returns
        -------
        array of shape (n_samples,)
            The `estimate` column of `otoliths.predict`.

        Raises
        ------
        LeadlineError
            If a row cannot be predicted, or as `otoliths.predict` does.
        """
        return self._predict_table(X)["estimate"].to_numpy(writable=True)

    def predict_interval(self, X: Matrix, level: float = 0.9) -> Ints:
        """Predict conformal intervals for the read ages.

        Parameters
        ----------
        X
            One row per fish, with the columns that were given to `fit`.
        level
            The target coverage, from 0.5 to 0.99.

        Returns
        -------
        array of shape (n_samples, 2)
            The inclusive limits `age_low` and `age_high` of `otoliths.predict`.

        Raises
        ------
        LeadlineError
            If a row cannot be predicted, or as `otoliths.predict` does.
        """
        return self._predict_table(X, level)["age_low", "age_high"].to_numpy(writable=True)

    def _predict_table(self, X: Matrix, level: float = 0.9) -> pl.DataFrame:
        check_is_fitted(self, "trained_")
        frame = self._build_frame(X, is_training=False)
        result = predict(self.trained_, frame, level=level, jobs=self.jobs, progress=False)
        if notes := format_exclusion_notes(result.set_aside):
            raise InputError(f"Some rows of X cannot be predicted. {' '.join(notes)}", "Remove them")
        return result.table

    def _build_frame(self, X: Matrix, *, is_training: bool) -> pl.DataFrame:
        if isinstance(X, PandasFrame) and any(isinstance(name, str) for name in X.columns):  # type: ignore[attr-defined]
            raw = open_table(X, [BASE_SCHEMA], ReadOptions())
            frame = raw.load_columns(list(range(len(raw.header)))).rename(lambda index: raw.header[int(index)])
        elif isinstance(X, pl.DataFrame):
            frame = X
        else:
            array = check_array(X, ensure_all_finite="allow-nan")
            headers = [f"wn{value:.4f}" for value in _resolve_wavenumbers(self.source_wavenumbers, array.shape[1])]
            frame = pl.DataFrame(array, headers, orient="row", nan_to_null=True)
        validate_data(self, X, reset=is_training, skip_check_array=True)
        frame = frame.drop(name for name in frame.columns if BASE_SCHEMA.resolve_column(name) in _IGNORED_COLUMNS)
        return frame.with_columns(id=pl.format("training row {}" if is_training else "row {}", pl.int_range(pl.len())))


class _SpectralTransformer(base.TransformerMixin, base.BaseEstimator):  # type: ignore[misc]
    """Input validation for a step that is defined by `_transform_spectra` and, optionally, `_fit_spectra`."""

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        """Fit the transformer.

        Parameters
        ----------
        X
            One spectrum per row, with no other columns.
        y
            Ignored.

        Returns
        -------
        Self
            This transformer.

        Raises
        ------
        ValueError
            If `X` is not a finite numeric matrix, or does not match the transformer's parameters.
        """
        self._fit_spectra(validate_data(self, X, dtype=(np.float64, np.float32)))
        return self

    def transform(self, X: Matrix) -> Floats:
        """Transform spectra.

        Parameters
        ----------
        X
            One spectrum per row, with the columns that were given to `fit`.

        Returns
        -------
        array
            One row per spectrum, with the dtype of a floating-point `X`.

        Raises
        ------
        ValueError
            If `X` is not a finite numeric matrix with those columns.
        """
        check_is_fitted(self)
        spectra = validate_data(self, X, dtype=(np.float64, np.float32), reset=False)
        return np.asarray(self._transform_spectra(spectra), dtype=spectra.dtype)

    def _fit_spectra(self, spectra: Floats) -> None:
        pass


class SpectrumResampler(_SpectralTransformer):
    """Interpolate spectra linearly to the workflow's grid, which has steps of 8 waves per centimetre.

    Parameters
    ----------
    wavenumbers
        The two limits of the output grid. It is cut to the range of the input, and wide gaps are omitted.
    source_wavenumbers
        The wavenumber of each input column. The default is parsed from headers such as `wn7991.7`; for an array it
        is 8000, 7992, 7984 and so on.

    Attributes
    ----------
    grid_
        The wavenumber of each output column.
    """

    def __init__(
        self, wavenumbers: tuple[int, int] = _DEFAULT_LIMITS, source_wavenumbers: ArrayLike | None = None
    ) -> None:
        self.wavenumbers, self.source_wavenumbers = wavenumbers, source_wavenumbers

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the output headers, such as `wn8000`. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array([f"wn{value:.0f}" for value in self.grid_], dtype=object)

    def _fit_spectra(self, spectra: Floats) -> None:
        source: Any = self.source_wavenumbers
        if source is None and hasattr(self, "feature_names_in_"):
            source = [parse_wavenumber(name) for name in self.feature_names_in_]
            if None in source:
                raise ValueError(f"The header {self.feature_names_in_[source.index(None)]!r} is not a wavenumber")
        self.source_grid_, grid = _resolve_wavenumbers(source, spectra.shape[1]), steps.build_grid(self.wavenumbers)
        self.grid_ = grid[~np.isnan(steps.resample_spectra(self.source_grid_, spectra[:1], grid)[0])]

    def _transform_spectra(self, spectra: Floats) -> Floats:
        return steps.resample_spectra(self.source_grid_, spectra, self.grid_)


class SavitzkyGolayDerivative(base.ClassNamePrefixFeaturesOutMixin, _SpectralTransformer):  # type: ignore[misc]
    """Compute the Savitzky-Golay first derivative of order 2, per point. Half a window is dropped at each end.

    Parameters
    ----------
    window_length
        The number of points in the window: odd, and at least 3.
    """

    def __init__(self, window_length: int = steps.WINDOW_LENGTH) -> None:
        self.window_length = window_length

    def _fit_spectra(self, spectra: Floats) -> None:
        if self.window_length not in range(3, (point_count := spectra.shape[1]) + 1, 2):
            raise ValueError(f"window_length={self.window_length} is not odd and from 3 to n_features = {point_count}")
        self._n_features_out = point_count - self.window_length + 1

    def _transform_spectra(self, spectra: Floats) -> Floats:
        return steps.compute_derivative(spectra, self.window_length)


class SpectrumNormaliser(base.OneToOneFeatureMixin, _SpectralTransformer):  # type: ignore[misc]
    """Scale each spectrum to unit norm. The Gaussian process applies this to the derivative."""

    def _transform_spectra(self, spectra: Floats) -> Floats:
        return steps.normalise_spectra(spectra)


class SpectrumPCA(base.ClassNamePrefixFeaturesOutMixin, _SpectralTransformer):  # type: ignore[misc]
    """Project spectra on their principal components. Components with no variance are dropped.

    Parameters
    ----------
    n_components
        The maximum number of components. The Gaussian process uses 64.

    Attributes
    ----------
    mean_, components_
        The mean spectrum, and the components as rows.
    """

    def __init__(self, n_components: int = 64) -> None:
        self.n_components = n_components

    def _fit_spectra(self, spectra: Floats) -> None:
        self.mean_, components, _ = steps.compute_principal_components(spectra, self.n_components)
        self.components_, self._n_features_out = components.T, components.shape[1]

    def _transform_spectra(self, spectra: Floats) -> Floats:
        return (spectra - self.mean_) @ self.components_.T


class IntervalPLSSelector(SelectorMixin, base.BaseEstimator):  # type: ignore[misc]
    """Select the best of 15 spectral intervals by forward interval PLS, as for the published network.

    Attributes
    ----------
    support_
        The mask of the selected columns.
    """

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """Select intervals by cross-validation.

        Parameters
        ----------
        X
            One derivative spectrum per row.
        y
            The read ages.

        Returns
        -------
        IntervalPLSSelector
            This selector.

        Raises
        ------
        ValueError
            If `X` and `y` are not finite and numeric, differ in length, or have fewer than two rows.
        """
        self.support_ = select_intervals(*validate_data(self, X, y, y_numeric=True, ensure_min_samples=2))
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

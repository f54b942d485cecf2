import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from otoliths.helpers import SPECTRAL_COLUMNS, build_features, to_pandas
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from leadline import InputError, otoliths
from leadline.otoliths.model.gaussian_process import project_features
from leadline.otoliths.model.neural_network import InputScaler
from leadline.otoliths.preprocessing.spectra import compute_principal_components
from leadline.otoliths.simulation.scans import WAVENUMBERS, add_scan_noise

OPTIONS = {"model": "pls", "folds": 3, "repeats": 1}


@pytest.mark.parametrize("convert_frame", [pl.DataFrame, to_pandas])
def test_age_regressor_frame_matches_workflow(training_table, batch, convert_frame):
    table, options = training_table.head(60).drop("instrument"), OPTIONS | {"model": "auto"}
    expected = otoliths.train(table, **options).model.predict(batch.head(20), level=0.8)
    regressor = otoliths.AgeRegressor(**options).fit(convert_frame(table.drop("age")), table["age"])
    regressor, new_fish = pickle.loads(pickle.dumps(regressor)), convert_frame(batch.head(20))
    assert "length" in regressor.trained_.model.covariates
    np.testing.assert_array_equal(regressor.predict(new_fish), expected["estimate"])
    np.testing.assert_array_equal(regressor.predict_interval(new_fish, 0.8), expected["age_low", "age_high"])


@pytest.mark.parametrize("convert_array", [np.asarray, pd.DataFrame])
def test_age_regressor_array_matches_workflow(new_sample, convert_array):
    spectra, table = new_sample.spectra, new_sample.to_table()
    expected = otoliths.train(table[:60], covariates="none", **OPTIONS).model.predict(table[50:70])["estimate"]
    regressor = otoliths.AgeRegressor(**OPTIONS).fit(convert_array(spectra[:60]), table["age"][:60])
    np.testing.assert_array_equal(regressor.predict(convert_array(spectra[50:70])), expected)
    regressor = clone(regressor).set_params(source_wavenumbers=WAVENUMBERS[::-1])
    regressor.fit(spectra[:60, ::-1], table["age"][:60])
    np.testing.assert_array_equal(regressor.predict(spectra[50:70, ::-1]), expected)


def test_age_regressor_groups_in_cross_val_predict_averages_repeat_scans(new_sample):
    spectra = add_scan_noise(np.repeat(new_sample.spectra[:60], 2, axis=0), np.random.default_rng(0))
    age, groups = np.repeat(new_sample.fish["age"][:60], 2), np.arange(120) // 2
    pipeline = make_pipeline(otoliths.SpectrumResampler(), otoliths.AgeRegressor(**OPTIONS))
    params = {"ageregressor__groups": groups}
    estimates = cross_val_predict(pipeline, spectra, age, groups=groups, cv=GroupKFold(2), params=params)
    assert np.corrcoef(estimates, age)[0, 1] > 0.8
    summary = pipeline.fit(spectra, age, **params)[-1].trained_.summary
    assert (summary["fish"], summary["scans"]) == (60, 120)


def test_age_regressor_invalid_input_raises(new_sample):
    spectra, age = new_sample.spectra[:30], new_sample.fish["age"][:30]
    regressor = otoliths.AgeRegressor(**OPTIONS)
    with pytest.raises(NotFittedError):
        regressor.predict(spectra)
    with pytest.raises(ValueError, match="a group has several values of y"):
        regressor.fit(spectra, age, groups=np.arange(30) // 10)
    with pytest.raises(ValueError, match="source_wavenumbers has shape"):
        clone(regressor).set_params(source_wavenumbers=[8000, 7000]).fit(spectra, age)
    regressor.fit(spectra, age)
    with pytest.raises(ValueError, match="expecting 507 features"):
        regressor.predict(spectra[:, 1:])
    with pytest.raises(InputError, match=r"empty or flat\): row 1"):
        regressor.predict(spectra[:2] * [[1], [0]])


def test_spectrum_resampler_frame_matches_read(new_sample):
    frame = pl.DataFrame(new_sample.spectra[:5], [f"wn{value * 0.9993:.1f}" for value in WAVENUMBERS], orient="row")
    actual = otoliths.SpectrumResampler().set_output(transform="polars").fit_transform(frame)
    assert_frame_equal(actual.cast(pl.Float32), otoliths.read(frame).table.select(SPECTRAL_COLUMNS), check_exact=True)
    with pytest.raises(ValueError, match="'length' is not a wavenumber"):
        otoliths.SpectrumResampler().fit(frame.with_columns(length=1))


def test_transformers_match_workflow_features(new_sample):
    features, age = build_features(new_sample), new_sample.fish["age"].to_numpy()
    derivatives = otoliths.SavitzkyGolayDerivative().fit_transform(new_sample.spectra)
    np.testing.assert_array_equal(derivatives, features.derivative_spectra)
    expected_mask = InputScaler.fit(features, age, standardise=False).point_mask
    np.testing.assert_array_equal(otoliths.IntervalPLSSelector().fit(derivatives, age).get_support(), expected_mask)
    pipeline = make_pipeline(otoliths.SpectrumNormaliser(), otoliths.SpectrumPCA(5)).fit(derivatives)
    components = compute_principal_components(pipeline[0].transform(derivatives), 5)[1]
    expected = project_features(features, components[:, :0], components)[:, :5]
    np.testing.assert_allclose(pipeline.transform(derivatives), expected - expected.mean(axis=0), atol=1e-6)


def test_transformers_in_pipeline_can_be_cloned_cross_validated_and_pickled(new_sample):
    spectra, age = new_sample.spectra[:90], new_sample.fish["age"][:90].to_numpy()
    steps = otoliths.SpectrumResampler((6000, 4000)), otoliths.SavitzkyGolayDerivative(), otoliths.SpectrumNormaliser()
    steps += otoliths.IntervalPLSSelector(), otoliths.SpectrumPCA(5), StandardScaler(), RidgeCV()
    pipeline = clone(make_pipeline(*steps))
    assert np.corrcoef(cross_val_predict(pipeline, spectra, age, cv=2), age)[0, 1] > 0.8
    expected = pipeline.fit(spectra, age).predict(spectra)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(spectra), expected)
    assert len(pipeline[:-1].get_feature_names_out()) == 5


@pytest.mark.parametrize("name", ["SpectrumResampler", "SpectrumNormaliser", "SpectrumPCA", "IntervalPLSSelector"])
def test_check_estimator_transformer_passes(name):
    check_estimator(getattr(otoliths, name)(), on_skip=None)


def test_check_estimator_derivative_fails_only_on_fewer_features_than_window():
    checks = check_estimator(otoliths.SavitzkyGolayDerivative(3), on_skip=None, on_fail=None)
    errors = [check["exception"] for check in checks if check["status"] == "failed"]
    assert all("3 to n_features = 2" in str(error.__cause__ or error) for error in errors), errors
    assert len(errors) < len(checks) / 4

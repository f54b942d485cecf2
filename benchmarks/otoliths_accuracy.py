"""Accuracy of the otolith models on real fish. Every metric is out of sample."""

import numpy as np
import polars as pl

from benchmarks.measure import DATA_DIRECTORY
from leadline import otoliths
from leadline.otoliths.domain.agreement_statistics import compare_ages

OTOLITH_DATA = DATA_DIRECTORY / "otoliths"
SPECIES = ("sablefish", "pollock")


def read_spectra(name):
    return pl.read_csv(OTOLITH_DATA / "spectra" / f"{name}.csv", infer_schema_length=None)


def cross_validate_ten_folds(table, **options):
    """Row i is in fold i mod 10. Each fold is predicted, without its read ages, by a model trained on the others."""
    folds, predictions = np.arange(len(table)) % 10, []
    for fold in range(10):
        model = otoliths.train(table.filter(folds != fold), **options).model
        test_table = table.filter(folds == fold)
        predictions.append(
            otoliths.predict(model, test_table.drop("age")).table.with_columns(read_age=test_table["age"])
        )
    return pl.concat(predictions)


def print_scores(title, ages):
    scores = compare_ages(ages["read_age"].to_numpy(), ages["predicted_age"].to_numpy())
    is_covered = ages["read_age"].is_between(ages["age_low"], ages["age_high"])
    width = (ages["age_high"] - ages["age_low"]).mean()
    print(
        f"  {title}: n {scores['n']}, MAE {scores['mae']:.2f}, APE {scores['ape']:.1f}, RMSE {scores['rmse']:.2f};",
        f"interval holds {is_covered.mean():.1%}, width {width:.1f}",
        flush=True,
    )


def evaluate_default_model(_):
    """the default model on the two public tables, and with their ages shuffled"""
    ages_by_species = {name: cross_validate_ten_folds(read_spectra(name)) for name in SPECIES}
    for title, ages in (*ages_by_species.items(), ("both", pl.concat(ages_by_species.values()))):
        print_scores(title, ages)
        print(f"    need a reader: {ages['needs_reader'].sum()}")
    for name in SPECIES:
        summary = otoliths.train(read_spectra(name).with_columns(pl.col("age").shuffle(0))).summary
        scores = summary["out_of_fold"]
        print(f"  {name}, shuffled: R squared {scores['r_squared']:.3f}, skilful {summary['skilful']}")


def evaluate_other_models(_):
    """the other models on the same folds"""
    variants = {
        "gp": {"model": "gp"},
        "pls": {"model": "pls"},
        "spectra only": {"covariates": "none"},
        "measurements only": {"spectra": False},
    }
    for name in SPECIES:
        for title, options in variants.items():
            print_scores(f"{name}, {title}", cross_validate_ten_folds(read_spectra(name), **options))


def evaluate_network(_):
    """the network with one repeat in place of 20, on the folds that `train` assigns"""
    for name in SPECIES:
        for inputs in ("published", "standardised"):
            table = read_spectra(name).drop("id")  # without the years in the ids, each of which would add a network
            print_scores(f"{name}, {inputs}", otoliths.train(table, model="fcnn", repeats=1, fcnn_inputs=inputs).table)


def evaluate_intervals(_):
    """the calibration, cross-fitted in ten folds on FishNIRS's published predictions"""
    table = pl.read_csv(OTOLITH_DATA / "ages" / "sablefish_2022_predictions.csv")
    estimate, predicted, read = (table[name].to_numpy() for name in ("NN_Pred_Median", "Age_Rounded", "TMA"))
    low, high = np.empty((2, len(table)))
    for is_test in (np.arange(len(table)) % 10 == fold for fold in range(10)):
        calibration = otoliths.Calibration.fit(estimate[~is_test], read[~is_test])
        low[is_test], high[is_test] = calibration.interval(estimate[is_test], predicted[is_test])
    ages = pl.DataFrame({"read_age": read, "predicted_age": predicted, "age_low": low, "age_high": high})
    for min_age, max_age in ((0, 2), (3, 9), (10, 99), (0, 99)):
        print_scores(
            f"predicted {min_age} to {max_age}", ages.filter(pl.col("predicted_age").is_between(min_age, max_age))
        )


def evaluate_survey_model(_):
    """measurements only: 15,000 survey sablefish from before 2019, tested on those of later years"""
    table = pl.read_csv(OTOLITH_DATA / "ages" / "sablefish_survey.csv").drop("Sex")
    earlier, later = table.filter(pl.col("Year") < 2019), table.filter(pl.col("Year") >= 2019)
    model = otoliths.train(earlier.sample(15_000, seed=0).drop("Year")).model
    ages = otoliths.predict(model, later).table
    for min_age, max_age in ((0, 2), (3, 9), (10, 99), (0, 99)):
        print_scores(
            f"predicted {min_age} to {max_age}", ages.filter(pl.col("predicted_age").is_between(min_age, max_age))
        )
    picked = otoliths.predict(model, later.drop("Age"), budget=len(later) // 4).table["picked"]
    errors = (ages["predicted_age"] - ages["read_age"]).abs()
    print(f"  a budget of a quarter of the fish takes {errors.filter(picked).sum() / errors.sum():.0%} of the SAD")


STUDIES = {"otoliths-folds": evaluate_default_model, "otoliths-intervals": evaluate_intervals}
STUDIES |= {
    "otoliths-models": evaluate_other_models,
    "otoliths-network": evaluate_network,
    "otoliths-survey": evaluate_survey_model,
}

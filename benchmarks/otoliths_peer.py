"""The otolith jobs as an analyst would script them without Leadline."""

from pathlib import Path

import numpy as np
import pandas as pd

MEASUREMENT_COLUMNS = ["otolith_weight_g", "length_cm", "weight_kg", "depth_m", "latitude"]
GRID = np.arange(8000, 3951, -8)


def read_scans(directory, survey):
    from brukeropus import read_opus

    paths = sorted(Path(directory).iterdir())
    scans = (read_opus(str(path)).a for path in paths)
    spectra = np.array([np.interp(GRID, scan.x[::-1], scan.y[::-1]) for scan in scans], dtype=np.float32)
    return pd.read_csv(survey, index_col="id").loc[[path.name for path in paths]], spectra


def run_read(directory, survey, out):
    """brukeropus and pandas: the joined table, with no check of the files, the units or the otoliths."""
    fish, spectra = read_scans(directory, survey)
    fish.join(pd.DataFrame(spectra, fish.index, [f"wn{value}" for value in GRID])).to_csv(out)


def build_features(spectra, fish):
    from scipy.signal import savgol_filter

    measurements = np.log(fish[MEASUREMENT_COLUMNS].to_numpy())
    return np.hstack([1000 * savgol_filter(spectra, 15, 2, deriv=1)[:, 7:-7], 3 * measurements])


def run_train(table, model_name, out):
    """scikit-learn: a model, its ages in ten folds, and four figures; no intervals or checks of the scans.

    PLS chooses its components within each fold. The Gaussian process is tuned only once, on all the fish.
    """
    import joblib
    import matplotlib.pyplot as plt
    from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

    fish, out = pd.read_csv(table), Path(out)
    spectra, fish = fish.filter(like="wn").to_numpy(), fish[["id", "age", *MEASUREMENT_COLUMNS]]
    x, y = build_features(spectra, fish), np.log(fish["age"] + 2)
    if model_name == "pls":
        from sklearn.cross_decomposition import PLSRegression

        model = cv_model = GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 16)}).fit(x, y)
    else:
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        kernel = 0.001 * kernels.DotProduct() + 1.0 * kernels.Matern(30.0) + kernels.WhiteKernel(0.05)
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, y)
        cv_model = GaussianProcessRegressor(model.kernel_, normalize_y=True, optimizer=None)
    folds = KFold(10, shuffle=True, random_state=0)
    fish["predicted"] = np.exp(cross_val_predict(cv_model, x, y, cv=folds, n_jobs=-1)).round() - 2
    out.mkdir(exist_ok=True)
    joblib.dump(model, out / "model")
    fish[["id", "age", "predicted"]].to_csv(out / "out_of_fold.csv")
    figure, axes = plt.subplots(2, 2, figsize=(9, 8), layout="constrained")
    axes[0, 0].plot(GRID, spectra[:40].T)
    fish.plot.scatter("length_cm", "weight_kg", ax=axes[0, 1])
    fish.plot.scatter("age", "predicted", ax=axes[1, 0])
    fish.assign(residual=fish["predicted"] - fish["age"]).plot.scatter("age", "residual", ax=axes[1, 1])
    figure.savefig(out / "report.svg")
    plt.close(figure)


def run_predict(model, directory, survey, out):
    """brukeropus, pandas and that Gaussian process: ages alone, with no interval or check."""
    import joblib

    fish, spectra = read_scans(directory, survey)
    estimate = np.exp(joblib.load(Path(model, "model")).predict(build_features(spectra, fish))) - 2
    fish.assign(estimate=estimate).to_csv(out)


def run_agree(table, out):
    """pandas, SciPy and matplotlib: FSA's statistics and tests, the agreement plot and the age-bias plot."""
    import matplotlib.pyplot as plt
    from scipy import stats

    reads, out = pd.read_csv(table)[["first", "second"]].dropna(), Path(out)
    mean, difference = reads.mean(axis=1), reads["second"] - reads["first"]
    statistics = {
        "percent_agreement": 100 * (difference == 0).mean(),
        "ape": 100 * (difference.abs() / 2 / mean).fillna(0).mean(),
        "acv": 100 * (reads.std(axis=1) / mean).fillna(0).mean(),
        "rmse": (difference**2).mean() ** 0.5,
    }
    signs = np.sign(difference[difference != 0])
    pools = {"mcnemar": signs.abs(), "evans_hoenig": difference.abs(), "bowker": [difference.abs(), mean]}
    for name, pool in pools.items():
        sums = signs.groupby(pool).agg(["sum", "size"])
        statistics[name] = stats.chi2.sf((sums["sum"] ** 2 / sums["size"]).sum(), len(sums))
    out.mkdir(exist_ok=True)
    pd.Series(statistics).to_json(out / "metrics.json")

    cells = reads.value_counts().reset_index()
    figure, (full_axes, zoom_axes) = plt.subplots(1, 2, figsize=(9, 4.7), layout="constrained")
    full_axes.scatter(cells["first"], cells["second"], 4 + 70 * cells["count"] / cells["count"].max())
    for first, second, count in cells.query("first <= 15 and second <= 15").to_numpy():
        zoom_axes.text(first, second, int(count), ha="center", va="center")
    full_axes.set(xlabel="first", ylabel="second")
    zoom_axes.set(xlabel="first", ylabel="second", xlim=(-1, 16), ylim=(-1, 16))
    figure.savefig(out / "agreement.svg")
    bias = difference.groupby(reads["first"]).agg(["mean", "sem", "size"]).query("size >= 5")
    figure, axes = plt.subplots(figsize=(9, 4), layout="constrained")
    axes.scatter(cells["first"], cells["second"] - cells["first"], color="grey", label="fish")
    margin = stats.t.ppf(0.975, bias["size"] - 1) * bias["sem"]
    axes.errorbar(bias.index, bias["mean"], margin, fmt="o", label="mean, with 95% interval")
    axes.set(xlabel="first", ylabel="Difference (years)")
    axes.legend()
    figure.savefig(out / "bias.svg")
    plt.close("all")


def run_error(table, out):
    """pandas, SciPy and matplotlib: AgeingError's likelihood, with a constant CV and a proportional bias.

    It has no knots, no test of the bias, and no files for Stock Synthesis.
    """
    import matplotlib.pyplot as plt
    from scipy.optimize import minimize
    from scipy.special import ndtr, softmax

    counts, out = pd.read_csv(table)[["first", "second"]].dropna().astype(int).value_counts(), Path(out)
    first, second = counts.index.to_frame().to_numpy().T
    ages = np.arange(max(first.max(), second.max()) + 1)

    def compute_curves(parameters):
        return (ages + 0.5) * np.exp(parameters[0]), np.exp(parameters[1]) * np.maximum(ages, 1)

    def compute_loss(parameters):
        mean, sd = compute_curves(parameters)
        edges = np.r_[-np.inf, ages[1:], np.inf][:, None]
        first_probability, second_probability = (
            np.diff(ndtr((edges - value) / sd), axis=0) for value in (ages + 0.5, mean)
        )
        return -counts.to_numpy() @ np.log(
            (first_probability[first] * second_probability[second]) @ softmax(parameters[2:]) + 1e-12
        )

    start = np.r_[0, np.log(0.1), np.log(np.bincount(first, counts, len(ages)) + 0.5)]
    mean, sd = compute_curves(minimize(compute_loss, start, method="L-BFGS-B", options={"ftol": 1e-6}).x)
    out.mkdir(exist_ok=True)
    statistics = pd.DataFrame({"bias": mean - ages - 0.5, "sd": sd})
    statistics.to_csv(out / "ageing_error.csv")
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    statistics.plot(subplots=True, ax=axes, xlabel="True age")
    figure.savefig(out / "curves.svg")
    plt.close(figure)

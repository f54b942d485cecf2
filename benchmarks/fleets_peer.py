"""The fleets jobs as an analyst would script them. None validates its input or reports diagnostics."""

from pathlib import Path

import numpy as np
import pandas as pd

FLEET_KEYS = ["flag", "gear"]
TREE_PARAMETERS = {"max_features": "sqrt", "min_samples_split": 11}


class BaggedTrees:
    """Trees in plain scikit-learn, each fitted on the cases and an equal number of unlabelled rows."""

    def __init__(self, tree_count):
        self.tree_count = tree_count

    def fit(self, x, is_case):
        from sklearn.tree import DecisionTreeClassifier

        rng, self.trees = np.random.default_rng(0), []
        cases, unlabelled = np.flatnonzero(is_case), np.flatnonzero(~is_case)
        for _ in range(self.tree_count):
            rows = rng.choice(np.append(cases, rng.choice(unlabelled, len(cases))), 2 * len(cases))
            self.trees.append(DecisionTreeClassifier(**TREE_PARAMETERS).fit(x[rows], is_case[rows], check_input=False))
        return self

    def predict_proba(self, x):
        from joblib import Parallel, cpu_count, delayed

        def predict_chunk(rows):
            return sum(tree.predict_proba(rows, check_input=False) for tree in self.trees) / self.tree_count

        chunks = np.array_split(x, cpu_count())
        return np.concatenate(Parallel(-1, prefer="threads")(map(delayed(predict_chunk), chunks)))


def _build_forest(library, tree_count):
    if library == "scikit-learn":
        return BaggedTrees(tree_count)
    from pulearn import BaggingPuClassifier
    from sklearn.tree import DecisionTreeClassifier

    return BaggingPuClassifier(DecisionTreeClassifier(**TREE_PARAMETERS), tree_count, 21, oob_score=False, n_jobs=-1)


def _encode_features(rows):
    x = pd.get_dummies(rows.drop(columns=["mmsi", "simulated"]), columns=["year", "ais_type", *FLEET_KEYS])
    return np.ascontiguousarray(x.fillna(x.median()), dtype=np.float32)


def _load_training_data(table, cases):
    rows, cases = pd.read_csv(table), pd.read_csv(cases, parse_dates=["reported"]).set_index("mmsi")
    is_case = (rows["mmsi"].map(cases["reported"].dt.year) == rows["year"] + 1).to_numpy()
    return _encode_features(rows), is_case, rows["mmsi"].map(cases["source"]).fillna((rows["mmsi"] % 100).astype(str))


def fit_model(library, table, cases, out):
    """Write a model for `run_score`, in case `run_train` timed out or was skipped. This is not timed."""
    import joblib

    joblib.dump((_build_forest(library, 5000).fit(*_load_training_data(table, cases)[:2]), 0.5), out)


def run_train(library, table, cases, out):
    """Fit as many trees as Leadline, select the threshold on ten folds, and draw two figures. No sensitivity runs."""
    import joblib
    from matplotlib.figure import Figure
    from sklearn.metrics import roc_curve
    from sklearn.model_selection import StratifiedGroupKFold

    x, is_case, groups = _load_training_data(table, cases)

    def score_fold(train_rows, test_rows):
        return _build_forest(library, 1000).fit(x[train_rows], is_case[train_rows]).predict_proba(x[test_rows])[:, 1]

    folds, score = list(StratifiedGroupKFold(10).split(x, is_case, groups)), np.zeros(len(x))
    scores = joblib.Parallel(-1)(joblib.delayed(score_fold)(*fold) for fold in folds)
    score[np.concatenate([test_rows for _, test_rows in folds])] = np.concatenate(scores)
    threshold = max(np.arange(0.01, score.max(), 0.01), key=lambda t: _compute_objective(score >= t, is_case))
    joblib.dump((_build_forest(library, 5000).fit(x, is_case), threshold), out)
    left, right = Figure().subplots(1, 2)
    left.plot(*roc_curve(is_case, score)[:2])
    right.hist([score[is_case], score[~is_case]], 25, density=True)
    left.figure.savefig(f"{out}.svg")


def _compute_objective(flagged, is_case):
    return flagged[is_case].mean() ** 2 / flagged.mean()


def run_score(model, table, out):
    """Compute each fleet's share without an interval, which needs a third of Leadline's trees."""
    import joblib

    (forest, threshold), rows = joblib.load(model), pd.read_csv(table)
    rows["high"] = forest.predict_proba(_encode_features(rows))[:, 1] >= threshold
    rows.groupby([*FLEET_KEYS, "year"])["high"].agg(vessels="size", high_risk_share="mean").to_csv(out)


def run_audit(scores, cases, out):
    """Compute the overall and within-fleet AUCs with 200 bootstrap samples, and draw two figures. No baselines."""
    from matplotlib.figure import Figure
    from sklearn.metrics import roc_auc_score

    rows, cases = pd.read_csv(scores), pd.read_csv(cases)
    rows = rows[rows["year"] == rows["year"].max()].assign(case=lambda rows: rows["mmsi"].isin(cases["mmsi"]))

    def compute_aucs(rows):
        fleets = [group for _, group in rows.groupby(FLEET_KEYS) if group["case"].nunique() == 2]
        fleet_aucs = [roc_auc_score(group["case"], group["score"]) for group in fleets]
        within = np.average(fleet_aucs, weights=[group["case"].sum() for group in fleets])
        return roc_auc_score(rows["case"], rows["score"]), within

    draws = [compute_aucs(rows.sample(frac=1, replace=True, random_state=seed)) for seed in range(200)]
    Path(out).write_text(str([compute_aucs(rows), np.quantile(draws, [0.025, 0.975], axis=0)]))
    left, right = Figure().subplots(1, 2)
    left.hist([group["score"] for _, group in rows.groupby("case")], 25, density=True)
    right.plot(rows.sort_values("score", ascending=False)["case"].cumsum().to_numpy())
    left.figure.savefig(f"{out}.svg")


def run_identity(records, out):
    """Link hulls by IMO number or by MMSI and name, and find changes and groups. No timelines or other links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = pd.read_csv(records, dtype={"mmsi": str, "imo": str}, parse_dates=["first_seen", "last_seen"])
    check = sum(pd.to_numeric(rows["imo"].str[index]) * (7 - index) for index in range(6)) % 10
    rows["valid"] = rows["imo"].where(check == pd.to_numeric(rows["imo"].str[6]))
    rows["key"] = rows["name"].str.upper().str.replace(r"\W", "", regex=True)
    row_ids = rows.index.to_series()
    link_targets = [
        row_ids.groupby(keys).transform("min").fillna(row_ids) for keys in (rows.valid, [rows.mmsi, rows.key])
    ]
    links = coo_array(
        (np.ones(2 * len(row_ids)), (np.tile(row_ids, 2), np.concatenate(link_targets))), (len(row_ids),) * 2
    )
    rows = rows.assign(hull=connected_components(links)[1]).sort_values(["hull", "first_seen"])
    old = rows.groupby("hull")[["name", "flag", "mmsi"]].shift()
    changes = pd.concat(
        rows[["hull", "first_seen"]].assign(change=name, old=old[name], new=rows[name]) for name in old
    ).dropna()
    changes = changes[changes["old"] != changes["new"]]
    moves = changes[changes["change"] == "flag"].sort_values("first_seen")
    groups = moves.groupby(["old", "new"]).rolling("42D", on="first_seen")["hull"].count()
    tables = {"hulls": rows, "changes": changes, "groups": groups[groups >= 3]}
    for name, table in (tables | {"shared": rows.groupby("valid")["mmsi"].nunique().loc[lambda n: n > 1]}).items():
        table.to_csv(f"{out}-{name}.csv")


def _join_ratings(rows, fleets):
    latest = pd.read_csv(fleets).sort_values("year").drop_duplicates(FLEET_KEYS, keep="last")
    return rows.merge(latest[[*FLEET_KEYS, "high_risk_share"]], on=FLEET_KEYS, how="left")


def run_ports(visits, fleets, port_positions, land, out):
    """Compute each port's weighted visits and the top five's share, and draw a static map. No explorer or treaty."""
    import geopandas

    rows = _join_ratings(pd.read_csv(visits), fleets).assign(foreign=lambda rows: rows["flag"] != rows["country"])
    table = rows.groupby(["country", "port", "foreign"])["high_risk_share"].agg(weighted="sum", visits="size")
    table = table.reset_index().merge(pd.read_csv(port_positions), on=["country", "port"], how="left")
    table.sort_values("weighted", ascending=False).to_csv(out)
    foreign = table[table["foreign"]]
    axes = geopandas.read_file(land).plot(color="0.9")
    axes.scatter(foreign["lon"], foreign["lat"], 300 * foreign["weighted"] / foreign["weighted"].max())
    axes.set_title(f"Top five: {foreign['weighted'].nlargest(5).sum() / foreign['weighted'].sum():.0%}")
    axes.figure.savefig(f"{out}.png")


def run_plan(fleets, arrivals, inspections, out):
    """Draw a systematic sample proportional to risk, with a minimum. No record, so a rerun repeats the whole draw."""
    rng, count = np.random.default_rng(), int(inspections)
    rows = _join_ratings(pd.read_csv(arrivals, parse_dates=["date"]), fleets).drop_duplicates(["mmsi", "port", "date"])
    risk = rows["high_risk_share"].fillna(0)
    low = risk < 0.1
    rows["chance"] = np.where(low, 0.2 * count / low.sum(), 0.8 * count * risk / risk[~low].sum()).clip(max=1)
    rows = rows.sample(frac=1, random_state=rng).sort_values(["port", *FLEET_KEYS], kind="stable")
    cumulative = rng.random() + rows["chance"].cumsum()
    rows.assign(inspect=cumulative // 1 > (cumulative - rows["chance"]) // 1).sort_index().to_csv(out)

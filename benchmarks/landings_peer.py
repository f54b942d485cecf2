"""The paper's method as an analyst would script it, in pandas, scikit-learn and mlxtend."""

import pandas as pd

NOMINAL_SPECIES = {
    "BGL1": "BLGL",
    "BLK1": "BLCK",
    "CBZ1": "CBZN",
    "GPH1": "GPHR",
    "KGL1": "KLPG",
    "LCD1": "LCOD",
    "SSP1": "SSPN",
    "VRM1": "VRML",
    "YTR1": "YTRK",
}
CARRIED_COLUMNS = ["ticket", "label", "trip", "vessel", "dealer", "port", "date", "year", "revenue", "simulated"]


def train_models(table, output_path):
    """Run the paper's forward selection and the two fits, with no tuning, evaluation or report."""
    import joblib
    from mlxtend.feature_selection import SequentialFeatureSelector
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

    tickets = pd.read_csv(table)
    x = tickets.drop(columns=CARRIED_COLUMNS, errors="ignore")
    fitted = []
    for model in (RandomForestClassifier(), GradientBoostingClassifier()):
        search = SequentialFeatureSelector(model, k_features="best", scoring="accuracy", cv=10, n_jobs=-1)
        fitted.append(model.fit(search.fit_transform(x, tickets["label"]), tickets["label"]))
    joblib.dump(fitted, output_path)


def group_tickets(lines, output_path):
    """Run k-means with ten initialisations on species presence, and plot the two groups."""
    from matplotlib.figure import Figure
    from sklearn.cluster import KMeans

    tickets = pivot_lines(lines)
    is_present = tickets.loc[:, "day_total":].iloc[:, 1:] > 0
    groups = KMeans(2, n_init=10, random_state=0).fit_predict(is_present.astype(float))
    tickets.iloc[:, :5].assign(group_tickets=groups).to_csv(output_path)
    figure = Figure(layout="constrained")
    for axes, (_, shares) in zip(figure.subplots(1, 2), is_present.groupby(groups).mean().iterrows(), strict=True):
        axes.barh(shares.index, shares)
    figure.savefig(f"{output_path}.png")


def pivot_lines(path):
    lines = pd.read_csv(path)
    lines = lines[lines["PACFIN_GROUP_GEAR_CODE"].isin(["HKL", "POT"]) & (lines["FLEET_CODE"] != "TI")]
    codes = lines["PACFIN_SPECIES_CODE"]
    lines = lines.assign(kg=lines["LANDED_WEIGHT_LBS"] * 0.45359237, species=codes.map(NOMINAL_SPECIES).fillna(codes))
    groups = lines.groupby(["FISH_TICKET_ID", "MANAGEMENT_GROUP_CODE"])["kg"].sum().unstack(fill_value=0)
    catch = lines.groupby(["FISH_TICKET_ID", "species"])["kg"].sum().unstack(fill_value=0)
    ticket_columns = ["FTID", "LANDING_DATE", "VESSEL_NUM", "DEALER_ID", "PACFIN_PORT_CODE"]
    tickets = lines.groupby("FISH_TICKET_ID")[ticket_columns].first().assign(total=catch.sum(axis=1))
    tickets = tickets[groups.idxmax(axis=1) == "GRND"]
    tickets["day_total"] = tickets.groupby(["VESSEL_NUM", "LANDING_DATE"])["total"].transform("sum")
    return tickets.join(catch.where(catch >= 10, 0))


def prepare_tickets(lines, output_path):
    """Write one row per ticket, with no input validation and no record of the excluded tickets."""
    pivot_lines(lines).to_csv(output_path)


def build_features(tickets, distances):
    distance = tickets["PACFIN_PORT_CODE"].map(distances)
    return tickets[["SABL", "day_total", "BLCK", "SSPN", "CBZN"]].assign(distance=distance)


def fit_models(lines, prepared, output_path):
    """Fit the paper's final models with its hyperparameters. This is not timed."""
    import joblib
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

    labelled = pd.read_csv(prepared, index_col="ticket").dropna(subset="label")
    distances = labelled.groupby("port")["port_distance_km"].first()
    x = build_features(pivot_lines(lines).loc[labelled.index], distances)
    forest = RandomForestClassifier(
        163,
        criterion="entropy",
        max_depth=31,
        min_samples_leaf=6,
        min_samples_split=5,
        bootstrap=False,
        n_jobs=-1,
    )
    boosting = GradientBoostingClassifier(
        n_estimators=951,
        learning_rate=0.00797,
        max_depth=4,
        min_samples_leaf=4,
        min_samples_split=93,
        subsample=0.552,
    )
    joblib.dump(
        [distances, *(model.fit(x, labelled["label"] == "federal") for model in (forest, boosting))], output_path
    )


def score_tickets(models, lines, output_path):
    """Write the probabilities and the published rule, with no reasons, notes or input validation."""
    import joblib

    distances, *fitted = joblib.load(models)
    tickets = pivot_lines(lines)
    forest, boosting = (model.predict_proba(build_features(tickets, distances))[:, 1] for model in fitted)
    flag = (forest >= 0.5) & (boosting >= 0.5) & (abs(forest - boosting) < 0.015)
    tickets.iloc[:, :5].assign(forest=forest, boosting=boosting, flag=flag).to_csv(output_path)

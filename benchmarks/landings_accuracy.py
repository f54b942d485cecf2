"""Out-of-sample results on real tickets, with default settings."""

import time

import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.measure import DATA_DIRECTORY
from leadline import landings

IS_FEDERAL = pl.col("label") == "federal"


def measure_published_split(_):
    """trained on the paper's training tickets and scored on its test tickets, five seeds"""
    _report_published_split("fast", range(5))


def measure_paper_method(_):
    """the same with --method paper, one seed"""
    _report_published_split("paper", [0])


def _report_published_split(method, seeds):
    rows = []
    for seed in seeds:
        start = time.perf_counter()
        model = landings.train(DATA_DIRECTORY / "landings" / "watson2023" / "train.csv", method=method, seed=seed).model
        scored = landings.score(model, DATA_DIRECTORY / "landings" / "watson2023" / "test.csv").table
        rows.append(
            scored.select(
                accuracy=((pl.col("p_federal") >= 0.5) == IS_FEDERAL).mean(),
                auc=roc_auc_score(scored["label"] == "federal", scored["p_federal"]),
                found=pl.col("likely_federal").filter(IS_FEDERAL).mean(),
                false_flags=pl.col("likely_federal").filter(~IS_FEDERAL).sum(),
                paper_rule_found=pl.col("paper_rule").filter(IS_FEDERAL).mean(),
                paper_rule_false_flags=pl.col("paper_rule").filter(~IS_FEDERAL).sum(),
                seconds=time.perf_counter() - start,
            )
        )
    for name, values in pl.concat(rows).to_dict().items():
        print(f"  {name}: median {values.median():.4g}, from {values.min():.4g} to {values.max():.4g}")


def measure_random_splits(_):
    """the paper's 10,630 tickets, pooled over 20 stratified 80/20 splits"""
    tickets = pl.concat(
        pl.read_csv(DATA_DIRECTORY / "landings" / "watson2023" / f"{part}.csv") for part in ("train", "test")
    )
    results = []
    for seed in range(20):
        train, test = train_test_split(tickets, test_size=0.2, stratify=tickets["label"], random_state=seed)
        results.append(landings.score(landings.train(train, seed=seed).model, test).table)
    pooled = pl.concat(results)
    frequent_ports = tickets.filter(~IS_FEDERAL).filter(pl.len().over("port") >= 20).select("port").unique()
    for flag in ("likely_federal", "paper_rule"):
        recall, state_tickets = pooled.filter(IS_FEDERAL)[flag].mean(), pooled.filter(~IS_FEDERAL)
        worst_port_rate = (
            state_tickets.join(frequent_ports, on="port").group_by("port").agg(pl.col(flag).mean())[flag].max()
        )
        print(
            f"  {flag}: found {recall:.2%}, false flags {state_tickets[flag].mean():.3%}, "
            f"and {worst_port_rate:.1%} at the worst port with 20 or more state tickets"
        )


def measure_alaska(_):
    """Gulf of Alaska survey hauls, from the raw files"""
    directory = DATA_DIRECTORY / "landings" / "gulf_of_alaska"
    inputs = {"hauls": directory / "hauls.csv", "state_waters": directory / "state_waters.geojson"}
    summary = landings.train(directory / "tickets.csv", **inputs).summary
    print(f"  labels {summary['tickets']}; AUC with each year held out {summary['years_held_out']['auc']}")


STUDIES = {
    "published-split": measure_published_split,
    "random-splits": measure_random_splits,
    "alaska": measure_alaska,
    "paper-method": measure_paper_method,
}

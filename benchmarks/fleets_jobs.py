"""The fleets commands, on simulated files. The usual table has the paper's 66,368 vessel-years."""

import shutil
from functools import partial
from importlib.resources import files

import polars as pl

from benchmarks import fleets_inputs, fleets_peer
from benchmarks.job import Call, Job
from leadline import fleets

PEER, TRACKS_PEER = "benchmarks.fleets_peer", "benchmarks.tracks_peer"
LAND = files("leadline.core.geo") / "land-50m.json"


def generate_jobs(directory, scale):
    yield _build_features_job(directory, scale)
    with fleets_inputs.serve_simulated_fleet(int(200 * scale), 2023) as event_count:
        options = {"flag": "CHN", "years": "2023", "out": directory / "pulled.csv"}
        fleets.pull(**options)  # fills the mock server's response cache
        peers = {"pandas": Call(f"{TRACKS_PEER}:pull_features", ("CHN", 2023, directory / "peer.csv"))}
        delete_outputs = partial(shutil.rmtree, directory / "gfw-cache", ignore_errors=True)
        yield Job("fleets pull", f"{event_count:,} events", (), options, peers, delete_outputs)
    row_counts = fleets_inputs.write_tables(directory, scale)
    yield from _build_model_jobs(directory, scale, f"{row_counts['table']:,} vessel-years")
    yield from _build_port_jobs(directory, row_counts)


def _build_features_job(directory, scale):
    vessel_count, days = {0.1: (30, 9), 1: (30, 90), 10: (380, 90)}[scale]
    count, options = fleets_inputs.write_positions(directory, vessel_count, days)
    positions, out = directory / "positions.csv", directory / "peer.csv"
    pl.scan_parquet(directory / "positions").sink_csv(positions, datetime_format="%F %T")
    reference_paths = (options[name] for name in ("vessels", "ports", "eez"))
    peers = {"pandas": Call(f"{TRACKS_PEER}:compute_features", (positions, *reference_paths, LAND, out))}
    if scale < 1:  # already far slower than the pandas script, and would time out at larger sizes
        peers["MovingPandas"] = Call(f"{TRACKS_PEER}:run_movingpandas", (positions, out))
    return Job("fleets features", f"{count:,} positions", (positions,), options, peers)


def _build_model_jobs(directory, scale, size):
    table, cases, model, scores = (directory / name for name in ("table.csv", "cases.csv", "model", "scores.csv"))
    libraries = ["scikit-learn", *["pulearn"] * (scale < 1)]  # pulearn scales worse with more rows
    peers = {name: Call(f"{PEER}:run_train", (name, table, cases, directory / name)) for name in libraries}
    yield Job("fleets train", size, (table,), {"cases": cases, "out": model}, peers)
    for name in libraries:
        if not (directory / name).exists():
            fleets_peer.fit_model(name, table, cases, directory / name)
    peers = {name: Call(f"{PEER}:run_score", (directory / name, table, directory / "peer.csv")) for name in libraries}
    yield Job("fleets score", size, (model, table), {"out": directory / "fleets.csv"}, peers)
    fleets.score(model, table, vessel_scores=scores)
    options = {"cases": directory / "later.csv", "model": model, "out": directory / "audit"}
    peers = {"scikit-learn": Call(f"{PEER}:run_audit", (scores, directory / "later.csv", directory / "peer.txt"))}
    yield Job("fleets audit", size, (scores,), options, peers)


def _build_port_jobs(directory, row_counts):
    names = ("records", "visits", "fleets", "port_positions", "arrivals", "peer")
    records, visits, ratings, port_positions, arrivals, out = (directory / f"{name}.csv" for name in names)

    def build_job(command, unit, arguments, options, *peer_arguments, reset=None):
        peers = {"pandas": Call(f"{PEER}:run_{command}", (*peer_arguments, out))}
        return Job(f"fleets {command}", f"{row_counts[unit]:,} {unit}", arguments, options, peers, reset)

    yield build_job("identity", "records", (records,), {"out": directory / "identity"}, records)
    options = {"fleets": ratings, "ports": port_positions, "out": directory / "ports"}
    yield build_job("ports", "visits", (visits,), options, visits, ratings, port_positions, LAND)
    count, delete_outputs = row_counts["arrivals"] // 10, partial(shutil.rmtree, directory / "plan", ignore_errors=True)
    options = {"inspections": count, "out": directory / "plan" / "plan.csv"}
    yield build_job("plan", "arrivals", (ratings, arrivals), options, ratings, arrivals, count, reset=delete_outputs)

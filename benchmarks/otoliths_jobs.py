"""The otoliths commands, on copies of the public OPUS files and on simulated fish and reads."""

import shutil

import numpy as np
import polars as pl

from benchmarks import otoliths_peer
from benchmarks.job import Call, Job
from benchmarks.measure import DATA_DIRECTORY
from leadline import otoliths
from leadline.otoliths.simulation.scans import simulate_fish, simulate_reads

PEER_MODULE = "benchmarks.otoliths_peer"
FISH_COUNT, DOUBLE_READ_COUNT = 1500, 5000
MAX_PEER_GP_FISH_COUNT = 5000  # scikit-learn's Gaussian process needs over 20 GB for 15,000
PEER_MODEL_FISH_COUNT = 300  # for `predict`; this small model favours the peer


def write_scans(directory, count):
    """The work does not depend on the values, so the public scans are copied and given simulated fish."""
    scans = sorted((DATA_DIRECTORY / "otoliths" / "scans").glob("*/*.0"))
    names = [f"scan{i}.0" for i in range(count)]
    (directory / "scans").mkdir()
    for i, name in enumerate(names):
        shutil.copyfile(scans[i % len(scans)], directory / "scans" / name)
    fish = simulate_fish(count).fish.drop("age", "true_age", "simulated").with_columns(id=pl.Series(names))
    fish.write_csv(directory / "survey.csv")
    return directory / "scans", directory / "survey.csv"


def write_models(directory):
    """Train both models for `predict`. The `simulated` column is dropped, so that real scans are accepted."""
    fish = simulate_fish(FISH_COUNT, seed=1).to_table().drop("simulated")
    otoliths.train(fish.drop("id"), out=directory / "trained")
    fish.head(PEER_MODEL_FISH_COUNT).write_csv(directory / "peer_fish.csv")
    otoliths_peer.run_train(directory / "peer_fish.csv", "gp", directory / "peer_model")
    return directory / "trained", directory / "peer_model"


def generate_jobs(directory, scale):
    count, output_path, peer_output = int(FISH_COUNT * scale), directory / "out.csv", directory / "peer"
    scans, survey = write_scans(directory, count)
    size, options = f"{count:,} scans", {"metadata": survey, "out": output_path}
    peers = {"brukeropus, pandas": Call(f"{PEER_MODULE}:run_read", (scans, survey, output_path))}
    yield Job("otoliths read", size, (scans,), options, peers)

    simulate_fish(count, seed=count).to_table().write_csv(fish := directory / "fish.csv")
    peers = (
        {"scikit-learn GP": Call(f"{PEER_MODULE}:run_train", (fish, "gp", peer_output))}
        if count <= MAX_PEER_GP_FISH_COUNT
        else {}
    )
    yield Job("otoliths train", f"{count:,} fish", (fish,), {"out": directory / "model"}, peers)
    peers = {"scikit-learn PLS": Call(f"{PEER_MODULE}:run_train", (fish, "pls", peer_output))}
    pls_options = {"model": "pls", "out": directory / "model"}
    yield Job("otoliths train", f"{count:,} fish, `--model pls`", (fish,), pls_options, peers)

    model_directory, peer_model_directory = write_models(directory)
    peers = {
        "brukeropus, scikit-learn": Call(
            f"{PEER_MODULE}:run_predict", (peer_model_directory, scans, survey, output_path)
        )
    }
    yield Job("otoliths predict", size, (model_directory, scans), options, peers)

    count, reads = int(DOUBLE_READ_COUNT * scale), directory / "reads.csv"
    rng = np.random.default_rng(count)
    age = rng.choice(simulate_fish(DOUBLE_READ_COUNT, seed=2).fish["true_age"], count)
    pl.DataFrame({name: simulate_reads(age, rng) for name in ("first", "second")}).write_csv(reads)
    for name in ("agree", "error"):
        options = {"reads": ["first", "second"], "out": directory / name}
        peers = {"pandas, SciPy, matplotlib": Call(f"{PEER_MODULE}:run_{name}", (reads, peer_output))}
        yield Job(f"otoliths {name}", f"{count:,} double reads", (reads,), options, peers)

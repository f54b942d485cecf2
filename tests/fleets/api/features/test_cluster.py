"""A real Dask scheduler and real worker processes, all on this machine's loopback address."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

from leadline import InputError, SettingError, fleets, landings, otoliths
from leadline.core.options import WorkOptions
from leadline.core.parallel import dask_cluster
from leadline.core.parallel.executor import run_unordered, start_workers
from leadline.fleets.api.features import features
from leadline.fleets.pipeline import ais as ais_pipeline

distributed = pytest.importorskip("distributed")


def wait_until(condition):
    for _ in range(12_000):
        if value := condition():
            return value
        time.sleep(0.01)
    pytest.fail("the condition was not met within 120 s")


@contextmanager
def run_dask(*arguments, directory):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1"]
    dashboard_arguments = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (directory / "log").open("a") as log:
        process = subprocess.Popen([*command, *dashboard_arguments], cwd=directory, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_worker(address, directory):
    with run_dask(
        "worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", directory, directory=directory
    ) as process:
        yield process


@contextmanager
def run_scheduler(directory):
    """Yield the scheduler's process and address."""
    scheduler_file = directory / "scheduler.json"
    with run_dask("scheduler", "--port", 0, "--scheduler-file", scheduler_file, directory=directory) as process:
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        yield process, json.loads(scheduler_file.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of a scheduler with one permanent worker."""
    directory = tmp_path_factory.mktemp("cluster")
    with (
        run_scheduler(directory) as (_, address),
        run_worker(address, directory),
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1)
        yield client


def test_features_lost_worker_gives_single_machine_outputs(cluster, simulated_fleet, tmp_path, monkeypatch):
    frame, options = simulated_fleet
    for index, part in enumerate(frame.iter_slices(5000)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    files = sorted(tmp_path.glob("*.parquet"))
    expected = features(files, events=tmp_path / "local", **options)
    monkeypatch.setattr(ais_pipeline, "MAX_PARTITION_SIZE", 1000)
    address = cluster.scheduler.address
    with run_worker(address, tmp_path) as killed_worker, ThreadPoolExecutor() as pool:
        cluster.wait_for_workers(2)
        name = next(name for name, pid in cluster.run(os.getpid).items() if pid == killed_worker.pid)
        future = pool.submit(
            features, files, cluster=address, scratch=tmp_path / "scratch", events=tmp_path / "cluster", **options
        )
        # Wait until some partitions are complete and the worker to be killed is processing another.
        wait_until(lambda: any((tmp_path / "scratch").rglob("*.parquet")) and cluster.processing()[name])
        killed_worker.kill()
        assert not future.done()
        assert future.result().table.equals(expected.table)
    assert len(cluster.nthreads()) == 1 and not (tmp_path / "scratch").exists()
    for path in (tmp_path / "local").iterdir():
        assert path.read_bytes() == (tmp_path / "cluster" / path.name).read_bytes()


def test_features_invalid_input_on_worker_raises_input_error(cluster, write):
    with pytest.raises(InputError, match="row 2, column 'lat': 'x' is not a number"):
        features(write("mmsi,timestamp,lat,lon\n1,2024-01-01 00:00:00,x,0\n"), cluster=cluster.scheduler.address)


def train_landings(**options):
    rows = pl.int_range(300, eager=True)
    labels = {"ticket": rows, "label": ["state", "federal"] * 150}
    table = pl.DataFrame(labels | {"cod": rows % 2 * 5 + rows % 7, "hake": rows % 5})
    return landings.train(table, max_steps=1, tuning_rounds=1, **options).summary["test"]


def train_fleets(**options):
    rows = pl.int_range(120, eager=True)
    table = pl.DataFrame(
        {"mmsi": 412000100 + rows, "year": 2020, "flag": "CHN", "gear": "trawlers", "hours": rows * 7 % 50}
    )
    labelled = table.with_columns(offender=rows % 20 == 0, years_until_caught=1, source_id=rows % 3)
    return fleets.train(labelled, **options).summary


def train_otoliths(**options):
    rng = np.random.default_rng(0)
    age, wavenumbers = rng.integers(0, 20, 60), np.arange(8000, 3944, -8)
    spectra = 0.5 + np.outer(age, np.sin(wavenumbers / 90)) / 200 + rng.normal(0, 1e-3, (60, len(wavenumbers)))
    table = pl.DataFrame(spectra, [f"wn{wavenumber}" for wavenumber in wavenumbers]).with_columns(
        id=np.arange(60), age=age
    )
    return otoliths.train(table, model="pls", **options).summary


@pytest.mark.parametrize("train", [train_landings, train_fleets, train_otoliths])
def test_train_on_cluster_gives_single_machine_summary(cluster, train):
    with distributed.get_task_stream(cluster) as tasks:
        cluster_summary = train(cluster=cluster.scheduler.address)
    assert tasks.data and cluster_summary == train(jobs=1)


def test_features_version_mismatch_raises(cluster, simulated_fleet, monkeypatch):
    monkeypatch.setattr(dask_cluster, "_LOCAL_VERSION", "0.0.1")
    with pytest.raises(SettingError, match=r"This is Leadline 0\.0\.1, but"):
        features(simulated_fleet[0], cluster=cluster.scheduler.address)


def test_start_workers_no_workers_or_lost_scheduler_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "_WORKER_TIMEOUT_S", 0.2)
    with run_scheduler(tmp_path) as (process, address):
        options = WorkOptions(cluster=address)
        with pytest.raises(SettingError, match="has no workers"), start_workers(options):
            pass
        with run_worker(address, tmp_path), pytest.raises(SettingError, match="scheduler was lost"):
            monkeypatch.setattr(dask_cluster, "_WORKER_TIMEOUT_S", 60)
            with start_workers(options):
                for _ in run_unordered(time.sleep, [(0.2,)] * 50, 50, "Waiting"):
                    process.kill()


def test_features_no_scheduler_raises(simulated_fleet, monkeypatch):
    monkeypatch.setattr(dask_cluster, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as unused_socket, pytest.raises(SettingError, match="Cannot connect to a Dask scheduler"):
        unused_socket.bind(("127.0.0.1", 0))
        features(simulated_fleet[0], cluster=f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}")


def test_features_without_dask_names_the_extra(cluster, simulated_fleet, monkeypatch):
    monkeypatch.delitem(sys.modules, "leadline.core.parallel.dask_cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SettingError, match=r"\.\[cluster\]"):
        features(simulated_fleet[0], cluster=cluster.scheduler.address)

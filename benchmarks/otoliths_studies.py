"""Timings outside the speed table: the network's epochs against Keras, and the full ensemble."""

import os
import subprocess
import sys
import time

from benchmarks.measure import measure_process
from leadline import otoliths
from leadline.otoliths.simulation.scans import simulate_fish

FISH_COUNT, NETWORKS_PER_BATCH = 1550, 4


def measure_epoch_ms(function_name, input_count, setting, process_count=1):
    """The machine's time for one epoch, with one process on all cores or with several of one thread each."""
    command = [sys.executable, "-m", "benchmarks.otoliths_epoch", function_name, str(input_count), str(setting)]
    environment = os.environ | {"KERAS_BACKEND": "jax"} | ({"PJRT_NPROC": "1"} if process_count > 1 else {})
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(process_count)]
    return 1000 / sum(1 / float(process.communicate()[0]) for process in processes)


def compare_epoch_speed(_):
    """one net's epoch of 930 fish, against Keras on its JAX backend with the same layers"""
    core_count = os.cpu_count()
    peers = {
        "with defaults": (1, 1),
        "30 steps a call": (30, 1),
        "the same, in a process on each core": (30, core_count),
    }
    for input_count in (170, 335):
        leadline_ms = (
            measure_epoch_ms("measure_leadline_epoch", input_count, NETWORKS_PER_BATCH, core_count) / NETWORKS_PER_BATCH
        )
        print(f"  {input_count} inputs: Leadline {leadline_ms:.1f} ms", flush=True)
        for title, setting in peers.items():
            keras_ms = measure_epoch_ms("measure_keras_epoch", input_count, *setting)
            print(f"    Keras, {title}: {keras_ms:.1f} ms; {keras_ms / leadline_ms:.1f}x", flush=True)


def estimate_ensemble_time(_):
    """the 20 x 10 nets on 1,550 fish: all 200 for 1 and for 81 epochs, extrapolated linearly to 4,000"""
    table, seconds = simulate_fish(FISH_COUNT, seed=FISH_COUNT).to_table(), []
    otoliths.train(table, model="fcnn", repeats=1, rounds=1, epochs=1)  # starts the workers
    for epochs in (1, 81):
        start = time.perf_counter()
        otoliths.train(table, model="fcnn", rounds=1, epochs=epochs)
        seconds.append(time.perf_counter() - start)
    total_seconds = seconds[0] + (seconds[1] - seconds[0]) / 80 * 3999
    print(f"  measured {seconds[0]:.0f} s and {seconds[1]:.0f} s; so about {total_seconds / 60:.0f} minutes in all")


def measure_ensemble_time(directory):
    """the 20 x 10 nets on 1,550 fish, in full"""
    simulate_fish(FISH_COUNT, seed=FISH_COUNT).to_table().write_csv(table := directory / "fish.csv")
    arguments = "otoliths", "train", table, "--model", "fcnn", "--out", directory / "model"
    print(" ", measure_process("-m", "leadline", *arguments))


STUDIES = {
    "otoliths-network-speed": compare_epoch_speed,
    "otoliths-ensemble": estimate_ensemble_time,
    "otoliths-whole-ensemble": measure_ensemble_time,
}

"""Timing commands and functions, and finding the real data."""

import contextlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

DATA_DIRECTORY = Path(os.environ.get("LEADLINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
MAX_REPEATED_RUN_S, MAX_WARM_UP_RUN_S = 5, 15  # a quick run is made three times; a slow one, once and with no warm-up


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    stopped: bool = False  # before it had finished

    def __str__(self):
        digits = 2 if self.seconds < 2 else 1 if self.seconds < 20 else 0
        memory = f"{self.gigabytes:.{1 + (self.gigabytes < 0.1)}f} GB"
        return f"{'> ' * self.stopped}{self.seconds:.{digits}f} s, {memory}"


def measure_process(*arguments, stdin_text="", timeout_s=None):
    """Run Python. The time includes start-up, and the memory is the peak of all its processes together."""
    peak_bytes, done, start = 0, threading.Event(), time.perf_counter()
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    )
    stopped = False

    def poll_processes():
        nonlocal peak_bytes, stopped
        while not done.wait(0.05):
            with contextlib.suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(child.memory_info().rss for child in processes))
                if timeout_s and time.perf_counter() - start > timeout_s:
                    stopped = True
                    for child in processes:
                        child.kill()

    poller = threading.Thread(target=poll_processes, daemon=True)
    poller.start()
    process.communicate(stdin_text)
    seconds = time.perf_counter() - start
    done.set()
    poller.join()
    if process.returncode and not stopped:
        sys.exit(f"This failed: python {' '.join(map(str, arguments))}")
    return Cost(seconds, peak_bytes / 1e9, stopped)


def measure_command(*arguments, reset=None, once=False, **process_options):
    """One run, or the median of three if they are quick."""
    costs = []
    while not costs or (not once and len(costs) < 3 and costs[0].seconds < MAX_REPEATED_RUN_S):
        if reset:
            reset()
        costs.append(measure_process(*arguments, **process_options))
    return sorted(costs)[len(costs) // 2]


def measure_script(call, timeout_s=None):
    """A function of text arguments, run as a script of its own."""
    module, name = call.function.split(":")
    code = f"import sys; from {module} import {name}; {name}(*sys.argv[1:])"
    return measure_command("-c", code, *call.arguments, limit_s=timeout_s)


def measure_function(call, estimated_s, reset=None):
    """A function with its libraries loaded, as in a notebook. As a command it took `about_s`."""
    call_count = 4 if estimated_s < MAX_REPEATED_RUN_S else 2 if estimated_s < MAX_WARM_UP_RUN_S else 1
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "call"
        file.write_bytes(pickle.dumps((tuple(call), reset, call_count)))
        cost = measure_process("-m", "benchmarks.calling", file)
        durations_s = pickle.loads(file.read_bytes())
    return cost._replace(seconds=statistics.median(durations_s[1:] or durations_s))

"""The speed table: every command and its Python function, at each size, beside the fastest peer."""

import re
import tempfile
from collections import defaultdict
from itertools import chain
from pathlib import Path

from benchmarks.job import SIZES
from benchmarks.measure import measure_command, measure_function, measure_script

HEADER = ("Job", "Input", "Command", "Peer's script", "Ratio", "Function", "Peer's function", "Ratio", "Peer")
PEER_TIMEOUT_FACTOR, MIN_PEER_TIMEOUT_S = 2.5, 30  # a peer is stopped once it has taken this many times as long


def measure_jobs(generate_jobs, sizes, only):
    """Print a row for each job whose command contains one of the words in `only`, or for all of them.

    `generate_jobs(directory, scale)` writes inputs of `scale` times the usual size and yields jobs in order, so a
    job may read the previous job's output. It yields its own measurements as tuples of cells.
    """
    rows = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as directory:
            for job in generate_jobs(Path(directory), SIZES[size]):
                if isinstance(job, tuple):
                    rows.append(job)
                elif not only or set(only) & set(job.command.split()):
                    rows.append(_measure_job(job))
                else:
                    _measure_job_command(job, once=True)
                    continue
                print(format_row(rows[-1]), flush=True)
    return rows


def format_row(cells, width=0):
    return f"| {' | '.join(map(str, [*cells, *[''] * (width - len(cells))]))} |"


def format_tables(rows):
    """Format the commands, grouped by command; then the app's pages, with a column for each size."""
    pages, commands = defaultdict(dict), defaultdict(list)
    for name, size, *figures in rows:
        if size and len(figures) == 1:
            pages[name][size] = figures[0]
        else:
            commands[name, re.sub(r"\d[\d,]*", "", size)].append((name, size, *figures))
    tables = [[HEADER, *chain(*commands.values())]]
    if pages:
        sizes = next(iter(pages.values()))
        tables.append(
            [("In the app", *sizes), *((name, *rows_by_size.values()) for name, rows_by_size in pages.items())]
        )
    return "\n\n".join(
        "\n".join(format_row(cells, len(head)) for cells in (head, ["---"] * len(head), *body))
        for head, *body in tables
    )


def _measure_job_command(job, once=False):
    return measure_command(
        "-m", "leadline", *job.build_arguments(), reset=job.reset, stdin_text=job.stdin_text, once=once
    )


def _measure_job(job):
    command_cost = _measure_job_command(job)
    function_cost = measure_function(job.build_call(), command_cost.seconds, job.reset)
    if not job.peers:
        return f"`{job.command}`", job.input, command_cost, "", "", function_cost
    timeout_s = max(PEER_TIMEOUT_FACTOR * command_cost.seconds, MIN_PEER_TIMEOUT_S)
    peers = {name: call._replace(arguments=tuple(map(str, call.arguments))) for name, call in job.peers.items()}
    scripts = {name: measure_script(call, timeout_s) for name, call in peers.items()}
    name = min(scripts, key=scripts.get)
    peer_script_cost = scripts[name]
    peer_function_cost = (
        peer_script_cost if peer_script_cost.stopped else measure_function(peers[name], peer_script_cost.seconds)
    )
    cells = (
        command_cost,
        peer_script_cost,
        _format_ratio(peer_script_cost, command_cost),
        function_cost,
        peer_function_cost,
        _format_ratio(peer_function_cost, function_cost),
    )
    return f"`{job.command}`", job.input, *cells, name


def _format_ratio(peer_cost, leadline_cost):
    ratio = peer_cost.seconds / leadline_cost.seconds
    text = f"{'> ' * peer_cost.stopped}{ratio:.{int(ratio < 10)}f}x"
    return text if ratio >= 2 else f"**{text}**"

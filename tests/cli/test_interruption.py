"""Real commands, stopped by a real signal or by a real limit on what they may write."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
CTRL_C = """
import os, signal
from leadline.core.tables import writer
signal.signal(signal.SIGINT, signal.default_int_handler)
tables, serialize_table = [], writer.serialize_table
def serialize_and_interrupt(*arguments):
    tables.append(serialize_table(*arguments))
    if len(tables) == 2:
        os.kill(os.getpid(), signal.SIGINT)
    return tables[-1]
writer.serialize_table = serialize_and_interrupt
"""


@pytest.mark.parametrize(
    ("fault_code", "status", "message"), [(FULL_DISK, 1, "free space"), (CTRL_C, 128 + signal.SIGINT, "Stopped.")]
)
@pytest.mark.parametrize(("command", "out"), [("prepare", "table.csv"), ("group", ".")])
def test_main_interrupted_or_disk_full_keeps_previous_outputs(
    fishery, tmp_path, command, out, fault_code, status, message
):
    previous_files = dict.fromkeys(["table.csv", "aside.csv", "groups.csv", "report.html"], "earlier")
    for name, text in previous_files.items():
        (tmp_path / name).write_text(text)
    arguments = ["landings", command, fishery / "new_tickets.csv", "--out", out, "--set-aside", "aside.csv"]
    code = f"{fault_code}\nfrom leadline.cli import main\nmain()"
    process = subprocess.run([sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == status
    assert message in process.stderr and len(process.stderr.splitlines()) == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == previous_files

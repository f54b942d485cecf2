"""Calling a function in a child process that receives SIGKILL before a chosen file-system call."""

import itertools
import os
import signal
import sys
import traceback

import pytest

FILE_SYSTEM_EVENTS = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "os.chown", "os.utime")

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, SIGKILL and POSIX permissions")


def inject_kill(step_index, events=FILE_SYSTEM_EVENTS):
    """Kill this process at the audit event number `step_index` of `events`. Opening a file to read is not counted."""
    step_indices = itertools.count()

    def kill_at_step(event, arguments):
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event in events and not is_read and next(step_indices) == step_index:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_at_step)


def start_child(function):
    """Call `function`, which must not use polars' threads, in a forked process. Return the process id."""
    if process_id := os.fork():
        return process_id
    try:
        function()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def wait_for_child(process_id):
    return os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])


def call_with_kill(function, step_index, events=FILE_SYSTEM_EVENTS):
    """Return True if `function` was killed, and False if it has fewer steps and returned."""
    exit_code = wait_for_child(start_child(lambda: (inject_kill(step_index, events), function())))
    assert exit_code in (0, -signal.SIGKILL)
    return exit_code != 0


def call_unprivileged(function, directory):
    """Call `function` in `directory`, in a process that is subject to permission bits even if the tests run as root."""

    def drop_privileges_and_call():
        os.chdir(directory)
        if os.geteuid() == 0:
            os.setgroups([]), os.setgid(65534), os.setuid(65534)
        function()

    assert wait_for_child(start_child(drop_privileges_and_call)) == 0


def list_tree(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*"))

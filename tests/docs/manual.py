"""Running the code blocks of a documentation page in the current directory."""

import io
import re
import shlex
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import httpx

from leadline.cli import main
from leadline.cli.app import app as root

ROOT = Path(__file__).parents[2]
PASSWORD = "several unrelated words"
# Installing and testing are what CI itself runs. Fixtures replace the other programs.
_OTHER_PROGRAMS = r"python -m (pip|uv) |dask (scheduler|worker) |export LEADLINE_DATABASE="
_SCHEDULED = r"^(?:[\d* ]{9,}|schtasks ).*[ /](leadline \w.*?) >>.*"


def read_code_blocks(page):
    """Return the language and the text of each fenced block."""
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def parse_commands(text):
    for line in text.splitlines():
        if not re.match(_OTHER_PROGRAMS, line):
            program, *arguments = shlex.split(re.sub(_SCHEDULED, r"\1", line), comments=True)
            assert program == "leadline", f"nothing checks this line: {line}"
            yield arguments


def has_steps(page):
    return any(
        kind in ("python", "toml") or (kind in ("", "sh") and any(parse_commands(text)))
        for kind, text in read_code_blocks(page)
    )


class PageSetup(NamedTuple):
    """The values and files that a page expects its reader to supply."""

    replacements: Mapping[str, str] = {}  # for placeholders such as a URL
    fill_templates: Callable[[], object] = dict  # fills the templates that `init` wrote


def run_page(page, setup, monkeypatch):
    namespace = {}
    for kind, text in read_code_blocks(page):
        for original, replacement in setup.replacements.items():
            text = text.replace(original, replacement)
        if kind == "python":
            exec(text, namespace)
        elif kind == "toml":
            Path("leadline.toml").write_text(text, encoding="utf-8")
            check_settings(text)
        elif kind in ("", "sh"):
            for arguments in parse_commands(text):
                monkeypatch.setattr(sys, "stdin", io.StringIO(f"{PASSWORD}\n"))
                (check_server_starts if arguments[0] == "serve" else run_command)(arguments)
                if arguments[0] == "init":
                    setup.fill_templates()


def run_command(arguments):
    main(arguments)
    if "--out" in arguments:
        assert Path(arguments[arguments.index("--out") + 1]).exists(), arguments


def check_settings(text):
    """Each command that has a table must accept it."""
    tables = re.findall(r"(?m)^\[(\w+)\.(\w+)\]", text)
    for group, name in [(group, name) for group, name in tables if name in root[group]]:
        root.parse_args([group, name, *["file"] * (name != "run")], exit_on_error=False)


def check_server_starts(arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "leadline", *arguments, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline().startswith("Serving")
            assert "Sign in" in httpx.get(f"http://127.0.0.1:{port}/sign-in", trust_env=False).text
        finally:
            server.terminate()

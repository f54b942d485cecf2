"""Check a demo's output using only the installed wheel: python check_installed.py DIRECTORY"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

CLI_COMMAND = [sys.executable, "-m", "leadline"]
PASSWORD = "several unrelated words"


def check_reports(directory):
    links = re.findall(r'href="([\w/.-]+)"', (directory / "index.html").read_text(encoding="utf-8"))
    assert {link.split("/")[0] for link in links} == {"landings", "fleets", "otoliths"}, links
    for link in links:
        assert "imulated" in (directory / link).read_text(encoding="utf-8"), link


def check_app(directory):
    with subprocess.Popen(
        [*CLI_COMMAND, "serve", "--port", "0"], cwd=directory, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            home_url, first_account_url = (re.search(r"http://\S+", server.stdout.readline())[0] for _ in range(2))
            client = httpx.Client(base_url=home_url, follow_redirects=True, trust_env=False)
            token = re.search(r'token" value="(\w+)', client.get(first_account_url).text)[1]
            form = {"username": "first", "new_password1": PASSWORD, "new_password2": PASSWORD}
            queue = client.post(first_account_url, data={"csrfmiddlewaretoken": token, **form}).text
            assert 'class="land" d="M' in client.get(re.search(r'href="(/tickets/\d+)', queue)[1]).text
            for url in re.findall(r'"(/static/[^"]+)', queue):
                client.get(url).raise_for_status()
        finally:
            server.terminate()


def check_templates():
    for workflow in ("landings", "fleets", "otoliths"):
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([*CLI_COMMAND, "init", workflow, directory], check=True, stdout=subprocess.DEVNULL)
            assert len(list(Path(directory).iterdir())) > 1, workflow


if __name__ == "__main__":
    check_reports(Path(sys.argv[1]))
    check_app(Path(sys.argv[1]))
    check_templates()
    print("The installed package has its reports, its app and its templates.")

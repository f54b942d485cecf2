"""The commands that take no input, and so have one size."""

import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from shutil import copyfile, rmtree

from benchmarks.job import Call, Job
from benchmarks.measure import DATA_DIRECTORY, measure_command


class SilentHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def generate_jobs(directory, scale):
    if scale != 1:
        return
    for arguments in ("--help", "fleets features --help"):
        yield f"`{arguments}`", "", measure_command("-m", "leadline", *arguments.split())
    out = directory / "out"
    clear = partial(rmtree, out, ignore_errors=True)
    yield Job("init", "", ("landings", out), reset=clear, call=Call("leadline.landings:init", (out,)))
    yield Job("demo", "", (out,), reset=clear, call=Call("leadline.demo:run", (out,)))

    for row in csv.DictReader((DATA_DIRECTORY / "SOURCES.tsv").read_text("utf-8").splitlines(), delimiter="\t"):
        if "west_coast" in row["file"]:
            mirror_path = directory / "{github_repo}/{commit}/{path}".format(**row)
            mirror_path.parent.mkdir(parents=True, exist_ok=True)
            copyfile(DATA_DIRECTORY / row["file"], mirror_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SilentHandler, directory=directory)) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        fetch_arguments = ("west-coast",), {"out": out, "mirror": f"http://127.0.0.1:{mirror.server_port}"}
        call = Call("leadline.demo:fetch", *fetch_arguments)
        yield Job("data fetch", "west-coast, from a local mirror", *fetch_arguments, reset=clear, call=call)
        mirror.shutdown()

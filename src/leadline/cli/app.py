"""The top-level commands."""

from importlib import import_module
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

from leadline import demo
from leadline.cli import fleets, landings, otoliths, review
from leadline.cli.config import ProjectConfig
from leadline.cli.execution import limit_library_threads, run_command
from leadline.review.options import ServeOptions

app = App(
    name="leadline",
    help="Learn from what was checked by hand, see where to look next, and how far to trust that.",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
)
app.config = (ProjectConfig(app), limit_library_threads)
for group in (landings, fleets, otoliths):
    app.command(group.app)
app.command(review.serve_app, name="serve")
app.command(review.user_app)
app.command(review.backup_database, name="backup")
data_app = App(name="data", help="Get published data.")
app.command(data_app)


@app.command(name="demo")
def run_demo(folder: Path = Path("leadline-demo"), /, *, seed: int = 0, serve: bool = False) -> None:
    """Run every workflow on simulated data, and fill the app. It needs no network.

    Parameters
    ----------
    folder
        The directory for the simulated files and the results.
    seed
        The random seed of the simulation.
    serve
        Open the reports and the app when the demo is ready.
    """
    result = run_command(demo.run, folder, seed=seed)
    if serve:
        import webbrowser

        webbrowser.open(result.page.resolve().as_uri())
        review.serve_app(options=ServeOptions(database=str(result.landings.database), open_browser=True))


@app.command(name="init")
def init_project(name: Literal["landings", "fleets", "otoliths"], folder: Path = Path(), /) -> None:
    """Start a project: a commented leadline.toml, and a template of each input.

    Parameters
    ----------
    name
        The workflow.
    folder
        The project directory.
    """
    for path in import_module(f"leadline.{name}").init(folder):
        print(f"Wrote {path}")


@data_app.command(name="fetch")
def fetch_dataset(name: str, /, *, out: Path | None = None, mirror: str | None = None) -> None:
    """Download a published data set from its pinned URLs.

    Parameters
    ----------
    name
        For landings, watson2023 or west-coast; for fleets, mcdonald2021 or ports; or otoliths.
    out
        The directory to save it in. The default is leadline-data/NAME.
    mirror
        The base URL of a server to use instead of GitHub.
    """
    run_command(demo.fetch, name, out=out, mirror=mirror)

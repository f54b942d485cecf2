"""The demo: every workflow, run on simulated data."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jinja2

from leadline.core.errors import OutputError
from leadline.core.io.atomic import stage_directory
from leadline.core.progress import Progress, report_progress
from leadline.demo import fleets, landings, otoliths
from leadline.landings.options import TrainOptions

_CONFIG_HEADER = "# Written by `leadline demo`. All the data here is simulated."
_INDEX_FILE_NAME = "index.html"
_QUESTIONS = {
    "landings": "Which fish tickets came from federal waters without VMS or a permit?",
    "fleets": "Which fleets and ports carry the most forced-labour risk?",
    "otoliths": "How old are these fish, and which should be read by hand?",
}


@dataclass(frozen=True, repr=False)
class DemoResult:
    folder: Path
    landings: landings.LandingsDemo
    fleets: fleets.FleetsDemo
    otoliths: otoliths.OtolithsDemo

    @property
    def page(self) -> Path:
        """The path of the index page, which links to the app and every report."""
        return self.folder / _INDEX_FILE_NAME

    @property
    def serve_command(self) -> str:
        """The command that opens the app, whether or not `leadline` is on the PATH."""
        database = str(self.landings.database.resolve())
        arguments = [sys.executable, "-m", "leadline", "serve", "--database", database]
        return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)

    def __repr__(self) -> str:
        return "\n".join(
            [
                *(f"{name.capitalize()}\n{getattr(self, name)}\n" for name in _QUESTIONS),
                "All of this data is simulated.",
                f"Start here: {self.page.resolve().as_uri()}",
                f"Open the investigators' app with: {self.serve_command}",
            ]
        )


def run(folder: str | os.PathLike[str] = "leadline-demo", *, seed: int = 0, progress: Progress = True) -> DemoResult:
    """Simulate the input files of each workflow, and run every command on them.

    Parameters
    ----------
    folder
        The directory for the simulated files and the results.
    seed
        The random seed of the simulation and of the models.
    progress
        True, False or a callback, as in the workflows' functions.

    Returns
    -------
    DemoResult
        `page` is the index of the reports. `landings`, `fleets` and `otoliths` hold the results.

    Raises
    ------
    OutputError
        If `folder` contains a project that the demo did not write.
    SettingError
        If `seed` is out of range.
    """
    folder = Path(folder)
    config = folder / "leadline.toml"
    is_demo_directory = config.is_file() and config.read_bytes().startswith(_CONFIG_HEADER.encode())
    if not is_demo_directory and any((folder / name).exists() for name in (config.name, _INDEX_FILE_NAME, *_QUESTIONS)):
        raise OutputError("holds a project that the demo would overwrite", "Name another directory", file=folder)
    TrainOptions(seed=seed)  # validates seed before anything is written
    with stage_directory(folder) as staging_directory:
        (staging_directory / config.name).write_text(
            "\n".join([_CONFIG_HEADER, *landings.format_config_lines(seed), ""]), encoding="utf-8"
        )
    with report_progress(progress):
        result = DemoResult(
            folder,
            landings.run_landings_demo(folder, seed),
            fleets.run_fleets_demo(folder, seed),
            otoliths.run_otoliths_demo(folder, seed),
        )
    loaders = [jinja2.PackageLoader(package, ".") for package in ("leadline.demo", "leadline.core.reports")]
    templates = jinja2.Environment(loader=jinja2.ChoiceLoader(loaders), autoescape=True)
    with stage_directory(folder) as staging_directory:
        html = templates.get_template(_INDEX_FILE_NAME).render(demo=result, questions=_QUESTIONS)
        (staging_directory / _INDEX_FILE_NAME).write_text(html, encoding="utf-8")
    return result

"""The `init` function of each workflow, which copies its project template."""

from importlib.resources import files
from pathlib import Path
from typing import Protocol

from leadline.core.errors import OutputError
from leadline.core.io.atomic import stage_directory
from leadline.core.io.output_validation import PathLike, validate_writable_paths


class InitFunction(Protocol):
    def __call__(self, folder: PathLike = ".") -> list[Path]: ...


def build_init_function(package: str) -> InitFunction:
    """Return the `init` function for the `project_template` directory of `package`."""

    def init(folder: PathLike = ".") -> list[Path]:
        """Start a project: write a commented `leadline.toml` and a template of each input table.

        Parameters
        ----------
        folder
            The project directory. It is created if necessary.

        Returns
        -------
        list[Path]
            The files that were written.

        Raises
        ------
        OutputError
            If any of the files exists. Nothing is overwritten.
        """
        templates = {file.name: file.read_bytes() for file in files(package).joinpath("project_template").iterdir()}
        paths = [Path(folder) / name for name in sorted(templates)]
        validate_writable_paths(paths)
        for path in filter(Path.exists, paths):
            raise OutputError("already exists", "Start the project in another directory", file=path)
        with stage_directory(Path(folder), is_confidential=False) as staging_directory:
            for name, content in templates.items():
                (staging_directory / name).write_bytes(content)
        return paths

    init.__module__, init.__qualname__ = package, "init"
    return init

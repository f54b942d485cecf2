"""Validation of output paths before a run starts: each must be writable and must not overwrite an input or a model."""

import errno
import json
import os
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from leadline.core.errors import OutputError, SettingError
from leadline.core.io.atomic import recover_inputs, translate_write_errors
from leadline.core.io.journal import STAGED_DIRECTORY_NAME
from leadline.core.io.permissions import get_user_id, list_missing_directories
from leadline.core.io.temporary import create_temporary_directory, recover_directories
from leadline.core.tables import TableSource, get_output_format

PathLike = str | os.PathLike[str]
TableSources = TableSource | Sequence[TableSource]

MANIFEST_FILE_NAME, ARRAYS_FILE_NAME = "model.json", "arrays.safetensors"
_OUTPUT_TABLE_OPTIONS = ("set_aside", "vessel_scores", "allocation")
_OUTPUT_DIRECTORY_OPTIONS = ("cache", "scratch")


def to_source_list(inputs: TableSources) -> list[TableSource]:
    sources: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    return sources


def collect_option_paths(options: object, exclude: Collection[str] = _OUTPUT_TABLE_OPTIONS) -> list[Path]:
    """Return the paths in the fields of `options`, except in those named in `exclude`."""
    values = [value for name, value in vars(options).items() if name not in exclude]
    return [item for value in values for item in to_source_list(value) if isinstance(item, Path)]


def validate_output_table_path(
    out: PathLike | None, inputs: Iterable[object], options: object, sidecar_paths: Iterable[Path] = ()
) -> Path | None:
    """Return `out` as the path of a table. `sidecar_paths` are the other files that the run writes."""
    path = None if out is None else Path(out)
    _validate_outputs([path] if path else [], list(sidecar_paths), inputs, options)
    return path


def validate_output_directory(
    out: PathLike | None,
    inputs: Iterable[object],
    options: object,
    *file_names: str,
    model_workflow: str | None = None,
    sidecar_paths: Iterable[Path] = (),
) -> Path | None:
    """Return `out` as the directory for a report, for `file_names` and, if `model_workflow` is set, for a model.

    A directory that contains a model can be overwritten only by a model of the same workflow.
    """
    path = None if out is None else Path(out)
    model_names = [MANIFEST_FILE_NAME, ARRAYS_FILE_NAME] if model_workflow else []
    names = ["report.html", "metrics.json", *file_names, *model_names]
    if path and os.path.isfile(path):  # noqa: PTH113  # `Path.is_file` raises for a name that is too long
        raise OutputError("is a file", "Name a directory", file=path)
    _validate_outputs([], [*(path / name for name in names), *sidecar_paths] if path else [], inputs, options)
    has_model = path and (path / MANIFEST_FILE_NAME).exists()
    if path and has_model and (not model_workflow or read_manifest(path).get("workflow") not in (model_workflow, None)):
        detail = "of another workflow, which" if model_workflow else "whose own report"
        raise OutputError(f"contains a model {detail} would be lost", "Name another directory", file=path)
    return path


def _validate_outputs(tables: list[Path], other_files: list[Path], inputs: Iterable[object], options: object) -> None:
    tables = [*tables, *filter(None, (getattr(options, name, None) for name in _OUTPUT_TABLE_OPTIONS))]
    for path in tables:
        get_output_format(path)
    inputs = [*inputs, *collect_option_paths(options)]
    validate_distinct_paths([*tables, *other_files], inputs)
    directories = filter(None, (getattr(options, name, None) for name in _OUTPUT_DIRECTORY_OPTIONS))
    validate_writable_paths([*tables, *other_files], directories)
    recover_inputs(inputs)


def validate_distinct_paths(outputs: Iterable[Path | None], inputs: Iterable[object]) -> None:
    """Raise OutputError if an output would replace an input or another output. In-memory inputs are ignored."""
    used_paths = {resolve_user_path(path) for path in inputs if isinstance(path, str | os.PathLike)}
    for output in filter(None, outputs):
        if (resolved_path := resolve_user_path(output)) in used_paths:
            raise OutputError("is already an input or output of this run", "Choose another name", file=output)
        used_paths.add(resolved_path)


def resolve_user_path(path: PathLike) -> Path:
    if "\0" in str(path):
        raise SettingError(f"{str(path)!r} is not a path", "Write its backslashes as forward slashes")
    return Path(os.path.realpath(path))  # `Path.resolve` raises RuntimeError for a symlink loop


def validate_writable_paths(files: Iterable[Path], directories: Iterable[Path] = ()) -> None:
    """Raise OutputError unless each of `files` can be written, and a file in each of `directories`.

    Permission bits do not show this for root, so each name is created in a temporary directory in its nearest
    existing parent. Interrupted commits in those parents are rolled back.
    """
    probe_directories: dict[Path, Path] = {}
    with ExitStack() as stack:
        for path, file in [*((path, path) for path in files), *((path, path / "probe") for path in directories)]:
            resolved_file = resolve_user_path(file.parent) / file.name
            with translate_write_errors(path):
                for ancestor in filter(os.path.lexists, file.parents):
                    if not ancestor.is_dir():
                        raise OutputError(
                            f"cannot write here ({ancestor} is not a directory)", "Check the path", file=path
                        )
                parent = resolved_file.parents[len(list_missing_directories(resolved_file.parent))]
                if parent not in probe_directories:
                    recover_directories([parent])
                    probe_directories[parent] = stack.enter_context(create_temporary_directory(parent))
                _validate_replaceable(file)
                probe_path = probe_directories[parent] / STAGED_DIRECTORY_NAME / resolved_file.relative_to(parent)
                probe_path.parent.mkdir(parents=True, exist_ok=True)
                probe_path.write_bytes(b"0")  # an empty file would fit on a full disk


def _validate_replaceable(path: Path) -> None:
    if path.is_dir():
        raise OutputError("is a directory", "Name a file", file=path)
    if not path.exists():
        return
    if not path.is_file():
        raise OutputError("is a device or a pipe", "Name a regular file", file=path)
    try:
        path.open("r+b").close()  # fails for an immutable file and, on Windows, one that is open in a spreadsheet
    except PermissionError as error:
        # On POSIX, a rename needs no permission on the file, except in a sticky directory that another user owns.
        parent_status = path.parent.stat()
        is_protected = parent_status.st_mode & stat.S_ISVTX and get_user_id() not in (
            parent_status.st_uid,
            path.stat().st_uid,
        )
        if os.name == "nt" or error.errno != errno.EACCES or is_protected:
            raise


def read_manifest(model_directory: Path) -> dict[str, Any]:
    """Return the unvalidated manifest. It is empty if corrupt, so that retraining can replace the model."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return {**json.loads((model_directory / MANIFEST_FILE_NAME).read_bytes())}
    return {}

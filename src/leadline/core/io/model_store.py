"""Model directories: `model.json` and safetensors arrays. Loading a model executes none of its contents.

A format can have private keys. They are stored in a file beside the directory, so that a copy of it lacks them.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel

from leadline.core.errors import ModelError, OutputError
from leadline.core.io.atomic import read_committed_files, stage_directory
from leadline.core.io.output_validation import (
    ARRAYS_FILE_NAME,
    MANIFEST_FILE_NAME,
    PathLike,
    resolve_user_path,
    validate_output_directory,
)
from leadline.core.options import JobOptions
from leadline.core.provenance import Provenance

FORMAT_VERSION = 1
_CHECKSUM_KEY = "manifest_sha256"
_DAMAGE_REMEDY = "Restore it or train again"

T = TypeVar("T")
Arrays = Mapping[str, NDArray[Any]]


class ModelFormat(NamedTuple):
    """The format version that a workflow writes, and the keys of its metadata that belong in the private file."""

    version: int = FORMAT_VERSION
    private_keys: tuple[str, ...] = ()


_DEFAULT_FORMAT = ModelFormat()


def get_private_path(directory: PathLike) -> Path:
    return Path(f"{resolve_user_path(directory)}.private.json")


def serialize_arrays(arrays: Arrays) -> tuple[bytes, str]:
    """Return the content of the arrays file, and its SHA-256 hash."""
    content = safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})
    return content, hashlib.sha256(content).hexdigest()


def write_model_directory(
    directory: PathLike,
    provenance: Provenance,
    metadata: BaseModel,
    arrays: Arrays,
    model_format: ModelFormat = _DEFAULT_FORMAT,
) -> None:
    """Stage a model. `metadata` is the workflow's part of the manifest, and is stored by alias.

    In a format with private keys, call this inside `commit_outputs_atomically`.
    """
    array_bytes, arrays_sha256 = serialize_arrays(arrays)
    stored_metadata = metadata.model_dump(mode="json", by_alias=True)
    private_metadata = {key: stored_metadata.pop(key) for key in model_format.private_keys}
    manifest = {
        "format_version": model_format.version,
        "leadline_version": version("leadline"),
        **provenance.model_dump(mode="json"),
        "arrays_sha256": arrays_sha256,
        "model": stored_metadata,
    }
    if any(value is not None for value in private_metadata.values()):
        # The hash of the training data would confirm a guess of its labels, so it is private too.
        private = {key: manifest[key] for key in ("data_sha256", "arrays_sha256")} | {"model": private_metadata}
        manifest["data_sha256"], private_path = "", get_private_path(directory)
        with stage_directory(private_path.parent) as staging_directory:
            _write_document(private, staging_directory / private_path.name)
    with stage_directory(Path(directory)) as staging_directory:
        (staging_directory / ARRAYS_FILE_NAME).write_bytes(array_bytes)
        _write_document(manifest, staging_directory / MANIFEST_FILE_NAME)


def validate_save_directory(directory: PathLike, workflow: str) -> Path:
    """Return `directory` for `Model.save`, which writes no report and so must not leave a stale one."""
    validate_output_directory(directory, [], JobOptions(), model_workflow=workflow)
    if (path := Path(directory)).joinpath("report.html").exists():
        raise OutputError("contains a report, which would no longer match the model", "Name a new directory", file=path)
    return path


def read_model_files(directory: Path, workflow: str, *optional_paths: Path) -> list[bytes]:
    """Return the manifest and the arrays of one commit, followed by those of `optional_paths` that are readable."""
    paths = [*map(resolve_user_path(directory).joinpath, (MANIFEST_FILE_NAME, ARRAYS_FILE_NAME)), *optional_paths]
    manifest, arrays, *_ = contents = read_committed_files(paths)
    if isinstance(manifest, PermissionError) or isinstance(arrays, PermissionError):
        remedy = "A new model is private to its owner: ask for read permission on the directory and its files"
        raise ModelError("cannot be read (permission denied)", remedy, file=directory)
    if isinstance(manifest, OSError):
        remedy = f"Provide a directory that `leadline {workflow} train` wrote"
        raise ModelError(f"is not a model directory: it contains no {MANIFEST_FILE_NAME}", remedy, file=directory)
    if isinstance(arrays, OSError):
        raise ModelError(f"is damaged ({ARRAYS_FILE_NAME}: {arrays.strerror})", _DAMAGE_REMEDY, file=directory)
    return [content for content in contents if isinstance(content, bytes)]


def read_model_directory(
    directory: PathLike,
    workflow: str,
    build_model: Callable[[Provenance, Any, Arrays], T],
    model_format: ModelFormat = _DEFAULT_FORMAT,
) -> T:
    """Validate a model directory, and return `build_model(provenance, metadata, arrays)`.

    `metadata` lacks the private keys if the private file is missing, is unreadable or belongs to another model.
    """
    if not isinstance(directory, str | os.PathLike):
        problem = f"model is a {type(directory).__module__}.{type(directory).__name__}"
        raise ModelError(problem, f"Give a {workflow} model or its directory")
    directory = Path(directory)
    private_paths = [get_private_path(directory)] if model_format.private_keys else []
    manifest_bytes, array_bytes, *private_contents = read_model_files(directory, workflow, *private_paths)
    try:
        manifest = json.loads(manifest_bytes)
        if manifest["workflow"] != workflow:
            remedy = f"Provide a directory that `leadline {workflow} train` wrote"
            raise ModelError(f"contains a model for {manifest['workflow']}", remedy, file=directory)
        if (format_version := manifest["format_version"]) > model_format.version:
            problem = f"has format version {format_version}, and this Leadline reads up to {model_format.version}"
            raise ModelError(problem, "Upgrade Leadline", file=directory)
        if _CHECKSUM_KEY in manifest and manifest.pop(_CHECKSUM_KEY) != _compute_manifest_checksum(manifest):
            raise ValueError(f"{MANIFEST_FILE_NAME} has been changed")
        if hashlib.sha256(array_bytes).hexdigest() != manifest["arrays_sha256"]:
            raise ValueError(f"{ARRAYS_FILE_NAME} does not match its checksum")
        for content in private_contents:
            private = _parse_private_file(content, private_paths[0])
            if private["arrays_sha256"] == manifest["arrays_sha256"]:
                manifest |= {"data_sha256": private["data_sha256"], "model": manifest["model"] | private["model"]}
        return build_model(Provenance.model_validate(manifest), manifest["model"], safetensors.numpy.load(array_bytes))
    except (ValueError, LookupError, TypeError, RecursionError, safetensors.SafetensorError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise ModelError(f"is damaged ({cause})", _DAMAGE_REMEDY, file=directory) from None


def _parse_private_file(content: bytes, path: Path) -> dict[str, Any]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        document = {**json.loads(content)}
        if document.pop(_CHECKSUM_KEY) == _compute_manifest_checksum(document):
            return document
    raise ModelError("is damaged or was changed", "Restore it, or remove it to use the model without it", file=path)


def _write_document(document: Mapping[str, Any], path: Path) -> None:
    document = {**document, _CHECKSUM_KEY: _compute_manifest_checksum(document)}
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")


def _compute_manifest_checksum(manifest: Mapping[str, Any]) -> str:
    """Hash the parsed values and not the file, whose line endings can change when it is copied to Windows."""
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()

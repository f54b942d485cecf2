"""Downloading published data sets from pinned URLs."""

import csv
import hashlib
import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pooch

from leadline.core.errors import InputError, SettingError
from leadline.core.io.atomic import stage_directory
from leadline.core.progress import Progress, report_progress, track_task
from leadline.demo.watson2023 import write_prepared_tables

SOURCES_DIRECTORY = Path(__file__).with_name("sources")  # one manifest of pinned files per data set
GITHUB_URL = "https://raw.githubusercontent.com"


@dataclass(frozen=True, repr=False)
class Fetched:
    """A downloaded data set.

    Attributes
    ----------
    folder
        The directory that contains its files.
    credits
        Each source repository and its licence.
    """

    folder: Path
    credits: list[str]

    def __repr__(self) -> str:
        return "\n".join([f"Saved in {self.folder}. The files keep their makers' terms:", *self.credits])


def fetch(
    name: str, *, out: str | os.PathLike[str] | None = None, mirror: str | None = None, progress: Progress = True
) -> Fetched:
    """Download a published data set and verify every file's hash. Existing files with the right hash are reused.

    Parameters
    ----------
    name
        One of watson2023, west-coast, mcdonald2021, ports and otoliths.
    out
        The output directory. The default is `leadline-data/NAME`.
    mirror
        The base URL of a server to use instead of GitHub, with each file at `/OWNER/REPOSITORY/COMMIT/PATH`.
    progress
        True, False or a callback, as in the workflows' functions.

    Returns
    -------
    Fetched
        The output directory and the licences.

    Raises
    ------
    SettingError
        If `name` is unknown.
    InputError
        If a download fails or has the wrong hash. Nothing is saved.
    """
    manifests = {path.stem: path for path in sorted(SOURCES_DIRECTORY.glob("*.tsv"))}
    if (name := name.lower().replace("_", "-")) not in manifests:
        raise SettingError(f"Unknown data set {name!r}", f"Choose {' or '.join(manifests)}")
    entries = list(csv.DictReader(manifests[name].read_text(encoding="utf-8").splitlines(), delimiter="\t"))
    output_directory = Path(out or Path("leadline-data", name))
    pooch.get_logger().setLevel(logging.ERROR)
    with (
        report_progress(progress),
        stage_directory(output_directory, is_confidential=False) as staging_directory,
        track_task(f"Fetching {name}", len(entries)) as advance_task,
    ):
        for entry in entries:
            target, existing_path = staging_directory / entry["file"], output_directory / entry["file"]
            target.parent.mkdir(exist_ok=True)
            if existing_path.is_file() and _has_hash(existing_path, entry["hash"]):
                shutil.copyfile(existing_path, target)
            else:
                parts = ((mirror or GITHUB_URL).rstrip("/"), entry["repository"], entry["commit"], entry["path"])
                _download_file("/".join(parts), target, entry["hash"])
            advance_task()
        if name == "watson2023":
            write_prepared_tables(staging_directory)
    return Fetched(
        output_directory, list(dict.fromkeys(f"  {entry['repository']}: {entry['licence']}" for entry in entries))
    )


def _download_file(url: str, target: Path, expected_hash: str) -> None:
    try:
        pooch.retrieve(url, known_hash=None, fname=target.name, path=target.parent)
    except (OSError, ValueError) as error:
        remedy = "Check the connection; behind a firewall, set HTTPS_PROXY or give --mirror"
        raise InputError(f"cannot be downloaded ({error})", remedy, file=url) from None
    if not _has_hash(target, expected_hash):
        raise InputError("is not the pinned file: its hash differs", "Nothing was saved; try again", file=url)


def _has_hash(path: Path, expected_hash: str) -> bool:
    """Compare a SHA-256 hash or a git blob id. Pooch cannot verify the latter."""
    content = path.read_bytes()
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False)
    return expected_hash in (f"sha256:{hashlib.sha256(content).hexdigest()}", f"git-blob:{blob.hexdigest()}")

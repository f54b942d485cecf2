"""Checkpoint files of trained networks, from which an interrupted run resumes."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.numpy

from leadline.core.io.atomic import commit_outputs_atomically, stage_directory
from leadline.otoliths.model.neural_network import Network


def save_checkpoints(directory: Path, networks: Mapping[str, Network]) -> None:
    """Write `<key>.net` for each network. The commit is immediate, so the files survive a failure of the run."""
    with commit_outputs_atomically(), stage_directory(directory) as staging_directory:
        for key, network in networks.items():
            (staging_directory / f"{key}.net").write_bytes(safetensors.numpy.save(network.to_arrays("net")))


def load_checkpoint(directory: Path, key: str) -> Network | None:
    """Return the network in `<key>.net`, or None if the file is missing or corrupt."""
    try:
        return Network.from_arrays(safetensors.numpy.load((directory / f"{key}.net").read_bytes()), "net")
    except (OSError, KeyError, safetensors.SafetensorError):
        return None


def delete_checkpoints(directory: Path) -> None:
    """Delete the checkpoint files, and `directory` if it is then empty."""
    with suppress(OSError):
        for path in directory.glob("*.net"):
            path.unlink()
        directory.rmdir()

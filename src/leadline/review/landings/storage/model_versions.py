"""The copies of models that the database keeps with their results."""

import hashlib
import tempfile
from pathlib import Path

from leadline.core.errors import ModelError
from leadline.core.io.model_store import read_model_files
from leadline.core.io.output_validation import ARRAYS_FILE_NAME, MANIFEST_FILE_NAME
from leadline.landings.services import TicketScorer
from leadline.review.landings.models.tickets import ModelVersion


def load_model_directory(directory: Path) -> tuple[TicketScorer, ModelVersion]:
    """Load a model, and return it with its database row, which is unsaved if the model is new."""
    manifest, arrays = files = read_model_files(directory, "landings")
    scorer = TicketScorer(directory)
    if read_model_files(directory, "landings") != files:
        raise ModelError("was replaced while it was being read", "Run the job again", file=directory)
    digest = hashlib.sha256(manifest).hexdigest()  # the manifest contains the hash of the arrays
    if version := ModelVersion.objects.filter(digest=digest).only("id").first():
        return scorer, version
    version_id, name = ModelVersion.objects.count() + 1, f"{directory.resolve().name} {digest[:8]}"
    return scorer, ModelVersion(id=version_id, digest=digest, name=name, manifest=manifest, arrays=arrays)


def load_model_version(version: ModelVersion) -> TicketScorer:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, MANIFEST_FILE_NAME).write_bytes(version.manifest)
        Path(directory, ARRAYS_FILE_NAME).write_bytes(version.arrays)
        return TicketScorer(Path(directory))

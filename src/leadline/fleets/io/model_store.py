"""The mapping between a `TrainedModel` and its files: a model directory, and the private file beside it."""

from pathlib import Path
from typing import Any

from leadline.core.io import model_store
from leadline.core.io.model_store import Arrays
from leadline.core.io.output_validation import PathLike, read_manifest
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.provenance import Provenance
from leadline.fleets.model.metadata import MODEL_FORMAT, WORKFLOW, ModelMetadata
from leadline.fleets.model.prediction import has_contiguous_trees
from leadline.fleets.model.trained_model import TrainedModel


def write_model(model: TrainedModel, directory: Path) -> None:
    """Stage the files of `model`. Call it inside `commit_outputs_atomically`."""
    model_store.write_model_directory(directory, model.provenance, model.metadata, _collect_arrays(model), MODEL_FORMAT)


def read_model(directory: PathLike) -> TrainedModel:
    return model_store.read_model_directory(directory, WORKFLOW, _build_model, MODEL_FORMAT)


def has_embedded_digests(directory: PathLike) -> bool:
    """Return whether `directory` has a model of format 1, whose `model.json` identifies its cases."""
    manifest = read_manifest(Path(directory))
    return (manifest.get("workflow"), manifest.get("format_version")) == (WORKFLOW, 1)


def is_upgrade_in_place(model: TrainedModel, directory: PathLike) -> bool:
    """Return whether `directory` has `model` in format 1, so that its report still applies after a save."""
    stored_hash = read_manifest(Path(directory)).get("arrays_sha256")
    return has_embedded_digests(directory) and stored_hash == model_store.serialize_arrays(_collect_arrays(model))[1]


def _collect_arrays(model: TrainedModel) -> Arrays:
    arrays = model.forest.to_arrays("forest")
    for fold, forest in enumerate(model.fold_forests):
        arrays |= forest.to_arrays(f"fold{fold}")
    return arrays


def _build_model(provenance: Provenance, manifest: Any, arrays: Arrays) -> TrainedModel:
    """Build a model, and raise ValueError for trees that would make the scorer read out of bounds."""
    metadata = ModelMetadata.model_validate(manifest)
    prefixes = ["forest", *(f"fold{fold}" for fold in range(metadata.fold_count))]
    forests = [TreeEnsemble.from_arrays(arrays, prefix) for prefix in prefixes]
    if any(forest.feature.max() >= len(metadata.columns) for forest in forests):
        raise ValueError("a tree uses a column that the model does not list")
    if not all(map(has_contiguous_trees, forests)):
        raise ValueError("the nodes of a tree are not contiguous")
    return TrainedModel(provenance, metadata, forests[0], forests[1:])

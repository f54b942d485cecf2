"""The mapping between a `TrainedModel` and the files of a model directory."""

from pathlib import Path

from leadline.core.io.model_store import Arrays, read_model_directory, write_model_directory
from leadline.core.io.output_validation import PathLike
from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.provenance import Provenance
from leadline.landings.domain.schemas import WORKFLOW
from leadline.landings.model.novelty import NeighbourIndex
from leadline.landings.model.thresholds import OutOfFoldPredictions
from leadline.landings.model.trained_model import ModelMetadata, TrainedModel


def write_model(model: TrainedModel, directory: Path) -> None:
    arrays = {**model.out_of_fold.to_arrays("observed"), "observed.values": model.neighbours.values}
    for role, trees in model.trees.items():
        arrays |= trees.to_arrays(role)
    write_model_directory(directory, model.provenance, model.metadata, arrays)


def read_model(directory: PathLike) -> TrainedModel:
    return read_model_directory(directory, WORKFLOW, _build_model)


def _build_model(provenance: Provenance, manifest: object, arrays: Arrays) -> TrainedModel:
    metadata = ModelMetadata.model_validate(manifest)
    trees = {role: TreeEnsemble.from_arrays(arrays, role) for role in ("forest", "boosting")}
    if any(trees[role].feature.max() >= len(metadata.members[role].variables) for role in trees):
        raise ValueError("a tree uses a feature index beyond the listed variables")
    if arrays["observed.values"].shape[1] != len(metadata.main_variables):
        raise ValueError("observed.values does not have one column for each of main_variables")
    out_of_fold = OutOfFoldPredictions.from_arrays(arrays, "observed")
    neighbours = NeighbourIndex(arrays["observed.values"], out_of_fold.is_federal)
    return TrainedModel(provenance, metadata, trees, out_of_fold, neighbours)

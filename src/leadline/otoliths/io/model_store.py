"""The mapping between a trained model and its stored arrays. The prefixes are part of the model format."""

from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from leadline.core.io.atomic import stage_directory
from leadline.core.io.model_store import Arrays, read_model_directory, write_model_directory
from leadline.core.io.output_validation import PathLike
from leadline.core.provenance import Provenance
from leadline.core.typing import Floats, Ints
from leadline.otoliths.domain.measurements import list_units
from leadline.otoliths.model.imputation import GaussianImputer
from leadline.otoliths.model.novelty import NoveltyDetector
from leadline.otoliths.model.out_of_fold import OutOfFoldEstimates, TrainingSampleHashes
from leadline.otoliths.model.postprocessing import Postprocessor
from leadline.otoliths.model.trained_model import LEARNER_CLASSES, WORKFLOW, Member, ModelMetadata, TrainedModel

ModelT = TypeVar("ModelT", bound=TrainedModel)


def write_model(model: TrainedModel, directory: Path) -> None:
    """Write `model`, and verify that the stored copy gives the same predictions."""
    components = {"finish": model.postprocessor, "record": model.out_of_fold, "seen": model.training_hashes}
    components |= {"novelty": model.novelty} if model.novelty else {}
    arrays: dict[str, Floats | Ints] = {"references": model.reference_spectra}
    for index, member in enumerate(model.members):
        arrays[f"member{index}.oldest"] = member.max_age
        components[f"member{index}.filler"] = member.imputer
        components |= {f"member{index}.{name}": learner for name, learner in member.learners.items()}
    for prefix, component in components.items():
        arrays |= component.to_arrays(prefix)
    with stage_directory(directory) as staging_directory:
        write_model_directory(staging_directory, model.provenance, model.metadata, arrays)
        stored = read_model(staging_directory, TrainedModel)
        if not np.allclose(_predict_probe(stored), _predict_probe(model), rtol=0, atol=1e-9):
            raise RuntimeError("The stored model's predictions differ from those of the trained model.")


def read_model(directory: PathLike, model_class: type[ModelT]) -> ModelT:
    return read_model_directory(directory, WORKFLOW, partial(_build_model, model_class))


def _build_model(model_class: type[ModelT], provenance: Provenance, manifest: object, arrays: Arrays) -> ModelT:
    metadata = ModelMetadata.model_validate(manifest)
    _validate_metadata(metadata, arrays)
    members = []
    for prefix in (f"member{index}" for index in range(metadata.repeats * metadata.folds)):
        imputer = GaussianImputer.from_arrays(arrays, f"{prefix}.filler")
        learners = {name: LEARNER_CLASSES[name].from_arrays(arrays, f"{prefix}.{name}") for name in metadata.learners}
        members.append(Member(imputer, learners, arrays[f"{prefix}.oldest"]))
    postprocessor = Postprocessor.from_arrays(arrays, "finish")
    out_of_fold = OutOfFoldEstimates.from_arrays(arrays, "record")
    hashes = TrainingSampleHashes.from_arrays(arrays, "seen")
    novelty = NoveltyDetector.from_arrays(arrays, "novelty") if metadata.wavenumbers else None
    components = postprocessor, out_of_fold, hashes, novelty
    model = model_class(provenance, metadata, members, *components, arrays["references"])
    _predict_probe(model)  # raises, and is reported as damage, if the array shapes do not match the metadata
    return model


def _validate_metadata(metadata: ModelMetadata, arrays: Arrays) -> None:
    """Reject metadata with which the model would run without error but give different ages."""
    stored_components = {key.split(".")[1] for key in arrays if key.startswith("member0.")}
    has_valid_units = all(unit in (None, *list_units(name)[:1]) for name, unit in metadata.units.items())
    mismatches = {
        "learners": metadata.learners != [name for name in LEARNER_CLASSES if name in stored_components],
        "repeats": metadata.repeats * metadata.folds != sum(key.endswith(".oldest") for key in arrays),
        "units": list(metadata.units) != metadata.plausible.names or not has_valid_units,
        "references": len(metadata.references) != len(arrays["references"]),
        "wavenumbers": bool(metadata.wavenumbers) != ("novelty.mean" in arrays),
    }
    for key in filter(mismatches.get, mismatches):
        raise ValueError(f"its {key} do not match its arrays")


def _predict_probe(model: TrainedModel) -> Floats:
    """Return the members' predictions and the estimate for one synthetic fish."""
    spectrum = np.sin(model.wavenumbers / 500, dtype=np.float32)[None] / 10
    log_ages = model.predict_log_ages(spectrum, np.array([model.metadata.plausible.typical]))
    return np.append(log_ages, model.postprocessor.estimate_ages(log_ages))

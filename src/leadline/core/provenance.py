"""Model provenance, and the `simulated` flag that propagates from tables to models and results."""

import hashlib
from typing import Any

import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from leadline.core.errors import ModelError
from leadline.core.tables.schema import Column

SIMULATED_COLUMN = Column("simulated", "boolean")
SIMULATED_WARNING = "The data is simulated: these figures say nothing about any real vessel, fishery or fish."


class Provenance(BaseModel, frozen=True):
    """The data, settings and seed that produced a model."""

    workflow: str
    data_sha256: str
    settings: dict[str, Any]
    seed: int
    simulated: bool


def hash_arrays(*arrays: NDArray[Any]) -> str:
    """Return a SHA-256 hash of the training values, which is independent of the input file format."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def is_simulated(frame: pl.DataFrame) -> bool:
    return SIMULATED_COLUMN.name in frame.columns and bool(frame[SIMULATED_COLUMN.name].any())


def require_simulated(frame: pl.DataFrame, file: object = None) -> None:
    """Raise ModelError unless every row is simulated. Applies to the input of a model trained on simulated data."""
    if SIMULATED_COLUMN.name not in frame.columns or not frame[SIMULATED_COLUMN.name].fill_null(False).all():
        problem = "The model was trained on simulated data, and accepts only the demo's files"
        raise ModelError(problem, "Train a model on your own data", file=file)

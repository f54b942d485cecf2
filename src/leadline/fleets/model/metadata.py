"""The part of a model that is stored as JSON. `audit` needs only this, and so does not import Numba."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Self

import polars as pl
from pydantic import BaseModel, Field, model_validator

from leadline.core.io.model_store import ModelFormat
from leadline.fleets.domain.definitions import Definition
from leadline.fleets.model.encoding import FeatureEncoder

WORKFLOW = "fleets"
# Format 1 has the private keys in `model.json`. `counts` identifies the case in a fleet of one vessel.
MODEL_FORMAT = ModelFormat(version=2, private_keys=("known", "counts"))


class FleetCount(BaseModel, frozen=True):
    """The numbers of case rows and of all training rows in one fleet, for the baseline rules."""

    gear: str
    flag: str
    cases: int = Field(ge=0, lt=2**32)
    rows: int = Field(gt=0, lt=2**32)


class ModelMetadata(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """Everything in a model except its trees. Aliases are the stored keys.

    `fold_by_digest` and `fleet_counts` identify cases. They are None in a model loaded without its private file.
    """

    encoder: Annotated[FeatureEncoder, Field(alias="encoding")]
    columns: list[str] = Field(min_length=1)
    threshold: float = Field(ge=0, le=1)
    fold_count: Annotated[int, Field(alias="folds", ge=1, le=1000)]
    fold_by_digest: Annotated[dict[str, int] | None, Field(alias="known", repr=False)] = None
    fleet_counts: Annotated[list[FleetCount] | None, Field(alias="counts", min_length=1, repr=False)] = None
    definitions: dict[str, Definition]  # empty if the training table had none

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        available_columns = self.encoder.list_columns([*self.encoder.numeric_variables, *self.encoder.levels])
        if not (
            self.columns == [name for name in available_columns if name in self.columns]
            and (self.fold_by_digest is None) == (self.fleet_counts is None)
            and all(0 <= fold < self.fold_count for fold in (self.fold_by_digest or {}).values())
            and all(fleet.cases <= fleet.rows for fleet in self.fleet_counts or [])
        ):
            raise ValueError("the columns, folds or fleet counts are inconsistent")
        return self

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(map(self.encoder.get_variable, self.columns)))

    def find_case_folds(self, identities: pl.DataFrame) -> dict[str, int]:
        """Return the fold of each hull in `identities` that is known to be a training case."""
        folds = self.fold_by_digest or {}
        return {hull: folds[digest] for hull, digest in _hash_identifiers(identities) if digest in folds}


def hash_case_identifiers(identities: pl.DataFrame, fold_by_hull: Mapping[str, int]) -> dict[str, int]:
    """Return `ModelMetadata.fold_by_digest` for each identifier of the hulls in `fold_by_hull`."""
    reported = identities.filter(pl.col("hull").is_in(list(fold_by_hull)))
    return dict(sorted((digest, fold_by_hull[hull]) for hull, digest in _hash_identifiers(reported)))


def _hash_identifiers(identities: pl.DataFrame) -> list[tuple[str, str]]:
    """Return (hull, digest) pairs. Digests prevent casual reading only: enumerating all MMSIs reverses them.

    Private files contain these digests, so the hashed string must not change.
    """
    return [
        (hull, hashlib.sha256(f"{column} {value}".encode()).hexdigest()[:16])
        for column in ("mmsi", "imo")
        for hull, value in identities.select("hull", column).drop_nulls().unique(maintain_order=True).rows()
    ]

"""A trained landings model. The field names of the pydantic classes are stored in `model.json`."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from leadline.core.ml.tree_ensemble import TreeEnsemble
from leadline.core.provenance import Provenance
from leadline.core.typing import Floats
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.summaries import Hyperparameters
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.model.novelty import NeighbourIndex
from leadline.landings.model.thresholds import OutOfFoldPredictions, Thresholds


class EstimatorMetadata(BaseModel, frozen=True):
    """The description of the forest or of the boosting model."""

    kind: str
    settings: Hyperparameters
    variables: list[str]
    importances: dict[str, float]


class ModelMetadata(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """The parts of a model that are not arrays."""

    profile: DataProfile
    min_species_kg: float = Field(ge=0)
    members: dict[str, EstimatorMetadata]
    thresholds: Thresholds
    port_weights: dict[str, float]  # the deep-species weight limits of the paper's rule
    main_variables: list[str]  # the columns of `NeighbourIndex.values`
    novelty_radius: float = Field(validation_alias="reach", serialization_alias="reach")


@dataclass(frozen=True, repr=False)
class TrainedModel:
    provenance: Provenance
    metadata: ModelMetadata
    trees: dict[str, TreeEnsemble]
    out_of_fold: OutOfFoldPredictions
    neighbours: NeighbourIndex

    def __repr__(self) -> str:
        return f"<landings model: {len(self.out_of_fold.is_federal):,} tickets, {len(self.variables)} variables>"

    @property
    def variables(self) -> list[str]:
        """The variables that either estimator uses."""
        return list(dict.fromkeys(name for member in self.metadata.members.values() for name in member.variables))

    def build_features(self, landings: Landings, variables: list[str]) -> Floats:
        """Return the matrix of `variables`, with the model's minimum species weight applied."""
        return landings.drop_small_weights(self.metadata.min_species_kg).to_matrix(variables)

    def predict_probabilities(self, landings: Landings) -> dict[str, Floats]:
        """Return the probability of federal waters from the "forest" and the "boosting" estimator."""
        return {
            role: self.trees[role].predict(self.build_features(landings, member.variables))
            for role, member in self.metadata.members.items()
        }

"""Properties of the training data, against which new data is validated."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from leadline.core.typing import Floats
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Recipe
from leadline.landings.domain.schemas import DAY_TOTAL, DISTANCE, MONTH, TOTAL

_DISPLAY_NAMES = {
    TOTAL: "ticket total",
    DAY_TOTAL: "vessel's day total",
    MONTH: "month",
    DISTANCE: "port's distance to deep water",
}


class DataProfile(BaseModel, frozen=True):
    recipe: Recipe | None
    simulated: bool
    scaled: bool  # the values are too small to be kilograms or pounds
    weight_range: tuple[float, float]  # the 1st percentile and the maximum of `list_max_weights`
    familiar_species: list[str]  # the species on three or more observed tickets
    deep_species: str | None

    @classmethod
    def from_landings(cls, landings: Landings, recipe: Recipe | None, deep_species: str) -> Self:
        weights = list_max_weights(landings)
        low, median, high = np.quantile(weights, [0.01, 0.5, 1]) if len(weights) else (0, 0, 0)
        familiar_indices = np.flatnonzero(landings.count_tickets_by_species() >= 3)
        return cls(
            recipe=recipe,
            simulated=landings.simulated,
            scaled=recipe is None and median < 1,
            weight_range=(low, high),
            familiar_species=[landings.species[index] for index in familiar_indices],
            deep_species=landings.find_species(deep_species),
        )

    def get_display_name(self, variable: str) -> str:
        return _DISPLAY_NAMES.get(variable) or (self.recipe.species if self.recipe else {}).get(variable, variable)

    def get_unit(self, variable: str) -> str:
        if self.recipe is None or variable == MONTH:
            return "scaled units" if self.scaled else ""
        return "km" if variable == DISTANCE else "kg"


def list_max_weights(landings: Landings) -> Floats:
    """Return the positive values of each ticket's largest species weight, or of its total if there are no species."""
    weights = landings.compute_max_weights() if landings.species else landings.to_matrix([TOTAL])
    return np.asarray(weights[weights > 0])

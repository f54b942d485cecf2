"""Validation of new tickets against the data that a model was trained on."""

from collections.abc import Sequence

import numpy as np

from leadline.core.errors import InputError, ModelError
from leadline.core.provenance import require_simulated
from leadline.landings.domain.recipe import Recipe
from leadline.landings.domain.schemas import DISTANCE, MEASURES
from leadline.landings.model.data_profile import DataProfile, list_max_weights
from leadline.landings.pipeline.loading import LoadedTickets

_MIN_SHARE_IN_RANGE = 0.02
_MIN_TICKETS_FOR_SCALE_CHECK = 20  # smaller batches rely on the novelty check of each ticket


def validate_model_compatibility(
    loaded: LoadedTickets, profile: DataProfile, variables: Sequence[str], min_species_kg: float
) -> LoadedTickets:
    """Reject tickets that a model of `variables` cannot score. Return them with the model's port distances."""
    file, model_recipe, input_recipe = loaded.files[0], profile.recipe, loaded.recipe
    if profile.simulated:
        require_simulated(loaded.landings.tickets, file)
    if model_recipe is None and (loaded.is_from_lines or (input_recipe and profile.scaled)):
        training_data = "scaled values" if profile.scaled else "a table with no recipe, whose units are unknown"
        problem = f"{file} holds raw weights, but the model was trained on {training_data}"
        raise ModelError(problem, "Score a table prepared like the training table, or train from ticket lines")
    if model_recipe and input_recipe:
        _validate_recipe(input_recipe, model_recipe, min_species_kg, file)
    if model_recipe and model_recipe.isobath:
        loaded = loaded.add_port_distances(model_recipe.isobath)
    # Only a recipe shows that a species with no column was not landed.
    required = [name for name in variables if input_recipe is None or name in MEASURES]
    if missing := [name for name in required if not loaded.landings.has_variable(name)]:
        remedy = "Give the ticket lines, or a table with its recipe" if model_recipe else "Add them"
        raise InputError(f"lacks columns that the model uses: {', '.join(missing[:10])}", remedy, file=file)
    if not (model_recipe and input_recipe):
        _validate_scale(loaded, profile)
    if DISTANCE in variables and loaded.landings.is_distance_missing.all() and len(loaded.landings):
        loaded = loaded.append_notes("No ticket has a port distance, so none can be flagged.")
    return loaded


def _validate_recipe(input_recipe: Recipe, model_recipe: Recipe, min_species_kg: float, file: str) -> None:
    for name, expected in model_recipe.fishery:
        if (actual := getattr(input_recipe.fishery, name)) != expected:
            problem = f"its {name.replace('_', ' ')} is {actual!r}, and the model's is {expected!r}"
            raise ModelError(problem, "Give ticket lines like those that the model was trained on", file=file)
    if (input_recipe.min_species_kg or 0) > min_species_kg:
        problem = f"was prepared without species under {input_recipe.min_species_kg:g} kg, which the model needs"
        raise ModelError(problem, "Score the ticket lines instead", file=file)


def _validate_scale(loaded: LoadedTickets, profile: DataProfile) -> None:
    weights, (low, high) = list_max_weights(loaded.landings), profile.weight_range
    is_in_range = (weights >= low / 3) & (weights <= high)
    if len(weights) >= _MIN_TICKETS_FOR_SCALE_CHECK and is_in_range.mean() < _MIN_SHARE_IN_RANGE:
        problem = f"its median weight is {np.median(weights):.3g}, and the model's range is {low:.3g} to {high:.3g}"
        raise ModelError(problem, "Give a table on the scale of the training table", file=loaded.files[0])

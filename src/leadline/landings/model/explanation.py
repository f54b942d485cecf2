"""The `reason` of a flag: its main contributing variables, and the labels of similar observed tickets."""

import numpy as np
import polars as pl

from leadline.core.typing import Bools, Floats
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import MEASURES
from leadline.landings.model.novelty import NEIGHBOUR_COUNT
from leadline.landings.model.trained_model import TrainedModel

_MAX_VARIABLE_COUNT = 3
_MIN_CONTRIBUTION = 0.02  # as a proportion of all positive contributions
_TEMPLATE = "Points to federal waters: {}. Of the {} most similar observed tickets, {} were federal."


def explain_flags(model: TrainedModel, landings: Landings, is_flagged: Bools) -> pl.Series:
    """Return the `reason` column, which is null where `is_flagged` is False."""
    reasons = pl.repeat(None, len(landings), dtype=pl.String, eager=True).alias("reason")
    if not is_flagged.any():
        return reasons
    landings = landings.filter_rows(is_flagged)
    values = model.build_features(landings, model.variables)
    contributions, rows = _compute_feature_contributions(model, landings), np.arange(len(landings))
    # Rank first the landed species with the largest positive contribution.
    is_landed = (values > 0) & ~np.isin(model.variables, MEASURES) & (contributions > 0)
    contributions[rows, np.where(is_landed, contributions, -np.inf).argmax(axis=1)] += is_landed.any(axis=1)
    phrases = []
    for rank in range(_MAX_VARIABLE_COUNT):
        columns = contributions.argmax(axis=1)
        is_reported = pl.Series((contributions[rows, columns] >= _MIN_CONTRIBUTION) | (rank == 0))
        phrase = _format_variable(model, pl.Series(columns), pl.Series(values[rows, columns]))
        phrases.append(pl.when(is_reported).then(phrase))
        contributions[rows, columns] = -np.inf
    counts = model.neighbours.count_federal_neighbours(model.build_features(landings, model.metadata.main_variables))
    variables = pl.concat_str(phrases, separator="; ", ignore_nulls=True)
    sentence = pl.format(_TEMPLATE, variables, NEIGHBOUR_COUNT, pl.Series(counts))
    return reasons.scatter(np.flatnonzero(is_flagged), pl.select(sentence).to_series())


def _compute_feature_contributions(model: TrainedModel, landings: Landings) -> Floats:
    """Return each variable's contribution relative to the sum of positive ones, averaged over the estimators."""
    names = model.variables
    mean_contributions = np.zeros((len(landings), len(names)), dtype=np.float32)
    for role, member in model.metadata.members.items():
        contributions = model.trees[role].compute_contributions(model.build_features(landings, member.variables))
        contributions /= contributions.clip(0).sum(axis=1, keepdims=True).clip(1e-12) * len(model.trees)
        mean_contributions[:, [names.index(name) for name in member.variables]] += contributions
    return mean_contributions


def _format_variable(model: TrainedModel, columns: pl.Series, values: pl.Series) -> pl.Expr:
    """Format one variable per ticket, such as "sablefish 736 kg". `columns` indexes `model.variables`."""
    profile, variables, min_kg = model.metadata.profile, model.variables, model.metadata.min_species_kg
    names = pl.Series(list(map(profile.get_display_name, variables))).gather(columns)
    units = pl.Series(list(map(profile.get_unit, variables))).gather(columns)
    is_absent = (values == 0) & pl.Series([variable not in MEASURES for variable in variables]).gather(columns)
    values = values.cast(pl.Float64)
    rounded = pl.when(values >= 100).then(values.round()).otherwise(values.round_sig_figs(3))
    quantity = pl.format("{} {} {}", names, rounded.cast(pl.String).str.strip_suffix(".0"), units)
    absence = pl.format(f"no {{}} over {min_kg:g} kg" if min_kg and profile.recipe else "no {}", names)
    return pl.when(is_absent).then(absence).otherwise(quantity.str.strip_chars())

"""Classification of tickets: probabilities, the two flags, and notes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import nbdtrik

from leadline.core.errors import SettingError
from leadline.core.tables import normalise_header
from leadline.core.typing import Bools
from leadline.landings.domain.codes import NOTE_SEPARATOR, CatchNote, PortNote
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import DISTANCE, MONTH
from leadline.landings.model.thresholds import MIN_PORT_TICKETS, Thresholds, calibrate_thresholds
from leadline.landings.model.trained_model import TrainedModel
from leadline.landings.options import ClassificationOptions


@dataclass(frozen=True)
class Classification:
    frame: pl.DataFrame
    thresholds: Thresholds
    expected_false_flags: float
    false_flags_range: tuple[int, int]
    false_flag_odds: pl.Series  # each ticket's contribution to `expected_false_flags`


def classify_tickets(model: TrainedModel, landings: Landings, options: ClassificationOptions) -> Classification:
    """Compute the probabilities, flags and notes. Each row depends only on its own ticket and on `model`."""
    thresholds = model.metadata.thresholds
    if options.false_flag_rate is not None:
        thresholds = calibrate_thresholds(model.out_of_fold, list(thresholds.ports), options.false_flag_rate)
    ports = landings.ports if thresholds.is_per_port else pl.repeat("", len(landings), eager=True)

    def map_ports(value_by_port: Mapping[str, float | None]) -> pl.Series:
        return ports.replace_strict(value_by_port, default=None, return_dtype=pl.Float64)

    notes = [_build_port_note(model, thresholds, landings, ports), _build_catch_note(model, landings)]
    forest, boosting = pl.col("p_forest"), pl.col("p_boosting")
    frame = pl.DataFrame({f"p_{role}": p.round(6) for role, p in model.predict_probabilities(landings).items()})
    frame = frame.with_columns(
        p_difference=(forest - boosting).abs().round(6),
        p_federal=((forest + boosting) / 2).round(7),
        threshold=map_ports({name: port.threshold for name, port in thresholds.ports.items()}),
        note=pl.concat_str(notes, separator=NOTE_SEPARATOR, ignore_nulls=True).replace("", None),
    ).with_columns(
        likely_federal=pl.col("note").is_null() & (pl.col("p_federal") >= pl.col("threshold")),
        paper_rule=(pl.min_horizontal(forest, boosting) >= options.min_probability)
        & (pl.col("p_difference") < options.max_difference)
        & pl.Series(_check_port_weights(model, landings, options)),
    )
    is_negative = frame["note"].is_null() & ~frame["likely_federal"]
    odds = (map_ports(thresholds.compute_false_flag_odds()) * is_negative).fill_null(0)
    expected_count, flag_count = float(odds.sum()), int(frame["likely_federal"].sum())
    low, high = (min(count, flag_count) for count in _compute_false_flag_interval(expected_count, thresholds))
    return Classification(frame, thresholds, min(expected_count, flag_count), (low, high), odds)


def _compute_false_flag_interval(expected_count: float, thresholds: Thresholds) -> list[int]:
    """Return a 95% interval. Few observed tickets determine the thresholds, so the count is negative binomial."""
    if not expected_count:
        return [0, 0]
    state_count = sum(port.state for port in thresholds.ports.values() if port.threshold is not None)
    shape = thresholds.false_flag_rate * (state_count + 1)
    return [int(np.ceil(nbdtrik(level, shape, shape / (shape + expected_count)) - 1e-9)) for level in (0.025, 0.975)]


def _check_port_weights(model: TrainedModel, landings: Landings, options: ClassificationOptions) -> Bools:
    """Return whether each ticket passes the paper's test: no deep species, or more than its port's weight limit."""
    species = model.metadata.profile.deep_species
    if species is None and options.port_weights:
        raise SettingError("--port-weights needs a model that has a deep species", "Train with --deep-species")
    for port, kg in options.port_weights.items():
        if port.upper() not in {*model.metadata.thresholds.ports, *landings.ports.unique()} or not kg >= 0:
            raise SettingError(f"--port-weights.{port} is {kg:g}", "Use a port of the tickets and a weight from 0")
    limit_by_port = dict(model.metadata.port_weights if options.learned_port_weights else {})
    limit_by_port |= {port.upper(): kg for port, kg in options.port_weights.items()}
    if species is None or not limit_by_port:
        return np.ones(len(landings), dtype=bool)
    weights = model.build_features(landings, [species])[:, 0]
    limits = landings.ports.replace_strict(limit_by_port, default=0.0, return_dtype=pl.Float32).to_numpy()
    return np.asarray((weights <= 0) | (weights > limits))


def _build_port_note(model: TrainedModel, thresholds: Thresholds, landings: Landings, ports: pl.Series) -> pl.Expr:
    """Return the first `PortNote` that applies to each ticket, or null."""
    count_by_port = {name: port.federal + port.state for name, port in thresholds.ports.items()}
    count = pl.lit(ports.replace_strict(count_by_port, default=0, return_dtype=pl.Int64))
    has_threshold = ports.is_in([name for name, port in thresholds.ports.items() if port.threshold is not None])
    lacks_distance = pl.Series(landings.is_distance_missing & (DISTANCE in model.variables))
    return pl.coalesce(
        pl.when(~has_threshold & (ports == "") & thresholds.is_per_port).then(pl.lit(PortNote.NO_PORT.value)),
        pl.when(count < MIN_PORT_TICKETS).then(pl.format(PortNote.TOO_FEW_TICKETS, count, MIN_PORT_TICKETS)),
        pl.when(lacks_distance).then(pl.lit(PortNote.NO_DISTANCE.value)),
        pl.when(~has_threshold).then(pl.lit(PortNote.NO_THRESHOLD.value)),
    )


def _build_catch_note(model: TrainedModel, landings: Landings) -> pl.Expr:
    """Return the first `CatchNote` that applies to each ticket, or null."""
    metadata = model.metadata
    values = model.build_features(landings, metadata.main_variables)
    masks = {
        CatchNote.OUT_OF_RANGE.format(metadata.profile.get_display_name(name)): mask
        for name, mask in zip(metadata.main_variables, model.neighbours.is_out_of_range(values).T, strict=True)
        if name not in (DISTANCE, MONTH)
    }
    # Without a recipe, a species that training lacked may only have been omitted from the training table.
    if recipe := metadata.profile.recipe:
        familiar_keys = set(map(normalise_header, metadata.profile.familiar_species))
        is_rare = np.array([normalise_header(name) not in familiar_keys for name in landings.species], dtype=float)
        catch = landings.drop_small_weights(recipe.min_species_kg).catch
        masks[CatchNote.RARE_SPECIES.value] = catch @ is_rare > catch @ np.ones_like(is_rare) / 2
    masks[CatchNote.NOVEL_MIX.value] = model.neighbours.is_novel(values, metadata.novelty_radius)
    return pl.coalesce(pl.when(pl.Series(mask)).then(pl.lit(note)) for note, mask in masks.items())

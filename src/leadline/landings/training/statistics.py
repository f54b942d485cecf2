"""Descriptive statistics of the observed tickets, by zone."""

import numpy as np
import polars as pl

from leadline.core.ml.metrics import compute_ratio
from leadline.core.typing import Bools, Floats
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import MONTH, TOTAL
from leadline.landings.domain.summaries import CatchStatistics, SpeciesCounts, WeightHistograms
from leadline.landings.model.trained_model import TrainedModel


def describe_catch(model: TrainedModel, landings: Landings) -> CatchStatistics:
    masks = {"federal": landings.is_federal, "state": ~landings.is_federal}
    totals = landings.to_matrix([TOTAL])[:, 0]
    if histograms := _compute_histograms(totals, masks):
        quartiles = {zone: np.quantile(totals[mask], [0.25, 0.5, 0.75]).tolist() for zone, mask in masks.items()}
        histograms["quartiles"] = quartiles
    histograms_by_port: dict[str, WeightHistograms] = {}
    if species := model.metadata.profile.deep_species:
        weights, ports = model.build_features(landings, [species])[:, 0], landings.ports.to_numpy()
        for port, limit in model.metadata.port_weights.items():
            histograms_by_port[port] = {"limit": limit, **_compute_histograms(weights * (ports == port), masks)}
    return {
        "species_by_zone": _count_species(model, landings, masks),
        "weights_by_zone": histograms or None,
        "catch_by_month": _compute_monthly_shares(landings, masks),
        "deep_species_by_port": histograms_by_port,
    }


def _count_species(model: TrainedModel, landings: Landings, masks: dict[str, Bools]) -> list[SpeciesCounts]:
    names = [name for name in model.variables if name in landings.species]
    is_present = model.build_features(landings, names) > 0
    counts = zip(names, *(is_present[mask].sum(axis=0).tolist() for mask in masks.values()), strict=True)
    return [
        {"species": name, "federal": federal, "state": state, "federal_share": compute_ratio(federal, federal + state)}
        for name, federal, state in counts
    ]


def _compute_histograms(weights: Floats, masks: dict[str, Bools]) -> WeightHistograms:
    """Count the positive `weights` of each zone in log-spaced bins. The result is empty if there are none."""
    if not len(positive := weights[weights > 0].astype(float)):
        return {}
    edges = np.geomspace(positive.min() / 1.01, positive.max() * 1.01, 25)
    federal, state = (np.histogram(weights[mask], edges)[0].tolist() for mask in masks.values())
    return {"edges": edges.tolist(), "federal": federal, "state": state}


def _compute_monthly_shares(landings: Landings, masks: dict[str, Bools]) -> dict[str, dict[str, list[float]]] | None:
    """Return each month's share of the catch, by zone and year; or None if most tickets lack a month or a total."""
    months, totals = landings.to_matrix([MONTH, TOTAL]).T
    if "date" in landings.tickets.columns:
        months = landings.tickets["date"].dt.month().fill_null(0).to_numpy()
    is_usable = np.isin(months, np.arange(1, 13)) & (totals > 0)
    if is_usable.mean() < 0.5:
        return None
    years = landings.get_column("year").cast(pl.String).fill_null("all years").to_numpy()
    shares: dict[str, dict[str, list[float]]] = {zone: {} for zone in masks}
    for zone, mask in masks.items():
        for year in np.unique(years[mask & is_usable]):
            rows = mask & is_usable & (years == year)
            weights = np.bincount(months[rows].astype(int) - 1, totals[rows], 12)
            shares[zone][year] = (weights / weights.sum()).round(4).tolist()
    return shares

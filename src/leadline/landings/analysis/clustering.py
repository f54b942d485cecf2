"""Clustering of tickets by species presence, for a region with no observers."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits

from leadline.core.errors import InputError
from leadline.core.typing import Bools, Floats, Ints
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.schemas import TOTAL, WORKFLOW
from leadline.landings.domain.summaries import ClusterSummary, GroupSummary
from leadline.landings.model.data_profile import DataProfile
from leadline.landings.preprocessing.ticket_aggregation import select_carried_columns

_UNVALIDATED_WARNING = (
    "Unvalidated: no observed trip has checked these groups. They show which tickets have a similar catch, "
    "not where anyone fished, and they flag no one."
)
_MAX_FIT_ROWS = 10_000
_INIT_COUNT = 50  # k-means often converges to a split on the most frequent species, which is not the optimum


def cluster_tickets(
    landings: Landings, profile: DataProfile, cluster_count: int, seed: int
) -> tuple[pl.DataFrame, GroupSummary]:
    """Return each ticket's group, numbered from the largest, and a summary whose `notes` are left to the caller."""
    presence, rng = (landings.catch > 0).astype(float), np.random.default_rng(seed)
    has_catch = np.diff(presence.indptr) > 0
    sample = presence[rng.permutation(np.flatnonzero(has_catch))[:_MAX_FIT_ROWS]].astype(bool).toarray()
    distances = euclidean_distances(presence, _fit_centres(sample, cluster_count, rng))
    sizes = np.bincount(distances[has_catch].argmin(axis=1), minlength=cluster_count)
    distances = distances[:, np.argsort(-sizes, stable=True)]
    affinities = distances.clip(1e-9) ** -2  # normalised, these are the memberships of fuzzy c-means
    labels, memberships = distances.argmin(axis=1) + 1, affinities.max(axis=1) / affinities.sum(axis=1)
    totals, names = landings.to_matrix([TOTAL])[:, 0], list(map(profile.get_display_name, landings.species))
    clusters: list[ClusterSummary] = [
        {
            "group": int(label),
            "tickets": int(mask.sum()),
            "median_total": float(np.median(totals[mask])) if landings.has_variable(TOTAL) else None,
            "mean_membership": float(memberships[mask].mean()),
            "species": dict(zip(names, (mask @ presence / mask.sum()).tolist(), strict=True)),
        }
        for label in np.unique(labels[has_catch])
        for mask in [has_catch & (labels == label)]
    ]
    table = select_carried_columns(landings).with_columns(
        group=pl.when(pl.Series(has_catch)).then(pl.Series(labels)),
        membership=pl.when(pl.Series(has_catch)).then(pl.Series(memberships.round(4))),
        note=pl.lit("unvalidated"),
    )
    return table, {
        "workflow": WORKFLOW,
        "validated": False,
        "warnings": [_UNVALIDATED_WARNING],
        "simulated": profile.simulated,
        "seed": seed,
        "tickets": len(landings),
        "ungrouped": int((~has_catch).sum()),
        "weight_unit": profile.get_unit(TOTAL),
        "groups": clusters,
        "notes": [],
    }


def _fit_centres(rows: Bools, cluster_count: int, rng: np.random.Generator) -> Floats:
    """Run k-means on the distinct `rows`, weighted by their counts."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))  # one value per row sorts much faster than `axis=0`
    keys = packed.view(f"V{packed.shape[1]}").ravel() if packed.size else np.empty(0)
    _, indices, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(indices) < cluster_count:
        problem = f"The tickets have fewer than {cluster_count} different sets of species"
        raise InputError(problem, "Give more varied tickets, or lower --groups")
    points = rows[indices].astype(float)
    initial_centres = (_draw_initial_centres(points, counts, cluster_count, rng) for _ in range(_INIT_COUNT))
    kmeans = KMeans(cluster_count, init=lambda *_, random_state: next(initial_centres), n_init=_INIT_COUNT, tol=0)
    # One thread fixes the order of summation. Sparse input is not mean-centred, so tied distances stay exactly tied.
    with threadpool_limits(1):
        return np.asarray(kmeans.fit(csr_array(points), sample_weight=counts).cluster_centers_)


def _draw_initial_centres(points: Floats, weights: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Plain k-means++. scikit-learn's greedy variant would change the groups that a seed gives."""
    indices, norms, min_distances = [], points.sum(axis=1), np.ones(len(points))  # squared, of binary points
    for _ in range(count):
        indices.append(index := rng.choice(len(points), p=weights * min_distances / (weights @ min_distances)))
        distances = norms - 2 * (points @ points[index]) + norms[index]
        min_distances = np.minimum(min_distances, distances) if len(indices) > 1 else distances
    return points[indices]

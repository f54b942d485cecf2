"""A solver for disclosures by subtraction. It shares no code or method with `leadline.core.suppression`."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space


class Term(NamedTuple):
    """One ticket's contribution to a sum. Equal terms cancel, and a revised value is a different term."""

    ticket: int
    vessel: object  # None if unknown, as is `dealer`
    dealer: object
    value: float


def find_disclosed_terms(cells):
    """Return the terms of a linear combination of `cells` that has under three vessels or dealers, or an empty set.

    Each cell is a collection of terms. For every pair of vessels and of dealers, this solves for all coefficients
    that cancel everyone else's terms, and checks whether any term remains.
    """
    cells = [{term for term in cell if term.value} for cell in cells]
    terms = list(set().union(*cells))
    matrix = np.array([[term in cell for cell in cells] for term in terms], dtype=float)
    for owners in ([term.vessel for term in terms], [term.dealer for term in terms]):
        known_owners = set(owners) - {None}
        for pair in combinations(known_owners, min(2, len(known_owners))) if terms else ():
            other_terms = matrix[[owner not in (*pair, None) for owner in owners]]
            solutions = null_space(other_terms, rcond=1e-10) if len(other_terms) else np.eye(len(cells))
            if len(remaining := np.flatnonzero(np.abs(matrix @ solutions).sum(axis=1) > 1e-8)):
                return {terms[index] for index in remaining}
    return set()

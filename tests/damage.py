"""Random mutation of JSON documents for fuzz tests. The result is well-formed, but has one invalid value."""

import copy
import os
import random

FUZZ_ROUND_COUNT = int(os.environ.get("LEADLINE_FUZZ", "1"))  # multiplies the number of fuzz cases
_REPLACEMENT_VALUES = (
    *(None, True, -1, 0, 1.5, 1e300, 10**30, float("nan"), float("inf")),
    *("", " ", "x", "NaN", "-1", "1e999", "9999-99-99", "0001-01-01T00:00:00Z", "9999-12-31", "^.*$", "a=b"),
    *([], [None], ["x", 1], [[]], [{}], {}, {"x": 1}),
)


def mutate_document(document, seed):
    """Return a copy of `document` with one value replaced, removed or duplicated, at any depth."""
    rng, root = random.Random(seed), [copy.deepcopy(document)]
    parent, key = root, 0
    while isinstance(child := parent[key], dict | list) and child and (parent is root or rng.random() < 0.85):
        parent, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
    mutation_draw = rng.random()
    if mutation_draw < 0.15 and parent is not root:
        del parent[key]
    elif mutation_draw < 0.3 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = rng.choice(_REPLACEMENT_VALUES)
    return root[0]

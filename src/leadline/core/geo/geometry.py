"""Geometry types."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Geometry = Any  # shapely has no type annotations


@dataclass(frozen=True)
class Layer:
    """The shapes of a GIS layer, and its attribute fields with one value per shape."""

    shapes: NDArray[np.object_]
    fields: dict[str, NDArray[Any]]

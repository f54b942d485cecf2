"""The fixed-width binary record in which AIS positions are sorted on disk."""

from datetime import datetime

import numpy as np

UNITS_PER_DEGREE, UNITS_PER_KNOT = 10**7, 100
UNKNOWN_SPEED, UNKNOWN_CODE = 65_535, 255  # both sort last, so deduplication keeps the more complete record
CLASS_A, CLASS_B, NON_SHIP_STATION = 0, 1, 2
MIN_TIMESTAMP, MAX_TIMESTAMP = datetime(1990, 1, 1), datetime(2100, 1, 1)
POSITION_DTYPE = np.dtype(
    [
        ("key", "u4"),  # equal for all positions that may belong to one hull
        ("mmsi", "i8"),
        ("time", "u4"),  # Unix time in seconds
        ("lon", "i4"),
        ("lat", "i4"),
        ("speed", "u2"),
        ("fishing", "u1"),
        ("ais_type", "u1"),
    ]
)

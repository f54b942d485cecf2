"""The input formats of Stock Synthesis and of the R package AgeingError."""

import re

import numpy as np

from leadline.core.typing import Floats
from leadline.otoliths.analysis.ageing_error import get_estimated_definitions
from leadline.otoliths.domain.agreement_statistics import count_read_patterns
from leadline.otoliths.domain.summaries import ErrorSummary

_UNREAD_CODE = -999


def format_stock_synthesis(summary: ErrorSummary) -> str:
    """Return the data file block that follows the age bins: the definition count, then two rows per definition."""
    definitions = get_estimated_definitions(summary)
    lines = [f"{len(definitions)} #_N_ageerror_definitions"]
    for number, definition in enumerate(definitions, 1):
        name = re.sub(r"[^ -~]+", " ", definition["read"])  # a comment must be one line of ASCII
        lines.append(f"# {number}: {name}; mean observed age, then its SD, at ages 0 to {summary['max_age']}")
        lines += [" ".join(f"{value:.4f}" for value in row) for row in (definition["mean"], definition["sd"])]
    return "\n".join([*lines, ""])


def format_ageing_error_input(ages: Floats, max_age: int) -> str:
    """Return AgeingError's data file, which has the number of fish with each pattern of reads."""
    patterns, counts = count_read_patterns(ages)
    # AgeingError requires a reference age strictly between the minus group and the plus group.
    minus_group = int(np.nanmin(ages))
    plus_group = max(int(np.nanquantile(ages, 0.99)), minus_group + 2)
    reference_age = int(np.clip(np.nanmedian(ages), minus_group + 1, plus_group - 1))
    lines = [
        f"Range_of_ages\n0 {max(max_age, int(np.nanmax(ages)), plus_group)}\n",
        f"Data_set_1\n{len(patterns)} # data points\n{ages.shape[1]} # readers",
        f"{minus_group} {plus_group} {reference_age} # minus group; plus group; reference age",
        "   " + " ".join(str(index + 1) for index in range(ages.shape[1])),
        *(" ".join(map(str, row)) for row in np.column_stack([counts, np.where(patterns < 0, _UNREAD_CODE, patterns)])),
    ]
    return "\n".join([*lines, ""])

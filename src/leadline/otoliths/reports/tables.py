"""Tables that several reports share."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from leadline.core.formatting import format_number, format_percent, format_proportion
from leadline.core.reports.page import ReportTable
from leadline.otoliths.domain.summaries import AgeBand

# The heading and the number of decimals of each statistic.
_FORMATS = {"n": ("Fish", 0), "correlation": ("Correlation", 3), "r_squared": ("R squared", 3), "rmse": ("RMSE", 2)}
_FORMATS |= {"mae": ("MAE", 2), "sad": ("SAD", 0), "ape": ("APE %", 2), "bias": ("Bias", 2), "asd": ("ASD", 3)}
_FORMATS |= {"percent_agreement": ("Agreement %", 1), "acv": ("ACV %", 2), "aad": ("AAD", 3)}


def _build_table(keys: Sequence[str], caption: str, title: str, rows: Mapping[str, Mapping[str, Any]]) -> ReportTable:
    """Tabulate the statistics `keys`. Tables of bias also show the intervals' coverage, if every row has it."""
    header = [title, *(_FORMATS[key][0] for key in keys)]
    cells = [[name, *(format_number(row[key], _FORMATS[key][1]) for key in keys)] for name, row in rows.items()]
    if "bias" in keys and all("coverage" in row for row in rows.values()):
        header.append("In interval")
        for row_cells, row in zip(cells, rows.values(), strict=True):
            row_cells.append(format_percent(row["coverage"]["value"], 0))
    return ReportTable(caption, header, cells)


build_accuracy_table = partial(_build_table, ("n", "correlation", "r_squared", "rmse", "mae", "sad", "ape", "bias"))
build_precision_table = partial(_build_table, ("n", "percent_agreement", "asd", "acv", "aad", "ape"))


def build_age_band_table(title: str, bands: Sequence[AgeBand]) -> ReportTable:
    rows = []
    for band in bands:
        coverage = format_proportion(band["coverage"], 0)
        rows.append([band["ages"], f"{band['mae']:.2f}", f"{band['bias']:+.2f}", coverage, f"{band['mean_width']:.1f}"])
    return ReportTable(f"By {title.lower()}.", [title, "MAE", "Bias", "In interval", "Mean width (years)"], rows)

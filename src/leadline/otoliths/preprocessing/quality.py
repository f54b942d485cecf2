"""The otolith quality rules, applied to the columns of a lab workbook."""

import polars as pl

from leadline.core.errors import InputError
from leadline.core.tables import ROW, Table
from leadline.core.tables.schema import NULL_VALUES
from leadline.otoliths.domain.dataset import ScanSet
from leadline.otoliths.options import ScanOptions

_NEGATIVE_WORDS = ("no", "n", "nein", "non", "absent", "0", "0.0", "0,0", "false", "f", "falsch", "faux", "falso")
_NUMBER_PATTERN = r"\d+(?:[.,]\d+)?"


def exclude_defective_scans(scans: ScanSet) -> ScanSet:
    return scans.exclude_rows(pl.col("defect").is_not_null(), pl.col("defect"))


def detect_defects(table: Table, options: ScanOptions) -> pl.Series:
    """Return, for each row, the first quality rule that its otolith fails, or null."""
    failures = {
        f"the otolith is over {limit:g}% {defect}": _parse_percentages(table, f"percent_{defect}") > limit
        for defect, limit in (("crystallised", options.max_crystallised), ("missing", options.max_missing))
        if f"percent_{defect}" in table.frame
    }
    failures["the otolith has tissue on it"] = _parse_flags(table, "tissue") | _parse_flags(table, "tissue_level")
    failures["the otolith is marked unscannable"] = _parse_flags(table, "unscannable")
    reasons = (pl.when(mask).then(pl.lit(reason)) for reason, mask in failures.items())
    return pl.select(defect=pl.coalesce(reasons)).to_series()


def _parse_flags(table: Table, name: str) -> pl.Series:
    """Labs set such a column with any word or symbol, so every value but a blank or a negative word is true."""
    if name not in table.frame:
        return pl.repeat(False, len(table.frame), eager=True)
    return ~table.frame[name].str.to_lowercase().is_in((*NULL_VALUES, *_NEGATIVE_WORDS)).fill_null(True)


def _parse_percentages(table: Table, name: str) -> pl.Series:
    """Parse values such as 20, 20%, <5, >30 or 10-20. A range is parsed as its upper limit."""
    text = table.frame[name]
    number = text.str.extract(rf"^(?:[<>~≤≥]=?|{_NUMBER_PATTERN}\s*%?\s*(?:-|to))?\s*({_NUMBER_PATTERN})\s*%?$")
    percent = number.str.replace(",", ".").cast(pl.Float64)
    if len(invalid := (_parse_flags(table, name) & ~(percent <= 100).fill_null(False)).arg_true()):
        problem, row = f"{text[invalid[0]][:60]!r} is not a percentage", table.frame[ROW][invalid[0]]
        raise InputError(problem, "Write a number from 0 to 100", file=table.file, row=row, column=table.headers[name])
    if (percent <= 1).all() and (percent % 1 > 0).any() and not text.str.contains("%").any():
        percent = (percent * 100).round(6)  # a spreadsheet stores a cell that shows 20% as 0.2
    return percent + text.str.starts_with(">") * 1e-6

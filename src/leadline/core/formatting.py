"""Formatting of statistics for reports and the terminal. An undefined value is formatted as a dash."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypedDict

import polars as pl

if TYPE_CHECKING:
    from typing_extensions import ReadOnly

    from leadline.core.ml.metrics import Interval, Proportion

_Statistics = Mapping[str, float | None]


class _Bounds(TypedDict):
    """Any summary entry with interval bounds. Read-only keys also accept entries whose bounds are never None."""

    low: "ReadOnly[float | None]"
    high: "ReadOnly[float | None]"


def format_number(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}"


def format_percent(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{100 * value:.{decimals}f}%"


def format_proportion(proportion: "Proportion | _Statistics", decimals: int = 1) -> str:
    """
    >>> format_proportion({"count": 1, "of": 4, "value": 0.25})
    '1 of 4 (25.0%)'
    """
    count, total = proportion["count"], proportion["of"]
    return f"{count:,} of {total:,} ({format_percent(proportion['value'], decimals)})" if total else "-"


def format_quantity(value: float | None, unit: str) -> str:
    """
    >>> format_quantity(1234.5, "kg"), format_quantity(0.012345, "")
    ('1,234 kg', '0.0123')
    """
    return "-" if value is None else f"{value:{',.0f' if value >= 100 else '.3g'}} {unit}".strip()


def format_range(interval: _Bounds | _Statistics, format_bound: Callable[..., str], *decimals: int) -> str:
    return f"{format_bound(interval['low'], *decimals)} to {format_bound(interval['high'], *decimals)}"


def format_auc(auc: "Interval | _Statistics", decimals: int = 3) -> str:
    """
    >>> format_auc({"value": 0.481, "low": 0.34, "high": 0.62}, 2)
    '0.48 (0.34 to 0.62)'
    """
    value = auc["value"]
    return "-" if value is None else f"{format_number(value, decimals)} ({format_range(auc, format_number, decimals)})"


def format_first_values(values: Iterable[object], max_count: int = 5) -> str:
    """
    >>> format_first_values("abc", 2)
    'a, b and 1 more'
    """
    texts = list(map(str, values))
    return ", ".join(texts[:max_count]) + (f" and {len(texts) - max_count:,} more" if len(texts) > max_count else "")


def format_truncated_list(values: Iterable[object], max_count: int = 8) -> str:
    """Format the first `max_count` values, each truncated to 40 characters.

    >>> format_truncated_list("abc", 2)
    'a, b and 1 more'
    """
    return format_first_values((str(value)[:40] for value in values), max_count)


def count_values(values: pl.Series) -> dict[str, int]:
    """Count each non-null value, in order of value."""
    return dict(sorted(values.drop_nulls().value_counts().rows()))


def format_counts(counts: Mapping[str, int]) -> str:
    """
    >>> format_counts({"no flag": 1200, "no gear": 0})
    'no flag: 1,200'
    """
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count) or "none"

"""Filtering, sorting and pagination of the ticket snapshot, under the thresholds of a request."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, TypedDict

import polars as pl

from leadline.landings.services import VIOLATIONS, PortThresholds, normalise_vessel_ids
from leadline.review.landings.forms import (
    PORT_THRESHOLD_PREFIX,
    PROBABILITY_LABELS,
    STATUSES,
    UNASSIGNED,
    FilterForm,
    is_threshold_parameter,
)
from leadline.review.landings.models.reviews import OUTCOMES
from leadline.review.landings.storage.snapshot import IDENTIFIER_DELIMITER, get_snapshot

_ROWS_PER_PAGE = 50
_MAX_CACHED_ESTIMATE_COUNT = 100
_SCOPE_FILTERS = {"q", "from", "to", "port", "vessel", "dealer", "finding"}


@dataclass(frozen=True)
class SortOrder:
    """The sortable `columns`, the `default` sort, and the descending `tiebreakers`, of which the last is unique."""

    columns: Sequence[str]
    default: str
    tiebreakers: Sequence[str]


_TICKET_COLUMNS = ("number", "date", "vessel", "port", "dealer", "finding", "status", "assignee", "total_kg", "revenue")
_VESSEL_COLUMNS = ("vessel", "length_m", "tickets", "flags", "open", "months", "last_flag")
TICKET_ORDER = SortOrder((*_TICKET_COLUMNS, *PROBABILITY_LABELS), "-date", ["id"])
VESSEL_ORDER = SortOrder((*_VESSEL_COLUMNS, *VIOLATIONS), "-flags", ["open", "vessel"])


@dataclass(frozen=True)
class Page:
    rows: list[dict[str, Any]]
    number: int
    page_count: int
    total_row_count: int
    sort: str


class PortFlagCount(TypedDict):
    port: str | None
    threshold: float | None
    flags: int
    expected: float  # false flags


class TicketQuery:
    """The tickets selected by the query `parameters` of a page.

    `is_queue` keeps only tickets that are flagged, were flagged, or have a review. `vessel` overrides that filter.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        *,
        is_queue: bool = False,
        order: SortOrder = TICKET_ORDER,
        vessel: str | None = None,
    ) -> None:
        self._snapshot, self._is_queue, self._order = get_snapshot(), is_queue, order
        self.run_data = self._snapshot.run_data
        values = {"status": "open" if is_queue else "all"} | {name: text for name, text in parameters.items() if text}
        self.form = FilterForm(values, self.run_data.ports, order.columns)
        self.filters: dict[str, Any] = self.form.get_valid_values() | ({"vessel": vessel} if vessel else {})
        self.status_code = 400 if self.form.errors else 200
        self.has_threshold_overrides = any(map(is_threshold_parameter, self.filters))
        self._sort_key: str = self.filters.get("sort", order.default)
        self._search_terms: list[str] = self.filters.get("q", "").lower().split()
        self._sort_keys = ["-is_exact_match"] if self._search_terms else []
        self._sort_keys += [self._sort_key, *(f"-{name}" for name in order.tiebreakers)]

    def describe_filters(self) -> str:
        return self.form.describe_values(self.filters)

    @cached_property
    def thresholds(self) -> PortThresholds | None:
        """The thresholds of the latest run, with the overrides in the parameters."""
        scorer, run, filters = self.run_data.scorer, self.run_data.run, self.filters
        if not scorer or not run:
            return None
        rate = filters.get("rate", 0) / 100 or run.settings["false_flag_rate"]
        return scorer.override_thresholds(rate, filters.get("threshold"), self._get_port_overrides())

    @cached_property
    def all_tickets(self) -> pl.LazyFrame:
        """All tickets, with `flag` and `status`. `flag` reflects the threshold overrides, unlike `flagged`."""
        tickets, col = self._snapshot.tickets.lazy(), pl.col
        if self.has_threshold_overrides:
            is_likely = (col("is_classified") & (col("p_federal") >= col("threshold"))).fill_null(False)
            tickets = tickets.with_columns(threshold=self._build_thresholds()).with_columns(likely_federal=is_likely)
        flag, status_type = col("likely_federal") & col("is_violation"), pl.Enum(list(STATUSES))
        withdrawn, is_silenced = col("was_flagged") & ~col("flagged") & ~flag, col("silenced_until").is_not_null()
        cases = {"open": col("outdated_outcome").is_not_null() | (flag & ~is_silenced & col("outcome").is_null())}
        cases |= {name: col("outcome") == name for name in OUTCOMES} | {"withdrawn": withdrawn, "silenced": flag}
        status = pl.coalesce(pl.when(condition).then(pl.lit(name, status_type)) for name, condition in cases.items())
        finding = pl.when("likely_federal").then("finding")
        return tickets.with_columns(flag=flag, withdrawn=withdrawn, finding=finding, status=status)

    @cached_property
    def scoped_tickets(self) -> pl.LazyFrame:
        """The tickets that pass the search, date, port, vessel and dealer filters. A search adds `is_exact_match`."""
        filters, col = self.filters, pl.col
        conditions = [col("search_text").str.contains(term, literal=True) for term in self._search_terms]
        if "from" in filters:
            conditions.append(col("date") >= filters["from"])
        if "to" in filters:
            conditions.append(col("date") <= filters["to"])
        if "vessel" in filters:
            conditions.append(col("vessel") == (normalise_vessel_ids(pl.Series([filters["vessel"]]))[0] or ""))
        conditions += [col(name) == filters[name].upper() for name in ("port", "dealer") if name in filters]
        tickets = self.all_tickets.filter(pl.lit(True), *conditions)
        if not self._search_terms:
            return tickets
        identifier = IDENTIFIER_DELIMITER + " ".join(self._search_terms) + IDENTIFIER_DELIMITER
        return tickets.with_columns(is_exact_match=col("search_text").str.contains(identifier, literal=True))

    @cached_property
    def tickets(self) -> pl.LazyFrame:
        """The `scoped_tickets` that also pass the finding, status, assignee and probability filters."""
        filters, col = self.filters, pl.col
        conditions = [pl.lit(not self.form.errors), self._build_finding_condition()]
        if self._is_queue:
            conditions.append(col("flag") | col("withdrawn") | (col("version") > 0))
        if (status := filters.get("status", "all")) != "all":
            compound_statuses = {"closed": col("outcome").is_not_null(), "withdrawn": col("withdrawn")}
            compound_statuses["changed"] = col("outdated_outcome").is_not_null()
            conditions.append(compound_statuses.get(status, col("status") == status))
        if assignee := filters.get("assignee"):
            conditions.append(col("assignee").is_null() if assignee == UNASSIGNED else col("assignee") == assignee)
        for name in PROBABILITY_LABELS:
            if f"{name}_min" in filters or f"{name}_max" in filters:
                conditions.append(col(name).is_between(filters.get(f"{name}_min", 0), filters.get(f"{name}_max", 1)))
        return self.scoped_tickets.filter(*conditions)

    def count_flags_by_port(self, tickets: pl.LazyFrame | None = None) -> list[PortFlagCount]:
        """Return each port's threshold, and its count of flags and of expected false flags among `tickets`.

        `tickets` defaults to the `scoped_tickets` that pass the finding filter.
        """
        estimates = self._estimate_false_flags()
        if tickets is None and not self.filters.keys() & _SCOPE_FILTERS:
            counts = estimates
        else:
            tickets = self.scoped_tickets.filter(self._build_finding_condition()) if tickets is None else tickets
            keys = ["port", "violation"]
            counts = tickets.filter("flag").group_by(keys).agg(flags=pl.len()).collect()
            counts = estimates.drop("flags").join(counts, keys, nulls_equal=True, maintain_order="left")
        threshold_by_port = self.thresholds.threshold_by_port if self.thresholds else {}
        port_counts: dict[str | None, PortFlagCount] = {}
        for port in sorted({*self.run_data.ports, *counts["port"]}, key=lambda port: port or ""):
            threshold = threshold_by_port.get(self._get_threshold_key(port))
            port_counts[port] = {"port": port, "threshold": threshold, "flags": 0, "expected": 0}
        for port, flag_count, probability in counts["port", "flags", "false_probability"].iter_rows():
            port_counts[port]["flags"] += flag_count
            port_counts[port]["expected"] += flag_count * probability
        return list(port_counts.values())

    def count_changed_tickets(self) -> int:
        """Return the number of tickets that changed materially after they were closed, whatever the filters."""
        return self._snapshot.tickets["outdated_outcome"].count()

    def sort_rows(self, rows: pl.LazyFrame) -> pl.DataFrame:
        """Collect `rows`, with exact matches of the search first, then by `sort` and by the tiebreakers."""
        frame = rows.collect()
        indices = pl.int_range(len(frame), eager=True)
        # One stable sort per column is several times faster than a multi-column sort.
        for key in reversed(self._sort_keys):
            keyed = pl.DataFrame({"index": indices, "key": _to_sort_key(frame[key.lstrip("-")]).gather(indices)})
            indices = keyed.sort("key", descending=key.startswith("-"), nulls_last=True, maintain_order=True)["index"]
        return frame[indices]

    def paginate_rows(self, rows: pl.LazyFrame) -> Page:
        """Return the requested page of `rows`. Only the sort columns are collected for the other pages."""
        sort_columns = dict.fromkeys(key.lstrip("-") for key in self._sort_keys)
        keys = self.sort_rows(rows.select(*sort_columns))[self._order.tiebreakers[-1]]
        page_count = max(1, math.ceil(len(keys) / _ROWS_PER_PAGE))
        number = min(self.filters.get("page", 1), page_count)
        page_keys = keys.slice((number - 1) * _ROWS_PER_PAGE, _ROWS_PER_PAGE)
        page_rows = self.sort_rows(rows.filter(pl.col(keys.name).is_in(page_keys.implode())))
        return Page(page_rows.to_dicts(), number, page_count, len(keys), self._sort_key)

    def _build_finding_condition(self) -> pl.Expr:
        if not (finding := self.filters.get("finding")):
            return pl.lit(True)
        return pl.col("likely_federal") if finding == "any" else pl.col("finding") == finding

    def _estimate_false_flags(self) -> pl.DataFrame:
        """Return the count of `flags` by `port` and `violation`, and the `false_probability` of each such flag.

        It ignores the filters, so that the expected counts of disjoint selections add up.
        """
        cache = self.run_data.flag_estimates
        key = tuple(item for item in self.filters.items() if is_threshold_parameter(item[0]))
        if (estimates := cache.get(key)) is not None:
            return estimates
        is_at_risk = pl.col("is_classified") & ~pl.col("likely_federal")
        counts = self.all_tickets.group_by("port", "violation").agg(
            flags=pl.col("flag").sum(), at_risk=is_at_risk.sum()
        )
        estimates, probabilities = counts.collect().drop_nulls("violation").sort("port", "violation"), list[float]()
        for (port,), rows in estimates.group_by("port", maintain_order=True):
            odds = self.thresholds.false_flag_odds.get(self._get_threshold_key(port), 0) if self.thresholds else 0
            flag_counts = rows["flags"].to_list()
            expected_counts = allocate_false_flags(flag_counts, (odds * rows["at_risk"]).to_list())
            probabilities += [value / max(count, 1) for value, count in zip(expected_counts, flag_counts, strict=True)]
        if len(cache) >= _MAX_CACHED_ESTIMATE_COUNT:
            cache.clear()
        cache[key] = estimates = estimates.with_columns(false_probability=pl.Series(probabilities, dtype=pl.Float64))
        return estimates

    def _get_threshold_key(self, port: str | None) -> str:
        return (port or "") if self.thresholds and self.thresholds.is_per_port else ""

    def _get_port_overrides(self) -> dict[str, float]:
        values = {port: self.filters.get(PORT_THRESHOLD_PREFIX + port) for port in self.run_data.ports}
        return {port: value for port, value in values.items() if value}

    def _build_thresholds(self) -> pl.Expr:
        """A ticket keeps the threshold that it was scored with, unless an override applies to its port."""
        if not self.thresholds:
            return pl.col("threshold")
        by_port, overrides, default = self.thresholds.threshold_by_port, self._get_port_overrides(), None
        if not self.thresholds.is_per_port:
            default = by_port[""]
            by_port = {port: default and overrides.get(port, default) for port in self.run_data.ports}
        if "rate" in self.filters or "threshold" in self.filters:
            return pl.col("port").replace_strict(by_port, default=default, return_dtype=pl.Float64)
        by_port = {port: threshold for port, threshold in by_port.items() if port in overrides}
        return pl.col("port").replace_strict(by_port, default=pl.col("threshold"), return_dtype=pl.Float64)


def allocate_false_flags(flag_counts: Sequence[int], estimates: Sequence[float]) -> list[float]:
    """Divide a port's expected false flags among its findings, so that no finding has more of them than flags.

    The total is that of `landings score`: the sum of `estimates`, at most the sum of `flag_counts`.

    >>> allocate_false_flags([1, 2, 6], [3.0, 0.0, 0.0])
    [1.0, 0.5, 1.5]
    """
    capped = [float(min(pair)) for pair in zip(estimates, flag_counts, strict=True)]
    excess, capacity = min(sum(estimates), sum(flag_counts)) - sum(capped), sum(flag_counts) - sum(capped)
    fill_fraction = excess / capacity if capacity > 0 else 0
    return [value + fill_fraction * (count - value) for value, count in zip(capped, flag_counts, strict=True)]


def _to_sort_key(values: pl.Series) -> pl.Series:
    """Replace categorical values, which are compared as strings, with integer ranks."""
    if values.dtype != pl.Categorical:
        return values
    return values.cast(pl.Enum(values.unique().drop_nulls().cast(pl.String).sort())).to_physical()


def summarise_vessels(tickets: pl.LazyFrame) -> pl.DataFrame:
    """Return one row per vessel. The counts exclude flags that a reviewer has cleared."""
    tickets = tickets.drop_nulls("vessel")
    latest_details = pl.col("vessel_name", "length_m").get(pl.col("date").fill_null(date.min).arg_max())
    is_exact_match = pl.col("^is_exact_match$").any()  # a pattern, as the column exists only in a search
    details = latest_details, pl.col("silenced_until").first(), is_exact_match
    vessels = tickets.group_by("vessel").agg(*details, tickets=pl.len())
    flags = tickets.filter("flag", pl.col("status") != "cleared")
    counts = flags.group_by("vessel").agg(
        flags=pl.len(),
        open=(pl.col("status") == "open").sum(),
        **{name: (pl.col("finding") == name).sum() for name in VIOLATIONS},
        months=pl.col("month").n_unique(),
        last_flag=pl.col("date").max(),
    )
    vessels = vessels.join(counts, "vessel", "left")
    return vessels.with_columns(pl.col("flags", "open", "months", *VIOLATIONS).fill_null(0)).collect()

"""The position, treaty status and visit totals of each port, and the concentration of visits in the top ports."""

from collections.abc import Sequence
from itertools import product
from typing import cast

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.core.ml.metrics import compute_ratio
from leadline.fleets.domain.countries import get_country_names, is_treaty_in_force
from leadline.fleets.domain.normalisation import build_location_key
from leadline.fleets.domain.summaries import Concentration, LocationLevel, LocationRanking

PORT_KEYS = ["country", "port"]
_TOP_COUNT = 10
_WEIGHTED, _VISITS = pl.col("weighted"), pl.col("visits")


def locate_ports(visits: pl.DataFrame, port_lists: Sequence[pl.DataFrame], treaty: pl.DataFrame | None) -> pl.DataFrame:
    """Return one row per port: country, port, country_name, lat, lon and psma. Unknown values are null.

    A position comes from `visits`, or else from the first of `port_lists` that has the port's country and name or
    other name. If the visits are counted by country, the position is that of the country's most central port.
    """
    is_latest = pl.col("year").eq_missing(pl.col("year").max())
    latest_status = pl.col("psma", "designated").filter(is_latest).max()
    ports = visits.group_by(PORT_KEYS).agg(pl.col("year").max(), pl.col("other_name").min(), latest_status)
    ports = add_missing_columns(ports, lat=pl.Float64, lon=pl.Float64)
    by_country = visits["port"].is_null().all()
    sources = [_select_central_positions(positions, by_country) for positions in (visits, *port_lists)]
    for name_column, positions in product(("port", "other_name"), sources):
        queries = ports.select("country", key=_build_join_key(name_column, by_country))
        # A list without countries is matched by name alone, if that name is unique among the visited ports.
        keys = ["country", "key"] if positions["country"].count() else ["key"]
        queries = queries.with_columns(key=pl.when(pl.struct(keys).is_unique()).then("key"))
        matches = queries.join(positions, on=keys, how="left", maintain_order="left")
        ports = ports.with_columns(ports[axis].fill_null(matches[axis]) for axis in ("lat", "lon"))
    status = _format_treaty_status(treaty) + pl.when("designated").then(pl.lit("; designated")).otherwise(pl.lit(""))
    psma = pl.when(pl.col("country").is_not_null()).then(status)
    country_name = pl.col("country").replace(get_country_names()).alias("country_name")
    return ports.select(*PORT_KEYS, country_name, pl.col("lat", "lon").round(4), psma=psma)


def _build_join_key(column: str, by_country: bool) -> pl.Expr:
    return pl.lit("") if by_country else build_location_key(pl.col(column))


def _select_central_positions(positions: pl.DataFrame, by_country: bool) -> pl.DataFrame:
    """Select each port's position that is nearest to the median. The mean could be far out at sea."""
    keys, name_key = ["country", "key"], _build_join_key("port", by_country)
    positions = positions.drop_nulls(["lat", "lon"]).select("country", "lat", "lon", key=name_key)
    distance = sum((pl.col(axis) - pl.col(axis).median().over(keys)).abs() for axis in ("lat", "lon"))
    return positions.sort(distance, "lat", "lon").unique(keys, keep="first")


def _format_treaty_status(treaty: pl.DataFrame | None) -> pl.Expr:
    """Return the values of the `psma` column. explorer.js colours a port by the prefix "Party"."""
    if treaty is None:
        year_suffix = pl.format(" in {}", "year").fill_null("")
        return pl.col("psma").replace_strict({True: "Party", False: "Not a party"}, default=None) + year_suffix
    start_date = is_treaty_in_force(treaty, pl.col("country"))
    pending = pl.when(start_date.dt.year() > pl.col("year")).then(pl.format("Not yet: party from {}", start_date))
    return pl.coalesce(pending, pl.format("Party since {}", start_date), pl.lit("Not a party"))


def aggregate_visits(visits: pl.DataFrame) -> pl.DataFrame:
    """Sum by port, fleet, year and rating basis. The visits in one result row are all rated or all unrated."""
    keys = [*PORT_KEYS, "flag", "gear", "year", "foreign", "basis", "rated_year"]
    weighted = pl.when(_WEIGHTED.count() > 0).then(_WEIGHTED.sum())
    return visits.group_by(keys, maintain_order=True).agg(_VISITS.sum(), weighted)


def add_port_totals(ports: pl.DataFrame, visits: pl.DataFrame, *, include_foreign: bool) -> pl.DataFrame:
    """Add each port's totals, and sort by them in descending order, foreign-flagged totals first."""
    totals = [*(_build_totals(pl.col("foreign"), "foreign_") if include_foreign else []), *_build_totals()]
    ports = ports.join(visits.group_by(PORT_KEYS).agg(totals), on=PORT_KEYS, nulls_equal=True)
    columns = [name for name in ports.columns if name.endswith(("weighted", "visits"))]
    return ports.sort(*columns, *PORT_KEYS, descending=[True] * len(columns) + [False] * 2, nulls_last=True)


def compute_concentration(visits: pl.DataFrame, level: LocationLevel) -> Concentration:
    """Return the totals of `visits`, and the rankings of those whose country is known."""
    located = visits.drop_nulls("country")
    rankings = {"countries": _rank_locations(located, ["country"], pl.col("country"))}
    if level == "ports":
        rankings["ports"] = _rank_locations(located, PORT_KEYS, pl.format("{} ({})", "port", "country"))
    totals = visits.select(_build_totals()).row(0, named=True) | {
        "visits_of_unknown_country": visits.filter(pl.col("country").is_null())["visits"].sum(),
        "top5_share": rankings[level]["top5_share"],
        "top5_share_of_visits": rankings[level]["top5_share_of_visits"],
    }
    return cast(Concentration, totals | rankings)


def _build_totals(condition: pl.Expr | None = None, prefix: str = "") -> list[pl.Expr]:
    """Return the sums of the rows that meet `condition`. `weighted` is null, not zero, if all are unrated."""
    weighted, visits = (column if condition is None else column.filter(condition) for column in (_WEIGHTED, _VISITS))
    unrated = visits.filter(weighted.is_null()).sum()
    weighted_sum = pl.when((weighted.count() > 0) | (unrated == 0)).then(weighted.sum().round(6))
    totals = {"weighted": weighted_sum, "visits": visits.sum(), "unrated": unrated}
    return [total.alias(prefix + name) for name, total in totals.items()]


def _rank_locations(visits: pl.DataFrame, keys: list[str], name: pl.Expr) -> LocationRanking:
    """Rank the locations. Visits with a null key count in the denominators only."""
    locations = visits.drop_nulls(keys).group_by(keys).agg(_build_totals()).with_columns(name=name)
    ranked = locations.sort("weighted", "visits", "name", descending=[True, True, False], nulls_last=True)
    weighted, visit_sum = float(visits["weighted"].sum()), float(visits["visits"].sum())
    ranking: dict[str, float | None] = {"count": len(locations), "weighted": weighted, "visits": visit_sum}
    for count in (1, 5, _TOP_COUNT):
        ranking[f"top{count}_share"] = compute_ratio(float(ranked["weighted"].head(count).sum()), round(weighted, 6))
        ranking[f"top{count}_share_of_visits"] = compute_ratio(float(locations["visits"].top_k(count).sum()), visit_sum)
    return cast(LocationRanking, {**ranking, "top": ranked.head(_TOP_COUNT).drop_nulls("weighted").to_dicts()})

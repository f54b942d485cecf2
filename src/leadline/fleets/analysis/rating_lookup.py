"""Joining fleet ratings to visits or arrivals. A reflagged group keeps its former fleet's rating if that is higher."""

from typing import cast

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.fleets.analysis.identity_changes import find_changes, find_reflagged_groups, summarise_groups
from leadline.fleets.domain.gears import PARENT_GEARS
from leadline.fleets.domain.identifiers import build_imo_key
from leadline.fleets.domain.summaries import RatedGroup
from leadline.fleets.domain.variables import POOLED
from leadline.fleets.options import RatingOptions
from leadline.fleets.preprocessing.hull_resolution import match_hulls

# Values of the `basis` column. Plans and plan records store them, so they must not change.
FLEET_BASIS, FLAG_BASIS, FORMER_FLEET_BASIS, UNRATED_BASIS = "fleet", "flag alone", "former fleet", "unrated"
TABLE_BASIS = "the table"  # for visits that come with their own high-risk counts

_MAX_RATING_AGE_YEARS = 3
_SHARE, _FORMER_SHARE, _MOVE_DATE = pl.col("fleet_share"), pl.col("former_share"), pl.col("move_date")


def join_ratings(rows: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
    """Add `fleet_share`, `basis`, `rated_year` and `vessels`, from each fleet's latest rated year.

    A row with no gear gets the share of all rated vessels of its flag. An unrated fleet gets a null share.
    """
    unpooled = ratings.drop_nulls("high_risk_share").filter(pl.col("flag") != POOLED.upper())
    latest = unpooled.sort("year").unique(["flag", "gear"], keep="last").sort("flag", "gear")
    fleets = latest.select("flag", "gear", "vessels", fleet_share="high_risk_share", rated_year="year")
    weight = pl.col("vessels").fill_null(1).clip(1)
    aggregates = (pl.col("vessels").sum(), (_SHARE * weight).sum() / weight.sum(), pl.col("rated_year").max())
    # If only one of the two tables has the subclass of a purse seiner, match on the parent class.
    parents = fleets.group_by("flag", pl.col("gear").replace(PARENT_GEARS)).agg(aggregates)
    children = (fleets.filter(gear=parent).with_columns(gear=pl.lit(gear)) for gear, parent in PARENT_GEARS.items())
    by_gear = pl.concat([fleets, parents, *children]).unique(["flag", "gear"], keep="first")
    by_flag = fleets.group_by("flag").agg(aggregates).with_columns(basis=pl.lit(FLAG_BASIS))
    lookup = pl.concat([by_gear.with_columns(basis=pl.lit(FLEET_BASIS)), by_flag], how="diagonal")
    rated = rows.join(lookup, on=["flag", "gear"], how="left", nulls_equal=True, maintain_order="left")
    return rated.with_columns(_SHARE.round(6), pl.col("basis").fill_null(UNRATED_BASIS))


def collect_rating_warnings(rated: pl.DataFrame, weight: pl.Expr, noun: str) -> list[str]:
    """Report the total `weight` of the rows that are rated by flag alone, unrated, or rated long before."""
    year = pl.col("year") if "year" in rated else pl.col("date").dt.year()
    is_by_flag, is_stale = pl.col("basis") == FLAG_BASIS, year - pl.col("rated_year") > _MAX_RATING_AGE_YEARS
    conditions = {
        "have no gear, so they are rated by flag alone, across all of the flag's scored gears": is_by_flag,
        "are unrated, which does not mean low risk: their fleet is unknown, unscored or too small": _SHARE.is_null(),
        f"use a rating that is more than {_MAX_RATING_AGE_YEARS} years old": is_stale,
    }
    rated = rated.with_columns(weight=weight)
    counts = {text: rated.filter(condition)["weight"].sum() for text, condition in conditions.items()}
    return [f"{count:,.0f} of {rated['weight'].sum():,.0f} {noun} {text}." for text, count in counts.items() if count]


def rate_rows(
    rows: pl.DataFrame, ratings: pl.DataFrame, hulls: pl.DataFrame | None, options: RatingOptions
) -> tuple[pl.DataFrame, list[RatedGroup] | None]:
    """Return `rows` with their ratings and, if there are `hulls`, the recent reflagged groups that apply to them.

    Rows with an MMSI are adjusted individually. Counted visits do not identify vessels, so their rating is adjusted
    by the group's share of the new fleet's vessels.
    """
    rated = join_ratings(rows, ratings)
    if hulls is None:
        return rated, None
    groups = find_reflagged_groups(hulls, find_changes(hulls), options)
    members = groups.select("group", "hull", "from_flag", flag="to_flag", move_date="date", hull_gear="gear")
    rated = rated.with_row_index()
    # Each row covers the dates `first` to `last`. An undated row is assigned to the year of the latest move.
    year = pl.col("year").fill_null(pl.lit(groups["date"].dt.year().max(), pl.Int32))
    period = {"first": pl.coalesce("date", pl.date(year, 1, 1)), "last": pl.coalesce("date", pl.date(year, 12, 31))}
    dated = add_missing_columns(rated, imo=pl.String, year=pl.Int32).with_columns(**period)
    years_since_move = pl.col("last").dt.year() - _MOVE_DATE.dt.year()
    is_recent = (pl.col("last") >= _MOVE_DATE) & (years_since_move <= options.recent_years)
    if "mmsi" in rows:
        mmsi_hull = match_hulls(hulls, dated["mmsi"], dated["first"], dated["last"])
        hull = pl.coalesce(pl.format("imo-{}", build_imo_key(pl.col("imo"))), mmsi_hull)
        pairs, share = dated.with_columns(hull=hull).join(members.drop("flag"), on="hull"), _FORMER_SHARE.max()
    else:
        is_same_gear = pl.col("gear").replace(PARENT_GEARS) == pl.col("hull_gear").replace(PARENT_GEARS)
        pairs, share = dated.join(members, on="flag").filter(is_same_gear.fill_null(True)), _blend_shares()
    pairs = _add_former_ratings(pairs.filter(is_recent), ratings)
    increases = pairs.filter(_SHARE.fill_null(-1) < _FORMER_SHARE).sort("index", "hull", "group").group_by("index")
    basis, rated_year = pl.lit(FORMER_FLEET_BASIS), pl.col("former_year").max()
    updates = increases.agg(fleet_share=share.round(6), basis=basis, rated_year=rated_year)
    flag_pairs = dated.unique(["flag", "last"]).join(members, on="flag").filter(is_recent)
    relevant = groups.filter(pl.col("group").is_in([*flag_pairs["group"].unique(), *pairs["group"].unique()]))
    return rated.update(updates, on="index").sort("index").drop("index"), _rate_groups(relevant, ratings)


def _add_former_ratings(pairs: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
    """Add `former_share` and `former_year`. A row with no gear uses its hull's gear, or else the flag alone."""
    gears = (pl.coalesce("gear", "hull_gear"), "gear")
    preferred, fallback = (join_ratings(pairs.select(flag="from_flag", gear=gear), ratings) for gear in gears)
    return pairs.with_columns(
        former_share=preferred["fleet_share"].fill_null(fallback["fleet_share"]),
        former_year=preferred["rated_year"].fill_null(fallback["rated_year"]),
    )


def _blend_shares() -> pl.Expr:
    """Average the former and new ratings by hull count. A fleet rated after the move already counts the new hulls."""
    moved_count, fleet_size = pl.col("hull").n_unique(), pl.col("vessels").first().fill_null(0)
    is_counted = (pl.col("rated_year") >= _MOVE_DATE.dt.year()).fill_null(False).all()
    total = pl.when(is_counted).then(pl.max_horizontal(moved_count, fleet_size)).otherwise(moved_count + fleet_size)
    weight = moved_count / total
    return weight * _FORMER_SHARE.mean() + (1 - weight) * _SHARE.first().fill_null(0)


def _rate_groups(members: pl.DataFrame, ratings: pl.DataFrame) -> list[RatedGroup]:
    shares = {
        name: join_ratings(members.select(flag=flag_column, gear="gear"), ratings)["fleet_share"]
        for name, flag_column in {"former_share": "from_flag", "new_share": "to_flag"}.items()
    }
    means = members.with_columns(**shares).group_by("group").agg(pl.col(list(shares)).mean())
    return cast(list[RatedGroup], summarise_groups(members).join(means, on="group", maintain_order="left").to_dicts())

"""Selection of the cases and years that an audit tests, with a reason for each excluded case."""

from collections.abc import Collection

import polars as pl

from leadline.core.tables import ROW
from leadline.fleets.domain.normalisation import collect_tags
from leadline.fleets.options import AuditOptions
from leadline.fleets.preprocessing.case_matching import AMBIGUOUS, COMPANY, NOT_FOUND, VesselDataset

# Values of the `reason` column.
DUPLICATE, GEAR_NOT_COVERED = "twice listed", "gear not covered"
NO_DATA, IN_TRAINING = "no data that year", "already trained on"
EXCLUSION_REASONS = (DUPLICATE, AMBIGUOUS, COMPANY, NOT_FOUND, GEAR_NOT_COVERED, NO_DATA, IN_TRAINING)


def select_test_cases(
    vessels: VesselDataset, cases: pl.DataFrame, training_hulls: Collection[str], options: AuditOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return `cases`, matched and with a `reason` if excluded, and the case row, hull and year of each test.

    A case with no `year` is tested on the last `years_before` scored years before the year of its first report.
    """
    test_year, year, hull = pl.col("test_year"), pl.col("year"), pl.col("hull")
    is_training_hull = hull.is_in(list(training_hulls))
    scored = vessels.rows.select("hull", "year").unique()
    years = scored["year"].unique().to_frame("test_year").filter(options.year is None or test_year == options.year)
    cases = vessels.match_cases(cases).with_columns(first_report=pl.col("reported").min().over("hull"))
    candidates = cases.drop_nulls("hull").join(years, how="cross")
    candidates = candidates.filter((test_year < pl.col("first_report")).fill_null(year.is_not_null()))
    is_recent = test_year.rank("dense", descending=True).over(ROW) <= options.years_before
    requested = candidates.filter((test_year == year).fill_null(is_recent)).with_columns(year=test_year)
    available = requested.join(scored, on=["hull", "year"]).filter(~is_training_hull)
    tests = available.sort("reported", ROW, nulls_last=True).unique(["hull", "year"], keep="first", maintain_order=True)

    known_gears = vessels.identities.drop_nulls("gear").group_by("hull").agg(known_gear=pl.col("gear").min())
    cases = cases.join(known_gears, on="hull", how="left", maintain_order="left")
    gear = pl.coalesce("gear", "known_gear")
    is_unscored = (pl.col("reason") == NOT_FOUND) | ~hull.is_in(scored["hull"].implode())
    earliest_row = pl.col(ROW).sort_by("reported", ROW, nulls_last=True).first().over("hull", "year")
    is_duplicate = pl.col(ROW).is_in(available[ROW].implode()) | (hull.is_not_null() & (pl.col(ROW) != earliest_row))
    reason = pl.coalesce(
        pl.when(is_duplicate).then(pl.lit(DUPLICATE)),
        pl.when(is_training_hull).then(pl.lit(IN_TRAINING)),
        pl.when(is_unscored & ~gear.is_in(vessels.rows["gear"].unique().implode())).then(pl.lit(GEAR_NOT_COVERED)),
        pl.col("reason").fill_null(NO_DATA),
    )
    cases = cases.with_columns(reason=pl.when(~pl.col(ROW).is_in(tests[ROW].implode())).then(reason))
    requested_years = requested.group_by(ROW).agg(requested_years=year.sort().cast(pl.String).str.join(", "))
    cases = cases.join(requested_years, on=ROW, how="left", maintain_order="left")
    no_data_detail = pl.coalesce(
        pl.format("it has no score for {}", "requested_years"),
        pl.format("{} is not before its first report", pl.when(year >= pl.col("first_report")).then(year)),
        pl.format("{} is not among the years tested", year),
        pl.format("no year tested is before {}", "first_report"),
        pl.lit("it has no date"),
    )
    detail = pl.when(reason=NO_DATA).then(no_data_detail).when(reason=GEAR_NOT_COVERED).then(gear).otherwise("detail")
    return cases.with_columns(detail=detail.replace("", None)), tests.select(ROW, "hull", "year")


def build_test_rows(
    rows: pl.DataFrame, cases: pl.DataFrame, tests: pl.DataFrame, training_hulls: Collection[str]
) -> pl.DataFrame:
    """Return the rows in `tests`, with `case` true, and the rows of hulls that no old or new report names."""
    keys = ["hull", "year"]
    if rows.select(keys).n_unique() < len(rows):
        # A hull with several transponders in one year counts once, with its median score.
        rows = rows.filter(pl.col("score").rank("ordinal").over(keys) == (pl.len().over(keys) + 1) // 2)
    tags = cases.group_by("hull").agg(tags=collect_tags(pl.col("tag")))
    labels = tests.join(cases.select(ROW, "source"), on=ROW).join(tags, on="hull").drop(ROW).with_columns(case=True)
    rows = rows.join(labels, on=keys, how="left", maintain_order="left").with_columns(pl.col("case").fill_null(False))
    return rows.filter(pl.col("case") | ~pl.col("hull").is_in([*training_hulls, *cases["hull"].drop_nulls()]))

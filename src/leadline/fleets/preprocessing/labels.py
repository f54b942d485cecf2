"""Positive labels for vessel-years, and the groups that cross-validation must keep in one fold."""

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.core.ml.cross_validation import find_linked_groups
from leadline.core.tables import ROW
from leadline.fleets.domain.normalisation import collect_tags, normalise_text

_CASE_DTYPES = {"hull": pl.String, "year": pl.Int32, "reported": pl.Int32}
_CASE_DTYPES |= dict.fromkeys(("source", "vessel_id", "tag"), pl.String)


def extract_embedded_cases(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the cases in the `offender` column of McDonald's layout, with the columns of a matched case list."""
    has_report_year = "years_until_caught" in rows
    rows = add_missing_columns(rows, offender=pl.Boolean, source_id=pl.String, fldb_vessel_id=pl.String)
    year = (pl.col("year") + pl.col("years_until_caught")).alias("reported") if has_report_year else pl.col("year")
    cases = rows.filter("offender").select("hull", year, source="source_id", vessel_id="fldb_vessel_id")
    return select_matched_cases(add_missing_columns(cases, **_CASE_DTYPES))


def select_matched_cases(cases: pl.DataFrame) -> pl.DataFrame:
    return cases.drop_nulls("hull").select(pl.col(name).cast(dtype) for name, dtype in _CASE_DTYPES.items())


def add_label_columns(rows: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that `is_case` and the fold assignment need, and merge hulls that share a `vessel_id`.

    `is_reported` is true in every year of a reported hull, and `is_listed` in the years that a case names.
    `years_to_report` is the time to the next report; a listed year with no report date uses the year after the
    last listed one. `source_group` numbers the sets of hulls that are connected by a source.
    """
    if cases.is_empty():
        return rows.with_columns(is_reported=False, is_listed=False, years_to_report=None, source_group=None, tags=None)
    source = normalise_text(pl.col("source")).str.replace(r"^(HTTPS? )?(WWW )?", "")
    cases = cases.sort(cases.columns)  # so that the folds do not depend on row order
    vessel_groups = find_linked_groups([cases["hull"], cases["vessel_id"]])
    source_groups = find_linked_groups([pl.Series(vessel_groups), cases.select(source).to_series()])
    cases = cases.with_columns(vessel_group=vessel_groups, source_group=source_groups).with_columns(
        merged_hull=pl.col("hull").min().over("vessel_group"),
        unlisted_end=pl.when(pl.col("year").is_null()).then("reported"),
        listed_end=pl.coalesce("reported", pl.col("year").max().over("vessel_group") + 1),
    )
    row_year, listed_end, unlisted_end = pl.col("row_year"), pl.col("listed_end"), pl.col("unlisted_end")
    is_listed = (pl.col("year") == row_year).fill_null(False)
    years = pl.when(is_listed).then((listed_end - row_year).clip(1)).otherwise(unlisted_end - row_year)
    pairs = rows.select(ROW, "hull", row_year="year").join(cases, on="hull")
    labels = pairs.group_by(ROW).agg(
        pl.col("merged_hull", "source_group").first(),
        tags=collect_tags(pl.col("tag")),
        is_listed=is_listed.any(),
        years_to_report=years.filter(years > 0).min(),
    )
    rows = rows.join(labels, on=ROW, how="left", maintain_order="left")
    return rows.with_columns(
        hull=pl.coalesce("merged_hull", "hull"),
        is_reported=pl.col("source_group").is_not_null(),
        is_listed=pl.col("is_listed").fill_null(False),
    ).drop("merged_hull")


def is_case(years_before: int, *, include_listed_years: bool) -> pl.Expr:
    return (pl.col("years_to_report") <= years_before).fill_null(False) | (pl.col("is_listed") & include_listed_years)

"""Normalisation of free text, so that different spellings of one name compare equal."""

from collections.abc import Callable

import polars as pl


def collect_tags(tag: pl.Expr) -> pl.Expr:
    """Aggregate the distinct tags of a group of cases. One cell may hold several, separated by `,`, `;` or `|`."""
    tags = tag.str.to_lowercase().str.extract_all(r"[^;,|]+").explode().str.strip_chars()
    return tags.filter(tags != "").unique()


def normalise_text(text: pl.Expr) -> pl.Expr:
    """Convert to upper case, remove accents, and replace each run of punctuation with one space.

    >>> pl.select(normalise_text(pl.lit(" São Tomé & Príncipe."))).item()
    'SAO TOME PRINCIPE'
    """
    unaccented = text.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_uppercase()
    return unaccented.str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()


def build_location_key(text: pl.Expr) -> pl.Expr:
    """Return a key that is equal for different spellings of a country or port name.

    >>> names = pl.Series(["St. Kitts & Nevis", "Saint Kitts and Nevis"])
    >>> pl.select(build_location_key(pl.lit(names))).n_unique()
    1
    """
    words = normalise_text(text).str.replace_all(r"\bST ", "SAINT ").str.replace(r"^PORT OF ", "")
    return words.str.replace_all(r"^THE | THE\b| AND\b| ", "")


def map_distinct(values: pl.Series, build_key: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Evaluate `build_key` once per distinct value, lazily so that common subexpressions are computed once."""
    if (distinct := values.drop_nulls().unique()).is_empty():
        return values
    keys = distinct.to_frame("value").lazy().select(build_key(pl.col("value"))).collect().to_series()
    return recode_values(values, distinct, keys)


def recode_values(values: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    """Replace each value with its string in `new`. `old` must contain every non-null value."""
    if old.equals(new):
        return values.cast(pl.String)
    return values.replace_strict(old, new, default=None, return_dtype=pl.String)


def unify_spellings(rows: pl.DataFrame, column: str, *group_columns: str) -> pl.Series:
    """Return `column` with each location in its most frequent spelling, so that "PORT-LOUIS" is "Port Louis"."""
    keys = [column, *group_columns]
    most_frequent = pl.col(column).sort_by("len", column, descending=[True, False]).first()
    spelling = most_frequent.over(*group_columns, build_location_key(pl.col(column)))
    spellings = rows.group_by(keys).len().select(*keys, spelling=spelling)
    if spellings[column].equals(spellings["spelling"]):
        return rows[column].alias("spelling")
    return rows.select(keys).join(spellings, on=keys, how="left", nulls_equal=True, maintain_order="left")["spelling"]

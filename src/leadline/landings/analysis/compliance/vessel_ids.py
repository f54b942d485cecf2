"""Resolution of a ticket's vessel id to a vessel, and to its other ids on the landing date."""

import polars as pl

REGISTER_SCHEMA = pl.Schema({"vessel": pl.String, "name": pl.String, "start": pl.Date, "end": pl.Date})
REGISTER_SCHEMA.update(ids=pl.List(pl.String), length_m=pl.Float64())


def normalise_vessel_ids(ids: pl.Series) -> pl.Series:
    """Remove the differences between systems: letter case, punctuation and leading zeros.

    >>> normalise_vessel_ids(pl.Series(["cf 1234-ab", "00512", "512.0", "000"])).to_list()
    ['CF1234AB', '512', '512', None]
    """
    raw_ids = ids.unique().drop_nulls()
    normalised = raw_ids.str.replace(r"\.0$", "").str.to_uppercase().str.replace_all(r"[\W_]", "")
    normalised = normalised.str.replace(r"^0+(\d*)$", "${1}").replace("", None)
    return ids.replace_strict(raw_ids, normalised, default=None, return_dtype=pl.String)


def is_in_force(day: pl.Expr) -> pl.Expr:
    """Return whether `start` <= `day` <= `end`. A null bound is unbounded."""
    return (pl.col("start") <= day).fill_null(True) & (day <= pl.col("end")).fill_null(True)


def resolve_vessels(vessel_days: pl.DataFrame, register: pl.DataFrame | None) -> pl.DataFrame:
    """Return the `vessel`, `ids`, `name`, `length_m`, `listed` and `shared_id` of each `id` and `date`.

    An id that two vessels have on that date resolves to neither. Without `register`, `listed` is null.
    """
    key, in_force = ["id", "date"], is_in_force(pl.col("date"))
    entries = (pl.DataFrame(schema=REGISTER_SCHEMA) if register is None else register).with_row_index("row")
    id_entries = entries.select("row", "vessel", "start", "end", id="ids").explode("id").drop_nulls("id")
    matches = vessel_days.join(id_entries, on="id").filter(in_force)
    is_primary = pl.col("vessel") == pl.col("id")  # a vessel's primary id takes precedence over another's alias
    matches = matches.filter(is_primary | ~is_primary.any().over(key))
    matches = matches.group_by(key).agg(pl.col("vessel").min(), match_count=pl.col("vessel").n_unique())

    current = matches.filter(match_count=1).join(entries, on="vessel").filter(in_force)
    aliases = current.select(*key, "vessel", alias="ids").explode("alias")
    shared_ids = id_entries.filter(pl.col("vessel").n_unique().over("id") > 1)
    ambiguous = aliases.filter(pl.col("alias") != pl.col("vessel"))
    ambiguous = ambiguous.join(shared_ids, left_on="alias", right_on="id", suffix="_other")
    ambiguous = ambiguous.filter(in_force & (pl.col("vessel") != pl.col("vessel_other")))
    for attributes in (
        aliases.join(ambiguous, [*key, "alias"], "anti").group_by(key).agg(ids=pl.col("alias").unique().sort()),
        ambiguous.group_by(key).agg(shared_id=pl.col("alias").min()),
        current.sort("start", "row").group_by(key).agg(pl.col("name", "length_m").last(ignore_nulls=True)),
    ):
        matches = matches.join(attributes, key, "left")

    match_count = pl.col("match_count").fill_null(0)
    return vessel_days.join(matches, key, "left").select(
        *(*key, "name", "length_m"),
        vessel=pl.when(match_count == 1).then("vessel").otherwise("id"),
        ids=pl.when(match_count == 1).then("ids").when(match_count == 0).then(pl.concat_list("id")),
        listed=pl.lit(None, pl.Boolean) if register is None else match_count > 0,
        shared_id=pl.when(match_count > 1).then("id").otherwise("shared_id"),
    )

"""Which copies, in different files or versions, are the same ticket."""

import polars as pl

from leadline.landings.domain.schemas import TOTAL

COPY, TICKET = "_copy", "_ticket"  # a copy's row index, and the row index of its ticket's first copy
_MAX_REDATING_DAYS = 45
_IS_PRINTED_ONLY = (pl.col("number") == pl.col("printed")) & ~pl.col("_unique")


def select_identities(copies: pl.DataFrame) -> pl.DataFrame:
    """Return the columns that identify each copy, in upper case."""
    names = {"number": "_given", "printed": "_number", "agency": "_agency", "vessel": "vessel"}
    texts = {name: pl.col(x) if x in copies.columns else pl.lit(None, pl.String) for name, x in names.items()}
    identities = copies.select("_unique", "date", TOTAL, **{name: x.str.to_uppercase() for name, x in texts.items()})
    return identities.with_row_index(COPY).with_columns(unique_id=pl.when("_unique").then("number"))


def assign_tickets(copies: pl.DataFrame, layers: pl.Series) -> pl.Series:
    """Return the `TICKET` of each copy. Copies with the same value in `layers` are different tickets."""
    if copies["_unique"].all():
        numbers = copies.select(pl.col("_given").str.to_uppercase()).with_row_index(TICKET)
        return numbers.select(pl.col(TICKET).first().over("_given")).to_series()
    identities = select_identities(copies)
    tickets = identities[COPY].clone().alias(TICKET)
    number, printed = pl.col("number"), pl.col("printed")
    printed_only = identities.filter(_IS_PRINTED_ONLY)["number"].implode()
    is_linked = printed.is_in(printed_only) & printed.is_duplicated()
    candidates = identities.with_columns(layer=layers).filter(number.is_duplicated() | is_linked)
    known = identities.clear().with_columns(pl.col(COPY).alias(TICKET))
    identity_columns = identities.drop(COPY).columns
    for _, layer in sorted(candidates.partition_by("layer", include_key=False, as_dict=True).items()):
        matches = match_tickets(layer, known)
        layer = layer.join(matches, COPY, "left").with_columns(pl.col(TICKET).fill_null(pl.col(COPY)))
        tickets.scatter(matches[COPY], matches[TICKET])
        is_repeat = layer[TICKET] != layer[COPY]  # an exact repeat of a known copy can match nothing more
        repeats = layer.filter(is_repeat).join(known, [TICKET, *identity_columns], "anti", nulls_equal=True)
        known = pl.concat([known, layer.filter(~is_repeat), repeats])
    return tickets


def match_tickets(incoming: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Return one-to-one pairs of a `COPY` of `incoming` and a `TICKET` of `known`, the closest pairs first.

    A printed number is unique within an agency and a year, but a revision may correct the year.
    """

    def get_pair(column: str) -> tuple[pl.Expr, pl.Expr]:
        return pl.col(column), pl.col(f"{column}_known")

    def is_equal(column: str) -> pl.Expr:
        return pl.Expr.eq(*get_pair(column))

    def join_known(left: pl.DataFrame, right: pl.DataFrame, column: str) -> pl.DataFrame:
        return left.join(right, column, suffix="_known", coalesce=False)

    # A copy that lacks the agency or the unique id must not link two tickets that differ in it.
    known = known.with_columns(
        pl.col(name).fill_null(pl.col(name).sort(nulls_last=True).first().over(TICKET))
        for name in ("agency", "unique_id")
        if 0 < known[name].null_count() < len(known)
    )
    has_two_numbers = pl.col("number") != pl.col("printed")
    pairs = pl.concat(
        [
            join_known(incoming, known, "number"),
            join_known(incoming.filter(_IS_PRINTED_ONLY), known.filter(has_two_numbers), "printed"),
            join_known(incoming.filter(has_two_numbers), known.filter(_IS_PRINTED_ONLY), "printed"),
        ]
    )
    new_date, old_date = get_pair("date")
    days_apart = (new_date - old_date).dt.total_days().abs()
    same_year = (new_date.dt.year() == old_date.dt.year()).fill_null(True)
    same_month_and_day = (new_date.dt.month() == old_date.dt.month()) & (new_date.dt.day() == old_date.dt.day())
    is_near = (days_apart <= _MAX_REDATING_DAYS) | (same_month_and_day & is_equal(TOTAL))
    same_scope = is_equal("agency").fill_null(True) & (same_year | (is_equal("vessel") & is_near))
    # One ticket's printed number may equal another's unique id by chance.
    is_same_series = is_equal("printed") | is_equal("_unique") | is_equal("vessel") | is_equal("date")
    pairs = pairs.filter(is_equal("unique_id").fill_null(same_scope & is_same_series))
    pairs = pairs.select(
        ~same_year,
        *(pl.Expr.ne_missing(*get_pair(name)) for name in ("number", "agency")),
        days_apart.alias("days_apart"),
        *(pl.Expr.ne_missing(*get_pair(name)) for name in ("vessel", TOTAL)),
        *(COPY, TICKET),
    )
    is_contested = pl.col(COPY).is_duplicated() | pl.col(TICKET).is_duplicated()
    matches = [pairs.filter(~is_contested)[COPY, TICKET]]
    pairs = pairs.filter(is_contested).sort(pairs.columns)[COPY, TICKET]
    while len(pairs):
        matches.append(pairs.filter(pl.col(COPY).is_first_distinct(), pl.col(TICKET).is_first_distinct()))
        pairs = pairs.filter(~pl.col(name).is_in(matches[-1][name].implode()) for name in (COPY, TICKET))
    return pl.concat(matches)

"""The encoding of `Ticket.catch`: `species=kg;species=kg`, sorted by species key."""

import polars as pl


def encode_catches(lines: pl.DataFrame, ticket_count: int) -> pl.Series:
    """Return one string per ticket from `lines` with `row`, `species` and `kg`, whatever their order."""
    texts = lines.sort("row", "species").group_by("row").agg(pl.format("{}={}", "species", "kg").str.join(";"))
    return pl.repeat("", ticket_count, eager=True).scatter(texts["row"], texts["species"]).alias("catch")


def decode_catches(tickets: pl.DataFrame, key: str = "id") -> pl.DataFrame:
    """Return one row per ticket and species, with the ticket's `key` column, `species` and `kg`."""
    lines = tickets.filter(pl.col("catch") != "").select(key, pl.col("catch").str.split(";")).explode("catch")
    fields = pl.col("catch").str.split_exact("=", 1).struct
    return lines.select(key, species=fields[0].cast(pl.Categorical), kg=fields[1].cast(pl.Float64))

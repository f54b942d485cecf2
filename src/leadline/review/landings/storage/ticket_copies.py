"""The encoding of `Import.content`: one Parquet row for each ticket copy of an import."""

import io

import polars as pl

from leadline.landings.services import TicketBatch, normalise_vessel_ids
from leadline.review.bulk_sql import remove_nul_characters
from leadline.review.landings.storage.catch_encoding import encode_catches

_TEXT_COLUMNS = (
    *("number", "printed_number", "agency", "given_vessel", "dealer", "port", "fleet", "label", "catch", "set_aside"),
    *("number_key", "printed_key", "vessel_key", "other_group"),
)
COPY_SCHEMA = pl.Schema(  # stored; a baseline import lacks some of the columns
    {
        **dict.fromkeys(_TEXT_COLUMNS, pl.String),
        **dict.fromkeys(("number_is_unique", "is_current", "is_first", "is_last"), pl.Boolean),
        **dict.fromkeys(("revenue", "total_kg", "gear_kg", "group_kg", "other_group_kg", "version"), pl.Float64),
        **{"date": pl.Date, "revised": pl.Int64, "source_row": pl.UInt32},
    }
)
CONTENT_COLUMNS = [name for name in COPY_SCHEMA if name not in ("source_row", "is_first", "is_last")]


def to_stored_copies(batch: TicketBatch) -> pl.DataFrame:
    copies = batch.tickets.with_columns(
        pl.col("given_vessel", "agency", "fleet", "dealer", "port").str.to_uppercase(),
        encode_catches(batch.catch, len(batch.tickets)),
    )
    return add_lookup_keys(remove_nul_characters(copies)).select(*COPY_SCHEMA).cast(COPY_SCHEMA)


def add_lookup_keys(tickets: pl.DataFrame) -> pl.DataFrame:
    """The lookup keys are not computed in SQL, as the two databases upper-case letters such as ñ differently."""
    has_vessel = pl.col("given_vessel").is_not_null()  # an id such as 000 normalises to null, but has a day total
    return tickets.with_columns(
        number_key=pl.col("number").str.to_uppercase(),
        printed_key=pl.col("printed_number").str.to_uppercase(),
        vessel_key=pl.when(has_vessel).then(normalise_vessel_ids(tickets["given_vessel"]).fill_null("")),
    )


def encode_copies(copies: pl.DataFrame) -> bytes:
    copies.write_parquet(content := io.BytesIO(), compression_level=1, statistics=False)
    return content.getvalue()


def scan_copies(content: bytes) -> pl.LazyFrame:
    return pl.scan_parquet(content).match_to_schema(COPY_SCHEMA, missing_columns="insert")

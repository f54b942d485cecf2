"""Computing the cells of a release from its flagged tickets."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from leadline.core.suppression import satisfies_rule_of_three, suppress_small_cells
from leadline.landings.services import FINDINGS, normalise_vessel_ids
from leadline.review.landings.models.reviews import OUTCOMES

CellRow = Sequence[str | int | None]
CELL_SCHEMA = pl.Schema({"table": pl.String, "row": pl.String, "Flags": pl.Int64})
CELL_SCHEMA.update({"Landed, kg": pl.Int64(), "Revenue": pl.Int64()})
_GROUP_LABELS = {  # in order of precedence when cells conflict
    "By finding": pl.col("finding").cast(pl.String).replace(FINDINGS),
    "By review": pl.col("outcome").cast(pl.String).replace(OUTCOMES).fill_null("Not closed"),
    "By port": pl.col("port").cast(pl.String),
    "By month": pl.col("date").dt.strftime("%Y-%m"),
}
TABLE_TITLES = ("Total", *_GROUP_LABELS)
_VALUE_COLUMNS = {"Landed, kg": "total_kg", "Revenue": "revenue"}
_ENTITY_COLUMNS = ("vessel", "dealer")
_PLACEHOLDER_IDS = ("UNKNOWN", "UNK", "MISSING", "NONE", "NULL", "NA")  # normalised; each may be any vessel or dealer
_POOLED_LABEL = "All others"


def select_release_columns(flags: pl.DataFrame, linked_ids: Sequence[Sequence[str]]) -> pl.DataFrame:
    """Return the input of `compute_cells`, sorted by ticket `id`, with one key for each vessel and each dealer.

    Each item of `linked_ids` lists ids of one vessel. Links are transitive and ignore dates: merging two vessels
    can only pool more cells, whereas counting one vessel twice would break the rule of three.
    """
    flags = flags.sort("id").cast(dict.fromkeys(_ENTITY_COLUMNS, pl.String))
    vessels = DisjointSet(vessel_id for ids in linked_ids for vessel_id in ids)
    for ids in linked_ids:
        for first, second in pairwise(vessel_id for vessel_id in ids if vessel_id not in _PLACEHOLDER_IDS):
            vessels.merge(first, second)
    placeholders = dict.fromkeys(_PLACEHOLDER_IDS)
    return flags.select(
        "id",
        pl.col("vessel").replace({vessel_id: vessels[vessel_id] for vessel_id in vessels} | placeholders),
        normalise_vessel_ids(flags["dealer"]).replace(placeholders).alias("dealer"),
        *(pl.col(column).alias(name) for name, column in _VALUE_COLUMNS.items()),
        **_GROUP_LABELS,
    )


def compute_cells(flags: pl.DataFrame) -> list[CellRow]:
    """Return the rows of `CELL_SCHEMA` that can be published; none if there are too few vessels or dealers.

    A measure that is blank on any ticket is null in every cell. Nulls in only that ticket's cells would reveal its
    finding, review, port and month. A table with no group of its own is omitted.
    """
    if not satisfies_rule_of_three(flags, _ENTITY_COLUMNS):
        return []
    measures = [
        name
        for name in _VALUE_COLUMNS
        if not flags[name].has_nulls() and satisfies_rule_of_three(flags.filter(pl.col(name) != 0), _ENTITY_COLUMNS)
    ]
    labels = suppress_small_cells(
        flags, group_columns=list(_GROUP_LABELS), entity_columns=_ENTITY_COLUMNS, value_columns=measures
    )
    flags = flags.with_columns(*labels, Total=pl.lit("All flags"))
    sums = [pl.col(name).sum().round() if name in measures else pl.lit(None).alias(name) for name in _VALUE_COLUMNS]
    cells = list[CellRow]()
    for title in TABLE_TITLES:
        if flags[title].count():
            table = flags.group_by(row=title).agg(pl.len().alias("Flags"), *sums).sort("row", nulls_last=True)
            table = table.with_columns(pl.col("row").fill_null(_POOLED_LABEL), table=pl.lit(title))
            cells += table.select(CELL_SCHEMA.names()).cast(CELL_SCHEMA).rows()
    return cells


def split_tables(cells: Sequence[CellRow]) -> dict[str, pl.DataFrame]:
    """Return the tables of `cells` by title. The first column of each has the row labels."""
    tables = pl.DataFrame(cells, CELL_SCHEMA, orient="row").partition_by("table", include_key=False, as_dict=True)
    return {title: table.rename({"row": title.removeprefix("By ").capitalize()}) for (title,), table in tables.items()}

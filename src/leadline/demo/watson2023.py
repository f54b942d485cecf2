"""The published tables of Watson et al. (2023), rearranged as prepared tables."""

from pathlib import Path

import polars as pl

from leadline.core.tables import write_table

_DISTANCE_COLUMN = "Distance 202m Depth"


def write_prepared_tables(directory: Path) -> None:
    """Join the variables to their labels, as `train.csv` and `test.csv`. The values stay scaled.

    The authors withheld the ports, so each distinct distance to deep water identifies one port.
    """
    tables = {}
    for split in ("train", "test"):
        x, y = (pl.read_csv(directory / "published" / f"{kind}_{split}.csv", infer_schema_length=None) for kind in "xy")
        labels = y.select(ticket=pl.nth(0), label=pl.nth(1).replace_strict({0: "state", 1: "federal"}))
        tables[split] = labels.join(x.rename({x.columns[0]: "ticket"}), on="ticket", maintain_order="left")
    distances = pl.concat(table[_DISTANCE_COLUMN] for table in tables.values()).unique().sort()
    ports = {distance: f"P{number:02}" for number, distance in enumerate(distances, 1)}
    for split, table in tables.items():
        write_table(
            table.insert_column(2, table[_DISTANCE_COLUMN].replace_strict(ports).alias("port")),
            directory / f"{split}.csv",
        )

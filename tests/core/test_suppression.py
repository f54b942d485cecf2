import random

import polars as pl
import pytest
from disclosure import Term, find_disclosed_terms

from leadline.core.suppression import suppress_small_cells

GROUP_COLUMNS = ["finding", "port", "month"]


def suppress_frame(frame):
    options = {"group_columns": GROUP_COLUMNS, "entity_columns": ["vessel", "dealer"], "value_columns": ["kg"]}
    return suppress_small_cells(frame, **options)


def generate_frame(seed):
    """Return rows whose labels are correlated, so that cells of different tables often differ by a few rows."""
    generator, rows = random.Random(seed), []
    for _ in range(generator.randint(20, 50)):
        label = generator.choice("ABC")
        row = {
            name: label if generator.random() < 0.85 else generator.choice([*"ABCD", None]) for name in GROUP_COLUMNS
        }
        entities = {name: generator.choice([*range(count), None]) for name, count in {"vessel": 8, "dealer": 6}.items()}
        rows.append(row | entities | {"kg": generator.randrange(8)})
    return pl.DataFrame(rows)


def has_disclosure(frame, labels):
    groups = [
        group for name in GROUP_COLUMNS for _, group in frame.with_row_index().with_columns(labels).group_by(name)
    ]
    return any(
        find_disclosed_terms(
            [map(Term._make, group.select("index", "vessel", "dealer", value).rows()) for group in groups]
        )
        for value in (pl.lit(1), pl.col("kg"))
    )


def test_suppress_small_cells_random_frames_pools_all_disclosing_groups_and_no_others():
    pooled_count = 0
    for seed in range(25):
        labels = suppress_frame(frame := generate_frame(seed))
        assert not has_disclosure(frame, labels), seed
        for name in GROUP_COLUMNS:
            assert (labels[name] == frame[name]).all(), seed
            for label in set(frame[name].drop_nulls()) - set(labels[name]):
                restored = pl.when(frame[name] == label).then(frame[name]).otherwise(name)
                assert has_disclosure(frame, labels.with_columns(restored)), (seed, name, label)
                pooled_count += 1
    assert pooled_count > 25


def test_suppress_small_cells_reversed_rows_gives_same_labels():
    for frame in map(generate_frame, range(5)):
        assert suppress_frame(frame.reverse()).reverse().equals(suppress_frame(frame))


def test_suppress_small_cells_one_row_difference_in_large_frame_is_pooled():
    index = pl.int_range(200_000)
    finding = (index % 2).cast(pl.String)
    port = pl.when(index == 0).then(pl.lit("1")).otherwise(finding)
    month = (index % 7).cast(pl.String)
    frame = pl.select(finding=finding, port=port, month=month, vessel=index % 20_001, dealer=index % 101, kg=index + 1)
    assert suppress_frame(frame).null_count().row(0) == (0, len(frame), 0)


@pytest.mark.parametrize("column", ["vessel", "dealer", "kg"])
def test_suppress_small_cells_total_of_two_entities_raises(column):
    values = {name: ["A"] * 3 for name in GROUP_COLUMNS} | dict.fromkeys(["vessel", "dealer", "kg"], (1, 2, 3))
    with pytest.raises(ValueError, match="fewer than 3"):
        suppress_frame(pl.DataFrame(values | {column: [0, 1, 1]}))

import random

import polars as pl
import pytest

from leadline import InputError
from leadline.core.options import ReadOptions
from leadline.core.tables import Column, Schema, read_table

SCHEMA = Schema("rows", (Column("weight", "number"), Column("price", "number")))


def generate_weights(seed):
    rng = random.Random(seed)
    return [rng.randint(1, 999) if rng.random() < 0.8 else rng.randint(1000, 20_000) for _ in range(100)]


def read_weights(write_file, texts, separator=",", price="3", **options):
    text = "\n".join([f"weight{separator}price", *(f"{text}{separator}{price}" for text in texts)])
    return read_table(write_file(text), SCHEMA, ReadOptions(**options)).frame["weight"].to_list()


@pytest.mark.parametrize("separator", [",", "\t", "|", ";"])
@pytest.mark.parametrize("texts", [["640", "3.105"], ["1500", "12.250", "7"], ["7"] * 500 + ["1.000"]])
def test_parse_numbers_points_among_whole_numbers_require_option(write_file, separator, texts):
    with pytest.raises(InputError, match=r"column 'weight'.*--decimal"):
        read_weights(write_file, texts, separator)
    assert read_weights(write_file, texts, separator, decimal="comma") == [int(x.replace(".", "")) for x in texts]
    assert read_weights(write_file, texts, separator, decimal="point") == list(map(float, texts))


@pytest.mark.parametrize("seed", range(5))
def test_parse_numbers_thousands_points_are_never_read_as_decimals(write_file, seed):
    weights = generate_weights(seed)
    texts = [f"{weight:,}".replace(",", ".") for weight in weights]
    assert read_weights(write_file, texts, "\t", price="3,25") == weights
    with pytest.raises(InputError, match="thousands separator"):
        read_weights(write_file, texts, price="3.25")
    with pytest.raises(InputError, match="thousands separator"):
        read_table(pl.DataFrame({"weight": list(map(float, texts))}), SCHEMA)


@pytest.mark.parametrize(
    ("texts", "price"),
    [
        (["640", "3.105", "0.907"], "3"),
        (["640", "3.105", "2.5"], "3"),
        (["640", "3.105"], "3.25"),
        (["45.359", "90.718", "0"], "3"),
        ([f"{weight * 0.45359237:.3f}" for weight in generate_weights(0)], "3"),
    ],
)
def test_parse_numbers_three_decimals_are_accepted(write_file, texts, price):
    assert read_weights(write_file, texts, price=price) == list(map(float, texts))


def test_parse_numbers_option_applies_only_to_ambiguous_columns(write_file):
    assert read_weights(write_file, ["46.2", "7"], decimal="comma") == [46.2, 7]
    with pytest.raises(InputError, match="'1,23' is not a number with a decimal point"):
        read_weights(write_file, ["1,234", "1,23"], ";", decimal="point")

"""Hypothesis strategies for identifier-like text."""

import polars as pl
from damage import FUZZ_ROUND_COUNT
from hypothesis import settings
from hypothesis import strategies as st

_TOKENS = ["IMO ", "9074729", "412440001", "0", ".0", " ", "-", "NO", "F/V ", "II", "NA", "St ", "trawl", "\u0663"]
TEXT = st.lists(st.sampled_from(_TOKENS) | st.text(max_size=3) | st.integers().map(str), max_size=4).map("".join)
TEXTS = st.lists(TEXT | st.none(), max_size=30).map(lambda texts: pl.Series("text", texts, pl.String))
fuzz_settings = settings(max_examples=25 * FUZZ_ROUND_COUNT, deadline=None, derandomize=True)

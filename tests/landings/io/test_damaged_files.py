"""A damaged recipe or manifest either gives valid scores or raises a `LeadlineError`."""

import json
import shutil
from pathlib import Path

import polars as pl
from damage import FUZZ_ROUND_COUNT, mutate_document

from leadline import LeadlineError, landings
from leadline.landings.io.prepared_table import get_recipe_path

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "format_1"  # it has no manifest checksum, so each value is validated


def score_document(path, document, score):
    """Write `document` to `path`, and return the table of `score()`, or None if the document is rejected."""
    path.write_text(json.dumps(document))
    try:
        table = score().table
    except LeadlineError:
        return None
    assert table["p_federal"].is_between(0, 1).all()
    assert (table["p_federal"] >= table["threshold"]).filter(table["likely_federal"]).all()
    return table


def count_rejected_copies(path, score, copy_count, unread_key, required_key):
    """Return how many of `copy_count` damaged copies of the JSON file at `path` are rejected.

    The original must be accepted, as must any change to `unread_key`. A null `required_key` must be rejected.
    """
    document = json.loads(path.read_text())
    expected = score_document(path, document, score)
    assert expected is not None
    for seed in range(5):
        assert score_document(path, document | mutate_document({unread_key: "x"}, seed), score).equals(expected)
    assert score_document(path, document | {required_key: None}, score) is None
    return sum(score_document(path, mutate_document(document, seed), score) is None for seed in range(copy_count))


def test_score_damaged_manifest_is_valid_or_rejected(tmp_path):
    model, lines = (
        shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "model"),
        pl.read_csv(FORMAT_1_DIRECTORY / "simulated_lines.csv"),
    )
    keys = {"unread_key": "leadline_version", "required_key": "model"}
    rejected_count = count_rejected_copies(
        model / "model.json", lambda: landings.score(model, lines), 200 * FUZZ_ROUND_COUNT, **keys
    )
    assert 80 * FUZZ_ROUND_COUNT < rejected_count < 180 * FUZZ_ROUND_COUNT


def test_score_damaged_recipe_is_valid_or_rejected(fishery, tmp_path):
    path, model = tmp_path / "prepared.csv", landings.load_model(fishery / "model")
    lines = pl.read_csv(fishery / "new_tickets.csv").head(200)
    landings.prepare(lines, out=path, ports=fishery / "ports.csv", isobath=fishery / "contours.gpkg")
    keys = {"unread_key": "comment", "required_key": "fishery"}
    rejected_count = count_rejected_copies(
        get_recipe_path(path), lambda: landings.score(model, path), 100 * FUZZ_ROUND_COUNT, **keys
    )
    assert 40 * FUZZ_ROUND_COUNT < rejected_count < 90 * FUZZ_ROUND_COUNT

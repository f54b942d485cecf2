import json

import pandas as pd
import pytest
from damage import FUZZ_ROUND_COUNT, mutate_document

from leadline import InputError
from leadline.fleets.domain.definitions import describe_differences
from leadline.fleets.io.definitions_file import get_definitions_path, read_definitions


def is_valid_content(content):
    """An independent statement of the file format."""
    variables = content.get("variables") if isinstance(content, dict) and content.get("format_version") == 1 else None
    return isinstance(variables, dict) and all(
        isinstance(definition, dict)
        and all(isinstance(definition.get(key), str) for key in ("source", "method", "basis"))
        for definition in variables.values()
    )


def test_read_definitions_damaged_file_is_accepted_only_if_valid(write):
    table, accepted_count = write("mmsi\n1"), 0
    original = {"format_version": 1, "variables": {"hours": {"source": "a", "method": "b", "basis": "c"}}}
    for seed in range(100 * FUZZ_ROUND_COUNT):
        content = mutate_document(original, seed)
        get_definitions_path(table).write_text(json.dumps(content))
        if is_valid_content(content):
            definitions = read_definitions(table)
            assert definitions == content["variables"]
            assert len(describe_differences({}, definitions, ["hours"])) == len(definitions)
            accepted_count += 1
        else:
            with pytest.raises(InputError, match="damaged"):
                read_definitions(table)
    assert 0 < accepted_count < 50 * FUZZ_ROUND_COUNT


def test_read_definitions_frame_with_definitions_column_has_none():
    assert read_definitions(pd.DataFrame({"definitions": [1]})) == {}

import json
from datetime import date
from pathlib import Path

import polars as pl
from damage import FUZZ_ROUND_COUNT, mutate_document

from leadline import InputError, SettingError, fleets
from leadline.fleets.io import plan_record

STORED_RECORD_PATH = Path(__file__).parents[1] / "plan.record.json"


def test_plan_damaged_record_is_rejected_unless_draw_is_reproduced(tmp_path):
    record, path, accepted_seeds = json.loads(STORED_RECORD_PATH.read_text()), tmp_path / "record.json", []
    ratings = pl.DataFrame({"flag": "XAA", "gear": "trawlers", "high_risk_share": 0.5})
    arrival = pl.DataFrame({"mmsi": "1", "port": "Suva", "date": date(2025, 1, 9), "flag": "XAA"})
    for seed in range(60 * FUZZ_ROUND_COUNT):
        path.write_text(content := json.dumps(mutate_document(record, seed)))
        try:
            assert fleets.plan(ratings, arrival, inspections=5, record=path).table["inspect"].sum() <= 5
            accepted_seeds.append(seed)
        except (InputError, SettingError):
            assert path.read_text() == content
    # Release 0.1.0 accepts these seeds, whose damage changes no stored draw.
    assert [seed for seed in accepted_seeds if seed < 60] == [39]


def test_write_plan_record_stored_record_keeps_keys_and_values(tmp_path):
    plan_record.write_plan_record(plan_record.read_plan_record(STORED_RECORD_PATH), tmp_path / "record.json")
    assert json.loads((tmp_path / "record.json").read_text()) == json.loads(STORED_RECORD_PATH.read_text())

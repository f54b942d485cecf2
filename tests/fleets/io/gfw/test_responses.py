import json

import pytest

from leadline.fleets.io.gfw import responses


def test_parse_responses_official_samples_give_expected_values(data):
    def load_sample(name):
        return json.loads((data / "fleets" / "gfw" / f"{name}_item.json").read_text(encoding="utf-8"))

    records, gears = responses.parse_identities([load_sample("vessel")])
    assert records["flag"].to_list() == ["RUS", "PLW", "CYP", "KNA", "PAN"]
    assert (set(records["length_m"]), set(gears["gear"])) == ({126.8}, {"carrier"})
    events = {
        kind: responses.parse_events([load_sample("event")], kind).row(0, named=True)
        for kind in responses.FIELDS_BY_EVENT_KIND
    }
    assert (events["port-visits"]["port"], events["port-visits"]["country"]) == ("VANCOUVER", "CAN")
    assert (events["encounters"]["other_mmsi"], events["fishing"]["zones"]) == ("888111223", "5696")
    assert (events["gaps"]["end"], events["gaps"]["start_shore_km"]) == (None, 14)
    effort = responses.parse_effort({"entries": [{"effort:v3.0": [load_sample("fourwings_report")]}]})
    assert (str(effort["date"][0]), effort["hours"][0]) == ("2022-01-13", pytest.approx(0.99555, abs=1e-4))

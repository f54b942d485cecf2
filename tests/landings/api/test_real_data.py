"""Default settings on real tickets. `python -m benchmarks` repeats the first test over seeds and splits."""

import pytest
from sklearn.metrics import roc_auc_score

from leadline import ModelError, landings


def test_train_published_split_meets_accuracy_targets(data, fishery, tmp_path):
    directory = data / "landings" / "watson2023"
    model = landings.train(directory / "train.csv").model
    scored = landings.score(model, directory / "test.csv").table
    is_federal = scored["label"] == "federal"
    assert ((scored["p_federal"] >= 0.5) == is_federal).mean() >= 0.965
    assert roc_auc_score(is_federal, scored["p_federal"]) >= 0.992
    assert scored["likely_federal"].filter(is_federal).mean() >= 0.85
    assert scored["likely_federal"].filter(~is_federal).sum() <= 8

    landings.prepare(fishery / "new_tickets.csv", out=tmp_path / "kilograms.csv")
    with pytest.raises(ModelError, match="scaled values"):
        landings.score(model, tmp_path / "kilograms.csv")


def test_train_gulf_of_alaska_meets_auc_target(data):
    directory = data / "landings" / "gulf_of_alaska"
    result = landings.train(
        directory / "tickets.csv", hauls=directory / "hauls.csv", state_waters=directory / "state_waters.geojson"
    )
    assert result.summary["tickets"] == {"federal": 8846, "state": 1965}
    assert len(result.set_aside) == 137
    assert result.summary["years_held_out"]["auc"]["value"] >= 0.89


def test_group_published_tickets_agrees_with_zones(data):
    table = landings.group(data / "landings" / "watson2023" / "wide.csv").table
    agreement = ((table["group"] == 1) == (table["label"] == "federal")).mean()
    assert max(agreement, 1 - agreement) > 0.9

import json


def test_train_studies_reports_each_variant_size_and_repeat(model_directory):
    studies = json.loads((model_directory / "metrics.json").read_text())["studies"]
    errors = {row["variant"]: row["mae"] for row in studies["measurements"]}
    assert {"without latitude", "spectra only", "with sex", "with month", "with day"} < set(errors)
    assert errors["measurements only"] > errors["as trained"]
    assert [(row["draw"], row["fish"]) for row in studies["training_fish"]] == [
        (draw, size) for draw in ("random", "by age") for size in (25, 50, 88)
    ]
    assert [row["repeats"] for row in studies["repeats"]] == [1, 2, 3, 5]

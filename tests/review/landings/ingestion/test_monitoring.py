import polars as pl
from review.helpers import NEARSHORE_SPECIES, sqlite_only

from leadline import review


def test_assess_model_health_lower_accuracy_and_shifted_mix_warn(clients, run_job, ticket_lines, fishery, inbox):
    hauls = fishery / "new_hauls.csv"
    health = run_job(hauls=hauls).health
    assert health["observed"]["accuracy"]["value"] > 0.9 and not health["warnings"]
    shifted_lines = ticket_lines.filter(pl.col("LANDING_DATE") > "2024-06").with_columns(**NEARSHORE_SPECIES)
    shifted_lines.write_csv(inbox / "shifted.csv")
    assert "Accuracy has fallen" in str(run_job(hauls=hauls))
    assert "Accuracy has fallen" in clients["viewer"].get("/overview").text
    is_recent = pl.col("LANDING_DATE") > "2024-11-25"
    pl.concat([ticket_lines.filter(~is_recent), shifted_lines.filter(is_recent)]).write_csv(inbox / "shifted.csv")
    run_job()
    assert "catch mix has shifted against earlier tickets: black rockfish" in clients["viewer"].get("/overview").text


@sqlite_only
def test_assess_model_health_novel_catches_warn(run_job, ticket_lines, inbox):
    recent_lines = ticket_lines.filter(pl.col("LANDING_DATE") > "2024-11-25")
    recent_lines.with_columns(pl.col("LANDED_WEIGHT_LBS").cast(float) * 1000).write_csv(inbox / "heavy.csv")
    assert "of recent catches are unlike any observed one" in str(run_job())


def test_assess_model_health_training_tickets_are_not_evaluated(fishery, tmp_path):
    options = {name: fishery / f"{name}.gpkg" for name in ("state_waters", "federal_waters")}
    options |= {"tickets": fishery / "observed_tickets.csv", "hauls": fishery / "hauls.csv"}
    assert review.run(database=tmp_path / "a.db", model=fishery / "model", **options).health["observed"] is None

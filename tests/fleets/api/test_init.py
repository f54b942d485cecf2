from leadline import fleets
from leadline.fleets.io.cases import read_cases
from leadline.fleets.io.vessel_years import read_vessel_years
from leadline.fleets.options import TrainOptions


def test_init_templates_are_readable_by_their_commands(tmp_path, training_run):
    fleets.init(tmp_path)
    assert len(read_vessel_years(tmp_path / "vessel_years.csv", TrainOptions(), ()).frame.columns) == 13
    assert read_cases(tmp_path / "cases.csv", TrainOptions()).frame["reported"].to_list() == [2024]
    assert fleets.identity(tmp_path / "identity.csv").summary["hulls"] == 1
    result = fleets.ports(tmp_path / "visits.csv", ports=tmp_path / "ports.csv", psma=tmp_path / "psma.csv")
    assert result.table.select("lat", "psma").row(0) == (-20.15, "Party since 2016-06-05")
    ratings = fleets.score(training_run.trained.model, training_run.table).table
    assert fleets.ports(tmp_path / "visits.csv", fleets=ratings).summary["unrated"] == 0
    assert fleets.plan(ratings, tmp_path / "arrivals.csv", inspections=1).table["basis"][0] == "fleet"

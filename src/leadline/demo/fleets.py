"""The fleets workflow on simulated data, from AIS tracks to the port explorer."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import polars as pl

from leadline import fleets
from leadline.core.formatting import format_auc, format_percent
from leadline.core.progress import track_task
from leadline.core.tables import write_table
from leadline.fleets.simulation import vessels as simulate
from leadline.fleets.simulation.tracks import write_tracks

_VESSEL_COUNT, _YEAR = 400, 2023
# The dates on which the Agreement came into force for the simulated ports' states.
_TREATY_DATES = {
    **dict.fromkeys(("ESP", "MUS", "NOR", "URY", "ZAF"), date(2016, 6, 5)),
    **{"CPV": date(2016, 7, 23), "SEN": date(2017, 4, 22), "PER": date(2017, 10, 27), "FJI": date(2019, 3, 15)},
}


@dataclass(frozen=True, repr=False)
class FleetsDemo:
    folder: Path
    trained: fleets.Trained
    audited: fleets.Audited
    ports: fleets.Ports
    planned: fleets.Planned

    @property
    def reports(self) -> dict[str, Path]:
        directories = {
            "Port explorer": "ports",
            "Fleet risk model": "model",
            "Audit on later cases": "audit",
            "Vessel identities": "identity",
        }
        return {title: self.folder / name / "report.html" for title, name in directories.items()}

    def __repr__(self) -> str:
        audit, foreign_visits = self.audited.summary, self.ports.summary["foreign"]
        assert foreign_visits  # the simulated visits have flags
        top = foreign_visits["ports"]
        return "\n".join(
            [
                f"From simulated tracks of {self.trained.summary['hulls']:,} vessels, a model learned from "
                f"{self.trained.summary['cases']['hulls']} simulated cases.",
                f"On {audit['cases']['hulls']} later cases its AUC is {format_auc(audit['auc'], 2)}, and "
                f"within fleets {format_auc(audit['within_fleet_auc'], 2)}. In this simulation only the fleet "
                "matters.",
                f"Five ports take {format_percent(top['top5_share'], 0)} of the risk-weighted visits, and "
                f"{self.planned.summary['drawn']} of {len(self.planned.table)} arrivals are drawn for "
                "inspection.",
            ]
        )


def run_fleets_demo(output_directory: Path, seed: int) -> FleetsDemo:
    """Simulate fleets under `output_directory`/fleets, and run every command on them."""
    directory = output_directory / "fleets"
    with track_task("Simulating fleets"):
        _write_inputs(directory, seed)
    table, ratings, scores = (directory / f"{name}.csv" for name in ("vessel_years", "fleets", "vessel_scores"))
    ports_path, psma, identity, vessels = (
        directory / f"{name}.csv" for name in ("ports", "psma", "identity", "vessels")
    )
    positions, eez, events = (directory / name for name in ("positions", "eez.gpkg", "events"))
    fleets.features(positions, out=table, ports=ports_path, psma=psma, eez=eez, vessels=vessels, events=events, jobs=1)
    trained = fleets.train(table, cases=directory / "cases.csv", out=directory / "model", seed=seed)
    fleets.score(trained.model, table, out=ratings, vessel_scores=scores)
    audited = fleets.audit(
        scores, cases=directory / "later_cases.csv", model=directory / "model", out=directory / "audit"
    )
    fleets.identity(identity, out=directory / "identity")
    ports = fleets.ports(
        events / "port_visits.csv", fleets=ratings, out=directory / "ports", ports=ports_path, psma=psma
    )
    for name in ("plan.csv", "plan.csv.record.json"):  # a previous demo's draw must not be continued
        (directory / name).unlink(missing_ok=True)
    planned = fleets.plan(
        ratings, directory / "arrivals.csv", inspections=30, out=directory / "plan.csv", seed=seed, identity=identity
    )
    return FleetsDemo(directory, trained, audited, ports, planned)


def _write_inputs(directory: Path, seed: int) -> None:
    vessels = simulate.simulate_vessels(_VESSEL_COUNT, seed)
    write_tracks(directory, vessels.drop("risk"), start=datetime(_YEAR, 9, 1), days=110, minutes=60, seed=seed)
    identities = simulate.simulate_identities(vessels, date(_YEAR + 1, 3, 1))
    # Arrivals postdate the group's reflagging, so they use its new MMSIs and flag.
    latest = identities.sort("first_seen").unique("imo", keep="last").sort("imo")
    arriving = vessels.with_columns(latest.select("mmsi", "flag"))
    tables = {
        "cases": simulate.simulate_cases(vessels, 24, _YEAR + 1, seed),
        "later_cases": simulate.simulate_cases(vessels, 30, _YEAR + 2, seed),
        "identity": identities,
        "arrivals": simulate.simulate_arrivals(arriving, 200, date(_YEAR + 2, 1, 1), 60, seed),
        "psma": pl.DataFrame({"country": list(_TREATY_DATES), "in_force": list(_TREATY_DATES.values())}),
    }
    for name, frame in tables.items():
        write_table(frame, directory / f"{name}.csv")

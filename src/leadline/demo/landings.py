"""The landings demo: a model, a scored year, and the investigators' app filled with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from leadline import landings, review
from leadline.core.io.atomic import stage_directory
from leadline.core.progress import track_task
from leadline.core.tables import write_table
from leadline.landings.messages import format_findings
from leadline.landings.simulation.files import write_fishery

_BOUNDARY_FILES = {"state_waters": "state_waters.gpkg"}
_TRAINING_FILES = {
    **{"hauls": "hauls.csv", "ports": "ports.csv"},
    **{"federal_waters": "federal_waters.gpkg", "isobath": "contours.gpkg"},
}
_COMPLIANCE_FILES = {name: f"{name}.csv" for name in ("permits", "vms", "vessels", "exemptions")}
_JOB_FILES = {"model": "model", "hauls": "new_hauls.csv"}


@dataclass(frozen=True, repr=False)
class LandingsDemo:
    folder: Path
    database: Path
    trained: landings.Trained
    scored: landings.Scored
    checked: pl.DataFrame  # the scored tickets, with the simulation's `zone`, `violation`, `case` and `planted`

    @property
    def reports(self) -> dict[str, Path]:
        return {"The landings model": self.folder / "model" / "report.html"}

    def __repr__(self) -> str:
        flagged, planted = self.checked.filter("flagged"), self.checked.filter("violation")
        summary = self.scored.summary
        return "\n".join(
            [
                f"Of {summary['tickets']:,} tickets, {summary['likely_federal']:,} are likely federal.",
                *format_findings(summary),
                f"The simulation knows the truth: {(flagged['zone'] == 'state').sum()} flags are false, and "
                f"{planted['flagged'].sum()} of the {len(planted)} planted violations are flagged.",
            ]
        )


def format_config_lines(seed: int) -> list[str]:
    """Return the `leadline.toml` lines with which the commands reproduce this demo."""

    def format_paths(files: dict[str, str]) -> list[str]:
        return [f"{option} = 'landings/{name}'" for option, name in files.items()]

    return [
        *format_paths({"database": _get_database_name(seed)}),
        *("", "[landings]", *format_paths(_BOUNDARY_FILES | _TRAINING_FILES | _COMPLIANCE_FILES)),
        *("", "[landings.run]", *format_paths(_JOB_FILES), "tickets = ['landings/new_tickets.csv', 'landings/inbox']"),
    ]


def run_landings_demo(output_directory: Path, seed: int) -> LandingsDemo:
    directory = output_directory / "landings"
    with stage_directory(directory) as staging_directory, track_task("Simulating a fishery"):
        write_fishery(staging_directory, seed)

    def resolve_paths(files: dict[str, str]) -> dict[str, Any]:
        return {option: directory / name for option, name in files.items()}

    trained = landings.train(
        directory / "observed_tickets.csv",
        out=directory / "model",
        seed=seed,
        **resolve_paths(_BOUNDARY_FILES | _TRAINING_FILES),
    )
    new_tickets_path = directory / "new_tickets.csv"
    scored = landings.score(
        directory / "model",
        new_tickets_path,
        out=directory / "scored.csv",
        **resolve_paths(_BOUNDARY_FILES | _COMPLIANCE_FILES),
    )
    truth = pl.read_csv(directory / "truth.csv", schema_overrides={"ticket": pl.String})
    checked = scored.table.join(truth.select("ticket", "zone", "violation", "case", planted="finding"), on="ticket")

    # Dealers then correct the species on two flagged tickets, so the app has withdrawn flags to show.
    corrected = checked.filter("flagged").sort("date", "ticket")["ticket"].tail(2)
    lines = pl.read_csv(new_tickets_path, infer_schema=False).filter(
        pl.col("FISH_TICKET_ID").is_in(corrected.implode())
    )
    species = {"PACFIN_SPECIES_CODE": pl.lit("BLCK"), "PACFIN_SPECIES_COMMON_NAME": pl.lit("BLACK ROCKFISH")}
    write_table(lines.with_columns(**species), directory / "inbox" / "corrections.csv")
    job_options = resolve_paths(
        _BOUNDARY_FILES | _COMPLIANCE_FILES | _JOB_FILES | {"database": _get_database_name(seed)}
    )
    for tickets in (new_tickets_path, directory / "inbox"):
        review.run(tickets=tickets, federal_waters=directory / _TRAINING_FILES["federal_waters"], **job_options)
    return LandingsDemo(directory, job_options["database"], trained, scored, checked)


def _get_database_name(seed: int) -> str:
    """Each seed simulates a different fishery and has its own database, so no reviews are overwritten."""
    return f"review-{seed}.sqlite3" if seed else "review.sqlite3"

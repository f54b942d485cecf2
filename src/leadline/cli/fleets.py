"""The `leadline fleets` commands."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from leadline import fleets
from leadline.cli.execution import FLATTENED, run_command
from leadline.fleets.options import (
    AuditOptions,
    FeatureOptions,
    GroupOptions,
    PlanOptions,
    PortsOptions,
    PullOptions,
    ScoreOptions,
    TrainOptions,
)

app = App(name="fleets", help="Rate fleets and ports for forced-labour risk, and audit that rating.")

VesselYearsPath = Annotated[Path, Parameter(help="A table with a row for each vessel and year.")]


FeatureTablePath = Annotated[Path, Parameter(help="The table to write. Its definitions file is written beside it.")]


@app.command(name="features")
def build_features(
    positions: Annotated[list[Path], Parameter(help="Files of AIS positions, or directories of them, in any order.")],
    /,
    *,
    out: FeatureTablePath,
    options: Annotated[FeatureOptions, FLATTENED] = FeatureOptions(),
) -> None:
    """Turn raw AIS positions into one row for each vessel and year."""
    run_command(fleets.features, positions, out=out, **vars(options))


@app.command(name="pull")
def pull_features(
    *,
    years: Annotated[str, Parameter(help="A year, or a range such as 2019-2022.")],
    out: FeatureTablePath,
    options: Annotated[PullOptions, FLATTENED] = PullOptions(),
) -> None:
    """Build the same rows from Global Fishing Watch, for some vessels or a fleet.

    The token comes from the environment variable GFW_API_ACCESS_TOKEN.
    GFW_API_BASE_URL, if it is set, replaces the service's URL.
    """
    run_command(fleets.pull, years=years, out=out, **vars(options))


@app.command(name="train")
def train_model(
    table: VesselYearsPath,
    /,
    *,
    cases: Annotated[Path | None, Parameter(help="Reported cases, in addition to any that the table marks.")] = None,
    out: Annotated[Path, Parameter(help="The directory for the model and its report.html.")],
    options: Annotated[TrainOptions, FLATTENED] = TrainOptions(),
) -> None:
    """Train the risk model on reported cases, and audit it on held-out sources."""
    run_command(fleets.train, table, cases=cases, out=out, **vars(options))


@app.command(name="score")
def score_fleets(
    model: Annotated[Path, Parameter(help="A directory that train wrote.")],
    table: VesselYearsPath,
    /,
    *,
    out: Annotated[Path, Parameter(help="The table of fleets to write.")],
    options: Annotated[ScoreOptions, FLATTENED] = ScoreOptions(),
) -> None:
    """Rate each fleet by the share of its vessels that are high risk."""
    run_command(fleets.score, model, table, out=out, **vars(options))


@app.command(name="audit")
def audit_scores(
    scores: Annotated[Path, Parameter(help="Vessel scores, from Leadline or any other model.")],
    /,
    *,
    cases: Annotated[Path, Parameter(help="Cases that the scores were not trained on.")],
    out: Annotated[Path, Parameter(help="The directory for report.html and cases.csv.")],
    options: Annotated[AuditOptions, FLATTENED] = AuditOptions(),
) -> None:
    """Test vessel scores on new cases: can they rank fleets, and can they rank boats?"""
    run_command(fleets.audit, scores, cases=cases, out=out, **vars(options))


@app.command(name="identity")
def resolve_identities(
    records: Annotated[list[Path], Parameter(help="Identity records, or GFW's old-and-new pairs.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The directory for report.html and the tables.")],
    options: Annotated[GroupOptions, FLATTENED] = GroupOptions(),
) -> None:
    """Resolve records into hulls, and list their changes of name, flag and transponder."""
    run_command(fleets.identity, records, out=out, **vars(options))


@app.command(name="ports")
def rank_ports(
    visits: Annotated[Path, Parameter(help="Port visits, as counts or one per row; or McDonald's table.")],
    /,
    *,
    ratings: Annotated[
        Path | None,
        Parameter(name="--fleets", help="The fleet scores that score wrote. Without them, visits are only counted."),
    ] = None,
    out: Annotated[Path, Parameter(help="The directory for the explorer, report.html, and ports.csv.")],
    options: Annotated[PortsOptions, FLATTENED] = PortsOptions(),
) -> None:
    """Rank and map ports by the visits of high-risk fleets."""
    run_command(fleets.ports, visits, fleets=ratings, out=out, **vars(options))


@app.command(name="plan")
def plan_inspections(
    ratings: Annotated[Path, Parameter(name="FLEETS", help="The fleet scores that score wrote.")],
    arrivals: Annotated[Path, Parameter(help="The arrivals that have been notified so far.")],
    /,
    *,
    inspections: Annotated[
        int, Parameter(help="The inspection budget for the whole period, including those already drawn.")
    ],
    out: Annotated[Path, Parameter(help="The table to write. If it exists, new arrivals are added to it.")],
    options: Annotated[PlanOptions, FLATTENED] = PlanOptions(),
) -> None:
    """Share inspections among ports and fleets by risk, and draw the vessels at random."""
    run_command(fleets.plan, ratings, arrivals, inspections=inspections, out=out, **vars(options))

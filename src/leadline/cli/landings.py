"""The `leadline landings` commands."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from leadline import landings
from leadline.cli.execution import FLATTENED, run_command
from leadline.landings.options import GroupOptions, PrepareOptions, ScoreOptions, TrainOptions

app = App(name="landings", help="Find fish tickets that probably came from federal waters.")

Inputs = Annotated[list[Path], Parameter(help="Files of ticket lines, or prepared tables.")]


@app.command(name="prepare")
def prepare_tickets(
    tickets: Annotated[list[Path], Parameter(help="Files of ticket lines.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The table to write. Its recipe is written beside it.")],
    options: Annotated[PrepareOptions, FLATTENED] = PrepareOptions(),
) -> None:
    """Turn ticket lines into one row per ticket, labelled from observer hauls."""
    run_command(landings.prepare, tickets, out=out, **vars(options))


@app.command(name="train")
def train_model(
    inputs: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The directory for the model and its report.html.")],
    options: Annotated[TrainOptions, FLATTENED] = TrainOptions(),
) -> None:
    """Train and test the two models, and write a report."""
    run_command(landings.train, inputs, out=out, **vars(options))


@app.command(name="score")
def score_tickets(
    model: Annotated[Path, Parameter(help="A directory that train wrote.")],
    inputs: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The table to write.")],
    options: Annotated[ScoreOptions, FLATTENED] = ScoreOptions(),
) -> None:
    """Give each ticket its probabilities, two verdicts and a reason."""
    run_command(landings.score, model, inputs, out=out, **vars(options))


@app.command(name="group")
def group_tickets(
    inputs: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The directory for groups.csv and report.html.")],
    options: Annotated[GroupOptions, FLATTENED] = GroupOptions(),
) -> None:
    """Group tickets by their species, where there are no observers. Unvalidated; flags no one."""
    run_command(landings.group, inputs, out=out, **vars(options))

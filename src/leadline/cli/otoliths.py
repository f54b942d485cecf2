"""The `leadline otoliths` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from leadline import otoliths
from leadline.cli.execution import FLATTENED, run_command
from leadline.otoliths import options as api_options
from leadline.otoliths.options import ErrorOptions, PredictOptions, TableOptions

app = App(name="otoliths", help="Age fish from near-infrared scans of their otoliths.")

Inputs = Annotated[list[Path], Parameter(help="OPUS files, directories of them, or tables of spectra.")]
TablePath = Annotated[Path, Parameter(help="A table with a row for each fish.")]
ColumnNames = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


@dataclass(frozen=True, kw_only=True)
class TrainOptions(api_options.TrainOptions):
    __doc__ = api_options.TrainOptions.__doc__
    covariates: ColumnNames = ()


@dataclass(frozen=True, kw_only=True)
class AgreeOptions(api_options.AgreeOptions):
    __doc__ = api_options.AgreeOptions.__doc__
    readers: ColumnNames = ()


@app.command(name="read")
def read_scans(
    scans: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The table to write.")],
    options: Annotated[TableOptions, FLATTENED] = TableOptions(),
) -> None:
    """Turn scans and the lab's records into one table of spectra."""
    run_command(otoliths.read, scans, out=out, **vars(options))


@app.command(name="train")
def train_model(
    inputs: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The directory for the model and its report.html.")],
    options: Annotated[TrainOptions, FLATTENED] = TrainOptions(),
) -> None:
    """Train a model on aged fish, test it out of fold, and write a report."""
    run_command(otoliths.train, inputs, out=out, **vars(options))


@app.command(name="predict")
def predict_ages(
    model: Annotated[Path, Parameter(help="A directory that train wrote.")],
    inputs: Inputs,
    /,
    *,
    out: Annotated[Path, Parameter(help="The table to write.")],
    options: Annotated[PredictOptions, FLATTENED] = PredictOptions(),
) -> None:
    """Give each fish an age and an interval, and say which fish need a reader."""
    run_command(otoliths.predict, model, inputs, out=out, **vars(options))


@app.command(name="agree")
def measure_agreement(
    table: TablePath,
    /,
    *,
    reads: Annotated[ColumnNames, Parameter(help="Two or more columns of ages, by readers or a model.")],
    out: Annotated[Path, Parameter(help="The directory for metrics.json and report.html.")],
    options: Annotated[AgreeOptions, FLATTENED] = AgreeOptions(),
) -> None:
    """Measure how well reads of the same fish agree, and test them for bias."""
    run_command(otoliths.agree, table, reads=reads, out=out, **vars(options))


@app.command(name="error")
def estimate_ageing_error(
    table: TablePath,
    /,
    *,
    reads: Annotated[ColumnNames, Parameter(help="The column of unbiased reference ages, then the others.")],
    out: Annotated[Path, Parameter(help="The directory for the assessment's files and report.html.")],
    options: Annotated[ErrorOptions, FLATTENED] = ErrorOptions(),
) -> None:
    """Write the ageing error for Stock Synthesis, and the input for AgeingError."""
    run_command(otoliths.error, table, reads=reads, out=out, **vars(options))

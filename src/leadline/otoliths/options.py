"""The options of each otoliths command. These docstrings are the help text of the CLI and the Python API."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leadline.core.errors import SettingError
from leadline.core.options import ReadOptions, TableOption, WorkOptions, require_between, require_seed

WAVENUMBER_LIMITS = (2000, 16_000)
ModelName = Literal["auto", "gp", "pls", "fcnn"]
InputScaling = Literal["published", "standardised"]
PrecisionMode = Literal["auto", "shared", "separate", "exact-reference"]


@dataclass(frozen=True, kw_only=True)
class ScanOptions(ReadOptions):
    """Options for reading scans.

    Parameters
    ----------
    metadata
        Lab workbooks or survey tables, joined to the scans by file name or barcode. Can be repeated.
    references
        Scans of reference otoliths whose names do not contain SREF or MREF, or a directory of them.
    species
        The species of all fish. Overrides the species in file names and tables.
    max_crystallised
        The maximum crystallised percentage of an otolith that passes the quality rules.
    max_missing
        The maximum missing percentage of an otolith that passes the quality rules.
    set_aside
        An output table of the excluded and unmatched scans and records, with the reason for each.
    """

    metadata: tuple[TableOption, ...] = ()
    references: tuple[TableOption, ...] = ()
    species: str | None = None
    max_crystallised: float = 15
    max_missing: float = 10
    set_aside: Path | None = None

    def __post_init__(self) -> None:
        require_between(self, "max_crystallised", 0, 100)
        require_between(self, "max_missing", 0, 100)


@dataclass(frozen=True, kw_only=True)
class RangeOptions(ScanOptions):
    """Options for the spectral range.

    Parameters
    ----------
    wavenumbers
        The two limits of the spectral range to use, in waves per centimetre.
    """

    wavenumbers: tuple[int, int] = (8000, 3952)

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = sorted(self.wavenumbers)
        if low < WAVENUMBER_LIMITS[0] or high > WAVENUMBER_LIMITS[1] or high - low < 400:
            remedy = "Give two numbers from {} to {}, at least 400 apart".format(*WAVENUMBER_LIMITS)
            raise SettingError(f"--wavenumbers is {high} {low}", remedy)


@dataclass(frozen=True, kw_only=True)
class TableOptions(RangeOptions):
    """Options for the table of spectra.

    Parameters
    ----------
    keep
        Additional numeric columns to copy to the output table. Can be repeated.
    """

    keep: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TrainOptions(WorkOptions, RangeOptions):
    """Options for training.

    Parameters
    ----------
    model
        "auto" blends gp and pls by out-of-fold error. "fcnn" is the published network, and can take hours.
    with_fcnn
        Include the network in the "auto" blend.
    covariates
        The measurements to use, or "none". The default is otolith_weight, length, weight, depth, latitude and
        temperature, each if at least half the fish have it. Also accepts sex, month, day or any numeric column.
    spectra
        Use the spectra. --no-spectra trains on the measurements only.
    holdout
        The number of random fish to exclude from training, as an additional test set.
    studies
        Also evaluate the effect of each measurement, the training set size and the number of repeats.
    correct_bias
        Correct the bias in old fish, if that lowers the out-of-fold error.
    folds
        The number of cross-validation folds in each repeat.
    repeats
        The number of cross-validation repeats. The default is 20 with the network; otherwise from 5 for small
        samples to 1 for large ones.
    rounds
        The number of validation checkpoints of each network.
    epochs
        The number of epochs between checkpoints.
    fcnn_inputs
        The scaling of the network's inputs.
    seed
        The random seed. The same seed gives the same model on any number of cores.
    """

    model: ModelName = "auto"
    with_fcnn: bool = False
    covariates: tuple[str, ...] = ()
    spectra: bool = True
    holdout: int = 0
    studies: bool = False
    correct_bias: bool = True
    folds: int = 10
    repeats: int | None = None
    rounds: int = 8
    epochs: int = 500
    fcnn_inputs: InputScaling = "published"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "holdout", 0, 1_000_000)
        require_between(self, "folds", 2, 20)
        require_between(self, "repeats", 1, 100)
        require_between(self, "rounds", 1, 100)
        require_between(self, "epochs", 1, 10_000)
        require_seed(self)
        if self.with_fcnn and self.model != "auto":
            raise SettingError(f"--with-fcnn cannot be combined with --model {self.model}", "Use --model auto")

    @property
    def learners(self) -> tuple[str, ...]:
        if self.model != "auto":
            return (self.model,)
        return ("gp", "pls", "fcnn") if self.with_fcnn else ("gp", "pls")


@dataclass(frozen=True, kw_only=True)
class PredictOptions(ScanOptions):
    """Options for prediction, and for selecting the fish to send to a reader.

    Parameters
    ----------
    level
        The target coverage: the proportion of read ages that the intervals should contain.
    max_width
        The interval width, in years, above which a fish needs a reader. The default is the predicted age,
        limited to between 4 and 10 years.
    budget
        The number of fish to select for a reader, in order of expected error.
    check
        The size of the random check sample. With a budget, the default is a quarter of the budget and at
        least 20 fish, up to a quarter of the batch.
    ignore
        Measurements to treat as missing. Can be repeated.
    report
        The output directory for the report. By default, a report is written beside the table if there are
        reference scans or a read check sample.
    seed
        The random seed for the check sample.
    """

    level: float = 0.9
    max_width: float | None = None
    budget: int | None = None
    check: int | None = None
    ignore: tuple[str, ...] = ()
    report: Path | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "level", 0.5, 0.99)
        require_between(self, "max_width", 0, 1000)
        require_between(self, "budget", 0, 10_000_000)
        require_between(self, "check", 0, 10_000_000)
        require_seed(self)


@dataclass(frozen=True, kw_only=True)
class ReadsOptions(ReadOptions):
    """Options for selecting age reads.

    Parameters
    ----------
    where
        Keep only the rows with this value in a column, as in --where.SampleYear 2022.
    """

    where: dict[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class AgreeOptions(ReadsOptions):
    """Options for measuring agreement.

    Parameters
    ----------
    readers
        The columns that identify the reader of each read, in the order of --reads.
    target
        The target upper limit of the average percent error.
    """

    readers: tuple[str, ...] = ()
    target: float = 5

    def __post_init__(self) -> None:
        require_between(self, "target", 0, 100)


@dataclass(frozen=True, kw_only=True)
class ErrorOptions(ReadsOptions):
    """Options for estimating ageing error.

    Parameters
    ----------
    max_age
        The maximum age in the assessment's population. The default is the maximum read age.
    precision
        How disagreement is attributed to the columns. "auto" is separate if 30 fish have three reads; otherwise
        exact-reference if a later column contains predicted ages; otherwise shared.
    """

    max_age: int | None = None
    precision: PrecisionMode = "auto"

    def __post_init__(self) -> None:
        require_between(self, "max_age", 1, 300)

"""The types of the summaries. Their keys are those of `metrics.json`, and must not change."""

from typing import Literal, NotRequired, TypedDict

from leadline.core.ml.metrics import Interval, Proportion
from leadline.core.results import Summary


class Precision(TypedDict):
    """The statistics of the R package FSA. Agreement, APE and ACV are percentages."""

    n: int
    percent_agreement: float
    ape: float
    acv: float
    aad: float
    asd: float


class Comparison(Precision):
    """Adds the statistics of FishNIRS. `bias` is the mean of the other age minus the reference age."""

    sad: int
    mae: float
    rmse: float
    bias: float
    within_one: float
    correlation: float | None
    r_squared: float | None


class AgeBias(Interval):
    age: int
    n: int


class SymmetryTest(TypedDict):
    chi_squared: float
    df: int
    p: float | None


class Distribution(TypedDict):
    """The joint distribution of two reads. `cells` has rows of reference age, other age and count."""

    cells: list[list[int]]
    age_bias: list[AgeBias]


class Coverage(TypedDict):
    coverage: Proportion
    mean_width: float


class AgeBand(Coverage):
    ages: str
    n: int
    mae: float
    bias: float


class Scores(Comparison, Coverage):
    mae_interval: Interval
    bias_interval: Interval


class DetailedScores(Scores, Distribution):
    by_predicted_age: list[AgeBand]
    by_read_age: list[AgeBand]


class YearScores(Scores):
    year: int


class HeldOutYearScores(Scores):
    years: list[YearScores]


class Skill(Interval):
    guess_mae: float
    clear: bool


class MissingMeasurementError(TypedDict):
    hidden: list[str]
    mae: float


class VariantScores(Comparison):
    variant: str
    mae_change: Interval


class SampleSizeScores(Comparison):
    draw: str
    fish: int


class RepeatScores(Comparison):
    repeats: int


class Studies(TypedDict):
    learner: str
    folds: int
    measurements: list[VariantScores]
    training_fish: list[SampleSizeScores]
    repeats: list[RepeatScores]


class SpectraStatistics(TypedDict):
    """Example spectra. Each of `intervals` has the keys `high`, `low` and `chosen`."""

    ages: list[int]
    wavenumbers: list[float]
    absorbance: list[list[float]]
    derivative: list[list[float]]
    chosen_by_nets: bool
    intervals: list[dict[Literal["high", "low", "chosen"], float]]


class GrowthStatistics(TypedDict):
    """The allometric fit W = a L^b, each fitted curve at the lengths `at`, and a sample of the fish."""

    a: float
    b: float
    at: list[float]
    curves: dict[str, list[float]]
    rmse: dict[str, float]
    length_classes: list[float]
    length: list[float]
    weight: list[float]
    age: list[int]
    sex: list[str]
    units: dict[str, str | None]


class TrainSummary(Summary):
    model: str
    fish: int
    scans: int
    repeats: int
    folds: int
    wavenumbers: list[int] | None
    units: dict[str, str | None]
    species: str | None
    weights: dict[str, float]
    delta: float
    bias_corrected: bool
    level: float
    out_of_fold: DetailedScores
    skill: Skill
    skilful: bool
    models: dict[str, Comparison]
    missing_measurements: list[MissingMeasurementError]
    holdout: DetailedScores | None
    years_held_out: HeldOutYearScores | None
    studies: Studies | None
    ranges: dict[str, list[float]]
    spectra: SpectraStatistics | None
    growth: GrowthStatistics | None


class ReadSummary(Summary):
    scans: int
    fish: int
    aged: int
    references: int


class DriftDay(TypedDict):
    day: str
    scans: int
    shift: float
    distance: float
    baseline: bool
    drifting: bool


class DriftChart(TypedDict):
    instrument: str | None
    otoliths: int
    limits: dict[Literal["shift", "distance"], float] | None
    days: list[DriftDay]


class CheckCounts(TypedDict):
    of: Literal["batch", "check sample"]
    size: int
    read: int
    other_reads: int


class PendingCheck(CheckCounts):
    passed: None


class CompletedCheck(CheckCounts, DetailedScores):
    expected_mae: float
    problems: list[str]
    passed: bool


class PredictSummary(Summary):
    """`ages` has rows of predicted age, fish count, and count of fish that need a reader."""

    fish: int
    level: float
    needs_reader: int
    picked: int
    check_sample: int
    trained_on: int
    doubts: dict[str, int]
    missing_measurements: int
    expected_error: dict[Literal["all", "picked"], float]
    ages: list[list[int]]
    skilful: bool
    reference_scans: int
    drift: list[DriftChart]
    judged: PendingCheck | CompletedCheck


class PairComparison(Comparison, Distribution):
    reference: str
    other: str
    symmetry: dict[str, SymmetryTest]


class AgreeSummary(Summary, Precision):
    """The optional keys are present if there are exactly two reads."""

    reads: list[str]
    ape_interval: Interval
    target: float
    meets_target: bool
    pairs: list[PairComparison]
    reader_pairs: list[PairComparison] | None
    sad: NotRequired[int]
    mae: NotRequired[float]
    rmse: NotRequired[float]
    bias: NotRequired[float]
    within_one: NotRequired[float]
    correlation: NotRequired[float | None]
    r_squared: NotRequired[float | None]
    symmetry: NotRequired[dict[str, SymmetryTest]]


class ErrorDefinition(TypedDict):
    """The mean and SD of one column's reads at each true age from 0."""

    read: str
    n: int
    biased: bool
    mean: list[float]
    sd: list[float]


class ErrorSummary(Summary):
    n: int
    precision: str
    assumption: str
    max_age: int
    supported_to: int
    definitions: list[ErrorDefinition]

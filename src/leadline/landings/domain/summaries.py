"""The type of each command's `summary`. The keys are those of `metrics.json`."""

from typing import Literal, NotRequired, TypedDict

from leadline.core.ml.metrics import CalibrationBin, ClassificationMetrics, Interval, Proportion, RocCurve
from leadline.core.results import Summary
from leadline.landings.domain.recipe import Line

Hyperparameters = dict[str, bool | int | float | str]
FeatureSet = Literal["importance cut", "selected", "all"]


class ZoneCounts(TypedDict):
    federal: int
    state: int


class PortSummary(ZoneCounts):
    threshold: float | None
    false_flag_rate: float


class ThresholdsSummary(TypedDict):
    false_flag_rate: float
    extrapolated: bool
    ports: dict[str, PortSummary]


class SelectionStep(TypedDict):
    """A step of forward selection: the added variable, and the means and standard errors over the folds."""

    variable: str
    loss: float
    loss_se: float
    accuracy: float
    accuracy_se: float


class EstimatorSummary(TypedDict):
    kind: str
    settings: Hyperparameters
    variables: list[str]
    importances: dict[str, float]
    kept: FeatureSet
    selected: int
    selected_importances: dict[str, float]
    steps: list[SelectionStep]


class FlagRates(TypedDict):
    found: Proportion
    false_flags: Proportion


class PortMetrics(ClassificationMetrics, FlagRates):
    """The test results at one port."""


class PooledMetrics(TypedDict):
    n: int
    accuracy: Proportion
    auc: Interval
    found_at_1_percent: float | None
    models: dict[str, ClassificationMetrics]


class HoldoutMetrics(PooledMetrics):
    source: str
    refitted: bool
    likely_federal: FlagRates
    paper_rule: FlagRates
    not_judged: int
    roc: dict[str, RocCurve]
    calibration: list[CalibrationBin]
    ports: dict[str, PortMetrics]


class YearMetrics(TypedDict):
    year: int
    n: int
    models: dict[str, ClassificationMetrics]


class YearlyMetrics(PooledMetrics):
    each: list[YearMetrics]


class SpeciesCounts(ZoneCounts):
    species: str
    federal_share: float | None


class WeightHistograms(TypedDict, total=False):
    """Ticket counts by weight and zone. Ticket totals add `quartiles`, and a port's deep species adds `limit`."""

    edges: list[float]
    federal: list[int]
    state: list[int]
    quartiles: dict[str, list[float]]
    limit: float


class CatchStatistics(TypedDict):
    species_by_zone: list[SpeciesCounts]
    weights_by_zone: WeightHistograms | None
    catch_by_month: dict[str, dict[str, list[float]]] | None  # by zone, then year
    deep_species_by_port: dict[str, WeightHistograms]


class IsobathSummary(TypedDict):
    depth_m: float | None
    distance_km: dict[str, float]
    positions: dict[str, tuple[float, float]]
    lines: dict[str, list[Line]]


class ReportSummary(Summary):
    workflow: str
    seed: int
    weight_unit: str


class TrainSummary(ReportSummary, CatchStatistics):
    method: str
    tickets: ZoneCounts
    candidates: list[str]
    carried: list[str]
    names: dict[str, str]
    deep_species: str | None
    min_species_kg: float
    models: dict[str, EstimatorSummary]
    thresholds: ThresholdsSummary
    test: HoldoutMetrics
    years_held_out: YearlyMetrics | None
    ports_held_out: PooledMetrics | None
    isobath: IsobathSummary | None


class PrepareSummary(Summary, ZoneCounts):
    tickets: int
    species: int
    unlabelled: int


class FindingsSummary(TypedDict):
    """The keys that `score` adds when it has permits or VMS pings."""

    findings: NotRequired[dict[str, int]]
    flagged: NotRequired[int]
    expected_false_findings: NotRequired[float]


class ScoreSummary(Summary, FindingsSummary):
    tickets: int
    likely_federal: int
    paper_rule: int
    expected_false_flags: float
    false_flags_range: tuple[int, int]
    not_judged: int
    thresholds: ThresholdsSummary


class ClusterSummary(TypedDict):
    group: int
    tickets: int
    median_total: float | None
    mean_membership: float
    species: dict[str, float]  # the proportion of the group's tickets that have each species


class GroupSummary(ReportSummary):
    validated: bool
    tickets: int
    ungrouped: int
    groups: list[ClusterSummary]

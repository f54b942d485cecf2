"""The types of the summaries. The keys are those of `metrics.json`, and must not be renamed."""

from typing import Literal, NotRequired, TypedDict

from leadline.core.ml.metrics import Interval, Proportion
from leadline.core.results import Summary


class AucInterval(Interval):
    """An AUC, with the numbers of case rows and case hulls that it was computed from."""

    cases: int
    hulls: int


class BaselineMetrics(TypedDict):
    """The AUC of a baseline rule. `lead` is the AUC of the scores minus that of the rule."""

    auc: AucInterval
    lead: Interval


class FlaggedCases(Proportion):
    """The flagged cases, and the count `expected` at `base_rate`, the flag rate of their strata's unlabelled rows."""

    expected: float
    base_rate: float


class GroupMetrics(TypedDict):
    """The metrics within one gear or one fleet. Exactly one of `gear` and `fleet` is present."""

    gear: NotRequired[str]
    fleet: NotRequired[str]
    cases: int
    others: int
    median_case: float | None
    median_other: float | None
    auc: AucInterval
    flagged: FlaggedCases | None


class ScoreHistograms(TypedDict):
    """The share of each group's scores in each bin."""

    edges: list[float]
    cases: list[float]
    their_fleets: list[float]
    all_vessels: list[float]


class GainCurve(TypedDict):
    """The expected number of cases `found` at each inspected share of a list ranked by score."""

    fleet: NotRequired[str]
    cases: int
    found: list[float]
    top_quarter: float
    random_quarter: float


class GainCurves(TypedDict):
    """Gain curves for three lists. `effort` holds the inspected shares."""

    effort: list[float]
    all_vessels: GainCurve
    within_fleet: GainCurve
    largest_fleet: GainCurve


class StratifiedAucs(TypedDict):
    """The AUC at each level of stratification."""

    auc: AucInterval
    within_gear_auc: AucInterval
    within_fleet_auc: AucInterval


class SubsetMetrics(StratifiedAucs):
    """The AUCs of a subset. Exactly one of `left_out` and `period` is present."""

    left_out: NotRequired[str]
    period: NotRequired[str]


class Verdict(TypedDict):
    """The conclusions of an evaluation, as booleans and as text."""

    ranks_fleets: bool
    ranks_boats: bool
    fleets: str
    boats: str
    power: str


class Evaluation(StratifiedAucs):
    """The keys that `train` and `audit` share."""

    between_fleet_auc: AucInterval
    smallest_detectable_auc: float | None
    compared_with: int
    rules: dict[str, BaselineMetrics]
    flagged: FlaggedCases | None
    gears: list[GroupMetrics]
    fleets: list[GroupMetrics]
    distributions: ScoreHistograms
    inspector: GainCurves
    without: list[SubsetMetrics]
    periods: list[SubsetMetrics]
    verdict: Verdict


class RunMetrics(TypedDict):
    """The configuration and out-of-fold metrics of one cross-validation run."""

    years_before: int
    all_listed: bool
    traits: bool
    seed: int
    cases: int
    threshold: float
    recall: Proportion
    share_flagged: float
    vessels_flagged: float
    auc: AucInterval
    within_fleet_auc: AucInterval


class TrainingCaseCounts(TypedDict):
    """The labelled data. `other_years` counts the excluded rows of reported hulls."""

    rows: int
    hulls: int
    sources: int
    other_years: int
    years_listed: bool


class VariableImportance(TypedDict):
    """The impurity importance and permutation importance of one variable."""

    variable: str
    impurity: float
    auc_lost: float


class FleetRecall(TypedDict):
    """The out-of-fold recall and flag rate of one fleet."""

    recall: Proportion
    flag: str
    gear: str
    rows: int
    hulls: int
    share_flagged: float


class TrainSummary(Summary, Evaluation):
    """The summary of `train`. `filled` has the imputed share of each variable."""

    method: Literal["fast", "paper"]
    rows: int
    hulls: int
    years: list[int]
    cases: TrainingCaseCounts
    filled: dict[str, float]
    folds: int
    threshold: float
    recall: Proportion
    share_flagged: float
    columns: list[str]
    dropped_columns: dict[str, str]
    importances: list[VariableImportance]
    by_fleet: list[FleetRecall]
    robustness: list[RunMetrics]
    side_run_rows: int
    seeds: list[RunMetrics]


class AuditCaseCounts(TypedDict):
    """The counts of listed and tested cases, by matching identifier and by exclusion reason."""

    listed: int
    used: int
    hulls: int
    rows: int
    matched_by: dict[str, int]
    dropped: dict[str, int]


class DroppedCase(TypedDict):
    """A row of the case list that was not tested."""

    row: int
    reason: str
    detail: str | None


class AuditSummary(Summary, Evaluation):
    """The summary of `audit`."""

    cases: AuditCaseCounts
    dropped: list[DroppedCase]


class VariableAgreement(TypedDict):
    """The agreement of two sources on one variable."""

    variable: str
    rank_correlation: float | None
    mean: float | None
    other_mean: float | None


class SourceComparison(TypedDict):
    """The agreement of two sources on their common vessel-years."""

    vessel_years: int
    correlation: float | None
    same_verdict: float
    high_risk: float
    other_high_risk: float
    variables: list[VariableAgreement]


class ScoreSummary(Summary):
    """The summary of `score`."""

    vessel_years: int
    pooled: int
    threshold: float
    comparison: SourceComparison | None


class ReflaggedGroup(TypedDict):
    """Hulls that moved to one flag together. `others` counts the other moves to that flag."""

    group: int
    hulls: int
    from_flag: str
    to_flag: str
    first: str
    last: str
    gears: str
    others: int


class RatedGroup(ReflaggedGroup):
    """A reflagged group, with the high-risk shares of its former and new fleets."""

    former_share: float | None
    new_share: float | None


class IdentitySummary(Summary):
    """The summary of `identity`."""

    records: int
    hulls: int
    changes: dict[str, int]
    valid_imos: int
    imos_with_several_mmsis: int
    most_mmsis: int
    mmsis_on_several_hulls: int
    imo_problems: dict[str, int]
    group_size: int
    group_weeks: int
    groups: list[ReflaggedGroup]


class RankedLocation(TypedDict):
    """The visits to one port or country."""

    country: str
    port: NotRequired[str]
    weighted: float
    visits: float
    unrated: float
    name: str


class LocationRanking(TypedDict):
    """The top ports or countries, with their shares of risk-weighted and of unweighted visits."""

    count: int
    weighted: float
    visits: float
    top1_share: float | None
    top1_share_of_visits: float | None
    top5_share: float | None
    top5_share_of_visits: float | None
    top10_share: float | None
    top10_share_of_visits: float | None
    top: list[RankedLocation]


class Concentration(TypedDict):
    """The totals and rankings of a set of visits. `ports` is absent if the visits name no port."""

    weighted: float | None
    visits: float
    unrated: float
    visits_of_unknown_country: float
    top5_share: float | None
    top5_share_of_visits: float | None
    countries: LocationRanking
    ports: NotRequired[LocationRanking]


LocationLevel = Literal["ports", "countries"]
Weighting = Literal["fleets", "given", "none"]


class PortsSummary(Summary, Concentration):
    """The summary of `ports`, for all flags. `foreign` is restricted to foreign-flagged visits."""

    weighting: Weighting
    level: LocationLevel
    years: list[int]
    foreign: Concentration | None
    reflagging: list[RatedGroup] | None


class PlanSummary(Summary):
    """The summary of `plan`. `checks` counts the inspections drawn from low-risk or unrated fleets."""

    inspections: int
    drawn: int
    checks: int
    new: int
    earlier: int
    waiting: int
    reflagging: list[RatedGroup] | None


class EventCounts(TypedDict):
    """The number of events of each kind."""

    port_visits: int
    voyages: int
    loitering: int
    encounters: int
    gaps: int


class VesselYearsSummary(Summary):
    """The summary of `features` and `pull`.

    Only `features` reports the numbers of `positions` read, of those `kept`, and of those `set_aside` by reason.
    """

    vessels: int
    events: EventCounts
    positions: NotRequired[int]
    kept: NotRequired[int]
    set_aside: NotRequired[dict[str, int]]

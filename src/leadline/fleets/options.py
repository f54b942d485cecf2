"""The options of each fleets command. The docstrings are the help text of the CLI and of the Python functions."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal

from leadline.core.errors import SettingError
from leadline.core.options import ReadOptions, TableOption, WorkOptions, require_between, require_seed

FIRST_GFW_YEAR = 2012

MIN_FLEET_SIZE = 5  # hulls; reports pool smaller fleets


@dataclass(frozen=True, kw_only=True)
class HullOptions(ReadOptions):
    """The identity records that link transponders to hulls.

    Parameters
    ----------
    identity
        Identity records, or the output of `identity`, to follow a hull across transponders, names and flags.
        Repeat the option for each file.
    """

    identity: tuple[TableOption, ...] = ()


@dataclass(frozen=True, kw_only=True)
class VesselOptions(HullOptions):
    """Options for reading vessel-years.

    Parameters
    ----------
    set_aside
        Write the row number and reason of each excluded row to this table.
    """

    set_aside: Path | None = None


@dataclass(frozen=True, kw_only=True)
class CaseOptions(VesselOptions):
    """The years that a case labels as positive.

    Parameters
    ----------
    years_before
        The number of years before its report that a case applies to. Years named in the case list always apply.
    """

    years_before: int = 1

    def __post_init__(self) -> None:
        require_between(self, "years_before", 1, 50)


@dataclass(frozen=True, kw_only=True)
class TrainOptions(WorkOptions, CaseOptions):
    """The options of `train`.

    Parameters
    ----------
    method
        paper fits 100 bags of 1,000 trees, with the published threshold rule and one column for all rare flags.
        fast fits 5,000 trees with one bag each, and treats a rare flag as unknown.
    gears
        The gears to model. The default is all gears.
    include
        An additional numeric column to use as a variable. Repeat the option for each column.
    exclude
        A variable to exclude. Repeat the option for each variable.
    near_constant
        Drop a column if less than this share of rows differ from its most frequent value. 0.05 approximates the
        published rule.
    threshold
        The minimum score of a high-risk vessel. By default it is selected by cross-validation.
    seed
        The random seed. The same seed gives the same model.
    """

    method: Literal["fast", "paper"] = "fast"
    gears: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    near_constant: float = 0.01
    threshold: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "near_constant", 0, 0.5)
        require_between(self, "threshold", 0, 1)
        require_seed(self)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(HullOptions):
    """The compatibility checks between a table and a model.

    Parameters
    ----------
    allow_other_definitions
        Accept a table that defines variables differently from the training table.
    allow_missing
        Accept a table that lacks behaviour variables of the model. They are imputed with each fleet's median.
    """

    allow_other_definitions: bool = False
    allow_missing: bool = False


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(PredictOptions, VesselOptions):
    """The options of `score`.

    Parameters
    ----------
    vessel_scores
        Also write each vessel's score to this table, for an audit. A score is no evidence against a vessel.
    min_vessels
        Pool the fleets that have fewer vessels than this in a year.
    compare
        A table of the same vessels from another source. The agreement between the two tables is reported.
    """

    vessel_scores: Path | None = None
    min_vessels: int = MIN_FLEET_SIZE
    compare: TableOption | None = None

    def __post_init__(self) -> None:
        require_between(self, "min_vessels", 3, 1_000_000)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(CaseOptions):
    """The options of `audit`.

    Parameters
    ----------
    model
        The model that produced the scores. Its training cases are excluded, and define the baseline rules.
        They are read from MODEL.private.json, beside its directory.
    training_cases
        For scores from another model: the cases that it was trained on.
    threshold
        The minimum score of a high-risk vessel. It overrides the high_risk column.
    year
        Test only the scores of this year.
    periods
        The first year of a period. Repeat the option for each period. By default each year is one period.
    """

    model: Path | None = None
    training_cases: TableOption | None = None
    threshold: float | None = None
    year: int | None = None
    periods: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "year", 1900, 2200)


@dataclass(frozen=True, kw_only=True)
class GroupOptions(ReadOptions):
    """The definition of mass reflagging.

    Parameters
    ----------
    group_size
        The minimum number of hulls in a group that moves to one flag.
    group_weeks
        The maximum number of weeks between the first and last move of a group.
    """

    group_size: int = 3
    group_weeks: int = 6

    def __post_init__(self) -> None:
        require_between(self, "group_size", 2, 10_000)
        require_between(self, "group_weeks", 1, 520)


@dataclass(frozen=True, kw_only=True)
class RatingOptions(GroupOptions, HullOptions):
    """The rating of reflagged groups.

    Parameters
    ----------
    recent_years
        The number of calendar years after its move for which a group keeps its former fleet's rating.
    """

    recent_years: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "recent_years", 0, 100)


@dataclass(frozen=True, kw_only=True)
class PortsOptions(RatingOptions):
    """The options of `ports`.

    Parameters
    ----------
    ports
        A table of port positions. Repeat the option for each table; the first table that lists a port is used.
    psma
        A table of the date on which the Port State Measures Agreement came into force for each party.
    year
        Use only the visits of this year.
    count
        The column that counts the visits, if the file has several.
    """

    ports: tuple[TableOption, ...] = ()
    psma: TableOption | None = None
    year: int | None = None
    count: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "year", 1900, 2200)


@dataclass(frozen=True, kw_only=True)
class PlanOptions(RatingOptions):
    """The options of `plan`.

    Parameters
    ----------
    reserve
        The share of inspections reserved for low-risk and unrated fleets, so that the model can be checked.
    low_risk
        A fleet is low risk if its high-risk share is below this value.
    expected_arrivals
        The expected number of arrivals in the whole period. Inspections are reserved for the later arrivals.
    until
        The last day of the period, such as 2025-03-31. It is an alternative to --expected-arrivals.
    slip_days
        An arrival keeps its decision if its date changes by at most this number of days.
    record
        The record of the draw, which contains the seeds and is continued by a rerun. The default is OUT.record.json.
    allocation
        Also write the arrivals and inspections of each port and fleet to this table.
    seed
        For tests only: anyone who knows the seed can predict the draw. The default is a new secret seed.
    """

    reserve: float = 0.2
    low_risk: float = 0.1
    expected_arrivals: int | None = None
    until: date | None = None
    slip_days: int = 3
    record: Path | None = None
    allocation: Path | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "reserve", 0, 1)
        require_between(self, "low_risk", 0, 1)
        require_between(self, "expected_arrivals", 1, 10**9)
        require_between(self, "slip_days", 0, 365)
        require_between(self, "seed", 0, 2**128)


@dataclass(frozen=True, kw_only=True)
class TableOptions(ReadOptions):
    """The options that `features` and `pull` share.

    Parameters
    ----------
    vessels
        A vessel list: mmsi, with any of year, gear, length_m, tonnage_gt, engine_power_kw and crew_size.
    psma
        The date on which the Port State Measures Agreement came into force for each state.
    iuu
        Vessels listed for illegal fishing: mmsi or imo, and optionally the dates listed and delisted.
    cases
        Vessels reported for forced labour, by mmsi or imo. Encounters with them are counted.
    events
        An output directory for the event tables. They identify vessels and their locations.
    """

    vessels: TableOption | None = None
    psma: TableOption | None = None
    iuu: TableOption | None = None
    cases: TableOption | None = None
    events: Path | None = None


@dataclass(frozen=True, kw_only=True)
class PullOptions(TableOptions):
    """The vessel selection and request settings of `pull`.

    Parameters
    ----------
    mmsi
        The MMSI of a vessel to pull. Can be repeated.
        With none of --mmsi, --imo, --flag and --gear, the vessels in --vessels are pulled.
    imo
        The IMO number of a vessel to pull. Can be repeated.
    flag
        The flag of a fleet to pull. Can be repeated.
    gear
        The gear of a fleet to pull, such as squid_jigger. Can be repeated.
    cache
        The directory for cached responses, from which an interrupted run resumes.
        The default is gfw-cache beside --out.
    retries
        The maximum number of retries after a rate limit or server error. The delay doubles each time.
    """

    mmsi: tuple[str | int, ...] = ()
    imo: tuple[str | int, ...] = ()
    flag: tuple[str, ...] = ()
    gear: tuple[str, ...] = ()
    cache: Path | None = None
    retries: int = 7

    def __post_init__(self) -> None:
        require_between(self, "retries", 0, 100)


def parse_year_range(years: object) -> range:
    """Parse a year, a first and a last year, a sequence of consecutive years, or a string.

    >>> parse_year_range("2019-2022"), parse_year_range(2020), parse_year_range((2019, 2020))
    (range(2019, 2023), range(2020, 2021), range(2019, 2021))
    """
    bounds = list(years) if isinstance(years, range | tuple | list) else [years]
    if len(bounds) > 2 and isinstance(bounds[0], int) and bounds == list(range(bounds[0], bounds[0] + len(bounds))):
        bounds = [bounds[0], bounds[-1]]
    match = re.fullmatch(r"\s*(\d{4})(?:\s*(?:[-:\u2013]|\.\.|to)\s*(\d{4}))?\s*", "-".join(map(str, bounds)))
    current_year = datetime.now(UTC).year
    if not (match and FIRST_GFW_YEAR <= int(match[1]) <= int(match[2] or match[1]) <= current_year):
        raise SettingError(f"--years is {years}", f"Use a year or a range within {FIRST_GFW_YEAR}-{current_year}")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(WorkOptions, TableOptions):
    """The reference data and thresholds of `features`.

    Parameters
    ----------
    ports
        A table of ports or anchorages: port, country, lat and lon. Can be repeated.
        Without it, the variables that depend on ports are empty.
    eez
        Polygons of exclusive economic zones, each with its country, in any GIS format.
        Without it, fishing hours in foreign zones and on the high seas are empty.
    land
        Polygons of land. The default is Natural Earth, which is accurate to a few kilometres.
    identity
        Identity records, or the output of the identity command, for merging the tracks of a hull's transponders.
        Can be repeated.
    port_km
        The radius of a port around each listed position.
    all_gaps
        Count gaps even where the other vessels indicate a feed outage or poor reception.
    scratch
        A directory for temporary files, with about 60 bytes free per position. On a cluster, all workers need
        access to it. The default is the directory of --out.
    """

    ports: tuple[TableOption, ...] = ()
    eez: Path | None = None
    land: Path | None = None
    identity: tuple[TableOption, ...] = ()
    port_km: float = 3.0
    all_gaps: bool = False
    scratch: Path | None = None

    def __post_init__(self) -> None:
        require_between(self, "port_km", 0.1, 50)

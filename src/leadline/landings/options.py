"""The options of each landings command. These docstrings are the CLI's help."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from leadline.core.options import ReadOptions, TableOption, WorkOptions, require_between, require_seed

RepeatedTickets = Literal["replace", "merge"]
PAPER_MIN_SPECIES_KG = 10.0
PAPER_DEPTH_M = 202.0
_RULE_RANGES = {
    "trip_days": (1, 90),
    "ping_minutes": (1, 1440),
    "earlier_ping_minutes": (1, 1440),
    "slow_factor": (1, 100),
    "max_silence_hours": (1, 240),
    "usual_days": (30, 1000),
    "lapsed_days": (0, 36_500),
    "min_match": (0, 1),
}


@dataclass(frozen=True, kw_only=True)
class CopyOptions(ReadOptions):
    """How to treat a ticket that is in several files.

    Parameters
    ----------
    repeated_tickets
        "replace" keeps a ticket's latest copy, and "merge" adds up the lines of a ticket that is split across files.
        By default the latest copy is kept, and tickets that look split are an error.
    """

    repeated_tickets: RepeatedTickets | None = None


@dataclass(frozen=True, kw_only=True)
class TicketOptions(CopyOptions):
    """How to read tickets.

    Parameters
    ----------
    set_aside
        Write the tickets that were set aside, each with its reason, to this table.
    """

    set_aside: Path | None = None


@dataclass(frozen=True, kw_only=True)
class FilterOptions(TicketOptions):
    """Which tickets and weights belong to the fishery.

    Parameters
    ----------
    gears
        The gears to keep; "all" keeps every gear.
    species_group
        Keep tickets on which this management group has the largest weight; "all" keeps every ticket.
    merge_species
        Count one species as another, as in --merge-species.blackcod sablefish.
    min_species_kg
        Treat a species as absent below this weight. By default every weight is kept,
        and train chooses between the paper's 10 kg and no limit.
    """

    gears: tuple[str, ...] = ("HKL", "POT")
    species_group: str = "GRND"
    merge_species: dict[str, str] = field(default_factory=dict)
    min_species_kg: float | None = None

    def __post_init__(self) -> None:
        require_between(self, "min_species_kg", 0, 1_000_000)


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(FilterOptions):
    """The sources of the labels and the port distances.

    Parameters
    ----------
    hauls
        Observer hauls, with their positions and tickets.
    state_waters
        Polygons of state waters, in any GIS format. Repeat it for each state.
    federal_waters
        Polygons of federal waters. They may include state waters.
    ports
        A table of ports and their positions.
    isobath
        Depth contours in metres, in any GIS format.
    isobath_depth
        The depth of the contour to measure to, in metres. The default is estimated from the hauls, or else 202.
    deep_species
        The species that indicates deep water.
    """

    hauls: TableOption | None = None
    state_waters: tuple[Path, ...] = ()
    federal_waters: Path | None = None
    ports: TableOption | None = None
    isobath: Path | None = None
    isobath_depth: float | None = None
    deep_species: str = "sablefish"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "isobath_depth", 1, 11_000)


@dataclass(frozen=True, kw_only=True)
class TrainOptions(WorkOptions, PrepareOptions):
    """How to train.

    Parameters
    ----------
    test
        Labelled tickets to test on. By default a fifth of the trips is held out.
    method
        The search for variables and hyperparameters. "paper" is the published one, and takes hours.
    false_flag_rate
        The target proportion of state-waters trips that are flagged wrongly.
    exclude
        A column to exclude from the models. Repeat it for each.
    max_steps
        Stop forward selection after this many variables.
    tuning_rounds
        Evaluate at most this many hyperparameter sets for each model.
    seed
        The random seed. The same seed gives the same model, on any number of cores.
    """

    test: TableOption | None = None
    method: Literal["fast", "paper"] = "fast"
    false_flag_rate: float = 0.003
    exclude: tuple[str, ...] = ()
    max_steps: int | None = None
    tuning_rounds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "false_flag_rate", 0.00001, 0.5)
        require_seed(self)
        for name in ("max_steps", "tuning_rounds"):
            require_between(self, name, 1, 1000)


@dataclass(frozen=True, kw_only=True)
class ComplianceRules:
    """The VMS and permit rules. The defaults are the West Coast's.

    Parameters
    ----------
    time_zone
        The time zone of the tickets' dates. Pings are in UTC.
    trip_days
        The maximum length of a trip, which runs from the vessel's previous landing to the end of the landing day.
    ping_minutes
        The required interval between pings.
    ping_minutes_from
        The date from which --ping-minutes applies.
    earlier_ping_minutes
        The required interval before that date.
    slow_factor
        A median interval at sea of more than this multiple of the required interval is a VMS fault.
    max_silence_hours
        A ping this much overdue at sea is a VMS fault.
    usual_days
        A vessel with a ping in this many days before a trip has VMS, so a trip with no ping is a fault.
    permit_rule
        Who needs a permit in federal waters: limited-entry vessels, all vessels, or none.
    permit_kinds
        The kinds of permit that count. The default is every kind except state permits.
    lapsed_days
        A vessel counts as limited-entry for this many days after its permit ends.
    min_match
        Fail if a feed matches less than this proportion of the tickets that it is expected to match.
    """

    time_zone: str = "America/Los_Angeles"
    trip_days: int = 7
    ping_minutes: float = 15.0
    ping_minutes_from: date = date(2020, 9, 9)
    earlier_ping_minutes: float = 60.0
    slow_factor: float = 1.5
    max_silence_hours: float = 4.0
    usual_days: int = 180
    permit_rule: Literal["limited-entry", "all", "none"] = "limited-entry"
    permit_kinds: tuple[str, ...] = ()
    lapsed_days: int = 365
    min_match: float = 0.5

    def __post_init__(self) -> None:
        for name, (low, high) in _RULE_RANGES.items():
            require_between(self, name, low, high)


@dataclass(frozen=True, kw_only=True)
class ComplianceOptions(ComplianceRules):
    """The data that likely-federal tickets are checked against.

    Parameters
    ----------
    permits
        A table of all permits, including expired ones: vessel, kind, start, end.
    vms
        VMS pings: a file, or a directory of files. Repeat it for each.
    vessels
        A table of vessels, with their other ids, names and lengths.
    exemptions
        A table of exemptions: vessel, kind, start, end.
    state_waters
        Polygons of state waters, to test whether a trip's pings stayed inside. Repeat it for each state.
    """

    permits: TableOption | None = None
    vms: tuple[TableOption, ...] = ()
    vessels: TableOption | None = None
    exemptions: TableOption | None = None
    state_waters: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ClassificationOptions(ComplianceOptions, CopyOptions):
    """How to convert probabilities to flags.

    Parameters
    ----------
    false_flag_rate
        Set the thresholds of likely_federal for this rate, instead of the rate used in training.
    min_probability
        For paper_rule, both probabilities must reach this.
    max_difference
        For paper_rule, the probabilities must differ by less than this.
    port_weights
        For paper_rule, the sablefish weight to exceed at a port, as in --port-weights.MOS 481.
    learned_port_weights
        For paper_rule, use the weights learned from observed tickets at the other ports.
    """

    false_flag_rate: float | None = None
    min_probability: float = 0.5
    max_difference: float = 0.015
    port_weights: dict[str, float] = field(default_factory=dict)
    learned_port_weights: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "false_flag_rate", 0.00001, 0.5)
        require_between(self, "min_probability", 0, 1)
        require_between(self, "max_difference", 0, 1)


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ClassificationOptions, TicketOptions):
    """How to score."""


@dataclass(frozen=True, kw_only=True)
class GroupOptions(FilterOptions):
    """How to group.

    Parameters
    ----------
    groups
        The number of groups, from 2 to 12.
    seed
        The random seed. The same seed gives the same groups.
    """

    groups: int = 2
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "groups", 2, 12)
        require_seed(self)

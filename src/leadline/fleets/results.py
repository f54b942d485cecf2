"""The result of each command. Printing a result gives the text that the CLI prints."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from leadline.core.formatting import format_counts, format_percent, format_proportion, format_range
from leadline.core.results import ReportResult, Result
from leadline.fleets import messages
from leadline.fleets.domain import summaries
from leadline.fleets.domain.definitions import Definition
from leadline.fleets.domain.variables import BEHAVIOUR_VARIABLES
from leadline.fleets.messages import MAX_DISPLAYED_COUNT

if TYPE_CHECKING:
    from leadline.fleets import Model


@dataclass(frozen=True, repr=False)
class Trained(ReportResult[summaries.TrainSummary]):
    """The result of `train`. It can be passed as the `model` of `score` and `audit`.

    Attributes
    ----------
    summary
        The out-of-fold metrics, as in `metrics.json`.
    model
        The trained model.
    set_aside
        The `file`, `row` and `reason` of each excluded vessel-year or case.
    """

    model: "Model"
    set_aside: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        summary = self.summary
        cases = "{rows:,} case years of {hulls:,} hulls, from {sources:,} sources".format(**summary["cases"])
        recall, share_flagged = format_proportion(summary["recall"]), format_percent(summary["share_flagged"])
        return [
            f"Trained on {summary['rows']:,} vessel-years, with {cases}.",
            f"Variables: {', '.join(self.model.metadata.variables)}.",
            f"High risk is a score of {summary['threshold']} or more. With each source held out, that found "
            f"{recall} case years and flagged {share_flagged} of all.",
            *messages.format_evaluation_lines(summary),
        ]


@dataclass(frozen=True, repr=False)
class Scored(Result[summaries.ScoreSummary]):
    """The result of `score`. It can be passed as `fleets` to `ports` and `plan`, and as `scores` to `audit`.

    Attributes
    ----------
    summary
        The counts, the threshold and any comparison with a second source.
    table
        One row per fleet and year: `vessels`, `high_risk_share`, and its interval `low` to `high`.
    set_aside
        The `file`, `row` and `reason` of each excluded vessel-year.
    vessel_scores
        One row per vessel-year if the `vessel_scores` option was set, and None otherwise.
    audit_input
        The vessel scores that `audit` reads from this result. They are never displayed, but a pickle contains them.
    """

    table: pl.DataFrame
    set_aside: pl.DataFrame
    vessel_scores: pl.DataFrame | None
    audit_input: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        lines = [f"Scored {self.summary['vessel_years']:,} vessel-years in {len(self.table):,} fleet-years."]
        if pooled_count := self.summary["pooled"]:
            lines.append(f"{pooled_count:,} are in fleets too small to show, and are pooled as 'other'.")
        latest = self.table.filter(pl.col("year") == pl.col("year").max(), pl.col("high_risk_share") > 0)
        top_fleets = latest.sort("low", descending=True, maintain_order=True).head(MAX_DISPLAYED_COUNT).to_dicts()
        lines += [f"The fleets most surely high risk in {fleet['year']}:" for fleet in top_fleets[:1]]
        for fleet in top_fleets:
            share, interval = format_percent(fleet["high_risk_share"], 0), format_range(fleet, format_percent, 0)
            lines.append(f"  {fleet['flag']} {fleet['gear']}: {share} of {fleet['vessels']:,} vessels ({interval})")
        if comparison := self.summary["comparison"]:
            lines += messages.format_comparison_lines(comparison)
        return [*lines, "A rating says where to send inspectors. It is no evidence against any vessel."]


@dataclass(frozen=True, repr=False)
class Audited(ReportResult[summaries.AuditSummary]):
    """The result of `audit`.

    Attributes
    ----------
    summary
        The AUCs and the verdict, as in `metrics.json`.
    cases
        Each row of the case list: whether it was `used`, and otherwise the `reason`.
    set_aside
        The `file`, `row` and `reason` of each excluded vessel score.
    """

    cases: pl.DataFrame
    set_aside: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        tested = "Tested {used:,} of {listed:,} listed cases, on {hulls:,} hulls.".format(**self.summary["cases"])
        dropped = format_counts(self.summary["cases"]["dropped"])
        return [f"{tested} Dropped: {dropped}.", *messages.format_evaluation_lines(self.summary)]


@dataclass(frozen=True, repr=False)
class Identified(ReportResult[summaries.IdentitySummary]):
    """The result of `identity`. It can be passed as the `identity` option of the other functions.

    Attributes
    ----------
    summary
        The counts and the reflagged groups, as in `metrics.json`.
    hulls
        The identity records, each with its `hull`, in chronological order. `table` is an alias.
    changes
        Each change of name, flag, MMSI or call sign.
    shared_imo
        The valid IMO numbers that several transponders broadcast.
    shared_mmsi
        The MMSIs that several hulls used.
    imo_problems
        The identities whose IMO number is invalid or missing.
    groups
        One row per hull of each reflagged group.
    """

    hulls: pl.DataFrame
    changes: pl.DataFrame
    shared_imo: pl.DataFrame
    shared_mmsi: pl.DataFrame
    imo_problems: pl.DataFrame
    groups: pl.DataFrame

    @property
    def table(self) -> pl.DataFrame:
        """The `hulls` table, which other functions read when they receive this result."""
        return self.hulls

    def format_summary_lines(self) -> list[str]:
        summary = self.summary
        return [
            "{records:,} records make {hulls:,} hulls.".format(**summary),
            "{name:,} renamings, {flag:,} reflaggings, {mmsi:,} changes of transponder.".format(**summary["changes"]),
            "{imos_with_several_mmsis:,} IMO numbers have several MMSIs; the most is {most_mmsis}.".format(**summary),
            "{mmsis_on_several_hulls:,} MMSIs were used by several hulls.".format(**summary),
            f"IMO numbers that are missing or invalid: {format_counts(summary['imo_problems'])}.",
            f"{len(summary['groups']):,} groups moved to one flag within {summary['group_weeks']} weeks.",
            *messages.format_group_lines(summary["groups"]),
        ]


@dataclass(frozen=True, repr=False)
class Ports(ReportResult[summaries.PortsSummary]):
    """The result of `ports`. Its report is the port explorer.

    Attributes
    ----------
    summary
        The totals and the top ports and countries, as in `metrics.json`.
    table
        One row per port, with its position, treaty status and visits.
    """

    table: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        lines, level, is_weighted = [], self.summary["level"], self.summary["weighting"] != "none"
        for title, view in messages.select_port_views(self.summary).items():
            ranking, top_share = view[level], format_percent(view["top5_share"])
            lines.append(f"{title}: {view['visits']:,.0f} visits, {ranking['visits']:,.0f} to a known country.")
            if ranking["weighted"]:
                names = ", ".join("{name} {weighted:,.0f}".format(**row) for row in ranking["top"][:5])
                total = f"{ranking['weighted']:,.0f} risk-weighted visits" if is_weighted else "them"
                lines.append(f"  The top five {level} take {top_share} of {total}: {names}.")
            if is_weighted:
                lines.append(f"  The five busiest take {format_percent(view['top5_share_of_visits'])} of all visits.")
        return lines + messages.format_reflagging_lines(self.summary["reflagging"])


@dataclass(frozen=True, repr=False)
class Planned(Result[summaries.PlanSummary]):
    """The result of `plan`.

    Attributes
    ----------
    summary
        The counts of drawn, earlier and waiting arrivals. It contains no seed.
    table
        The arrivals, with `chance`, the inclusion probability, and `inspect`, the decision.
    allocation
        The arrivals and inspections of each port and fleet.
    """

    table: pl.DataFrame
    allocation: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        ports = self.allocation.group_by("port").agg(pl.col("inspections", "arrivals").sum())
        top_ports = ports.sort("inspections", "port", descending=[True, False]).head(2 * MAX_DISPLAYED_COUNT)
        assigned = "{drawn:,} of {inspections:,} inspections are assigned".format(**self.summary)
        return [
            "{new:,} arrivals were drawn now, and {earlier:,} keep an earlier decision.".format(**self.summary),
            f"{assigned}, {self.summary['checks']:,} of them to low-risk or unrated fleets:",
            *(f"  {port}: {count:,} of {arrivals:,} arrivals" for port, count, arrivals in top_ports.rows()),
            *messages.format_reflagging_lines(self.summary["reflagging"]),
            "Vessels are drawn at random inside a fleet. Being drawn is no suspicion of the vessel.",
        ]


@dataclass(frozen=True, repr=False)
class VesselYears(Result[summaries.VesselYearsSummary]):
    """The result of `features` or `pull`, and a valid input table for `train` and `score`.

    Attributes
    ----------
    summary
        The numbers of vessels, events and positions.
    table
        One row per vessel and year.
    definitions
        The source, method and basis of each variable that has values.
    set_aside
        From `features`, the excluded positions: `mmsi`, `reason`, `positions`, and the `first` and `last` times.
        From `pull`, the excluded vessels: `mmsi`, `imo` and `reason`.
    """

    table: pl.DataFrame
    definitions: dict[str, Definition]
    set_aside: pl.DataFrame

    def format_summary_lines(self) -> list[str]:
        """Return the main findings, one sentence per line."""
        table, first_year, last_year = self.table, self.table["year"].min(), self.table["year"].max()
        years = f"{first_year!s}" if first_year == last_year else f"{first_year!s} to {last_year!s}"
        events = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in self.summary["events"].items())
        lines = [f"{len(table):,} vessel-years of {self.summary['vessels']:,} vessels, in {years}."]
        lines.append(f"Events: {events}.")
        for name in ("flag", "gear"):
            if null_count := table[name].null_count():
                lines.append(f"{null_count:,} vessel-years have no {name}, so they belong to no fleet.")
        if empty_variables := [name for name in BEHAVIOUR_VARIABLES if not table[name].count()]:
            lines.append(f"Empty, because the inputs cannot determine them: {', '.join(empty_variables)}.")
        return lines

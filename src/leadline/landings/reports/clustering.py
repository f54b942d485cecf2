"""The report of `group`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from leadline.core.formatting import format_number, format_percent, format_quantity
from leadline.core.reports.figures import BLUE, render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.core.results import collect_warnings
from leadline.landings.domain.summaries import ClusterSummary, GroupSummary
from leadline.landings.messages import format_common_species


def build_group_page(summary: GroupSummary) -> Page:
    groups, rows, tiles = summary["groups"], [], []
    for group in groups:
        label, count = group["group"], group["tickets"]
        total = format_quantity(group["median_total"], summary["weight_unit"])
        rows.append([str(label), format_common_species(group), total, format_number(group["mean_membership"], 2)])
        tiles.append(Tile(f"{count:,}", f"tickets in group {label}", format_percent(count / summary["tickets"])))
    ranges = {name: np.ptp([group["species"][name] for group in groups]) for name in groups[0]["species"]}
    species = sorted(ranges, key=ranges.__getitem__)[-14:]
    blocks: list[Block] = [
        "Tickets were grouped by which species they list. Membership nears 1 for a ticket typical of its "
        f"group. {summary['ungrouped']:,} tickets list no species of enough weight, and have no group.",
        ReportTable("The groups.", ["Group", "Commonest species", "Median total", "Mean membership"], rows, 2),
    ]
    for batch in (groups[start : start + 3] for start in range(0, len(groups), 3)):
        caption = "The species that differ most between the groups."
        blocks.append(render_figure(caption, _draw_species, batch, species, panel_count=len(batch), height=3.8))
    return Page(
        title="Ticket groups (unvalidated)",
        lead=f"{summary['tickets']:,} tickets, grouped with no labels. To learn whether the groups follow "
        "the zones, observe some trips from each, and train a model on those.",
        warnings=collect_warnings(summary),
        tiles=tiles,
        sections=[Section("The groups", blocks), Section("What was read", [summary["notes"]])],
    )


def _draw_species(panels: Sequence[Axes], groups: Sequence[ClusterSummary], names: Sequence[str]) -> None:
    for axes, group in zip(panels, groups, strict=True):
        axes.barh(range(len(names)), [group["species"][name] for name in names], color=BLUE)
        axes.set_yticks(range(len(names)), [name[:32] if axes is panels[0] else "" for name in names])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=f"Group {group['group']}", xlabel="Tickets with the species", xlim=(0, 1))

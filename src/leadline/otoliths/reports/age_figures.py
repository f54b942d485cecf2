"""Figures of ages. Each function draws part of a summary on the given axes."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from leadline.core.reports.figures import BLUE, GREY, INK, ORANGE, render_figure
from leadline.core.reports.page import ReportFigure
from leadline.core.typing import Floats, Ints
from leadline.otoliths.domain.summaries import Distribution, DriftChart, ErrorSummary

_ZOOM_AGE = 15
_MAX_LABELLED_AGE = 30  # above this, the counts do not fit in their cells
_DIGIT_WIDTH, _DIGIT_HEIGHT = 0.636, 0.73  # relative to the font size
# FishNIRS's colours and labels, by the maximum age difference of each band.
_BANDS = {0: ("#d7191c", "agree"), 2: ("#c98a00", "1-2 off"), 4: ("#1a9641", "3-4 off"), 999: ("#14246e", "5 or more")}


def set_integer_ticks(*axis_list: Axis) -> None:
    for axis in axis_list:
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))


def render_agreement(
    distribution: Distribution, x_label: str = "Read age", y_label: str = "Predicted age"
) -> ReportFigure:
    has_zoom = (cells := np.array(distribution["cells"]))[:, :2].max() > 1.5 * _ZOOM_AGE
    caption = f"{y_label} against {x_label}: the number of fish with each pair of ages"
    zoom_note = f", in full and to age {_ZOOM_AGE}. Where counts do not fit, a dot's area shows them."
    caption += zoom_note if has_zoom else "."
    return render_figure(caption, _draw_agreement, cells, x_label, y_label, panel_count=1 + has_zoom, height=5)


def _draw_agreement(panels: Sequence[Axes], cells: Ints, x_label: str, y_label: str) -> None:
    for axes, max_age in zip(panels, (int(cells[:, :2].max()), _ZOOM_AGE), strict=False):
        visible = cells[cells[:, :2].max(axis=1) <= max_age]
        max_count = visible[:, 2].max(initial=1)
        font_size = min(9, 270 / (max_age + 2) / max(len(str(max_count)) * _DIGIT_WIDTH, 1.1))
        band_indices = np.searchsorted(list(_BANDS), np.abs(visible[:, 0] - visible[:, 1]))
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.5, alpha=0.5, zorder=0)
        for band_index, (colour, _) in enumerate(_BANDS.values()):
            x, y, count = (band_cells := visible[band_indices == band_index]).T
            if max_age <= _MAX_LABELLED_AGE:
                axes.add_artist(_CountLabels(band_cells, colour, font_size))
            else:
                _draw_dots(axes, x, y, 4 + 70 * count / max_count, colour)
        axes.set(xlim=(-1, max_age + 1), ylim=(-1, max_age + 1), xlabel=x_label, ylabel=y_label, aspect=1)
        set_integer_ticks(axes.xaxis, axes.yaxis)
    handles = [Line2D([], [], color=colour, marker="s", linestyle="", label=label) for colour, label in _BANDS.values()]
    panels[0].figure.legend(handles=handles, loc="outside lower center", ncols=4)


def draw_age_bias(
    axes: Axes, scores: Distribution, x_label: str, y_label: str, holdout: Distribution | None = None
) -> None:
    """Draw every fish's difference in grey, and the mean difference at each age that has five or more fish."""
    age, other_age, count = np.array(scores["cells"]).T
    axes.axhline(0, color=INK, linewidth=0.7)
    _draw_dots(axes, age, other_age - age, 6 + 90 * count / count.max(), GREY, "fish", alpha=0.45)
    means = np.array([itemgetter("age", "value", "low", "high")(row) for row in scores["age_bias"] if row["n"] >= 5])
    for is_biased, colour, label in ((False, BLUE, "mean, with 95% interval"), (True, ORANGE, "mean clearly off zero")):
        if len(means) and len(rows := means[((means[:, 2] > 0) | (means[:, 3] < 0)) == is_biased]):
            age, mean, _, high = rows.T
            axes.errorbar(age, mean, high - mean, fmt="o", color=colour, markersize=3.5, linewidth=1, label=label)
    if holdout:
        age, other_age, _ = np.array(holdout["cells"]).T
        axes.scatter(age, other_age - age, 30, "#d7191c", marker="x", lw=1.1, label="left out of training", zorder=5)
    axes.set(xlabel=x_label, ylabel="Difference (years)", title=f"{y_label} less {x_label}")
    set_integer_ticks(axes.xaxis)
    axes.figure.legend(loc="outside lower center", ncols=4)


def draw_sorted_ages(panels: Sequence[Axes], ranges: Mapping[str, Sequence[float]]) -> None:
    for axes, sort_key, title in zip(panels, ("read_age", "estimate"), ("read", "predicted"), strict=True):
        order = np.argsort(ranges[sort_key], kind="stable")
        fish, x = {name: np.array(values)[order] for name, values in ranges.items()}, np.arange(len(order))
        axes.vlines(x, fish["age_low"] - 0.2, fish["age_high"] + 0.2, "#c5dcea", linewidth=2, label="interval")
        axes.vlines(x, fish["quantile_low"], fish["quantile_high"], BLUE, linewidth=1, label="members' quantiles")
        axes.plot(x, fish["estimate"], ".", color=BLUE, markersize=3, label="estimate")
        axes.plot(x, fish["read_age"], ".", color=ORANGE, markersize=3.5, label="read age")
        axes.set(xlabel=f"Fish, sorted by {title} age", ylabel="Age", xticks=[])
    panels[0].legend(loc="upper left")


def draw_age_composition(axes: Axes, age_counts: Sequence[Sequence[int]]) -> None:
    age, count, flagged_count = np.array(age_counts).T
    axes.bar(age, count - flagged_count, color=BLUE, label="no reader needed")
    axes.bar(age, flagged_count, bottom=count - flagged_count, color=ORANGE, label="needs a reader")
    axes.set(xlabel="Predicted age", ylabel="Fish")
    set_integer_ticks(axes.xaxis, axes.yaxis)
    axes.legend()


def draw_drift_chart(panels: Sequence[Axes], chart: DriftChart) -> None:
    days = {name: np.array([day.get(name) for day in chart["days"]]) for name in chart["days"][0]}
    x, is_baseline, is_drifting = np.arange(len(chart["days"])), days["baseline"], days["drifting"]
    titles = {"shift": "Shift in predicted age (% of age + 2)", "distance": "Distance in spectrum (x 1,000,000)"}
    limits = chart["limits"]
    lines = ((limits["shift"], -limits["shift"]), (limits["distance"],)) if limits else ((), ())
    for axes, (name, title), factor, limit_lines in zip(panels, titles.items(), (100, 1e6), lines, strict=True):
        values, ticks = factor * days[name], x[:: len(x) // 6 + 1]
        axes.plot(x, values, "o-", color=BLUE, markersize=4, linewidth=1)
        axes.plot(x[is_baseline], values[is_baseline], "o", color=BLUE, markerfacecolor="white", markersize=4)
        axes.plot(x[is_drifting], values[is_drifting], "o", color=ORANGE, markersize=7)
        for limit in limit_lines:
            axes.axhline(factor * limit, color=ORANGE, linestyle="--", linewidth=1)
        axes.set_xticks(ticks, days["day"][ticks], rotation=30, ha="right")
        axes.set_title(title)
    panels[1].set_ylim(bottom=0)


def draw_error_curves(panels: Sequence[Axes], summary: ErrorSummary) -> None:
    ages, (bias_axes, sd_axes) = np.arange(summary["max_age"] + 1), panels
    for definition in summary["definitions"]:
        bias_axes.plot(ages, np.array(definition["mean"]) - ages - 0.5, label=definition["read"].lstrip("_"))
        sd_axes.plot(ages, definition["sd"])
    for axes, title in zip(panels, ("Bias (years)", "Standard deviation (years)"), strict=True):
        if summary["supported_to"] < ages[-1]:
            axes.axvspan(summary["supported_to"], ages[-1], color=GREY, alpha=0.15, linewidth=0)
        axes.set(xlabel="True age", title=title, xlim=(0, ages[-1] or 1))
        set_integer_ticks(axes.xaxis)
    sd_axes.set_ylim(bottom=0)
    bias_axes.legend()


def _draw_dots(axes: Axes, x: Ints, y: Ints, areas: Floats, colour: str, label: str = "", alpha: float = 1) -> None:
    """Draw as `Axes.scatter` does, with each diameter rounded to half a point."""
    diameters = np.rint(2 * np.sqrt(areas)) / 2
    style: dict[str, Any] = {"color": colour, "alpha": alpha, "markeredgewidth": 0, "zorder": 1}
    for diameter in np.unique(diameters):
        axes.plot(x[diameters == diameter], y[diameters == diameter], "o", markersize=diameter, **style)
    if label:
        axes.plot([], [], "o", label=label, **style)


class _CountLabels(Artist):
    """Integer labels, each centred on its position. `cells` has rows of x, y and count."""

    zorder = 3

    def __init__(self, cells: Ints, colour: str, font_size: float) -> None:
        super().__init__()
        self._cells, self._colour, self._font_size = cells, colour, font_size

    def draw(self, renderer: RendererBase) -> None:
        context, font = renderer.new_gc(), FontProperties(size=self._font_size)
        context.set_foreground(self._colour)
        positions, height = self.get_transform().transform(self._cells[:, :2]), renderer.get_canvas_width_height()[1]
        for (x, y), text in zip(positions, map(str, self._cells[:, 2]), strict=True):
            left, baseline = x - _DIGIT_WIDTH * self._font_size * len(text) / 2, y - _DIGIT_HEIGHT * self._font_size / 2
            renderer.draw_text(context, left, height - baseline, text, font, 0)

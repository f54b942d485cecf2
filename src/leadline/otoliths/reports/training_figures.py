"""Figures of the training fish and of the sensitivity studies."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm

from leadline.core.reports.figures import BLUE, GREEN, GREY, INK, ORANGE, PURPLE
from leadline.otoliths.domain.summaries import GrowthStatistics, SpectraStatistics, Studies, VariantScores
from leadline.otoliths.reports.age_figures import set_integer_ticks
from leadline.otoliths.training.sensitivity import RANDOM_DRAW, STRATIFIED_DRAW

_SEX_STYLES = {"F": ("Females", PURPLE), "M": ("Males", BLUE), "U": ("Sex unknown", GREY)}
_CURVE_STYLES = {"allometric": ("#c98a00", "-"), "lowess": (GREEN, "-")}
_CURVE_STYLES |= {"degree 3": (INK, ":"), "degree 4": (INK, "--"), "degree 5": (INK, "-.")}
_DRAW_STYLES = {RANDOM_DRAW: ("drawn at random", BLUE), STRATIFIED_DRAW: ("drawn evenly by age", ORANGE)}


def draw_spectra(axes: Axes, spectra: SpectraStatistics, key: Literal["absorbance", "derivative"]) -> None:
    for interval in spectra["intervals"]:
        axes.axvspan(interval["high"] + 4, interval["low"] - 4, color=ORANGE, alpha=0.18 * interval["chosen"], lw=0)
    x = spectra["wavenumbers"]
    curves = [np.column_stack([x, row]) for row in spectra[key]]
    lines = LineCollection(curves, array=spectra["ages"], cmap="viridis", norm=PowerNorm(0.5), linewidths=0.7)
    axes.add_collection(lines)
    axes.autoscale()
    axes.set(xlim=(x[0], x[-1]), xlabel="Wavenumber (per cm)", ylabel=key.capitalize())
    axes.figure.colorbar(lines, ax=axes, label="Read age", pad=0.01)


def _format_label(growth: GrowthStatistics, name: str) -> str:
    return name.capitalize() + (f" ({unit})" if (unit := growth["units"][name]) else "")


def draw_weight_by_length(axes: Axes, growth: GrowthStatistics) -> None:
    length, weight, sex = (np.array(growth.get(name)) for name in ("length", "weight", "sex"))
    for code, (label, colour) in _SEX_STYLES.items():
        if (rows := sex == code).any():
            axes.plot(length[rows], weight[rows], ".", color=colour, alpha=0.5, markeredgewidth=0, label=label)
    for name, curve in growth["curves"].items():
        (colour, style), label = _CURVE_STYLES[name], f"{name} (RMSE {growth['rmse'][name]:.3g})"
        axes.plot(growth["at"], curve, style, color=colour, linewidth=1.6 if style == "-" else 0.8, label=label)
    axes.set(xlabel=_format_label(growth, "length"), ylabel=_format_label(growth, "weight"))
    axes.legend(loc="upper left")


def list_plotted_sexes(growth: GrowthStatistics) -> list[str]:
    """Return the sex codes that get a panel. Unknown sex gets one only if it is over a fifth of the fish."""
    return [code for code in _SEX_STYLES if growth["sex"].count(code) > (len(growth["sex"]) / 5 if code == "U" else 0)]


def draw_weight_by_age(panels: Sequence[Axes], growth: GrowthStatistics) -> None:
    length, weight, age, sex = (np.array(growth.get(name)) for name in ("length", "weight", "age", "sex"))
    class_indices = np.searchsorted((edges := growth["length_classes"])[1:-1], length, side="right")
    for axes, code in zip(panels, list_plotted_sexes(growth), strict=True):
        for index, (low, high) in enumerate(pairwise(edges)):
            rows, label = (sex == code) & (class_indices == index), f"{low:.4g}-{high:.4g}"
            colour = colormaps["plasma"](0.85 * index / max(len(edges) - 2, 1))
            axes.plot(age[rows], weight[rows], ".", color=colour, alpha=0.75, markeredgewidth=0, label=label)
        axes.set(title=_SEX_STYLES[code][0], xlabel="Read age", xlim=(-1, age.max() + 1), ylim=(0, 1.05 * weight.max()))
        set_integer_ticks(axes.xaxis)
    panels[0].set_ylabel(_format_label(growth, "weight"))
    entries = panels[0].get_legend_handles_labels()
    panels[0].figure.legend(*entries, title=_format_label(growth, "length"), loc="outside right upper", markerscale=2)


def draw_variants(axes: Axes, rows: Sequence[VariantScores]) -> None:
    change, high = np.array([[row["mae_change"]["value"], row["mae_change"]["high"]] for row in rows]).T
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.errorbar(change, range(len(rows)), xerr=high - change, fmt="o", color=BLUE)
    axes.set_yticks(range(len(rows)), [row["variant"] for row in rows])
    axes.set(xlabel="Change in MAE (years); to the right is worse", ylim=(len(rows) - 0.5, -0.5))


def draw_learning_curves(panels: Sequence[Axes], studies: Studies) -> None:
    (size_axes, repeat_axes), repeats = panels, studies["repeats"]
    for draw, (label, colour) in _DRAW_STYLES.items():
        rows = [row for row in studies["training_fish"] if row["draw"] == draw]
        size_axes.plot([row["fish"] for row in rows], [row["mae"] for row in rows], "o-", color=colour, label=label)
    repeat_axes.plot([row["repeats"] for row in repeats], [row["mae"] for row in repeats], "o-", color=BLUE)
    for axes, label in zip(panels, ("Training fish", "Repeats"), strict=True):
        axes.set(xlabel=label, ylabel="MAE (years)", ylim=(0, 1.15 * axes.get_ylim()[1]))
        set_integer_ticks(axes.xaxis)
    size_axes.legend()

"""The figures of the training report. Each function draws one part of the summary."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from leadline.core.ml.metrics import CalibrationBin, ClassificationMetrics
from leadline.core.reports.figures import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, draw_base_map
from leadline.landings.domain import summaries

MODEL_LABELS = {"forest": "Forest", "boosting": "Boosting", "mean": "Mean of both"}
MAX_BAR_COUNT = 15
_MODEL_COLOURS = {"forest": GREEN, "boosting": PURPLE, "mean": INK}
_ZONE_COLOURS = {"federal": BLUE, "state": ORANGE}


def draw_selection(panels: Sequence[Axes], models: Mapping[str, summaries.EstimatorSummary], method: str) -> None:
    titles = {"accuracy": "Accuracy", "loss": "Error rate" if method == "paper" else "Log loss"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for role, model in models.items():
            mean, error = np.array([(step.get(metric), step.get(f"{metric}_se")) for step in model["steps"]]).T
            counts, colour = np.arange(1, len(mean) + 1), _MODEL_COLOURS[role]
            axes.fill_between(counts, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
            axes.plot(counts, mean, ".-", color=colour, label=MODEL_LABELS[role])
            axes.plot(model["selected"], mean[model["selected"] - 1], "o", color=colour, fillstyle="none", ms=11)
        axes.set(title=f"{title}, out of fold", xlabel="Number of variables")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[1].legend()


def draw_importances(panels: Sequence[Axes], summary: summaries.TrainSummary) -> None:
    for axes, (role, model) in zip(panels, summary["models"].items(), strict=True):
        bars = sorted(model["importances"].items(), key=lambda pair: pair[1])[-MAX_BAR_COUNT:]
        axes.barh(range(len(bars)), [importance for _, importance in bars], color=_MODEL_COLOURS[role])
        axes.set_yticks(range(len(bars)), [summary["names"][name][:32] for name, _ in bars])
        axes.xaxis.set_major_formatter(FuncFormatter(lambda importance, _: f"{100 * importance:g}%"))
        axes.set(title=MODEL_LABELS[role], xlabel="Share of impurity removed")


def draw_confusion_matrices(panels: Sequence[Axes], models: Mapping[str, ClassificationMetrics]) -> None:
    for axes, (role, metrics) in zip(panels, models.items(), strict=True):
        counts = np.array([[metrics["tp"], metrics["fn"]], [metrics["fp"], metrics["tn"]]])
        axes.pcolormesh(counts, cmap="Blues", vmin=0, edgecolor="white")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else INK
            axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", color=colour, size=12)
        axes.set_xticks([0.5, 1.5], list(_ZONE_COLOURS))
        axes.set_yticks([0.5, 1.5], list(_ZONE_COLOURS))
        axes.set(title=MODEL_LABELS[role], xlabel="Predicted", ylabel="Observed", ylim=(2, 0))


def draw_roc_curves(panels: Sequence[Axes], test: summaries.HoldoutMetrics) -> None:
    for axes in panels:
        for role, curve in test["roc"].items():
            label = f"{MODEL_LABELS[role]}, AUC {test['models'][role]['auc']:.3f}"
            axes.plot(curve["false_rate"], curve["true_rate"], color=_MODEL_COLOURS[role], label=label, lw=1.2)
        axes.set(xlabel="State tickets called federal", ylabel="Federal tickets found", ylim=(0, 1.02))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    full_axes, zoomed_axes = panels
    full_axes.set_title("The whole curve")
    full_axes.legend(loc="lower right")
    handles, x_max = [], 0.03
    for rates, colour, marker in ((test["likely_federal"], BLUE, "o"), (test["paper_rule"], ORANGE, "s")):
        x, y = rates["false_flags"]["value"] or 0, rates["found"]["value"] or 0
        handles.append(zoomed_axes.scatter(x, y, color=colour, marker=marker, zorder=3))
        x_max = max(x_max, 1.2 * x)
    zoomed_axes.set(title="Where the flags work", xlim=(-x_max / 50, x_max))
    zoomed_axes.legend(handles, ["likely_federal", "paper_rule"], loc="lower right")


def draw_calibration(axes: Axes, bins: Sequence[CalibrationBin]) -> None:
    predicted, observed, low, high = np.array([(b["predicted"], b["value"], b["low"], b["high"]) for b in bins]).T
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    axes.errorbar(predicted, observed, [observed - low, high - observed], fmt="o", color=BLUE, capsize=2)
    axes.set(xlabel="p_federal", ylabel="Share that were federal")


def draw_years(panels: Sequence[Axes], rows: Sequence[summaries.YearMetrics]) -> None:
    for axes, (metric, title) in zip(panels, {"accuracy": "Accuracy", "auc": "AUC"}.items(), strict=True):
        for role, colour in _MODEL_COLOURS.items():
            values = np.array([row["models"][role].get(metric) for row in rows], dtype=float)
            axes.plot([row["year"] for row in rows], values, ".-", color=colour, label=MODEL_LABELS[role], lw=1)
        axes.set(title=title, xlabel="Year held out")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.ticklabel_format(useOffset=False)
    panels[0].legend()


def draw_weights(axes: Axes, histograms: summaries.WeightHistograms, label: str) -> None:
    for zone in ("federal", "state"):
        axes.stairs(histograms[zone], histograms["edges"], fill=True, color=_ZONE_COLOURS[zone], alpha=0.55, label=zone)
    axes.set(xscale="log", xlabel=label, ylabel="Tickets")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend()


def draw_limits(panels: Sequence[Axes], ports: Mapping[str, summaries.WeightHistograms], label: str) -> None:
    """Draw each port's deep-species weights, with the limit of the paper's rule."""
    for axes, (port, histograms) in zip(panels, ports.items(), strict=True):
        draw_weights(axes, histograms, label)
        axes.axvline(histograms["limit"], color=INK, linestyle="--", linewidth=1)
        axes.set_title(port)


def draw_months(panels: Sequence[Axes], shares_by_zone: Mapping[str, Mapping[str, list[float]]]) -> None:
    for axes, (zone, shares_by_year) in zip(panels, shares_by_zone.items(), strict=True):
        shares = np.array(list(shares_by_year.values())).reshape(-1, 12)
        axes.plot(shares.T, color=_ZONE_COLOURS[zone], alpha=0.25, linewidth=1)
        axes.plot(shares.sum(axis=0) / max(len(shares), 1), color=_ZONE_COLOURS[zone], linewidth=2.5)
        axes.set_xticks(range(12), list("JFMAMJJASOND"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=f"{zone.capitalize()} waters", ylabel="Share of the year's catch", ylim=(0, None))


def draw_isobath(axes: Axes, isobath: summaries.IsobathSummary, observed_ports: Collection[str]) -> None:
    ports = [port for port in isobath["positions"] if port in observed_ports] or list(isobath["positions"])
    lon, lat = np.array([isobath["positions"][port] for port in ports]).T
    crosses_antimeridian = np.ptp(lon) > 180
    lon = lon % 360 if crosses_antimeridian else lon
    margin = max(2.0, 0.3 * np.ptp(lat))
    draw_base_map(axes, lon.min() - margin, max(lat.min() - 1, -89), lon.max() + margin / 2, min(lat.max() + 1, 89))
    for zone, lines in isobath["lines"].items():
        segments = [[(x % 360 if crosses_antimeridian else x, y) for x, y in line] for line in lines]
        label = f"contour in {zone} waters" if zone in _ZONE_COLOURS else "contour"
        width = 2.5 if zone == "state" else 1
        axes.add_collection(LineCollection(segments, color=_ZONE_COLOURS.get(zone, BLUE), label=label, lw=width))
    axes.plot(lon, lat, "o", color=INK, markersize=3, label="port", zorder=1.5)
    previous_lat = np.inf
    for index in np.argsort(-lat):
        if previous_lat - lat[index] > np.ptp(axes.get_ylim()) / 50:  # omit labels that would overlap
            text, previous_lat = f"{ports[index]} {isobath['distance_km'][ports[index]]:.0f} km", lat[index]
            axes.annotate(text, (lon[index], lat[index]), (6, -2), textcoords="offset points", size=7.5)
    axes.legend(loc="lower left")

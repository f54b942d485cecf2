"""The report of `train`, built from its summary alone."""

from typing import Final

from leadline.core.formatting import (
    format_auc,
    format_number,
    format_percent,
    format_proportion,
    format_quantity,
    format_range,
)
from leadline.core.reports.figures import render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.core.results import collect_warnings
from leadline.landings.domain.summaries import TrainSummary
from leadline.landings.model.thresholds import MIN_PORT_TICKETS
from leadline.landings.reports import training_figures as figures
from leadline.landings.reports.training_figures import MODEL_LABELS

_METRICS: Final = ("accuracy", "error_rate", "precision", "recall", "f1", "auc")
_METRIC_LABELS = dict(zip(_METRICS, ("Accuracy", "Error rate", "Precision", "Recall", "F1", "AUC"), strict=True))
_FEATURE_SET_LABELS = {
    "importance cut": "selected, then cut to 98% of importance",
    "selected": "selected; the importance cut did clearly worse",
    "all": "all, which did clearly better than the selection",
}


def build_training_page(summary: TrainSummary) -> Page:
    test, counts = summary["test"], summary["tickets"]
    recall, false_flags = test["likely_federal"]["found"], test["likely_federal"]["false_flags"]
    false_flag_interval = format_range(false_flags, format_percent, 2)
    return Page(
        title="Landings model: federal or state waters?",
        lead=f"Trained on {counts['federal']:,} federal and {counts['state']:,} state tickets by the "
        f"{summary['method']} method. The figures at the top come from {test['n']:,} held-out tickets "
        f"({test['source']}); ranges are 95% intervals. A flag is a reason to look, not proof.",
        warnings=collect_warnings(summary),
        tiles=[
            Tile(format_percent(recall["value"]), "of federal tickets flagged", format_range(recall, format_percent)),
            Tile(format_percent(false_flags["value"], 2), "of state tickets flagged wrongly", false_flag_interval),
            Tile(format_number(test["accuracy"]["value"]), "accuracy", format_range(test["accuracy"], format_number)),
            Tile(format_number(test["auc"]["value"]), "AUC", format_range(test["auc"], format_number)),
        ],
        sections=[
            Section("The flags", _build_flag_blocks(summary)),
            Section("The held-out test", _build_test_blocks(summary)),
            Section("Each year held out", _build_year_blocks(summary)),
            Section("Ports", _build_port_blocks(summary)),
            Section("Variables", _build_variable_blocks(summary)),
            Section("The observed catch", _build_catch_blocks(summary)),
            Section("Deep water", _build_deep_water_blocks(summary)),
            Section("What was read", [summary["notes"]]),
        ],
    )


def _build_flag_blocks(summary: TrainSummary) -> list[Block]:
    test, rate, rows = summary["test"], summary["thresholds"]["false_flag_rate"], []
    for name in ("likely_federal", "paper_rule"):
        recall, errors = format_proportion(test[name]["found"]), test[name]["false_flags"]
        rows.append([name, recall, format_proportion(errors, 2), format_range(errors, format_percent, 2)])
    header = ["Verdict", "Federal found", "False flags", "Interval"]
    return [
        f"The thresholds of likely_federal are set so that {format_percent(rate, 2)} of state-waters trips are "
        f"flagged. Most trips are honest, so that adds up: about {10_000 * rate:,.0f} false flags for every "
        "10,000 of them. The published rule asks that both probabilities reach 0.5 and differ by less than 0.015.",
        ReportTable("Both verdicts on the held-out tickets.", header, rows),
        f"{test['not_judged']:,} held-out tickets could not be judged, for a thinly observed port or an "
        "unusual catch. They count here as not flagged.",
    ]


def _build_test_blocks(summary: TrainSummary) -> list[Block]:
    test, models = summary["test"], summary["test"]["models"]
    refit_note = " The saved model was then fitted again, with them." if test["refitted"] else ""
    rows = [[MODEL_LABELS[role], *(format_number(models[role][key]) for key in _METRICS)] for role in models]
    calibration_caption = (
        "Calibration: on the dashed line, a probability means what it says. It holds where federal trips "
        "are as common as among the observed ones."
    )
    return [
        f"These tickets had no part in choosing variables, settings or thresholds.{refit_note}",
        ReportTable("A probability of 0.5 or more counts as federal.", ["Model", *_METRIC_LABELS.values()], rows),
        render_figure("Confusion matrices.", figures.draw_confusion_matrices, models, panel_count=3, height=2.6),
        render_figure("ROC curves, and the two verdicts.", figures.draw_roc_curves, test, panel_count=2),
        render_figure(calibration_caption, figures.draw_calibration, test["calibration"]),
    ]


def _describe_selection(summary: TrainSummary, unit: str) -> str:
    if summary["method"] == "paper":
        return f"As in the paper, variables and settings were chosen on all {unit}, which flatters a little."
    return f"Variables and settings were chosen again, from other {unit} only, and fewer trees were grown."


def _build_year_blocks(summary: TrainSummary) -> list[Block]:
    if not (years := summary["years_held_out"]):
        return ["This needs enough tickets from each of two or more years."]
    keys: Final = ("accuracy", "precision", "recall", "f1")
    header = [f"{MODEL_LABELS[role]} {_METRIC_LABELS[key]}" for role in ("forest", "boosting") for key in keys]
    rows, results = [], [(str(year["year"]), year["n"], year["models"]) for year in years["each"]]
    for label, count, models in [*results, ("All", years["n"], years["models"])]:
        values = [*(models[role][key] for role in ("forest", "boosting") for key in keys), models["mean"]["auc"]]
        rows.append([label, f"{count:,}", *map(format_number, values)])
    return [
        f"Each year was predicted by models fitted to the others. {_describe_selection(summary, 'years')} "
        f"Over all years the AUC is {format_auc(years['auc'])}.",
        render_figure("Accuracy and AUC by year.", figures.draw_years, years["each"], panel_count=2, height=2.8),
        ReportTable("Each model by year, and the AUC of their mean.", ["Year", "Tickets", *header, "AUC"], rows),
    ]


def _build_port_blocks(summary: TrainSummary) -> list[Block]:
    ports, rows = summary["thresholds"]["ports"], []
    if list(ports) == [""]:
        return [f"The tickets name no ports, so all share one threshold: {format_number(ports['']['threshold'])}."]
    for name, port in sorted(ports.items(), key=lambda pair: -(pair[1]["threshold"] or 0)):
        row = [name or "(none)", f"{port['federal']:,}", f"{port['state']:,}", format_number(port["threshold"])]
        if test := summary["test"]["ports"].get(name):
            rates = format_proportion(test["found"], 0), format_proportion(test["false_flags"])
            row += [format_number(test["accuracy"]), *rates]
        rows.append(row if test else [*row, "-", "-", "-"])
    header = ["Port", "Observed federal", "Observed state", "Threshold", "Accuracy", "Found", "False flags"]
    blocks: list[Block] = [
        "A port where state and federal catches look alike gets a stricter threshold. A port with fewer than "
        f"{MIN_PORT_TICKETS} observed tickets gets none, and no ticket from it is flagged.",
        ReportTable("Ports, strictest first. The last three columns are from the held-out tickets.", header, rows),
    ]
    if held_out := summary["ports_held_out"]:
        rows = []
        for title, metrics in {"Port seen in training": summary["test"], "Whole port held out": held_out}.items():
            accuracy, auc = format_number(metrics["accuracy"]["value"]), format_auc(metrics["auc"])
            rows.append([title, accuracy, auc, format_percent(metrics["found_at_1_percent"])])
        caption = f"What a model can say of a port that it never saw. {_describe_selection(summary, 'ports')}"
        blocks.append(ReportTable(caption, ["Tickets", "Accuracy", "AUC", "Found at 1% false flags"], rows))
    return blocks


def _build_variable_blocks(summary: TrainSummary) -> list[Block]:
    models, names, min_kg, rows = summary["models"], summary["names"], summary["min_species_kg"], []
    for role, model in models.items():
        selected = ", ".join(names[step["variable"]] for step in model["steps"][: model["selected"]])
        feature_set = f"{len(model['variables'])}: {_FEATURE_SET_LABELS[model['kept']]}"
        params = (f"{key} {value:{'.3g' if type(value) is float else ''}}" for key, value in model["settings"].items())
        rows.append([MODEL_LABELS[role], selected, feature_set, ", ".join(params)])
    height = 1.2 + min(max(len(model["variables"]) for model in models.values()), figures.MAX_BAR_COUNT) / 5
    caption = (
        "Forward selection, with one standard error. A ring marks the number selected. These scores "
        "guided the search, so judge the models by the held-out test."
    )
    return [
        f"There were {len(summary['candidates'])} candidates. "
        + (f"A species under {min_kg:g} kg counts as absent. " if min_kg else "Every weight counts, however small. ")
        + f"Carried and never modelled: {', '.join(summary['carried'])}.",
        render_figure(caption, figures.draw_selection, models, summary["method"], panel_count=2),
        ReportTable("The final models.", ["Model", "Selected, in order", "Variables used", "Settings"], rows, 4),
        render_figure("The most important variables.", figures.draw_importances, summary, panel_count=2, height=height),
    ]


def _build_catch_blocks(summary: TrainSummary) -> list[Block]:
    names, unit = summary["names"], summary["weight_unit"]
    rows = [
        [names[row["species"]], f"{row['federal']:,}", f"{row['state']:,}", format_percent(row["federal_share"])]
        for row in sorted(summary["species_by_zone"], key=lambda row: -row["federal"] - row["state"])[:20]
    ]
    header = ["Species", "Federal tickets", "State tickets", "Share federal"]
    blocks: list[Block] = [ReportTable("The models' commonest species, by zone.", header, rows)]
    if weights := summary["weights_by_zone"]:
        medians = (f"{format_quantity(values[1], unit)} in {zone}" for zone, values in weights["quartiles"].items())
        caption = f"Weights by zone. The median ticket weighs {' and '.join(medians)} waters."
        label = f"Ticket total, {unit or 'as given'}"
        blocks.append(render_figure(caption, figures.draw_weights, weights, label, height=2.8))
    if months := summary["catch_by_month"]:
        caption = "Catch by month: a thin line for each year, and their mean."
        return [*blocks, render_figure(caption, figures.draw_months, months, panel_count=2, height=2.8)]
    return [*blocks, "The tickets give no months with weights, so catch by month is not drawn."]


def _build_deep_water_blocks(summary: TrainSummary) -> list[Block]:
    blocks: list[Block] = []
    ports, unit = list(summary["deep_species_by_port"].items()), summary["weight_unit"]
    species = summary["names"].get(summary["deep_species"] or "", "the deep species")
    label = f"{species}, {unit or 'as given'}"
    for batch in (dict(ports[start : start + 3]) for start in range(0, len(ports), 3)):
        limits = ", ".join(f"{format_quantity(weights['limit'], unit)} at {port}" for port, weights in batch.items())
        caption = f"Tickets with {species}. The paper's rule flags them only above the dashed line: {limits}."
        blocks.append(render_figure(caption, figures.draw_limits, batch, label, panel_count=len(batch), height=2.6))
    if not ports:
        blocks.append(f"No port has five state tickets with {species}, so the paper's rule has no port weights.")
    if not (isobath := summary["isobath"]):
        return [*blocks, "The map needs ticket lines prepared with --ports and --isobath."]
    depth = f"{isobath['depth_m']:g} m" if isobath["depth_m"] else "depth"
    caption = f"The {depth} contour, and each observed port's distance to it. Land is from Natural Earth."
    return [*blocks, render_figure(caption, figures.draw_isobath, isobath, summary["thresholds"]["ports"], height=8)]

"""The training report."""

from collections.abc import Iterator

from leadline.core.formatting import format_number, format_percent, format_range
from leadline.core.reports.figures import render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.otoliths.domain import summaries
from leadline.otoliths.domain.summaries import TrainSummary
from leadline.otoliths.messages import collect_training_warnings, describe_model
from leadline.otoliths.reports import training_figures as figures
from leadline.otoliths.reports.age_figures import draw_age_bias, draw_sorted_ages, render_agreement
from leadline.otoliths.reports.tables import build_accuracy_table, build_age_band_table, build_precision_table


def build_page(summary: TrainSummary) -> Page:
    blocks_by_title = {
        "Accuracy": _build_accuracy_blocks(summary),
        "Bias by age": _build_bias_blocks(summary),
        "Intervals": _build_interval_blocks(summary),
        "The models": _build_model_blocks(summary),
        "Each year held out": _build_year_blocks(summary["years_held_out"]),
        "Spectra": _build_spectra_blocks(summary["spectra"]) if summary["spectra"] else None,
        "Growth": _build_growth_blocks(summary["growth"]) if summary["growth"] else None,
        "Studies": _build_study_blocks(summary["studies"]) if summary["studies"] else None,
    }
    sections = [Section(title, list(blocks)) for title, blocks in blocks_by_title.items() if blocks]
    sections.append(Section("What was read", [summary["notes"]]))
    title = f"Otolith ageing model{': ' + summary['species'] if summary['species'] else ''}"
    lead = (
        f"Trained on {summary['fish']:,} fish. {describe_model(summary)} Every figure of accuracy is out of "
        "fold: each fish was aged by members that never saw it. Ranges are 95% intervals."
    )
    return Page(title, lead, collect_training_warnings(summary), list(_build_tiles(summary)), sections)


def _build_tiles(summary: TrainSummary) -> Iterator[Tile]:
    scores, skill, coverage = summary["out_of_fold"], summary["skill"], summary["out_of_fold"]["coverage"]
    mae_range = format_range(scores["mae_interval"], format_number, 2)
    skill_range = format_range(skill, format_percent, 0)
    yield Tile(format_number(scores["mae"], 2), "years of mean absolute error", mae_range)
    yield Tile(f"{scores['ape']:.1f}%", "average percent error", "readers aim for under 5%")
    coverage_label = f"of read ages in their {summary['level']:.0%} interval"
    yield Tile(format_percent(coverage["value"], 0), coverage_label, format_range(coverage, format_percent, 0))
    if skill["clear"]:
        yield Tile(format_percent(skill["value"], 0), "less error than guessing the median age", skill_range)
    else:
        yield Tile("No skill", "against guessing the median age", skill_range)


def _build_accuracy_blocks(summary: TrainSummary) -> Iterator[Block]:
    yield (
        "The rounded predicted age against the read age. A read age has its own error, so no model can agree with "
        "it perfectly. R squared ignores bias, which stands beside it: below zero, the model's ages are too young."
    )
    tests = {"Out of fold": summary["out_of_fold"]}
    tests |= {"Left out of training": summary["holdout"]} if summary["holdout"] else {}
    yield build_accuracy_table("The statistics that FishNIRS publishes.", "Test", tests)
    yield build_precision_table("The statistics of the R package FSA.", "Test", tests)
    yield render_agreement(summary["out_of_fold"])


def _build_bias_blocks(summary: TrainSummary) -> Iterator[Block]:
    status = "applied, since it helped" if summary["bias_corrected"] else "not applied. It is used only where it helps"
    yield (
        f"A bias correction is {status} out of fold. Delta, which is added before rounding, is {summary['delta']:g}. "
        "Any model ages the oldest fish too young on average, since a very old otolith is more often an unusual "
        "younger one. An assessment should allow for that with the output of otoliths error."
    )
    scores, holdout = summary["out_of_fold"], summary["holdout"]
    yield render_figure("Residuals by read age.", draw_age_bias, scores, "Read age", "Predicted", holdout, height=4)
    yield build_age_band_table("Read age", scores["by_read_age"])


def _build_interval_blocks(summary: TrainSummary) -> Iterator[Block]:
    yield (
        f"An interval is built to hold {summary['level']:.0%} of read ages among fish of like predicted age. "
        "The members' quantiles show only how far the members differ, and hold far fewer."
    )
    yield build_age_band_table("Predicted age", summary["out_of_fold"]["by_predicted_age"])
    caption = "Up to 120 of the fish, with their ranges."
    yield render_figure(caption, draw_sorted_ages, summary["ranges"], panel_count=2, height=3.8)


def _build_model_blocks(summary: TrainSummary) -> Iterator[Block]:
    yield (
        f"Each model has {summary['repeats']} x {summary['folds']} members: repeats by folds. The blend, the bias "
        "correction, Delta and the intervals behind a fish's figures were all chosen without its fold."
    )
    models = {f"{name} (weight {summary['weights'][name]:g})": scores for name, scores in summary["models"].items()}
    if len(models) > 1:
        models["auto"] = summary["out_of_fold"]
    yield build_accuracy_table("Side by side, on the same folds.", "Model", models)
    if len(errors := summary["missing_measurements"]) > 1:
        rows = [[", ".join(error["hidden"]) or "none", format_number(error["mae"], 2)] for error in errors]
        caption = "When a fish lacks a measurement, the model fills it in from the rest. These errors are unrounded."
        yield ReportTable(caption, ["Missing", "MAE"], rows)


def _build_year_blocks(scores: summaries.HeldOutYearScores | None) -> Iterator[Block]:
    if not scores:
        yield "The fish are not from several known years. A new year is usually harder than the figures above."
        return
    yield "Each year was aged by a member trained on the other years. This is the best guide to next year's batch."
    by_year = {str(row["year"]): row for row in scores["years"]}
    yield build_accuracy_table("By year held out.", "Year", {**by_year, "All": scores})


def _build_spectra_blocks(spectra: summaries.SpectraStatistics) -> Iterator[Block]:
    shading = "Interval PLS chooses the shaded intervals. gp and pls use the whole range."
    if spectra["chosen_by_nets"]:
        shading = "The shading shows how many of the nets chose each interval."
    yield render_figure("Spectra of up to 40 fish, coloured by age.", figures.draw_spectra, spectra, "absorbance")
    caption = f"Their first derivatives, which the models see. {shading}"
    yield render_figure(caption, figures.draw_spectra, spectra, "derivative")


def _build_growth_blocks(growth: summaries.GrowthStatistics) -> Iterator[Block]:
    caption = f"Weight against length. The allometric fit is W = {growth['a']:.3g} L^{growth['b']:.3f}."
    yield render_figure(f"{caption} Up to 1,500 fish are drawn.", figures.draw_weight_by_length, growth, height=4)
    caption, panel_count = "Weight against age, by length class and sex.", len(figures.list_plotted_sexes(growth))
    yield render_figure(caption, figures.draw_weight_by_age, growth, panel_count=panel_count)


def _build_study_blocks(studies: summaries.Studies) -> Iterator[Block]:
    yield (
        f"Each variant is {studies['learner']} alone, on the same {studies['folds']} folds. To choose a "
        "variant by these figures makes its own figure a little too good."
    )
    variants = studies["measurements"]
    yield build_accuracy_table("Measurements left out and added.", "Variant", {row["variant"]: row for row in variants})
    if len(variants) > 1:
        caption = "Each variant against the model as trained, with its 95% interval."
        yield render_figure(caption, figures.draw_variants, variants[1:], height=1 + len(variants) / 4)
    caption = "Error against training fish, and against repeats."
    yield render_figure(caption, figures.draw_learning_curves, studies, panel_count=2)
    by_size = {f"{row['fish']:,}, {row['draw']}": row for row in studies["training_fish"]}
    yield build_accuracy_table("By training fish.", "Trained on", by_size)
    by_repeats = {str(row["repeats"]): row for row in studies["repeats"]}
    yield build_accuracy_table("By repeats of the whole model.", "Repeats", by_repeats)

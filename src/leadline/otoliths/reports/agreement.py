"""The report on agreement between age reads."""

from collections.abc import Sequence

from leadline.core.formatting import format_number, format_range
from leadline.core.reports.figures import render_figure
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile
from leadline.core.results import collect_warnings
from leadline.otoliths.domain.summaries import AgreeSummary, PairComparison, SymmetryTest
from leadline.otoliths.messages import SYMMETRY_TEST_NAMES, format_p_value
from leadline.otoliths.reports.age_figures import draw_age_bias, render_agreement
from leadline.otoliths.reports.tables import build_accuracy_table, build_precision_table

_MAX_PLOTTED_PAIR_COUNT = 4


def build_page(summary: AgreeSummary) -> Page:
    overall = build_precision_table("The statistics of the R package FSA, over all reads.", "Reads", {"All": summary})
    sections = [Section("By column", [*[overall] * (len(summary["reads"]) > 2), *_build_tables(summary["pairs"])])]
    plotted_pairs = summary["pairs"][:_MAX_PLOTTED_PAIR_COUNT]
    if reader_pairs := summary["reader_pairs"]:
        text = "Each reader's ages are gathered from whichever column holds them, so a swap cannot hide a bias."
        sections.append(Section("By named reader", [text, *_build_tables(reader_pairs)]))
        plotted_pairs = [*summary["pairs"][:1], *reader_pairs[:_MAX_PLOTTED_PAIR_COUNT]]
    sections += [*map(_build_figure_section, plotted_pairs), Section("What was read", [summary["notes"]])]
    verdict = f"{'Meets' if summary['meets_target'] else 'Misses'} the target of under {summary['target']:g}%."
    ape_range = format_range(summary["ape_interval"], format_number, 2)
    tiles = [
        Tile(f"{summary['ape']:.2f}%", f"average percent error. {verdict}", ape_range),
        Tile(f"{summary['acv']:.2f}%", "average coefficient of variation"),
        Tile(f"{summary['percent_agreement']:.1f}%", "of fish have the same age in every read"),
    ]
    lead = f"{summary['n']:,} fish with at least two of these reads: {', '.join(summary['reads'])}."
    return Page("Agreement between age reads", lead, collect_warnings(summary), tiles, sections)


def _build_tables(pairs: Sequence[PairComparison]) -> list[Block]:
    by_title = {f"{pair['other']} against {pair['reference']}": pair for pair in pairs}
    tests = [[title, *map(_format_test, pair["symmetry"].values())] for title, pair in by_title.items()]
    accuracy_caption = "The statistics that FishNIRS publishes. Bias is the first named less the second."
    symmetry_caption = (
        "Tests of symmetry: chi-squared, degrees of freedom and p. A small p says that one read is older "
        "than the other more often than chance allows. Bowker's test is weak where many ages have few fish."
    )
    return [
        build_accuracy_table(accuracy_caption, "Pair", by_title),
        build_precision_table("The statistics of the R package FSA.", "Pair", by_title),
        ReportTable(symmetry_caption, ["Pair", *SYMMETRY_TEST_NAMES.values()], tests),
    ]


def _format_test(test: SymmetryTest) -> str:
    text = f"{test['chi_squared']:.2f} on {test['df']}; {format_p_value(test['p'])}"
    return text if test["df"] else "no disagreement"


def _build_figure_section(pair: PairComparison) -> Section:
    reference, other = pair["reference"], pair["other"]
    caption = (
        "Age bias. The ages along the bottom have errors too, which alone tilt this plot downwards at its "
        "old end; the tests of symmetry do not share that fault."
    )
    bias_figure = render_figure(caption, draw_age_bias, pair, reference, other, height=4)
    return Section(f"{other} against {reference}", [render_agreement(pair, reference, other), bias_figure])

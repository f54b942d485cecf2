"""The report on ageing error."""

from leadline.core.reports.figures import render_figure
from leadline.core.reports.page import Page, ReportTable, Section
from leadline.core.results import collect_warnings
from leadline.otoliths.domain.summaries import ErrorSummary
from leadline.otoliths.reports.age_figures import draw_error_curves


def build_page(summary: ErrorSummary) -> Page:
    curves, max_age = summary["definitions"], summary["max_age"]
    ages = sorted({age for age in (0, 1, 2, 3, 5, 10, 15, 20, 30, 50, max_age) if age <= max_age})
    columns = [column for curve in curves for column in (curve["mean"], curve["sd"])]
    rows = [[str(age), *(f"{column[age]:,.2f}" for column in columns)] for age in ages]
    header = ["True age", *(f"{curve['read']}: {label}" for curve in curves for label in ("mean", "SD"))]
    table = ReportTable("The mean observed age is the true age + 0.5 where there is no bias.", header, rows)
    caption = f"Few fish are older than {summary['supported_to']}. In the grey part, both curves scale with age."
    figure = render_figure(caption, draw_error_curves, summary, panel_count=2)
    files = [
        f"stock_synthesis.txt: two rows for each definition, at ages 0 to {max_age}. Stock Synthesis needs them to "
        "reach its population's oldest age: set that with --max-age.",
        "ageing_error.dat: the counts of read patterns for the R package AgeingError. Its readers are, in order: "
        f"{', '.join(curve['read'] for curve in curves)}.",
        "ageing_error.csv: the curves as a table.",
    ]
    biases = (f"{row['read']} {'is biased' if row['biased'] else 'shows no bias'} against it." for row in curves[1:])
    lead = f"From {summary['n']:,} fish. {curves[0]['read']} is taken as unbiased. {' '.join(biases)}"
    sections = [Section("The curves", [summary["assumption"], figure, table]), Section("The files", [files])]
    sections.append(Section("What was read", [summary["notes"]]))
    return Page("Ageing error for a stock assessment", lead, collect_warnings(summary), [], sections)

"""The port explorer."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from operator import itemgetter
from pathlib import Path

import polars as pl

from leadline.core.formatting import format_number, format_percent
from leadline.core.ml.metrics import compute_ratio
from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile, Widget
from leadline.core.results import collect_warnings
from leadline.fleets.analysis.port_statistics import PORT_KEYS
from leadline.fleets.domain.countries import get_country_names
from leadline.fleets.domain.summaries import Concentration, PortsSummary, RatedGroup
from leadline.fleets.messages import select_port_views

_WEIGHTING_DESCRIPTIONS = {
    "fleets": "Each visit counts by the share of its fleet that the model rates high risk.",
    "given": "The table itself counts the visits of high-risk vessels.",
    "none": "No fleet ratings were given, so visits are only counted.",
}


def build_explorer_page(summary: PortsSummary, ports: pl.DataFrame, visits: pl.DataFrame) -> Page:
    weighting, views = _WEIGHTING_DESCRIPTIONS[summary["weighting"]], select_port_views(summary)
    introduction = f"{weighting} The map says where to send inspectors, and names no vessel."
    main_view = next(iter(views.items()))
    concentration = [_build_concentration_table(summary, views), _build_country_table(summary, *main_view)]
    sections = [Section("Explorer", [_build_explorer(summary, ports, visits)]), Section("Concentration", concentration)]
    if summary["reflagging"] is not None:
        sections.append(Section("Recent mass reflagging", [_build_reflagging_table(summary["reflagging"])]))
    sections.append(Section("Inputs", [list(summary["notes"]), "The coastline is Natural Earth's."]))
    return Page("Port explorer", introduction, collect_warnings(summary), _build_tiles(summary, *main_view), sections)


def _build_tiles(summary: PortsSummary, title: str, view: Concentration) -> list[Tile]:
    level, unrated = summary["level"], f"{view['unrated']:,.0f} visits are unrated"
    top_share, busiest_share = format_percent(view["top5_share"]), format_percent(view["top5_share_of_visits"])
    tiles = [Tile(format_number(view["visits"], 0), "Visits", f"{title.lower()}, in {view[level]['count']:,} {level}")]
    if summary["weighting"] != "none":
        tiles.append(Tile(format_number(view["weighted"], 0), "Risk-weighted visits", unrated))
        tiles.append(Tile(top_share, f"In the top five {level}", "of the risk-weighted visits"))
    return [*tiles, Tile(busiest_share, f"In the five busiest {level}", "of all those visits")]


def _build_concentration_table(summary: PortsSummary, views: Mapping[str, Concentration]) -> ReportTable:
    suffixes, rows = {"Risk-weighted": ""} if summary["weighting"] != "none" else {}, []
    for title, view in views.items():
        for level, ranking in {"Ports": view.get("ports"), "Countries": view["countries"]}.items():
            for measure, suffix in (suffixes | {"All": "_of_visits"}).items():
                get_shares = itemgetter(*(f"top{count}_share{suffix}" for count in (1, 5, 10)))
                rows += [[title, level, measure, *map(format_percent, get_shares(ranking))]] if ranking else []
    caption = (
        f"Shares of the visits whose country is known; {summary['visits_of_unknown_country']:,.0f} have none. Each "
        "row ranks by its own count. Risk is only as concentrated as traffic where the two rows agree."
    )
    header = ["Flags", "Places", "Visits", "Top one", "Top five", "Top ten"]
    return ReportTable(caption, header, rows, text_column_count=3)


def _build_country_table(summary: PortsSummary, title: str, view: Concentration) -> ReportTable:
    ranking, rows = view["countries"], []
    for country in ranking["top"]:
        shares = compute_ratio(country["weighted"], ranking["weighted"]), country["visits"] / ranking["visits"]
        name = get_country_names().get(country["name"], country["name"])
        rows.append([name, format_number(country["weighted"], 0), *map(format_percent, shares)])
    measure = "Visits" if summary["weighting"] == "none" else "Risk-weighted visits"
    header = ["Country", measure, "Share", "Share of all visits"]
    return ReportTable(f"The top countries: {title.lower()}.", header, rows)


def _build_reflagging_table(groups: Sequence[RatedGroup]) -> Block:
    if not groups:
        return "The identity records show none that affects these visits."
    rows = []
    for group in groups:
        cells = list(map(str, itemgetter("from_flag", "to_flag", "first", "last", "gears", "hulls")(group)))
        shares = group["former_share"], group["new_share"]
        rows.append(cells + ["unrated" if share is None else format_percent(share, 0) for share in shares])
    caption = (
        "A group keeps its former fleet's rating where that is the higher. Where visits name no vessel, "
        "the new fleet's rating moves by the group's share of its vessels."
    )
    header = ["From", "To", "First move", "Last move", "Gear", "Hulls", "Former fleet", "New fleet"]
    return ReportTable(caption, header, rows, text_column_count=5)


def _build_explorer(summary: PortsSummary, ports: pl.DataFrame, visits: pl.DataFrame) -> Widget:
    keys = ["index", "flag", "gear", "year", "foreign", "basis"]
    visits = visits.with_columns(basis=pl.concat_str("basis", "rated_year", separator=", ", ignore_nulls=True))
    port_indices = ports.select(PORT_KEYS).with_row_index()
    visits = visits.join(port_indices, on=PORT_KEYS, nulls_equal=True, maintain_order="left")
    data = {
        "level": summary["level"],
        "weighted": summary["weighting"] != "none",
        "flags": {flag: get_country_names().get(flag, flag) for flag in visits["flag"].drop_nulls().unique().sort()},
        "ports": ports.select("port", "country_name", "lat", "lon", "psma").rows(),
        "rows": visits.select(*keys, "visits", pl.col("weighted").round(4)).sort(keys).rows(),
        "land": files("leadline.core.geo").joinpath("land-50m.json").read_text("utf-8"),  # parsed by explorer.js
    }
    return Widget.from_files(Path(__file__).with_name("explorer"), data)

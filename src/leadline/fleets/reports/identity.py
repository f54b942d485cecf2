"""The identity report, with a timeline for each hull."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from leadline.core.reports.page import Block, Page, ReportTable, Section, Tile, Widget
from leadline.core.results import collect_warnings
from leadline.fleets.domain.summaries import IdentitySummary

_MAX_ROW_COUNT = 25
_CHANGE_TITLES = {"name": "Renamings", "flag": "Reflaggings", "mmsi": "Changes of transponder"}
_HEADERS = {"imo": "IMO", "mmsi": "MMSI", "mmsis": "MMSIs"}
_HEADERS |= {"hull_imo": "IMO in its other records", "others": "Other moves to that flag"}
_TIMELINE_COLUMNS = ("first_seen", "last_seen", "name", "flag", "mmsi", "call_sign", "imo", "linked_by")


def build_identity_page(summary: IdentitySummary, tables: Mapping[str, pl.DataFrame]) -> Page:
    """Build the page. `tables` has the frames of `Identified`, by attribute name."""
    introduction = (
        f"{summary['records']:,} records make {summary['hulls']:,} hulls. Ships are sold, renamed and "
        "reflagged for lawful reasons every day: nothing here makes a vessel a suspect."
    )
    tiles = [Tile(f"{summary['changes'][name]:,}", title) for name, title in _CHANGE_TITLES.items()]
    tiles.append(Tile(f"{summary['imos_with_several_mmsis']:,}", "IMO numbers on several MMSIs"))
    group_text = (
        f"A group is {summary['group_size']} or more hulls first seen under one new flag within "
        f"{summary['group_weeks']} weeks. Where many others moved to that flag too, a small group may be "
        "chance. Search the timelines for 'group 1' to see its hulls."
    )
    groups = _build_table("Groups", pl.DataFrame(summary["groups"]), "groups.csv", ", those from one flag first")
    latest_changes = tables["changes"].sort("date", descending=True, maintain_order=True)
    changes = [
        _build_table(title, latest_changes.filter(change=name).drop("change"), "changes.csv", ", latest first")
        for name, title in _CHANGE_TITLES.items()
    ]
    imos = _build_table("One IMO number on several transponders", tables["shared_imo"].drop("hull"), "shared_imo.csv")
    mmsis = _build_table("One MMSI on several hulls", tables["shared_mmsi"], "shared_mmsi.csv")
    problems = _build_table("Invalid numbers", tables["imo_problems"], "imo_problems.csv", ", then missing ones")
    sections = [
        Section("Timelines", [_build_timelines(tables)]),
        Section("Mass reflagging", [group_text, groups]),
        Section("Changes", ["A change is 'alongside' if the old value was still in use after the new one.", *changes]),
        Section("Shared identifiers", [imos, mmsis]),
        Section("IMO numbers", ["Many smaller fishing vessels need no IMO number.", problems]),
        Section("Inputs", [list(summary["notes"])]),
    ]
    return Page("Vessel identities", introduction, collect_warnings(summary), tiles, sections)


def _build_table(title: str, frame: pl.DataFrame, file_name: str, order_text: str = "") -> Block:
    if frame.is_empty():
        return f"{title}: none."
    head = frame.head(_MAX_ROW_COUNT).with_columns(pl.col(pl.Boolean).replace_strict({True: "yes", False: ""}))
    rows = head.select(pl.all().cast(pl.String).fill_null("")).rows()
    header = [_HEADERS.get(name, name.replace("_", " ").capitalize()) for name in frame.columns]
    caption = f"{title}{order_text}: {len(rows):,} of {len(frame):,}. All are in {file_name}."
    return ReportTable(caption, header, rows, frame.width)


def _build_timelines(tables: Mapping[str, pl.DataFrame]) -> Widget:
    """Embed the records in columnar form, in descending order of their hull's change count, and each hull's groups."""
    change_counts = tables["changes"].group_by("hull").agg(changes=pl.len())
    records = tables["hulls"].join(change_counts, on="hull", how="left", maintain_order="left")
    records = records.with_columns(pl.col("changes").fill_null(0)).sort("changes", descending=True, maintain_order=True)
    columns = records.select("hull", "changes", pl.col(_TIMELINE_COLUMNS).cast(pl.String).fill_null(""))
    groups = tables["groups"].group_by("hull", maintain_order=True).agg("group")
    data = {"columns": [column.to_list() for column in columns], "groups": groups.rows()}
    return Widget.from_files(Path(__file__).with_name("timelines"), data)

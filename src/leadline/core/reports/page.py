"""The components of a report page, and their rendering to HTML."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_json


@dataclass(frozen=True)
class Tile:
    """A headline statistic at the top of a page."""

    value: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class ReportTable:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 1  # the remaining columns are numeric and right-aligned


@dataclass(frozen=True)
class ReportFigure:
    caption: str
    source: str  # a data: URL


@dataclass(frozen=True)
class Widget:
    """An interactive block. `html`, `style` and `script` are not escaped, so user text belongs only in `data`.

    The script reads `data` as JSON from the element `#data`. A page has at most one widget.
    """

    html: str
    style: str
    script: str
    data: Mapping[str, Any]

    @classmethod
    def from_files(cls, stem: Path, data: Mapping[str, Any]) -> "Widget":
        html, style, script = (stem.with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js"))
        return cls(html, style, script, data)

    @property
    def digest(self) -> str:
        """The hash with which the page's Content-Security-Policy allows only this script."""
        return base64.b64encode(hashlib.sha256(self.script.encode()).digest()).decode()


Block = str | list[str] | ReportTable | ReportFigure | Widget  # str is a paragraph; list is a bullet list


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    warnings: Sequence[str]
    tiles: Sequence[Tile]
    sections: Sequence[Section]


def write_report(staging_directory: Path, summary: Mapping[str, Any], page: Page) -> None:
    """Write `metrics.json` and `report.html` to a directory from `stage_directory`."""
    (staging_directory / "metrics.json").write_text(json.dumps(summary, indent=1, allow_nan=False), encoding="utf-8")
    (staging_directory / "report.html").write_text(render_page(page), encoding="utf-8")


def render_page(page: Page) -> str:
    widget = next((block for section in page.sections for block in section.blocks if isinstance(block, Widget)), None)
    return _load_template().render(page=page, widget=widget)


@cache
def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leadline.core.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_function"] = lambda data, **_: to_json(data, inf_nan_mode="null").decode()
    return environment.get_template("page.html", globals={"version": version("leadline")})

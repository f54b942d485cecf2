"""Rendering of Matplotlib figures to SVG, in the shared report style."""

import base64
import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from leadline.core.reports.page import ReportFigure
from leadline.core.typing import Floats

# The Okabe-Ito palette, which is colour-blind safe.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
INK, GREY = "#17272f", "#8a99a1"

_SVG_DPI, _RASTER_DPI = 72, 100  # colour bars are rasterised
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # layout uses the first; the fallback has the same width
    "text.color": INK,
    "text.parse_math": False,  # dollar signs in user text are literal
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed position avoids measuring the axes for each title
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "leadline",
}


class _CachedLayoutAxes(Axes):
    """Axes that cache their label margins until the ticks change. Measuring text dominates the layout time."""

    _cache: tuple[object, Floats] | None = None  # the tick locations and their margins

    def get_tightbbox(self, renderer: Any = None, **layout_flags: Any) -> Bbox:
        self.apply_aspect()
        ticks = [list(axis.get_majorticklocs()) for axis in (self.xaxis, self.yaxis)]
        if not self._cache or self._cache[0] != ticks:
            labels = [artist for artist in (*self.texts, self.get_legend()) if artist and artist.get_in_layout()]
            layout_flags["bbox_extra_artists"] = labels  # all other artists are clipped to the axes
            tight_bbox = super().get_tightbbox(renderer, **layout_flags) or self.bbox
            self._cache = ticks, np.subtract(tight_bbox.extents, self.bbox.extents)
        return Bbox.from_extents(*self.bbox.extents + self._cache[1])


class _SvgCanvas(FigureCanvasBase):
    """A canvas with one renderer for layout and drawing. `savefig` would draw twice and measure all text again."""

    def __init__(self, figure: Figure, svg: io.StringIO) -> None:
        super().__init__(figure)
        width, height = figure.get_size_inches()
        svg_renderer = RendererSVG(  # type: ignore[no-untyped-call]
            width * _SVG_DPI, height * _SVG_DPI, svg, image_dpi=_RASTER_DPI, metadata=_NO_METADATA
        )
        self._renderer = MixedModeRenderer(figure, width, height, _RASTER_DPI, svg_renderer)  # type: ignore[no-untyped-call]

    def get_renderer(self) -> Any:
        return self._renderer


def render_figure(
    caption: str, draw: Callable[..., None], *data: Any, panel_count: int | None = None, height: float = 3.2
) -> ReportFigure:
    """Render `draw(axes, *data)` as SVG. `axes` is one Axes, or an array of `panel_count` of them in a row."""
    with matplotlib.rc_context(_STYLE):
        figure, svg = Figure(figsize=(9, height), dpi=_SVG_DPI, layout="constrained"), io.StringIO()
        renderer = _SvgCanvas(figure, svg).get_renderer()
        panels = figure.subplots(1, panel_count or 1, squeeze=False, subplot_kw={"axes_class": _CachedLayoutAxes})[0]
        for axes in panels:
            axes.locator_params(nbins=6 if len(panels) > 1 else 8)  # more ticks would overlap and be slow
        draw(panels if panel_count else panels[0], *data)
        figure.draw(renderer)
        renderer.finalize()
    return ReportFigure(caption, "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue().encode()).decode())


def draw_base_map(axes: Axes, west: float, south: float, east: float, north: float) -> None:
    """Draw the land in a bounding box in degrees. For a map across the antimeridian, `east` can be up to 360."""
    import shapely

    from leadline.core.geo.land import clip_land

    for offset in (0, 360):
        rings = shapely.get_exterior_ring(shapely.get_parts(clip_land(west - offset, south, east - offset, north)))
        vertices = [shapely.get_coordinates(ring) + np.array([offset, 0]) for ring in rings if ring]
        axes.add_collection(PolyCollection(vertices, facecolor="#ebe7dc", edgecolor="#b9b4a6", linewidth=0.5))
    axes.set(xlim=(west, east), ylim=(south, north), facecolor="#f3f8fb", xlabel="Longitude", ylabel="Latitude")
    axes.set_aspect(1 / math.cos(math.radians((south + north) / 2)))

"""The HTML reports. Each page module has a `build_page` function that needs only a summary."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from leadline.core.results import Summary

if TYPE_CHECKING:
    from leadline.core.reports.page import Page


def create_page_factory(module_name: str, summary: Summary) -> Callable[[], "Page"]:
    """Return a picklable function that builds a page. Matplotlib is imported only when it is called."""
    return partial(_build_page, module_name, summary)


def _build_page(module_name: str, summary: Summary) -> "Page":
    return cast("Page", import_module(f"{__name__}.{module_name}").build_page(summary))

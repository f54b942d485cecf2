"""The workspace registry, through which the shared modules use a workspace without importing it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import polars as pl
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.module_loading import import_string


@dataclass(frozen=True)
class Workspace:
    """The pages of one workflow. Define it as `NAME/workspace.py:WORKSPACE`, and add NAME to `settings.WORKSPACES`.

    Attributes
    ----------
    name
        The subpackage. Its `static/` is served at `/static/NAME/`. Its `templates/NAME/layout.html` defines the
        macros that `base.html` calls: `render_assets`, `render_badge`, `render_notices` and `render_footer`.
    urlpatterns
        Its routes.
    navigation
        The label of each entry in the main menu, by URL name.
    template_globals
        The values and functions that its templates use.
    exports
        By name, the functions behind `/export/NAME.FORMAT`. Each takes the request and the file format, and
        returns the table or an error page.
    is_simulated
        Returns whether its data is simulated.
    warm_up
        Fills its caches before the server accepts requests.
    unrestricted_exports
        The `exports` that contain nothing confidential. The others need the export permission.
    get_persistent_parameters
        Returns the query parameters of a request that links to other pages keep.
    """

    name: str
    urlpatterns: Sequence[URLPattern]
    navigation: Mapping[str, str]
    template_globals: Mapping[str, object]
    exports: Mapping[str, Callable[[HttpRequest, str], pl.DataFrame | HttpResponse]]
    is_simulated: Callable[[], bool]
    warm_up: Callable[[], None]
    unrestricted_exports: Collection[str] = ()
    get_persistent_parameters: Callable[[HttpRequest], Mapping[str, str]] = lambda request: {}


@cache
def get_workspaces() -> list[Workspace]:
    return [import_string(f"leadline.review.{name}.workspace.WORKSPACE") for name in settings.WORKSPACES]


def find_workspace(request: HttpRequest) -> Workspace:
    """Return the workspace that has the route of `request`. Shared pages use the first workspace."""
    url_name = request.resolver_match.url_name if request.resolver_match else None
    workspace_by_url_name = {route.name: workspace for workspace in get_workspaces() for route in workspace.urlpatterns}
    return workspace_by_url_name.get(url_name, get_workspaces()[0])

import re

import polars as pl
from django.http import HttpResponse
from django.test import RequestFactory
from django.urls import ResolverMatch, path
from review.helpers import sqlite_only

from leadline.review import exports, workspaces
from leadline.review.settings import PACKAGE_DIRECTORY, WORKSPACES

OTHER_WORKSPACE = workspaces.Workspace(
    name="other",
    urlpatterns=[path("other/", lambda request: HttpResponse(), name="other-home")],
    navigation={"other-home": "Other"},
    template_globals={},
    exports={"ages": lambda request, file_format: pl.DataFrame({"age": [7]})},
    is_simulated=lambda: False,
    warm_up=lambda: None,
)


def test_shared_files_do_not_mention_landings():
    exempt_names = {*WORKSPACES, "migrations", "api.py", "models.py", "options.py", "results.py", "settings.py"}
    paths = [path for path in PACKAGE_DIRECTORY.rglob("*") if path.suffix in (".py", ".html", ".js", ".css")]
    shared_paths = [path for path in paths if path.relative_to(PACKAGE_DIRECTORY).parts[0] not in exempt_names]
    assert len(shared_paths) > 20
    assert [path.name for path in shared_paths if re.search(r"landings|queue|vessel", path.read_text("utf-8"))] == []


def test_find_workspace_returns_owner_of_route_or_first_workspace(monkeypatch):
    registered = [*workspaces.get_workspaces(), OTHER_WORKSPACE]
    monkeypatch.setattr(workspaces, "get_workspaces", lambda: registered)
    request = RequestFactory().get("/")
    for url_name, expected in {"other-home": "other", "vessels": "landings", "people": "landings"}.items():
        request.resolver_match = ResolverMatch(HttpResponse, (), {}, url_name)
        assert workspaces.find_workspace(request).name == expected


@sqlite_only
def test_export_table_registered_export_is_served_with_own_simulated_mark(clients, monkeypatch):
    monkeypatch.setattr(exports, "get_workspaces", lambda: [*workspaces.get_workspaces(), OTHER_WORKSPACE])
    response = clients["viewer"].get("/export/ages.csv")
    assert pl.read_csv(response.content).rows() == [(7,)] and "leadline-ages-" in response["Content-Disposition"]
    assert "leadline-simulated-queue-" in clients["viewer"].get("/export/queue.csv")["Content-Disposition"]

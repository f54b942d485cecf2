"""The API requests of `pull`, in batches and pages that the server accepts and that can be cached separately."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from leadline.core.errors import InputError
from leadline.core.progress import track_task
from leadline.fleets.io.gfw import responses
from leadline.fleets.io.gfw.cache import ResponseCache
from leadline.fleets.io.gfw.client import HttpClient

IDENTITY_DATASET, EFFORT_DATASET = "public-global-vessel-identity:latest", "public-global-fishing-effort:latest"
TERMS_PER_SEARCH, _IDS_PER_REQUEST = 25, 80  # these keep a URL under 4,000 characters
_SEARCH_PAGE_SIZE, _EVENT_PAGE_SIZE = 50, 10_000  # 50 is the server's limit for searches
_WORLD_POLYGON = {"type": "Polygon", "coordinates": [[[-180, -90], [180, -90], [180, 90], [-180, 90], [-180, -90]]]}


def get_event_dataset(kind: str) -> str:
    return f"public-global-{kind}-events:latest"


def split_into_batches(items: Sequence[str], size: int) -> list[Sequence[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class GfwApi:
    """Cached requests that return frames. `missing_event_count` counts events that were announced but not returned."""

    def __init__(self, client: HttpClient, cache: ResponseCache) -> None:
        self._client, self.cache, self.missing_event_count = client, cache, 0

    def fetch_identities(self, conditions: Sequence[str], year: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the identity records and the gear classes of the vessels that match any of `conditions`."""
        results = [responses.parse_identities([])]
        with track_task("Finding vessels", len(conditions)) as advance_task:
            for condition in conditions:
                # All pages form one cache entry, because a pagination token may expire before the next run.
                key, fetch = [IDENTITY_DATASET, condition], partial(self._search_vessels, condition)
                results.append(self.cache.get_or_fetch(key, year, fetch, responses.parse_identities))
                advance_task()
        records, gears = (pl.concat(frames).sort(pl.all()) for frames in zip(*results, strict=True))
        return records.unique("id", keep="last", maintain_order=True), gears.unique(maintain_order=True)

    def _search_vessels(self, condition: str) -> list[Any]:
        params: dict[str, str | int] = {"datasets[0]": IDENTITY_DATASET, "where": condition, "limit": _SEARCH_PAGE_SIZE}
        pages: list[list[Any]] = []
        while page := responses.get_entries(response := self._client.request_json("vessels/search", params)):
            if pages and page == pages[-1]:
                raise responses.build_format_error("repeats a page of vessels")
            pages.append(page)
            if not response.get("since"):
                break
            params["since"] = str(response["since"])
        return [entry for page in pages for entry in page]

    def fetch_events(self, kind: str, ids_by_year: Mapping[int, list[str]]) -> pl.DataFrame:
        """Return the events of one kind that overlap each year, for that year's vessel ids."""
        frames = [responses.parse_events([], kind)]
        for year, ids in _iterate_batches(ids_by_year, f"Pulling {kind.replace('-', ' ')}"):
            body = {"datasets": [get_event_dataset(kind)], "vessels": ids}
            body |= {"startDate": f"{year}-01-01", "endDate": f"{year + 1}-01-01"}
            if kind == "port-visits":  # at confidence 2, neither the arrival nor the departure was observed
                body["confidences"] = ["3", "4"]
            frames.append(self._fetch_event_pages(kind, body, year).filter(pl.col("id").is_in(ids)))
        return _deduplicate_events(frames).sort("id", "start", "event")

    def _fetch_event_pages(self, kind: str, body: object, year: int) -> pl.DataFrame:
        def parse_page(response: Any) -> tuple[pl.DataFrame, int, int]:
            page = responses.parse_events(responses.get_entries(response), kind)
            return page, responses.parse_integer(response, "nextOffset"), responses.parse_integer(response, "total")

        pages, offset = [], 0
        while True:
            params: dict[str, str | int] = {"limit": _EVENT_PAGE_SIZE, "offset": offset, "sort": "+start"}
            fetch = partial(self._client.request_json, "events", params, body)
            page, next_offset, total_count = self.cache.get_or_fetch([params, body], year, fetch, parse_page)
            pages.append(page)
            if page.is_empty() or not next_offset:
                break
            if next_offset <= offset:
                raise responses.build_format_error("points to an earlier page of events")
            offset = next_offset
        events = _deduplicate_events(pages)
        self.missing_event_count += max(total_count - len(events), 0)
        return events

    def fetch_effort(self, ids_by_year: Mapping[int, list[str]]) -> pl.DataFrame:
        """Return fishing hours by vessel id and date."""
        frames = [responses.parse_effort({"entries": []})]
        for year, ids in _iterate_batches(ids_by_year, "Pulling fishing effort"):
            params = {
                "datasets[0]": EFFORT_DATASET,
                "filters[0]": f"vessel_id in ({', '.join(map(repr, ids))})",
                "date-range": f"{year}-01-01,{year + 1}-01-01",  # the server's limit is 366 days
                "temporal-resolution": "DAILY",
                "spatial-aggregation": "true",
                "group-by": "VESSEL_ID",
                "format": "JSON",
            }
            is_requested = pl.col("id").is_in(ids) & (pl.col("date").dt.year() == year)
            is_match = partial(_is_matching_report, is_requested)
            fetch = partial(self._client.request_report, params, {"geojson": _WORLD_POLYGON}, is_match)
            frames.append(self.cache.get_or_fetch([params], year, fetch, responses.parse_effort).filter(is_requested))
        return pl.concat(frames)

    def fetch_zones(self, year: int) -> pl.DataFrame:
        """Return the sovereign states of each exclusive economic zone."""
        path = "datasets/public-eez-areas/context-layers"
        fetch = partial(self._client.request_json, path, {})
        return self.cache.get_or_fetch([path], year, fetch, responses.parse_zones)


def _iterate_batches(ids_by_year: Mapping[int, list[str]], description: str) -> Iterator[tuple[int, Sequence[str]]]:
    years = sorted(ids_by_year)
    batches = [(year, ids) for year in years for ids in split_into_batches(sorted(ids_by_year[year]), _IDS_PER_REQUEST)]
    with track_task(description, len(batches)) as advance_task:
        for batch in batches:
            yield batch
            advance_task()


def _deduplicate_events(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames).unique(["event", "id", "start"], keep="last", maintain_order=True)


def _is_matching_report(is_requested: pl.Expr, report: Any) -> bool:
    """Return whether the server's last report is the requested one. An empty report cannot be identified."""
    try:
        return bool(responses.parse_effort(report).select(is_requested.mean() > 0.9).item())
    except InputError:
        return False

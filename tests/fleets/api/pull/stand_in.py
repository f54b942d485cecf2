"""A local stand-in for Global Fishing Watch's API, version 3. All its vessels are fictitious.

It rejects the requests that the API is documented to reject, and reproduces its quirks: short pages, numbers as
text, events that only overlap the requested dates, and plain-text errors.
"""

import json
import re
import threading
from collections import defaultdict
from datetime import date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "stand-in.token-123"
ZONES = [
    {"id": 1, "iso3": "MUS", "isoSov1": "MUS", "isoSov2": None},
    {"id": 2, "iso3": "REU", "isoSov1": "FRA", "isoSov2": None},
    {"id": 3, "iso3": None, "isoSov1": "MUS", "isoSov2": "FRA"},
    {"id": 4, "iso3": "ATA", "isoSov1": "ATA", "isoSov2": None},
]
EVENT_KINDS = ("fishing", "encounters", "loitering", "port-visits", "gaps")


class InvalidRequestError(Exception):
    """A request that the API would answer with HTTP 422."""


def require_condition(condition, detail):
    if not condition:
        raise InvalidRequestError(detail)


class StandIn:
    def __init__(self):
        self.vessels, self.events, self.effort = [], defaultdict(list), []
        self.page, self.requests, self.last_reports = 2, [], []
        self.fault = lambda path, params, body: None  # may return a status, a body and headers
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Handler,), {"service": self}))
        self.address = f"http://127.0.0.1:{self.server.server_port}/v3"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add_vessel(self, *identities, gear="DRIFTING_LONGLINES", imo=None, length=None):
        """Each identity is an id, an MMSI, a flag, and a first and a last day."""
        records = [
            {"id": vessel_id, "ssvid": str(mmsi), "flag": flag, "shipname": f"SHIP {identities[0][0]}", "imo": imo}
            | {"transmissionDateFrom": f"{first}T00:10:00Z", "transmissionDateTo": f"{last}T23:00:00Z"}
            for vessel_id, mmsi, flag, first, last in identities
        ]
        gears = [{"name": gear, "yearFrom": 2012, "yearTo": 2026}]
        self.vessels.append(
            {
                "selfReportedInfo": records,
                "registryInfo": [{"ssvid": records[0]["ssvid"], "imo": imo, "lengthM": length}] if length else [],
                "combinedSourcesInfo": [{"vesselId": record["id"], "geartypes": gears} for record in records],
            }
        )

    def add_event(self, kind, vessel_id, start, hours, *, eez=(), shore=0, **details):
        start_time = datetime.fromisoformat(start)
        event = {
            "id": f"{kind}-{len(self.events[kind])}",
            "start": f"{start_time.isoformat()}.000Z",
            "end": "" if hours is None else f"{(start_time + timedelta(hours=hours)).isoformat()}.000Z",
            "position": {"lat": "-20.5", "lon": 57.5},
            "regions": {"eez": list(map(str, eez)), "highSeas": [] if eez else ["63203"]},
            "distances": {"startDistanceFromShoreKm": str(shore), "endDistanceFromPortKm": shore * 1.5},
            "vessel": {"id": vessel_id},
        }
        self.events[kind].append(event | details)

    def add_visit(self, vessel_id, start, hours, port, country, confidence="4"):
        visit = {"confidence": confidence, "intermediateAnchorage": {"name": port, "flag": country}}
        self.add_event("port-visits", vessel_id, start, hours, port_visit=visit)

    def answer(self, path, params, body):
        if path == "/v3/vessels/search":
            return self.search_vessels(params)
        if path == "/v3/events":
            return self.list_events(params, body)
        if path == "/v3/4wings/report":
            return self.build_report(params, body)
        if path == "/v3/4wings/last-report":
            return self.last_reports.pop(0) if self.last_reports else None
        return ZONES if path == "/v3/datasets/public-eez-areas/context-layers" else None

    def search_vessels(self, params):
        require_condition(params["datasets[0]"] == "public-global-vessel-identity:latest", "no such dataset")
        require_condition(int(params["limit"]) <= 50 and "offset" not in params, "limit is 50 at most; page by since")

        def is_match(entry, term):
            field, value = re.fullmatch(r"([\w.]+) = '(\w+)'", term).groups()
            if field == "combinedSourcesInfo.geartypes.name":
                return any(source["geartypes"][0]["name"] == value for source in entry["combinedSourcesInfo"])
            require_condition(field in ("ssvid", "imo", "flag"), f"{field} is not a field")
            return any(record[field] == value for record in entry["selfReportedInfo"])

        clauses = [clause.split(" AND ") for clause in params["where"].split(" OR ")]
        matches = [
            entry for entry in self.vessels if any(all(is_match(entry, term) for term in terms) for terms in clauses)
        ]
        require_condition(re.fullmatch(r"at-\d+", params.get("since", "at-0")), "invalid pagination token")
        start = int(params.get("since", "at-0")[3:])
        since = f"at-{start + self.page}" if start < len(matches) else None  # the last page is an empty one
        return {"total": len(matches), "since": since, "entries": matches[start : start + self.page]}

    def list_events(self, params, body):
        kind = re.fullmatch(r"public-global-(.*)-events:latest", *body["datasets"])[1]
        require_condition(
            kind in EVENT_KINDS and 0 < len(body["vessels"]) <= 2800, "no such dataset, or too many vessels"
        )
        matches = [
            event
            for event in self.events[kind]
            if event["vessel"]["id"] in body["vessels"]
            and event["start"] < body["endDate"]
            and (event["end"] or "9") >= body["startDate"]
            and event.get("port_visit", {}).get("confidence", "4") in body.get("confidences", "234")
        ]
        start = int(params["offset"])
        end = start + min(self.page, int(params["limit"]))
        return {"total": len(matches), "nextOffset": end if end < len(matches) else None, "entries": matches[start:end]}

    def build_report(self, params, body):
        first, end = params["date-range"].split(",")
        require_condition((date.fromisoformat(end) - date.fromisoformat(first)).days <= 366, "366 days at most")
        require_condition(body["geojson"]["type"] == "Polygon" and params["format"] == "JSON", "no region or format")
        require_condition((params["group-by"], params["temporal-resolution"]) == ("VESSEL_ID", "DAILY"), "not served")
        ids = re.findall(r"'([^']+)'", params["filters[0]"])
        rows = [
            {"vesselId": vessel_id, "date": day, "hours": hours, "entryTimestamp": ""}
            for vessel_id, day, hours in self.effort
            if vessel_id in ids and first <= day < end
        ]
        return {"total": 1, "entries": [{"public-global-fishing-effort:v3.0": rows or None}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        params = dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.service.requests.append((url.path, params, body))
        status, payload, headers = self.service.fault(url.path, params, body) or self.build_response(
            url.path, params, body
        )
        if status is None:
            return  # drop the connection
        content = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def build_response(self, path, params, body):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, f"invalid token: {self.headers['Authorization']}", {}
        try:
            require_condition(len(self.path) < 8000, "URL too long")
            payload = self.service.answer(path, params, body)
        except InvalidRequestError as error:
            return 422, {"statusCode": 422, "messages": [{"title": "query", "detail": str(error)}]}, {}
        return (404, "Not Found", {}) if payload is None else (200, payload, {})

    def log_message(self, *_):
        pass

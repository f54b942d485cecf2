"""Baselines for `fleets features` and `fleets pull`, as an analyst would script them, without input validation."""

import os
import warnings
from datetime import timedelta

import numpy as np
import pandas as pd

FISHING_KNOTS = {"trawlers": (2, 5.5), "drifting_longlines": (0.5, 7), "squid_jigger": (0, 1.5)}


def run_movingpandas(positions, output_path):
    """Run only the steps that MovingPandas provides: distance, speed, gaps and stops."""
    with warnings.catch_warnings(action="ignore"):  # about its optional smoothers
        import movingpandas as mpd

    frame = pd.read_csv(positions, parse_dates=["timestamp"]).query("lat <= 90").drop(columns="speed")
    tracks = mpd.TrajectoryCollection(frame, "mmsi", t="timestamp", x="lon", y="lat", crs="EPSG:4326")
    tracks.add_distance(units="km", n_processes=2)
    tracks.add_speed(units=("nm", "h"), n_processes=2)
    subtracks = mpd.ObservationGapSplitter(tracks).split(gap=timedelta(hours=24))
    stops = mpd.TrajectoryStopDetector(tracks, n_processes=2).get_stop_time_ranges(3704, timedelta(hours=1))
    table = pd.DataFrame({"km": [track.df["distance"].sum() for track in tracks]})
    table.assign(spells=len(subtracks), stops=len(stops)).to_csv(output_path)


def _convert_to_ecef(lon, lat):
    lon, lat = np.radians(lon), np.radians(lat)
    return 6371 * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _add_segments(rows):
    km = np.linalg.norm(np.diff(_convert_to_ecef(rows["lon"], rows["lat"]), axis=0, prepend=np.nan), axis=1)
    hours = rows.groupby("mmsi")["timestamp"].diff().dt.total_seconds() / 3600
    return rows.assign(km=np.where(hours.isna(), np.nan, km), hours=hours)


def _summarise_runs(rows, mask, min_hours):
    """Return the count and mean duration of the runs in which `mask` is true for at least `min_hours`."""
    run_ids = ((mask != mask.shift()) | rows["hours"].isna()).cumsum()
    durations = rows[mask].groupby(["mmsi", "year", run_ids[mask]])["hours"].sum()
    return durations[durations >= min_hours].groupby(["mmsi", "year"]).agg(["size", "mean"])


def _summarise_encounters(slow):
    from scipy.spatial import KDTree

    slow = slow.assign(tick=slow["timestamp"].to_numpy().astype("datetime64[10m]").astype(int))
    slow = slow.drop_duplicates(["mmsi", "tick"])
    coordinates = np.column_stack([_convert_to_ecef(slow["lon"], slow["lat"]), slow["tick"]])
    close_pairs = KDTree(coordinates).query_pairs(0.5, output_type="ndarray")
    left, right = np.concatenate([close_pairs, close_pairs[:, ::-1]]).T
    pairs = slow.iloc[left].assign(other=slow["mmsi"].to_numpy()[right]).sort_values(["mmsi", "other", "tick"])
    ticks = pairs.groupby(["mmsi", "year", "other", (pairs["tick"].diff() != 1).cumsum()]).size()
    return (ticks[ticks >= 12] / 6).groupby(["mmsi", "year"]).agg(["size", "mean"])


def compute_features(positions, vessels, ports, eez, land, output_path):
    """Compute the main variables with pandas, GeoPandas and SciPy.

    Omits shared MMSIs, reception, the day and night rules, and the treaty dates.
    """
    import geopandas
    from scipy.spatial import KDTree

    rows = pd.read_csv(positions, parse_dates=["timestamp"]).query("lat <= 90")
    rows = _add_segments(rows.drop_duplicates(["mmsi", "timestamp"]).sort_values(["mmsi", "timestamp"]))
    is_too_fast = rows["km"] > 90 * rows["hours"]
    rows = _add_segments(rows[~(is_too_fast & is_too_fast.shift(-1, fill_value=False))])
    rows = rows.merge(pd.read_csv(vessels), on="mmsi", how="left").assign(year=lambda r: r.timestamp.dt.year)

    port_table, points = pd.read_csv(ports), _convert_to_ecef(rows["lon"], rows["lat"])
    coast = geopandas.read_file(land).get_coordinates()
    for name, lon_lat in {"port": (port_table["lon"], port_table["lat"]), "shore": (coast["x"], coast["y"])}.items():
        tree = KDTree(_convert_to_ecef(*lon_lat), compact_nodes=False, balanced_tree=False)
        rows[f"{name}_km"] = tree.query(points, workers=-1)[0]
    at_sea, segment_hours = rows["port_km"] > 3, rows["hours"].where(rows["hours"] <= 24)
    min_knots, max_knots = (
        rows["gear"].map({gear: knots[end] for gear, knots in FISHING_KNOTS.items()}) for end in (0, 1)
    )
    fishing = rows[at_sea & rows["speed"].between(min_knots, max_knots)]
    zones = geopandas.read_file(eez)
    polygon_indices, point_indices = geopandas.GeoSeries.from_xy(fishing["lon"], fishing["lat"]).sindex.query(
        zones.geometry, "contains"
    )
    zone = pd.Series(zones["iso3"].to_numpy()[polygon_indices], fishing.index[point_indices]).groupby(level=0).first()
    rows = rows.assign(active=segment_hours.where(at_sea), fishing=segment_hours[fishing.index], zone=zone)
    rows["foreign"] = rows["fishing"].where(rows["zone"].notna() & (rows["zone"] != rows["flag"]))
    rows["high_seas"] = rows["fishing"].where(rows["zone"].isna())
    rows["gaps"] = (rows["hours"] > 24) & (rows["shore_km"].shift() >= 10)

    aggregations = dict.fromkeys(("km", "active", "fishing", "foreign", "high_seas", "gaps"), "sum")
    table = rows.groupby(["mmsi", "year"]).agg(aggregations | {"port_km": "max", "shore_km": "max", "lat": "size"})
    slow = at_sea & (rows["speed"] < 2) & (rows["shore_km"] >= 1)
    events = {
        "visits": _summarise_runs(rows, ~at_sea, 0),
        "voyages": _summarise_runs(rows, at_sea, 0),
        "loitering": _summarise_runs(rows, slow, 1),
        "encounters": _summarise_encounters(rows[slow & (rows["port_km"] > 10)]),
    }
    table.join([aggregates.add_prefix(f"{name}_") for name, aggregates in events.items()]).to_csv(output_path)


def pull_features(flag, year, output_path):
    """Send the requests of `fleets pull` with httpx and pandas. Omits caching, retries, hulls, zones and voyages."""
    import httpx

    headers = {"Authorization": f"Bearer {os.environ['GFW_API_ACCESS_TOKEN']}"}
    client = httpx.Client(base_url=os.environ["GFW_API_BASE_URL"], headers=headers, trust_env=False)
    search = {"datasets[0]": "public-global-vessel-identity:latest", "where": f"flag = '{flag}'", "limit": 50}
    vessels, dates = [], {"startDate": f"{year}-01-01", "endDate": f"{int(year) + 1}-01-01"}
    while (page := client.get("vessels/search", params=search).json())["entries"]:
        vessels, search["since"] = vessels + page["entries"], page["since"]
    table = pd.json_normalize(vessels, "selfReportedInfo").set_index("id")
    batches = [list(table.index[start : start + 80]) for start in range(0, len(table), 80)]

    for kind in ("port-visits", "encounters", "loitering", "gaps", "fishing"):
        entries = []
        for batch in batches:
            body, offset = {"datasets": [f"public-global-{kind}-events:latest"], "vessels": batch} | dates, 0
            while offset is not None:
                page = client.post("events", params={"limit": 10_000, "offset": offset}, json=body).json()
                entries, offset = entries + page["entries"], page["nextOffset"]
        events = pd.json_normalize(entries)
        events["hours"] = (pd.to_datetime(events["end"]) - pd.to_datetime(events["start"])) / timedelta(hours=1)
        events["shore"] = pd.to_numeric(events["distances.startDistanceFromShoreKm"])
        aggregates = events.groupby("vessel.id").agg(n=("id", "size"), hours=("hours", "mean"), shore=("shore", "max"))
        table = table.join(aggregates.add_prefix(f"{kind}_"))

    report = {"datasets[0]": "public-global-fishing-effort:latest", "date-range": ",".join(dates.values())}
    report |= {"temporal-resolution": "DAILY", "group-by": "VESSEL_ID", "format": "JSON"}
    world = {"type": "Polygon", "coordinates": [[[-180, -90], [180, -90], [180, 90], [-180, 90], [-180, -90]]]}
    days = []
    for batch in batches:
        params = report | {"filters[0]": f"vessel_id in ({', '.join(map(repr, batch))})"}
        days += client.post("4wings/report", params=params, json={"geojson": world}).json()["entries"][0].popitem()[1]
    table.join(pd.DataFrame(days).groupby("vesselId")["hours"].agg(["sum", "mean"])).to_csv(output_path)

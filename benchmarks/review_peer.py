"""A pandas baseline for the monthly job.

It scores the month, joins it to pings and permits, and appends it to SQLite. It validates no input, stores no
pings, and does not handle revisions, feed outages or position outliers.
"""

import io
import sqlite3

import geopandas
import numpy as np
import pandas as pd

from benchmarks import landings_peer


def compute_findings(model, tickets, vms, directory):
    scored = io.StringIO()
    landings_peer.score_tickets(model, tickets, scored)
    scored.seek(0)
    trips = pd.read_csv(scored, parse_dates=["LANDING_DATE"])
    trips = trips.merge(pd.read_csv(f"{directory}/vessels.csv"), left_on="VESSEL_NUM", right_on="vessel")
    local_end = (trips["LANDING_DATE"] + pd.Timedelta(days=1)).dt.tz_localize("America/Los_Angeles")
    trips["end"] = local_end.dt.tz_convert(None).astype("datetime64[us]")
    trip_ends = trips[["DOCNUM", "end"]].drop_duplicates().sort_values("end")

    pings = pd.read_csv(vms, parse_dates=["UTCDATETIME"]).drop_duplicates().sort_values("UTCDATETIME")
    reporting_ids = set(pings["DOCNUM"])
    week = pd.Timedelta(days=7)
    pings = pd.merge_asof(
        pings, trip_ends, left_on="UTCDATETIME", right_on="end", by="DOCNUM", direction="forward", tolerance=week
    )
    pings = pings.dropna(subset="end")
    waters = geopandas.read_file(f"{directory}/state_waters.gpkg").to_crs(4326).union_all()
    points = geopandas.GeoSeries.from_xy(pings["LON"], pings["LAT"])
    pings["inside"] = np.isin(np.arange(len(pings)), points.sindex.query(waters, predicate="contains"))
    pings["minutes"] = pings.groupby(["DOCNUM", "end"])["UTCDATETIME"].diff().dt.total_seconds() / 60
    tracks = pings.groupby(["DOCNUM", "end"]).agg(
        inside=("inside", "all"), median_minutes=("minutes", "median"), max_minutes=("minutes", "max")
    )
    trips = trips.merge(tracks.reset_index(), on=["DOCNUM", "end"], how="left")

    permits = pd.read_csv(f"{directory}/permits.csv", parse_dates=["start", "end"]).groupby("vessel")["end"].max()
    conditions = {
        "stayed_inside": trips["inside"].eq(True),
        "no_vms": ~trips["DOCNUM"].isin(reporting_ids),
        "vms_fault": ~((trips["median_minutes"] <= 22) & (trips["max_minutes"] <= 255)),
        "no_permit": trips["vessel"].map(permits) < trips["LANDING_DATE"],
    }
    trips["finding"] = np.select(list(conditions.values()), list(conditions), "compliant")
    return trips


def score_tickets(model, tickets, vms, directory, output_path):
    compute_findings(model, tickets, vms, directory).to_csv(output_path)


def run_monthly_job(model, tickets, vms, directory, output_path):
    with sqlite3.connect(output_path) as connection:
        compute_findings(model, tickets, vms, directory).to_sql("tickets", connection, if_exists="append", index=False)

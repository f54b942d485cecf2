"""The simulated fishery as the input files of an agency."""

from pathlib import Path

import numpy as np
import polars as pl
import pyogrio
import shapely

from leadline.core.tables import write_table
from leadline.landings.analysis.compliance.findings import VIOLATIONS
from leadline.landings.simulation.coast import CRS, PORTS, build_west_coast
from leadline.landings.simulation.compliance_data import simulate_feeds
from leadline.landings.simulation.tickets import simulate_hauls, simulate_trips


def write_fishery(output_directory: Path, seed: int = 0) -> None:
    """Write the observed tickets and hauls, a year of new tickets with their feeds and ground truth, and GIS layers."""
    observed = simulate_trips(3000, observed=True, seed=seed)
    new = simulate_trips(4000, observed=False, seed=seed)
    feeds = simulate_feeds(new.trips, seed=seed)
    newly_observed = new.trips.filter(pl.col("trip") % 12 == 0, pl.col("licensed") | ~pl.col("federal"))
    truth = new.truth.join(feeds.expected_findings, on="ticket", maintain_order="left")
    is_violation = (pl.col("zone") == "federal") & pl.col("finding").is_in(VIOLATIONS).fill_null(False)
    tables = {
        "observed_tickets.csv": observed.lines,
        "hauls.csv": simulate_hauls(observed.trips, seed),
        "new_tickets.csv": new.lines,
        "new_hauls.csv": simulate_hauls(newly_observed, seed),
        "truth.csv": truth.with_columns(violation=is_violation),
        "ports.csv": pl.DataFrame(PORTS).select(port="code", lat="lat", lon="lon"),
        "permits.csv": feeds.permits,
        "exemptions.csv": feeds.exemptions,
        "vessels.csv": feeds.vessels,
        "vms.csv": feeds.pings,
    }
    for name, table in tables.items():
        write_table(table, output_directory / name)
    coast = build_west_coast()
    layers = {"state_waters": {0: coast.state}, "federal_waters": {0: coast.federal}, "contours": coast.contours}
    for name, shapes in layers.items():
        fields = {"depth": np.array(list(shapes))} if len(shapes) > 1 else {}
        path, wkb = output_directory / f"{name}.gpkg", shapely.to_wkb(list(shapes.values()))
        pyogrio.raw.write(path, wkb, [*fields.values()], [*fields], crs=CRS, geometry_type="Unknown")

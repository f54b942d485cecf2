"""The steps that use geography: labels from haul positions, and port distances from depth contours."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from leadline.core.geo.geometry import Geometry
from leadline.core.io.gis import read_area, read_layer
from leadline.core.options import ReadOptions
from leadline.core.progress import track_task
from leadline.core.tables import TableSource, read_table
from leadline.landings.domain.schemas import HAULS, PORTS
from leadline.landings.options import PAPER_DEPTH_M, PrepareOptions
from leadline.landings.pipeline.loading import LoadedTickets, drop_excluded_tickets
from leadline.landings.preprocessing.areas import assign_trip_zones
from leadline.landings.preprocessing.labels import LABEL_ISSUE, label_tickets
from leadline.landings.preprocessing.port_distance import build_isobath, estimate_fishing_depth


def add_labels_and_port_distances(loaded: LoadedTickets, options: PrepareOptions) -> LoadedTickets:
    """Label, filter and measure. Labelling comes first, because a haul may refer to an excluded ticket."""
    with track_task("Locating hauls and ports"):
        state = read_area(list(options.state_waters)) if options.state_waters else None
        hauls, tickets = pl.DataFrame(), loaded.landings.tickets
        if options.hauls:
            tickets, hauls, notes = label_from_hauls(tickets, options.hauls, state, options.federal_waters, options)
            loaded = loaded.replace_tickets(tickets).append_notes(*notes)
        loaded = drop_excluded_tickets(loaded, allow_empty=False)
        if options.hauls:
            loaded = loaded.record_reasons(LABEL_ISSUE, "Gave no label to")
        return _add_isobath(loaded, options, hauls, state)


def label_from_hauls(
    tickets: pl.DataFrame, source: TableSource, state: Geometry, federal_waters: Path | None, options: ReadOptions
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Read the hauls of `source`, and return the labelled `tickets`, the hauls and notes."""
    table = read_table(source, HAULS, options)
    hauls = table.frame if "trip" in table.headers else table.frame.with_columns(trip="ticket").drop_nulls("trip")
    zones, negated_count = assign_trip_zones(hauls, state, read_area([federal_waters]) if federal_waters else None)
    tickets, join_note = label_tickets(tickets, hauls, zones)
    sign_note = f"Read {negated_count:,} unsigned longitudes as west, where the waters are."
    return tickets, hauls, [*table.notes, *([sign_note] if negated_count else []), join_note]


def _add_isobath(
    loaded: LoadedTickets, options: PrepareOptions, hauls: pl.DataFrame, state: Geometry | None
) -> LoadedTickets:
    if not (options.isobath and options.ports and loaded.recipe):
        return loaded
    if "port" not in loaded.landings.tickets.columns:
        return loaded.append_notes("Port distance is left out: the tickets have no port column.")
    if options.isobath_depth:
        depth_m, depth_source = options.isobath_depth, "--isobath-depth is"
    elif fishing_depth_m := estimate_fishing_depth(loaded.landings, hauls, options.deep_species):
        depth_m, depth_source = fishing_depth_m, f"95% of the {options.deep_species} hauls lay deeper than"
    else:
        depth_m, depth_source = PAPER_DEPTH_M, "the hauls give no depth, and the paper's is"
    ports = read_table(options.ports, PORTS, options)
    isobath = build_isobath(read_layer(options.isobath, "lines"), depth_m, ports, state)
    if isobath.depth_m is None:
        note = f"{options.isobath}: has no depth field, so all its lines were used as the isobath."
    else:
        note = f"{options.isobath}: used the {isobath.depth_m:g} m contour; {depth_source} {depth_m:.0f} m."
    loaded = replace(loaded, recipe=loaded.recipe.model_copy(update={"isobath": isobath}))
    return loaded.append_notes(*ports.notes, note).add_port_distances(isobath)

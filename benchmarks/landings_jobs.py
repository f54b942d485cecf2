"""The landings commands, on simulated ticket lines in PacFIN's layout."""

from benchmarks import landings_peer
from benchmarks.job import Call, Job
from benchmarks.measure import DATA_DIRECTORY
from leadline import landings
from leadline.landings.simulation.files import write_fishery
from leadline.landings.simulation.tickets import simulate_trips

PEER_MODULE = "benchmarks.landings_peer"
LINE_COUNT, TRIP_COUNT = 100_000, 10_000


def train_with_peer(directory):
    """Write the simulated fishery, Leadline's model as `model`, and the peer's as `peer`."""
    write_fishery(directory)
    lines, prepared = directory / "observed_tickets.csv", directory / "prepared.csv"
    layers = {"state_waters": directory / "state_waters.gpkg", "isobath": directory / "contours.gpkg"}
    landings.prepare(lines, hauls=directory / "hauls.csv", ports=directory / "ports.csv", out=prepared, **layers)
    landings.train(prepared, out=directory / "model")
    landings_peer.fit_models(lines, prepared, directory / "peer")


def generate_jobs(directory, scale):
    train_with_peer(directory)
    count, lines, output_path = int(LINE_COUNT * scale), directory / "lines.csv", directory / "out.csv"
    simulate_trips(count // 3, observed=False, seed=count).lines.head(count).write_csv(lines)
    size = f"{count:,} lines"
    peer = Call(f"{PEER_MODULE}:prepare_tickets", (lines, output_path))
    yield Job("landings prepare", size, (lines,), {"out": output_path}, {"pandas": peer})
    peer = Call(f"{PEER_MODULE}:score_tickets", (directory / "peer", lines, output_path))
    yield Job("landings score", size, (directory / "model", lines), {"out": output_path}, {"scikit-learn": peer})
    peer = Call(f"{PEER_MODULE}:group_tickets", (lines, output_path))
    yield Job("landings group", size, (lines,), {"out": directory / "groups"}, {"scikit-learn": peer})

    trips, table = simulate_trips(int(TRIP_COUNT * scale), observed=True, seed=count), directory / "labelled.csv"
    labels = trips.truth.select(FISH_TICKET_ID="ticket", label="zone")
    prepared = landings.prepare(trips.lines.join(labels, on="FISH_TICKET_ID"), out=table).table
    tables = {f"{len(prepared):,} tickets": table}
    if scale < 1:
        tables["2,126 real tickets of 116 variables"] = DATA_DIRECTORY / "landings" / "watson2023" / "wide.csv"
    for size, table in tables.items():
        peers = {"mlxtend": Call(f"{PEER_MODULE}:train_models", (table, output_path))}
        yield Job("landings train", size, (table,), {"out": directory / "trained"}, peers)

"""The steps that `prepare` and `train` share."""

from collections.abc import Sequence

from leadline.core.errors import SettingError
from leadline.core.tables import TableSource
from leadline.landings.options import PrepareOptions
from leadline.landings.pipeline.loading import LoadedTickets, drop_excluded_tickets, read_tickets


def prepare_tickets(sources: Sequence[TableSource], options: PrepareOptions) -> LoadedTickets:
    """Read and filter tickets. Ticket lines also get labels and port distances, if `options` has their sources."""
    if options.hauls and not options.state_waters:
        raise SettingError("--hauls needs --state-waters to assign zones", "Give both")
    if options.isobath and not options.ports:
        raise SettingError("--isobath needs --ports to measure from", "Give both")
    loaded = read_tickets(sources, options)
    if loaded.is_from_lines and not options.isobath:
        loaded = loaded.append_notes("Port distance is left out: it needs --ports and --isobath.")
    if options.hauls or options.isobath:
        if loaded.is_from_lines:
            from leadline.landings.pipeline.geolocation import add_labels_and_port_distances  # imports GIS libraries

            return add_labels_and_port_distances(loaded, options)
        loaded = loaded.append_notes("The input is already prepared, so no hauls or contours were read.")
    return drop_excluded_tickets(loaded, allow_empty=False)

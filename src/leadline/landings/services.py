"""The operations that the web application uses: scoring tickets, checking compliance and drawing a trip.

SciPy, numba and the GIS libraries take about a second to import, so the modules that need them are imported
on first use. The monthly job calls `prefetch_pings` first, and reads pings during those imports.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

from leadline.core.errors import InputError, ModelError
from leadline.core.ml.metrics import Proportion, compute_proportion_interval
from leadline.core.options import TableOption
from leadline.core.tables import ROW, TableSource, normalise_header, read_table
from leadline.core.typing import Ints
from leadline.landings.analysis.compliance import findings
from leadline.landings.analysis.compliance.feed_coverage import FeedCoverage
from leadline.landings.analysis.compliance.findings import FINDINGS, VIOLATIONS, format_evidence
from leadline.landings.analysis.compliance.vessel_ids import normalise_vessel_ids
from leadline.landings.domain.codes import ExclusionReason, has_catch_note
from leadline.landings.domain.pings import MAX_TIMESTAMP, SECONDS_PER_DAY, SECONDS_PER_HOUR, TIME_BITS, Pings
from leadline.landings.domain.schemas import DAY_TOTAL, DISTANCE, HAULS, MONTH, TOTAL
from leadline.landings.domain.ticket_sources import TicketSource, parse_name_order
from leadline.landings.io.vms import prefetch_pings
from leadline.landings.options import ClassificationOptions, CopyOptions

if TYPE_CHECKING:
    from leadline.core.geo.geometry import Geometry
    from leadline.landings.domain.dataset import Landings

__all__ = ["ComplianceChecker", "ObservedMetrics", "PortThresholds", "TicketBatch", "TicketScorer", "build_trip_track"]
__all__ += ["FINDINGS", "VIOLATIONS", "format_evidence", "has_catch_note", "normalise_vessel_ids", "prefetch_pings"]
__all__ += ["MAX_TIMESTAMP", "SECONDS_PER_DAY", "SECONDS_PER_HOUR", "TIME_BITS", "FeedCoverage", "Pings"]
__all__ += ["ExclusionReason", "TicketSource", "match_stored_tickets", "parse_name_order"]

_COLUMN_BY_COPY_FIELD = {  # the columns of `TicketBatch.tickets`, and their names in `Landings.tickets`
    **{"number": "_given", "number_is_unique": "_unique", "printed_number": "_number", "given_vessel": "vessel"},
    **{name: name for name in ("dealer", "port", "date", "label", "revenue", TOTAL)},
    **{name: f"_{name}" for name in ("agency", "fleet", "set_aside", "version", "revised", "is_current", "is_first")},
    **{name: f"_{name}" for name in ("is_last", "gear_kg", "group_kg", "other_group", "other_group_kg")},
    "source_row": ROW,
}


class TicketBatch(NamedTuple):
    """One source's ticket copies, including those with a `set_aside` reason. `catch` is as in `TicketScorer`."""

    tickets: pl.DataFrame
    catch: pl.DataFrame
    species_names: dict[str, str]
    notes: list[str]


class ObservedMetrics(TypedDict):
    """Performance on labelled tickets that are not in the training data, and the expected values.

    `accuracy` is at a threshold of 0.5. `found` and `false_flags` count the likely-federal tickets among the
    federal and the state tickets.
    """

    accuracy: Proportion
    found: Proportion
    false_flags: Proportion
    training_accuracy: float
    false_flag_rate: float


@dataclass(frozen=True)
class PortThresholds:
    """Thresholds by port, None where a port cannot flag. Unless `is_per_port`, the only key is the empty string.

    `false_flag_odds` is the expected number of false flags per classified ticket below the threshold.
    """

    false_flag_rate: float
    is_per_port: bool
    threshold_by_port: dict[str, float | None]
    false_flag_odds: dict[str, float]


class TicketScorer:
    """Applies the model in `model_directory` to tickets.

    `tickets` arguments have `date`, `port`, `vessel`, `label`, `total_kg` and optionally `day_total_kg`. `catch`
    arguments have `row` (the index in `tickets`), `species` (a normalised key) and `kg`.
    """

    def __init__(self, model_directory: Path) -> None:
        from leadline.landings.io.model_store import read_model

        self._model = read_model(model_directory)
        self._profile = self._model.metadata.profile
        self._isobath = self._profile.recipe.isobath if self._profile.recipe else None
        self.is_simulated = self._profile.simulated

    def get_port_position(self, port: str) -> tuple[float, float] | None:
        return self._isobath.positions.get(port) if self._isobath else None

    def read_tickets(self, source: TableSource, options: CopyOptions) -> TicketBatch:
        """Read ticket lines with the model's filters and column mapping, and validate them against the model."""
        from leadline.landings.pipeline.compatibility import validate_model_compatibility
        from leadline.landings.pipeline.loading import apply_recipe, drop_excluded_tickets, read_ticket_copies

        loaded, model = read_ticket_copies([source], apply_recipe(self._profile.recipe, options)), self._model
        if not loaded.is_from_lines or not loaded.recipe:
            raise InputError("is a prepared table", "The monthly job needs ticket lines", file=loaded.files[0])
        if "vessel" not in (landings := loaded.landings).tickets.columns:
            remedy = 'Add one, or map it with --columns.vessel "YOUR HEADER"'
            raise InputError("has no vessel column, which findings need", remedy, file=loaded.files[0])
        included, min_species_kg = drop_excluded_tickets(loaded), model.metadata.min_species_kg
        notes = validate_model_compatibility(included, self._profile, model.variables, min_species_kg).notes
        tickets = pl.DataFrame({name: landings.get_column(column) for name, column in _COLUMN_BY_COPY_FIELD.items()})
        catch = _list_catch_lines(landings)
        species_names = {normalise_header(key): name for key, name in loaded.recipe.species.items()}
        return TicketBatch(tickets.cast({"revenue": pl.Float64}), catch, species_names, list(notes))

    def resolve_copies(
        self, copies: pl.DataFrame, catch: pl.DataFrame, sources: Sequence[TicketSource]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return `copies` and `catch` as `resolve_copies` changes them, with an index of each copy's `ticket`.

        `copies` has the columns of `TicketBatch.tickets`, and `source`, an index into `sources`.
        """
        from leadline.landings.preprocessing.ticket_aggregation import FILE
        from leadline.landings.preprocessing.ticket_copies import resolve_copies
        from leadline.landings.preprocessing.ticket_identity import TICKET

        if not (recipe := self._profile.recipe):
            raise ModelError("The model was not trained on ticket lines", "Train one from ticket lines")
        columns = _COLUMN_BY_COPY_FIELD | {"source": FILE}
        landings = _attach_catch(copies.select(*columns).rename(columns), catch)
        landings = resolve_copies(landings, sources, recipe.fishery)
        return landings.tickets.select(**columns, ticket=TICKET), _list_catch_lines(landings)

    def score_tickets(
        self, tickets: pl.DataFrame, catch: pl.DataFrame, options: ClassificationOptions, explain_from: float = np.inf
    ) -> pl.DataFrame:
        """Return each ticket's probabilities, classification, `note`, day total and port distance.

        Tickets whose `p_federal` is at least `explain_from` also get a `reason`.
        """
        from leadline.landings.model.explanation import explain_flags
        from leadline.landings.model.prediction import classify_tickets

        landings = self._build_landings(tickets, catch)
        scores = classify_tickets(self._model, landings, options).frame
        reasons = explain_flags(self._model, landings, (scores["p_federal"] >= explain_from).to_numpy())
        return scores.with_columns(landings.get_column(DAY_TOTAL), landings.get_column(DISTANCE), reasons)

    def evaluate_tickets(
        self, tickets: pl.DataFrame, catch: pl.DataFrame, options: ClassificationOptions, max_count: int
    ) -> ObservedMetrics | None:
        """Evaluate the model on the latest `max_count` of the labelled `tickets` that it was not trained on, if any."""
        from leadline.landings.model.prediction import classify_tickets

        if tickets.is_empty():
            return None
        model, landings = self._model, self._build_landings(tickets, catch)
        training_rows = {row.tobytes() for row in model.neighbours.values}  # a model stores no ticket ids
        features = model.build_features(landings, model.metadata.main_variables)
        landings = landings.filter_rows(np.array([row.tobytes() not in training_rows for row in features]))
        if not len(landings):
            return None
        recency_rank = landings.tickets["date"].rank("ordinal", descending=True).to_numpy()
        landings = landings.filter_rows(recency_rank <= max_count)
        result = classify_tickets(model, landings, options)
        is_federal, is_likely = landings.is_federal, result.frame["likely_federal"].to_numpy()
        is_correct = (result.frame["p_federal"] >= 0.5).to_numpy() == is_federal
        return {
            "accuracy": compute_proportion_interval(is_correct.sum(), len(is_correct)),
            "found": compute_proportion_interval((is_likely & is_federal).sum(), is_federal.sum()),
            "false_flags": compute_proportion_interval((is_likely & ~is_federal).sum(), (~is_federal).sum()),
            "training_accuracy": float(((model.out_of_fold.probability >= 0.5) == model.out_of_fold.is_federal).mean()),
            "false_flag_rate": result.thresholds.false_flag_rate,
        }

    def override_thresholds(
        self, false_flag_rate: float | None, common_threshold: float | None, threshold_by_port: Mapping[str, float]
    ) -> PortThresholds:
        """Return the model's thresholds with each argument applied in turn, and the false-flag odds re-estimated."""
        from leadline.landings.model.thresholds import calibrate_thresholds, override_thresholds

        thresholds, predictions = self._model.metadata.thresholds, self._model.out_of_fold
        if false_flag_rate:
            thresholds = calibrate_thresholds(predictions, list(thresholds.ports), false_flag_rate)
        overrides = dict.fromkeys(thresholds.ports, common_threshold) if common_threshold else {}
        result = override_thresholds(predictions, thresholds, {**overrides, **threshold_by_port})
        values = {port: rule.threshold for port, rule in result.ports.items()}
        return PortThresholds(result.false_flag_rate, result.is_per_port, values, result.compute_false_flag_odds())

    def _build_landings(self, tickets: pl.DataFrame, catch: pl.DataFrame) -> Landings:
        from leadline.landings.preprocessing.ticket_aggregation import add_day_totals

        tickets = tickets if DAY_TOTAL in tickets.columns else add_day_totals(tickets)
        distances = [self._isobath.get_distances(tickets["port"])] if self._isobath else []
        return _attach_catch(tickets.with_columns(pl.col("date").dt.month().alias(MONTH), *distances), catch)


def match_stored_tickets(stored: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """Return one-to-one pairs of an `id` of `stored` and a `ticket` of the result of `TicketScorer.resolve_copies`."""
    from leadline.landings.preprocessing.ticket_identity import COPY, TICKET, match_tickets, select_identities

    incoming, known = (select_identities(x.rename(_COLUMN_BY_COPY_FIELD, strict=False)) for x in (stored, copies))
    pairs = match_tickets(incoming, known.with_columns(copies["ticket"].alias(TICKET)))
    return pl.DataFrame({"id": stored["id"].gather(pairs[COPY]), "ticket": pairs[TICKET]})


def _attach_catch(tickets: pl.DataFrame, catch: pl.DataFrame) -> Landings:
    from scipy.sparse import csr_array

    from leadline.landings.domain.dataset import Landings

    species = (keys := catch["species"].cast(pl.String)).unique().sort()
    indices = catch["row"].to_numpy(), species.search_sorted(keys).to_numpy()
    weights = csr_array((catch["kg"].to_numpy(), indices), (len(tickets), len(species)))
    return Landings(tickets, weights, tuple(species))


def _list_catch_lines(landings: Landings) -> pl.DataFrame:
    cells, keys = landings.catch.tocoo(), pl.Series(list(map(normalise_header, landings.species)), dtype=pl.String)
    return pl.DataFrame({"row": cells.row, "species": keys.gather(cells.col), "kg": cells.data})


class ComplianceChecker:
    """Checks trips against the rules and the reference tables of `options`, which it reads on construction.

    Attributes
    ----------
    reference_tables
        Those of `register`, `permits` and `exemptions` that were provided.
    state_waters
        The union of the state-waters polygons, or None.
    notes
        Diagnostics from reading the tables.
    no_ping_statuses
        The values of `vms` that a trip with no ping can have.
    min_history_days
        With a shorter feed history before a trip, the pings of this many days after it are used too.
    """

    def __init__(
        self,
        options: ClassificationOptions,
        stored_tables: Mapping[str, pl.DataFrame] | None = None,
        stored_waters: Geometry | None = None,
    ) -> None:
        """`stored_tables` and `stored_waters`, the attributes of an earlier instance, replace the files."""
        from leadline.landings.analysis.compliance.inshore_area import InshoreArea
        from leadline.landings.analysis.compliance.vms import MIN_HISTORY_DAYS, NO_PING_STATUSES
        from leadline.landings.io.compliance_tables import read_reference_data

        data = read_reference_data(options)
        if stored_tables is not None:
            changes: dict[str, Any] = {**stored_tables, "inshore_area": stored_waters and InshoreArea(stored_waters)}
            data = replace(data, **changes)
        self._data = data
        tables = {"register": data.register, "permits": data.permits, "exemptions": data.exemptions}
        self.reference_tables = {name: table for name, table in tables.items() if table is not None}
        self.state_waters = data.inshore_area.state_waters if data.inshore_area else None
        self.options, self.notes = options, data.notes
        self.no_ping_statuses, self.min_history_days = NO_PING_STATUSES, MIN_HISTORY_DAYS

    def build_trips(self, tickets: pl.DataFrame) -> pl.DataFrame:
        """Return a trip with its permit status for each of `tickets`, which must include the previous landings."""
        return self._data.build_trips(tickets, self.options)

    def check_compliance(self, trips: pl.DataFrame, pings: Pings, coverage: FeedCoverage) -> pl.DataFrame:
        """Add `vms`, `vms_evidence` and `finding`. If `likely_federal`, an `observed` "state" overrides the pings."""
        from leadline.landings.analysis.compliance.vms import add_vms_status

        trips = add_vms_status(trips, pings, coverage, self._data.inshore_area, self.options)
        values = {"vms": "inside", "vms_evidence": "An observer saw all its hauls in state waters."}
        if_state = pl.when(pl.col("observed") == "state", "likely_federal")
        overrides = {name: if_state.then(pl.lit(value)).otherwise(name) for name, value in values.items()}
        return findings.add_findings(trips.with_columns(**overrides))

    def validate_matches(self, trips: pl.DataFrame, checked_trips: pl.DataFrame) -> list[str]:
        """Return notes on the match rates of the tables, and of the feeds in `checked_trips`; raise if too low."""
        return [*self._data.validate_matches(trips), *findings.validate_joins(checked_trips, self.options)]

    def find_permit_coverage_changes(self, previous_permits: pl.DataFrame, days: pl.Series) -> pl.Series:
        """Return the `days` that exactly one of `previous_permits` and the current permits covers."""
        from leadline.landings.analysis.compliance.permits import find_covered_days

        is_covered = find_covered_days(self.reference_tables["permits"], days, self.options)
        return days.filter(is_covered != find_covered_days(previous_permits, days, self.options))

    def read_observed_ticket_numbers(self, hauls: TableOption) -> pl.Series:
        """Return the ticket numbers in `hauls`, in upper case."""
        from leadline.landings.preprocessing.labels import list_ticket_numbers

        return list_ticket_numbers(read_table(hauls, HAULS, self.options).frame)

    def label_tickets(
        self, tickets: pl.DataFrame, hauls: TableOption, federal_waters: Path | None
    ) -> tuple[pl.Series | None, list[str]]:
        """Return the label from `hauls` of each row of a `TicketBatch.tickets`, or None if none matches; and notes."""
        from leadline.landings.pipeline.geolocation import label_from_hauls
        from leadline.landings.preprocessing.labels import NoMatchError
        from leadline.landings.preprocessing.ticket_aggregation import SET_ASIDE

        tickets = tickets.rename({"number": "ticket", "printed_number": "_number", "set_aside": SET_ASIDE})
        try:
            tickets, _, notes = label_from_hauls(tickets, hauls, self.state_waters, federal_waters, self.options)
        except NoMatchError:
            return None, [f"{hauls}: none of its trips is among the stored tickets."]
        return tickets["label"], notes


def build_trip_track(
    trip: pl.DataFrame, pings: Pings, state_waters: Geometry | None, time_zone: str
) -> tuple[pl.DataFrame, Ints]:
    """Return the cleaned pings of one trip (`first_day`, `date`, `ids`), and its local midnights in Unix seconds.

    The pings have `time`, `lat`, `lon` and the `seconds` since the previous ping.
    """
    from leadline.landings.analysis.compliance.inshore_area import InshoreArea
    from leadline.landings.analysis.compliance.tracks import extract_tracks
    from leadline.landings.analysis.compliance.vms import add_trip_windows

    days = add_trip_windows(trip.with_columns(date=pl.date_ranges("first_day", "date")).explode("date"), time_zone)
    track = extract_tracks(days.tail(1), pings, InshoreArea(state_waters) if state_waters else None)
    return track, np.append(days["landing_day"].to_numpy(), days["end"][-1])

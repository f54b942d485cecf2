"""Computation of McDonald's variables from GFW's events and fishing effort, as far as those allow."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import polars as pl

from leadline.fleets.domain import definitions
from leadline.fleets.domain.countries import get_sovereign_state, to_country_codes
from leadline.fleets.domain.definitions import ENCOUNTERS, FISHING, LOITERING, PORT_CALLS, PUBLISHED_BASIS, Definition
from leadline.fleets.domain.identifiers import encode_mmsis
from leadline.fleets.io.gfw.endpoints import EFFORT_DATASET, IDENTITY_DATASET, GfwApi, get_event_dataset
from leadline.fleets.io.gfw.responses import FIELDS_BY_EVENT_KIND
from leadline.fleets.pipeline.gfw_selection import ResolvedFleet, resolve_partners
from leadline.fleets.preprocessing import event_aggregation as aggregation
from leadline.fleets.preprocessing.event_aggregation import ANTARCTICA, VESSEL_YEAR_KEY, mask_columns
from leadline.fleets.preprocessing.registry import Registry

# Stored models compare these strings with the definitions of each table that they score. Never reword them.
LOITERING_BASIS = "under 2 knots on average, 20 nautical miles or more offshore"
GAP_BASIS = "silent for over 24 hours, apparently on purpose, from 50 nautical miles or more offshore"
MAX_DISTANCE_BASIS = "the furthest start or end of an event"

_MAX_DISTANCE_VARIABLES = ("max_distance_from_shore_km", "max_distance_from_port_km")
_VESSEL_COLUMNS = ("vessel", "mmsi", "hull", "flag", "gear")
_EVENT_COLUMNS = (*_VESSEL_COLUMNS, "year", "start", "end", "duration_hours", "lat", "lon")


def fetch_vessel_years(
    api: GfwApi, fleet: ResolvedFleet, last_year: int, treaty_dates: pl.DataFrame | None
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Return the vessel-years, with `is_active` for evidence of any transmission, and their events by kind."""
    ids_by_year = dict(fleet.periods.group_by("year").agg("id").rows())
    raw_events = {
        kind: api.fetch_events(kind, _add_next_year(ids_by_year) if kind == "port-visits" else ids_by_year)
        for kind in FIELDS_BY_EVENT_KIND
    }
    partners = resolve_partners(api, raw_events["encounters"], fleet.registry, last_year)
    effort, zones = api.fetch_effort(ids_by_year), api.fetch_zones(last_year)

    pulled = {kind: _assign_vessels(frame, fleet) for kind, frame in raw_events.items()}
    visits = pulled["port-visits"].with_columns(to_country_codes(pulled["port-visits"]["country"]))
    gap_duration = pl.col("end").fill_null(datetime.now(UTC).replace(tzinfo=None)) - pl.col("start")
    events = {
        "port_visits": aggregation.classify_visits(visits.select(*_EVENT_COLUMNS, "port", "country"), treaty_dates),
        "voyages": _derive_voyages(visits),
        "loitering": pulled["loitering"].select(_EVENT_COLUMNS),
        "gaps": pulled["gaps"].filter(gap_duration > timedelta(hours=24)).select(_EVENT_COLUMNS),
    }
    table = aggregation.build_vessel_years(fleet.periods)
    table, events["encounters"] = _add_encounters(table, pulled["encounters"], fleet, partners)
    table = aggregation.add_port_variables(table, events["port_visits"], events["voyages"])
    table = aggregation.add_gap_counts(aggregation.add_loitering_variables(table, events["loitering"]), events["gaps"])
    table = _add_max_distances(_add_fishing_hours(table, fleet, effort, pulled["fishing"], zones), pulled)

    table = mask_columns(table, treaty_dates is not None, "number_poc_port_visits")
    table = mask_columns(table, pl.col("flag").is_not_null(), "number_foreign_port_visits", "fishing_hours_foreign_eez")
    table = table.with_columns(is_active=_has_activity(fleet, pulled) | (pl.col("fishing_hours") > 0))
    activity_variables = (*FISHING, *ENCOUNTERS, *LOITERING, *PORT_CALLS, "gaps_24_hours")
    return mask_columns(table, pl.col("is_active"), *activity_variables), events


def _add_next_year(ids_by_year: dict[int, list[str]]) -> dict[int, list[str]]:
    """Extend the request by one year, because a voyage that starts in the last year may end in the next."""
    last_year = max(ids_by_year)
    return ids_by_year | {last_year + 1: ids_by_year[last_year]} if last_year < datetime.now(UTC).year else ids_by_year


def _assign_vessels(events: pl.DataFrame, fleet: ResolvedFleet) -> pl.DataFrame:
    """Add each event's vessel, with its flag and gear in the nearest requested year."""
    events = aggregation.add_year_and_duration(events).sort("year")
    periods = fleet.periods.select("id", "year", *_VESSEL_COLUMNS).sort("year")
    events = events.join_asof(periods, on="year", by="id", strategy="nearest", check_sortedness=False)
    # The same event may be reported for two ids of one hull.
    keys = ["vessel", "start", "end", *{"other_mmsi"} & set(events.columns)]
    return events.sort("vessel", "start", "id", "event").unique(keys, keep="first", maintain_order=True)


def _add_encounters(
    table: pl.DataFrame, events: pl.DataFrame, fleet: ResolvedFleet, partners: Registry
) -> tuple[pl.DataFrame, pl.DataFrame]:
    partner_mmsis = encode_mmsis(events["other_mmsi"])
    partner_vessels = partners.resolve_vessels(partner_mmsis, events["start"].dt.date())
    encounters = events.select(*_EVENT_COLUMNS, "other_flag", other_mmsi=partner_mmsis, other=partner_vessels)
    frames = [fleet.periods, encounters.select(vessel="other", mmsi="other_mmsi"), partners.hulls]
    identifiers = pl.concat((frame for frame in frames if frame is not None), how="diagonal")
    return aggregation.add_encounter_variables(table, encounters, fleet.registry, identifiers)


def _derive_voyages(visits: pl.DataFrame) -> pl.DataFrame:
    next_visit = pl.col("start", "port", "country").shift(-1).over("vessel").name.prefix("to_")
    visits = visits.with_columns(next_visit, departure=pl.col("end").cum_max().over("vessel"))
    origins = visits.filter(pl.col("to_start") > pl.col("departure"))
    times = pl.col("departure").alias("start"), pl.col("to_start").alias("end")
    ports = pl.col("port", "country").name.prefix("from_"), "to_port", "to_country"
    return aggregation.add_year_and_duration(origins.select(*_VESSEL_COLUMNS, *times, *ports))


def _add_fishing_hours(
    table: pl.DataFrame, fleet: ResolvedFleet, effort: pl.DataFrame, events: pl.DataFrame, zones: pl.DataFrame
) -> pl.DataFrame:
    """Add total hours from `effort`, divided among zones in proportion to the duration of the fishing `events`."""
    daily = effort.with_columns(year=pl.col("date").dt.year()).join(fleet.periods, on=["id", "year"])
    daily = daily.filter(pl.col("hours") > 0).sort(*VESSEL_YEAR_KEY, "date", "hours")
    totals = daily.group_by(VESSEL_YEAR_KEY).agg(fishing_hours=pl.sum("hours"), day_count=pl.n_unique("date"))
    events = events.with_row_index()
    claims = events.select("index", "flag", zone=pl.col("zones").str.split(" ")).explode("zone").drop_nulls("zone")
    claims = claims.join(zones, on="zone", how="left").filter(pl.col("state").ne_missing(ANTARCTICA))
    domestic_claims = claims.filter(pl.col("state") == get_sovereign_state(pl.col("flag")))
    is_in_zone, is_domestic = (pl.col("index").is_in(frame["index"].implode()) for frame in (claims, domestic_claims))
    events = events.with_columns(foreign=is_in_zone & ~is_domestic, high_seas=~is_in_zone)
    duration, total_hours = pl.col("duration_hours"), pl.col("fishing_hours").fill_null(0)
    shares = {name: duration.filter(pl.col(name)).sum() / duration.sum() for name in ("foreign", "high_seas")}

    def allocate_hours(share_column: str) -> pl.Expr:
        return pl.when(total_hours > 0).then(total_hours * pl.col(share_column).fill_nan(None)).otherwise(0)

    for aggregates in (totals, events.group_by(VESSEL_YEAR_KEY).agg(**shares)):
        table = table.join(aggregates, on=VESSEL_YEAR_KEY, how="left")
    return table.with_columns(
        total_hours,
        average_daily_fishing_hours=total_hours / pl.col("day_count").fill_null(1),
        fishing_hours_foreign_eez=pl.when(len(zones) > 0).then(allocate_hours("foreign")),
        fishing_hours_high_seas=allocate_hours("high_seas"),
    )


def _add_max_distances(table: pl.DataFrame, events_by_kind: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    endpoints = [
        events.select("vessel", year=pl.col(side).dt.year(), shore=f"{side}_shore_km", port=f"{side}_port_km")
        for events in events_by_kind.values()
        for side in ("start", "end")
    ]
    groups = pl.concat(endpoints).group_by(VESSEL_YEAR_KEY)
    maxima = groups.agg(max_distance_from_shore_km=pl.max("shore"), max_distance_from_port_km=pl.max("port"))
    return table.join(maxima, on=VESSEL_YEAR_KEY, how="left")


def _has_activity(fleet: ResolvedFleet, events_by_kind: Mapping[str, pl.DataFrame]) -> pl.Expr:
    """Return whether an event, or an id's first or last message, falls in the vessel-year."""
    time_columns = [(events, name) for events in events_by_kind.values() for name in ("start", "end")]
    time_columns += [(fleet.periods, name) for name in ("first_seen", "last_seen")]
    active_years = pl.concat(frame.select("vessel", year=pl.col(name).dt.year()) for frame, name in time_columns)
    return pl.struct(VESSEL_YEAR_KEY).is_in(active_years.drop_nulls().unique().to_struct().implode())


def build_gfw_definitions(table: pl.DataFrame, *, has_vessel_list: bool) -> dict[str, Definition]:
    """Return the definition of each variable that has values in `table`."""

    def define_variable(dataset: str, method: str, basis: str = PUBLISHED_BASIS) -> Definition:
        return Definition(source=f"Global Fishing Watch, {dataset}", method=method, basis=basis)

    size_method = "as in the vessel list, or else as registered" if has_vessel_list else "as registered"
    zone_method = "effort, shared among waters as the hours of fishing events are"
    encounter_method = "within 500 m, under 2 knots, for 2 hours or more"
    visit_method = "a stop within 3 km of an anchorage, at confidence 3 or 4"
    groups = {
        ("length_m", "tonnage_gt"): define_variable(IDENTITY_DATASET, size_method),
        FISHING[:2]: define_variable(EFFORT_DATASET, "apparent fishing effort"),
        FISHING[2:]: define_variable(get_event_dataset("fishing"), zone_method),
        ENCOUNTERS: define_variable(get_event_dataset("encounters"), encounter_method),
        PORT_CALLS: define_variable(get_event_dataset("port-visits"), visit_method),
        LOITERING: define_variable(get_event_dataset("loitering"), LOITERING_BASIS, LOITERING_BASIS),
        ("gaps_24_hours",): define_variable(get_event_dataset("gaps"), GAP_BASIS, GAP_BASIS),
        _MAX_DISTANCE_VARIABLES: define_variable("all events", MAX_DISTANCE_BASIS, MAX_DISTANCE_BASIS),
    }
    return definitions.select_definitions(table, groups)

"""Resolution of the requested vessels or fleets to the GFW vessel ids that they used in each year."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, filterfalse, product
from typing import NamedTuple

import polars as pl

from leadline.core.errors import InputError, SettingError
from leadline.core.formatting import format_truncated_list
from leadline.core.frames import add_missing_columns
from leadline.fleets.domain.countries import get_country_names, to_country_codes
from leadline.fleets.domain.gears import to_gear_classes
from leadline.fleets.domain.identifiers import HASHED_ID_BIT, build_imo_key, encode_mmsis, extract_imo_digits
from leadline.fleets.io.gfw.endpoints import TERMS_PER_SEARCH, GfwApi, split_into_batches
from leadline.fleets.options import PullOptions
from leadline.fleets.preprocessing.registry import ATTRIBUTE_TYPES, Registry, build_hull_table


class VesselQuery(NamedTuple):
    """Either individual vessels, or the fleets of some flags and gears."""

    mmsis: list[str]
    imos: list[str]
    flags: list[str]
    gears: list[str]

    def build_conditions(self) -> list[str]:
        """Return `where` clauses for `vessels/search`. `parse_query` has restricted each value to a word or number."""
        if not (self.flags or self.gears):
            return _build_disjunctions("ssvid", self.mmsis) + _build_disjunctions("imo", self.imos)
        flags = [f"flag = '{flag}'" for flag in self.flags]
        gears = [f"combinedSourcesInfo.geartypes.name = '{gear.upper()}'" for gear in self.gears]
        return [" AND ".join(terms) for terms in product(*filter(None, [flags, gears]))]

    def build_fleet_filter(self) -> pl.Expr:
        criteria = {"flag": self.flags, "gear": self.gears}
        return pl.all_horizontal(True, *(pl.col(name).is_in(values) for name, values in criteria.items() if values))


def _build_disjunctions(field: str, values: list[str]) -> list[str]:
    terms = [f"{field} = '{value}'" for value in values]
    return [" OR ".join(batch) for batch in split_into_batches(terms, TERMS_PER_SEARCH)]


def parse_query(options: PullOptions, registry: Registry) -> VesselQuery:
    """Validate and normalise the selection options. If there are none, select the MMSIs of the vessel list."""

    def parse_option(name: str, normalise: Callable[[pl.Series], pl.Series], pattern: str, remedy: str) -> list[str]:
        tokens = [token.strip() for value in getattr(options, name) for token in str(value).split(",")]
        values = normalise(pl.Series(tokens, dtype=pl.String)).cast(pl.String)
        for token, value in zip(tokens, values, strict=True):
            if not re.fullmatch(pattern, value or ""):
                raise SettingError(f"--{name} is {token!r}", remedy)
        return sorted(set(values))

    def normalise_imos(imos: pl.Series) -> pl.Series:
        return pl.select(extract_imo_digits(pl.lit(imos))).to_series()

    mmsis = parse_option("mmsi", encode_mmsis, "[0-9]{1,9}", "Use nine digits")
    imos = parse_option("imo", normalise_imos, "[0-9]{7}", "Use seven digits")
    flags = parse_option("flag", to_country_codes, "|".join(get_country_names()), "Use a country code, such as CHN")
    gears = parse_option("gear", to_gear_classes, "[a-z_]+", "Use a gear class, such as squid_jigger")
    if (mmsis or imos) and (flags or gears):
        raise SettingError("Both vessels and a fleet are selected", "Use --mmsi and --imo, or --flag and --gear")
    if not (mmsis or imos or flags or gears):
        mmsis = [str(code) for code in registry.vessels["mmsi"].drop_nulls().unique().sort() if code < HASHED_ID_BIT]
        if not mmsis:
            raise SettingError("No vessels are selected", "Set --flag and --gear, or --mmsi, --imo or --vessels")
    return VesselQuery(mmsis, imos, flags, gears)


@dataclass(frozen=True)
class ResolvedFleet:
    """The vessels that match a query.

    Attributes
    ----------
    identities
        Their identity records, each with its GFW `id` and its `vessel` code.
    periods
        One row per id and year, in chronological order, with the vessel's attributes.
    registry
        The user's registry, with the hulls known to GFW.
    set_aside
        `mmsi`, `imo` and `reason` for each requested vessel that is excluded.
    """

    identities: pl.DataFrame
    periods: pl.DataFrame
    registry: Registry
    set_aside: pl.DataFrame


def resolve_fleet(api: GfwApi, query: VesselQuery, years: range, registry: Registry) -> ResolvedFleet:
    records, gears = api.fetch_identities(query.build_conditions(), years[-1])
    records = records.filter(pl.col("id").str.contains(r"^[\w-]+$") & pl.col("mmsi").is_not_null())
    registry = replace(registry, hulls=build_hull_table(records))
    first, last, codes = pl.col("first_seen"), pl.col("last_seen"), encode_mmsis(records["mmsi"])
    midpoints = records.select(pl.coalesce(first + (last - first) / 2, first, last, date.min)).to_series()
    records = records.with_columns(code=codes, vessel=registry.resolve_vessels(codes, midpoints))

    is_in_use = pl.col("year").is_between(first.dt.year().fill_null(0), last.dt.year().fill_null(9999))
    periods = records.join(pl.DataFrame({"year": pl.Series(years, dtype=pl.Int32)}), how="cross").filter(is_in_use)
    periods = _merge_attributes(periods.with_columns(mmsi="code"), gears, registry)
    periods = periods.filter(query.build_fleet_filter().any().over("vessel")).sort("vessel", "year", last, "id")
    if periods.is_empty():
        remedy = f"Check --years, and {format_truncated_list(chain(*query))}"
        raise InputError("Global Fishing Watch has no matching vessel in those years", remedy)
    active = records.filter(pl.col("vessel").is_in(periods["vessel"].implode()))
    identities = active.with_columns(mmsi="code").drop("code", "pair")
    return ResolvedFleet(identities, periods, registry, _list_unmatched_vessels(query, records, active))


def resolve_partners(api: GfwApi, encounters: pl.DataFrame, registry: Registry, year: int) -> Registry:
    """Return `registry` with the hulls of the encountered vessels, if the IUU or case list has IMO numbers.

    An encounter has only the partner's MMSI. The partners are looked up, rather than the listed vessels, so that
    the lists are never sent to the server.
    """
    has_imos = any(listings is not None and listings["imo"].count() for listings in (registry.iuu, registry.cases))
    partners = encounters["other_mmsi"].drop_nulls().unique().sort()
    mmsis = partners.filter(partners.str.contains(r"^[0-9]+$")).to_list() if has_imos else []
    return replace(registry, hulls=build_hull_table(api.fetch_identities(_build_disjunctions("ssvid", mmsis), year)[0]))


def _merge_attributes(periods: pl.DataFrame, gears: pl.DataFrame, registry: Registry) -> pl.DataFrame:
    """Add each attribute from the user's vessel list or, where that has none, from GFW."""
    year_distance = pl.max_horizontal(pl.col("first_year") - pl.col("year"), pl.col("year") - pl.col("last_year"), 0)
    candidates = periods.select("id", "year").join(gears.drop_nulls("gear"), on="id")
    ranked = candidates.sort(year_distance, -pl.col("first_year"), "gear")
    from_gfw = periods.join(ranked.group_by("id", "year").agg(pl.first("gear")), on=["id", "year"], how="left")
    from_gfw = add_missing_columns(from_gfw, **ATTRIBUTE_TYPES).with_columns(imo=build_imo_key(pl.col("imo")))
    from_registry = registry.add_attributes(from_gfw.select("id", "vessel", "mmsi", "year", "first_seen", "last_seen"))
    return from_registry.with_columns(pl.col(name).fill_null(from_gfw[name]) for name in ATTRIBUTE_TYPES)


def _list_unmatched_vessels(query: VesselQuery, records: pl.DataFrame, active_records: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for name, requested_ids in (("mmsi", query.mmsis), ("imo", query.imos)):
        known_ids, active_ids = set(records[name]), set(active_records[name])
        for value in filterfalse(active_ids.__contains__, requested_ids):
            rows.append({name: value, "reason": "sent nothing in those years" if value in known_ids else "not found"})
    return pl.DataFrame(rows, schema=dict.fromkeys(("mmsi", "imo", "reason"), pl.String))

"""Lookups in the vessel reference data: hulls, attributes, and the IUU and case lists."""

from dataclasses import dataclass

import polars as pl

from leadline.fleets.domain.identifiers import build_imo_key, build_mmsi_key, encode_mmsis, infer_flag_from_mmsi
from leadline.fleets.domain.variables import VESSEL_CHARACTERISTICS
from leadline.fleets.preprocessing.hull_resolution import HANDOVER_DAYS, match_hulls, resolve_hulls

ATTRIBUTE_TYPES = dict.fromkeys(("imo", "flag", "gear"), pl.String) | dict.fromkeys(VESSEL_CHARACTERISTICS, pl.Float64)
_HULL_KEY_TYPES = {"vessel": pl.Int64, "mmsi": pl.Int64, "last_seen": pl.Date}
_EMPTY_HULLS = pl.DataFrame(schema=_HULL_KEY_TYPES | dict.fromkeys(("hull", "imo", "gear"), pl.String))


@dataclass(frozen=True)
class Registry:
    """Vessel reference data. `mmsi` is always an integer code, and `vessel` the code of a hull or else of an MMSI.

    Attributes
    ----------
    vessels
        `mmsi`, `year` and the columns of `ATTRIBUTE_TYPES`.
    hulls
        Identity records, from `build_hull_table`.
    iuu, cases
        `mmsi`, `imo`, `listed` and `delisted`.
    simulated
        Whether the vessel list is marked as simulated.
    """

    vessels: pl.DataFrame
    hulls: pl.DataFrame | None
    iuu: pl.DataFrame | None
    cases: pl.DataFrame | None
    simulated: bool

    def build_sort_keys(self) -> pl.DataFrame:
        """Return `mmsi` and a shared `key` for the transponders that are linked, transitively, by a common hull."""
        if self.hulls is None or self.hulls.is_empty():
            return pl.DataFrame(schema={"mmsi": pl.Int64, "key": pl.Int64})
        from leadline.core.ml.cross_validation import find_linked_groups  # deferred: `pull` does not need SciPy

        groups = self.hulls.select("mmsi", group=find_linked_groups([self.hulls["mmsi"], self.hulls["vessel"]]))
        return groups.unique().select("mmsi", key=pl.min("mmsi").over("group")).filter(pl.col("mmsi") != pl.col("key"))

    def resolve_vessels(self, mmsi: pl.Series, day: pl.Series) -> pl.Series:
        """Return the vessel code of each MMSI on each day.

        Outside a record's dates an MMSI still resolves to its hull, unless the hull had another MMSI nearer that day.
        """
        assert self.hulls is not None
        candidate_hulls = self.hulls.filter(pl.col("mmsi").is_in(mmsi.implode()))["hull"].implode()
        records = self.hulls.filter(pl.col("hull").is_in(candidate_hulls))
        hull = match_hulls(records.with_columns(pl.col("mmsi").cast(pl.String)), mmsi.cast(pl.String), day, day)
        queries = pl.DataFrame({"query_mmsi": mmsi, "day": day, "hull": hull}).with_row_index()
        time_before, time_after = pl.col("first_seen") - pl.col("day"), pl.col("day") - pl.col("last_seen")
        distance_days = pl.max_horizontal(time_before.dt.total_days(), time_after.dt.total_days(), 0)
        mmsi_distance_days = distance_days.filter(pl.col("mmsi") == pl.col("query_mmsi")).min()
        is_current = mmsi_distance_days <= distance_days.min() + HANDOVER_DAYS
        matches = queries.join(records, on="hull").group_by("index").agg(pl.first("vessel"), is_current=is_current)
        resolved = queries.join(matches.filter("is_current"), on="index", how="left", maintain_order="left")
        return resolved.select(pl.coalesce("vessel", "query_mmsi")).to_series()

    def add_attributes(self, periods: pl.DataFrame) -> pl.DataFrame:
        """Add `hull` and the columns of `ATTRIBUTE_TYPES` to rows of `vessel`, `mmsi` and `year`.

        Each attribute comes from the MMSI's nearest listed year with a value, or else from the hull's other MMSIs.
        """
        keys = ["vessel", "mmsi", "year"]
        hulls = _EMPTY_HULLS if self.hulls is None else self.hulls.join(periods, on="vessel", how="semi")
        hull_names = hulls.group_by("vessel").agg(pl.first("hull"), hull_imo=pl.first("imo"))
        queries = periods.select(keys).unique().join(hull_names, on="vessel", how="left")
        listed_by_hull = hulls.select("vessel", "mmsi").unique().join(self.vessels, on="mmsi").drop("mmsi", "flag")
        identity_records = hulls.select("vessel", "gear", "imo", year=pl.col("last_seen").dt.year())
        sources = [(self.vessels, "mmsi"), (listed_by_hull, "vessel"), (identity_records, "vessel")]
        candidates = [
            queries.join(source, on=key, suffix="_listed").with_columns(priority=priority)
            for priority, (source, key) in enumerate(sources)
        ]
        year_offset = pl.col("year_listed") - pl.col("year")
        is_same_ship = (pl.col("imo") == pl.col("hull_imo")).fill_null(True)  # the MMSI may have been reassigned
        ranked = pl.concat(candidates, how="diagonal").filter(is_same_ship)
        ranked = ranked.sort("priority", year_offset.abs().fill_null(0.5), year_offset, *ATTRIBUTE_TYPES)
        best_values = ranked.group_by(keys).agg(pl.col(ATTRIBUTE_TYPES).drop_nulls().first())
        attributes = queries.drop("hull_imo").join(best_values, on=keys, how="left")
        periods = periods.join(attributes, on=keys, how="left", maintain_order="left")
        return periods.with_columns(flag=pl.coalesce(infer_flag_from_mmsi(pl.col("mmsi")), "flag"))

    def match_listings(self, listings: pl.DataFrame, identifiers: pl.DataFrame) -> pl.DataFrame:
        """Return `vessel`, `listed` and `delisted` for the listings that match `identifiers` (vessel, mmsi, imo)."""
        frames = [frame.select("vessel", "mmsi", "imo") for frame in (identifiers, self.hulls) if frame is not None]
        identifiers = pl.concat(frames).unique()
        # A listed MMSI may have been reassigned to an unlisted ship, which a different IMO number reveals.
        imo_numbers = identifiers.group_by("vessel").agg(known_imo=pl.col("imo").drop_nulls().min())
        by_mmsi = listings.join(identifiers.drop("imo"), on="mmsi").join(imo_numbers, on="vessel")
        by_mmsi = by_mmsi.filter((pl.col("imo") == pl.col("known_imo")).fill_null(True))
        by_imo = listings.join(identifiers, on="imo")
        return pl.concat(matches.select("vessel", "listed", "delisted") for matches in (by_mmsi, by_imo)).unique()


def build_hull_table(records: pl.DataFrame) -> pl.DataFrame:
    """Resolve identity records into hulls. Each record gets its hull's valid IMO number, if there is one."""
    hulls = resolve_hulls(records).with_columns(imo=build_imo_key(pl.col("imo")).max().over("hull"))
    hulls = hulls.filter(build_mmsi_key(pl.col("mmsi")).is_not_null())
    return hulls.with_columns(encode_mmsis(hulls["mmsi"]), vessel=encode_mmsis(hulls["hull"]))

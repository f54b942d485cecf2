"""Matching vessel-years and reported cases to hulls."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.fleets.domain import identifiers
from leadline.fleets.domain.normalisation import map_distinct, normalise_text
from leadline.fleets.preprocessing.hull_resolution import match_hulls_by_year

AMBIGUOUS, COMPANY, NOT_FOUND = "ambiguous", "a company", "not found"  # values of the `reason` column

_KEY_BUILDERS = {  # in matching order
    "imo": identifiers.build_imo_key,
    "mmsi": identifiers.mask_zero_mmsi,
    "call_sign": identifiers.build_call_sign_key,
    "name": identifiers.build_name_key,
}
_COMPANY_NAME_PATTERN = (
    r"\b(CO|LTD|LIMITED|INC|CORP|CORPORATION|COMPANY|GROUP|HOLDINGS?|ENTERPRISES?|LLC|GMBH|PLC|PTE|PTY|BHD"
    r"|S A|FLEET|FISHERY|FISHERIES|FISHING|SEAFOODS?)\b"
)
_COMPANY_KIND_PATTERN = r"\b(COMPANY|FIRM|FLEET|OWNER|OPERATOR|CORPORATION|ORGANI[SZ]ATION)\b"

_Row = dict[str, Any]


@dataclass(frozen=True)
class VesselDataset:
    """Vessel-years with a `hull` column, and the normalised identifiers of every hull."""

    rows: pl.DataFrame
    identities: pl.DataFrame  # hull, imo, mmsi, call_sign, name, flag, gear, first_year, last_year

    @classmethod
    def from_frame(cls, rows: pl.DataFrame, hulls: pl.DataFrame | None) -> Self:
        """Take each row's hull from the first available of `hulls` and the row's `hull`, `imo` and `mmsi`."""
        rows = add_missing_columns(rows, hull=pl.String, imo=pl.String, name=pl.String)
        rows = rows.with_columns(map_distinct(rows["imo"], identifiers.build_imo_key))
        imo = pl.col("imo")
        unique_imo = pl.when(imo.drop_nulls().n_unique().over("mmsi") == 1).then(imo.max().over("mmsi"))
        imo_hull = pl.format("imo-{}", imo.fill_null(unique_imo) if rows["imo"].count() else imo)
        hull = pl.coalesce("hull", imo_hull, pl.format("mmsi-{}", "mmsi"))
        if hulls is not None:
            # A conflicting IMO number shows that the MMSI was reissued after the identity records were made.
            resolved_hull = pl.lit(match_hulls_by_year(hulls, rows))
            is_reissued = (resolved_hull.str.starts_with("imo-") & (resolved_hull != imo_hull)).fill_null(False)
            hull = pl.when(is_reissued).then(imo_hull).otherwise(resolved_hull.fill_null(hull))
        rows = rows.with_columns(hull=hull)
        from_rows = rows.select("hull", "imo", "mmsi", "name", "flag", "gear", first_year="year", last_year="year")
        frames = [add_missing_columns(from_rows, call_sign=pl.String)]
        if "other_mmsis" in rows:
            secondary = frames[0].with_columns(mmsi=rows["other_mmsis"].str.split(" "))
            frames.append(secondary.drop_nulls("mmsi").explode("mmsi"))
        if hulls is not None:
            years = {f"{bound}_year": pl.col(f"{bound}_seen").dt.year() for bound in ("first", "last")}
            frames.append(hulls.with_columns(**years).select(frames[0].columns))
        identities = pl.concat(frames)
        keys = (map_distinct(identities[name], build_key) for name, build_key in _KEY_BUILDERS.items())
        return cls(rows, identities.with_columns(keys))

    def match_cases(self, cases: pl.DataFrame) -> pl.DataFrame:
        """Add `hull` and `matched_by` to each matched case, `reason` to each unmatched one, and `detail`."""
        has_company_name = normalise_text(pl.col("name")).str.contains(_COMPANY_NAME_PATTERN)
        queries = cases.with_columns(
            *(build_key(pl.col(name)).alias(name) for name, build_key in _KEY_BUILDERS.items()),
            imo_status=identifiers.classify_imo(pl.col("imo")),
            has_company_name=has_company_name.fill_null(pl.col("company").is_not_null()),
            has_company_kind=normalise_text(pl.col("kind")).str.contains(_COMPANY_KIND_PATTERN),
        )
        is_queried = pl.any_horizontal(pl.col(name).is_in(queries[name].implode()) for name in _KEY_BUILDERS)
        candidates = self.identities.filter(pl.col("hull").is_in(pl.col("hull").filter(is_queried).implode()))
        imo_by_hull = dict(candidates.select("hull", "imo").drop_nulls().rows())
        index = defaultdict(list)
        for record in candidates.iter_rows(named=True):
            for name in filter(record.get, _KEY_BUILDERS):
                index[name, record[name]].append(record)
        matches = [_match_case(case, index, imo_by_hull) for case in queries.iter_rows(named=True)]
        return cases.hstack(pl.DataFrame(matches, dict.fromkeys(("hull", "matched_by", "reason", "detail"), pl.String)))


def _match_case(case: _Row, index: dict[tuple[str, str], list[_Row]], imo_by_hull: dict[str, str]) -> dict[str, str]:
    """Look up the IMO number, the MMSI, the call sign and the name, in that order."""
    if case["has_company_kind"]:
        return {"reason": COMPANY}
    imo_detail = "" if case["imo_status"] in ("valid", "missing") else f"its IMO number: {case['imo_status']}"
    for key in filter(case.get, _KEY_BUILDERS):
        records = index.get((key, case[key]), [])
        if case["imo"]:
            records = [record for record in records if imo_by_hull.get(record["hull"], case["imo"]) == case["imo"]]
        if key == "name":
            # Names are not unique, so a name match must not conflict with the case's other fields.
            records = [record for record in records if not case["mmsi"] and case["flag"] in (None, record["flag"])]
        elif len({record["hull"] for record in records}) > 1:
            year = case["year"] or (case["reported"] and case["reported"] - 1)
            records = [record for record in records if year and _is_active(record, year)] or records
        hulls = {record["hull"] for record in records}
        if len(hulls) > 1:
            return {"reason": AMBIGUOUS, "detail": f"{len(hulls)} hulls have its {key.replace('_', ' ')}"}
        if hulls:
            return {"hull": hulls.pop(), "matched_by": key, "detail": imo_detail}
    if case["has_company_name"] and not (case["imo"] or case["mmsi"] or case["call_sign"]):
        return {"reason": COMPANY}
    return {"reason": NOT_FOUND, "detail": imo_detail}


def _is_active(record: _Row, year: int) -> bool:
    return (record["first_year"] or year) <= year <= (record["last_year"] or year)

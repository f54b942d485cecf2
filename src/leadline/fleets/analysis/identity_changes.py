"""Changes of identity on each hull, shared or invalid identifiers, and mass reflagging."""

import numpy as np
import polars as pl

from leadline.core.typing import Ints
from leadline.fleets.domain.identifiers import build_call_sign_key, build_mmsi_key, build_name_key
from leadline.fleets.options import GroupOptions

_COMPARISON_KEYS = {
    "name": build_name_key(pl.col("name")),
    "flag": pl.col("flag"),
    "mmsi": pl.col("mmsi"),
    "call_sign": build_call_sign_key(pl.col("call_sign")),
}


def find_changes(hulls: pl.DataFrame) -> pl.DataFrame:
    """Return each change of name, flag, MMSI or call sign: hull, date, change, old, new and alongside.

    `alongside` is true if the old value was still in use after the new one ended. Records without `first_seen`
    cannot be ordered, and are ignored.
    """
    dated = hulls.drop_nulls("first_seen").filter(pl.col("hull").is_duplicated())
    dated = dated.with_columns(pl.col("last_seen").fill_null(pl.col("first_seen")))
    dated = dated.sort("hull", "first_seen", "last_seen", descending=[False, False, True], maintain_order=True)
    last_seen = pl.col("last_seen")

    def shift_within_hull(values: pl.Expr) -> pl.Expr:
        return pl.when(pl.col("hull") == pl.col("hull").shift()).then(values.shift())

    is_already_active = (last_seen.cum_max().shift().over("hull", "key") >= pl.col("first_seen")).fill_null(False)
    changes = pl.concat(
        dated.lazy()
        .with_columns(key=key)
        .drop_nulls("key")
        .with_columns(old=shift_within_hull(pl.col(name)), alongside=last_seen < shift_within_hull(last_seen))
        .filter((pl.col("key") != shift_within_hull(pl.col("key"))) & ~is_already_active)
        .select("hull", date="first_seen", change=pl.lit(name), old="old", new=name, alongside="alongside")
        for name, key in _COMPARISON_KEYS.items()
    )
    return changes.unique().sort("hull", "date", "change", "new", "old", "alongside").collect()


def find_shared_imos(hulls: pl.DataFrame) -> pl.DataFrame:
    """Return the valid IMO numbers that several transponders broadcast."""
    repeated = hulls.filter(imo_status="valid").drop_nulls("mmsi").filter(pl.col("imo").is_duplicated())
    lists = {"mmsis": _join_distinct("mmsi"), "flags": _join_distinct("flag")}
    counts = repeated.group_by("imo", "hull").agg(transponders=pl.col("mmsi").n_unique(), **lists)
    return counts.filter(pl.col("transponders") > 1).sort("transponders", "imo", descending=[True, False])


def find_shared_mmsis(hulls: pl.DataFrame) -> pl.DataFrame:
    """Return the MMSIs that several hulls used, in sequence or concurrently, and whether each is a `placeholder`."""
    repeated = hulls.drop_nulls("mmsi").filter(pl.col("mmsi").is_duplicated())
    counts = repeated.group_by("mmsi").agg(count=pl.col("hull").n_unique(), hulls=_join_distinct("hull"))
    counts = counts.with_columns(placeholder=build_mmsi_key(pl.col("mmsi")).is_null())
    return counts.filter(pl.col("count") > 1).sort("count", "mmsi", descending=[True, False])


def find_imo_problems(hulls: pl.DataFrame) -> pl.DataFrame:
    """Return the identities whose IMO number is invalid or missing, with any valid `hull_imo` from other records."""
    is_valid = pl.col("imo_status") == "valid"
    invalid = hulls.with_columns(hull_imo=pl.col("imo").filter(is_valid).first().over("hull")).filter(~is_valid)
    problems = invalid.select("hull", "mmsi", "name", "flag", "imo", "hull_imo", problem="imo_status")
    return problems.unique(maintain_order=True).sort(pl.col("problem") == "missing", maintain_order=True)


def _join_distinct(column: str) -> pl.Expr:
    return pl.col(column).drop_nulls().unique(maintain_order=True).str.join(" ")


def find_reflagged_groups(hulls: pl.DataFrame, changes: pl.DataFrame, options: GroupOptions) -> pl.DataFrame:
    """Return one row per member of each group of `group_size` or more hulls that took one flag within `group_weeks`.

    Groups with a common former flag are formed first, and numbered first, in descending order of size. `others`
    counts the other moves to the new flag, because groups occur by chance at a busy registry.
    """
    gears = hulls.drop_nulls("gear").group_by("hull").agg(pl.col("gear").last())
    moves = changes.filter(change="flag").select("hull", "date", from_flag="old", to_flag="new")
    moves = moves.join(gears, on="hull", how="left").sort("date", "hull", "to_flag").with_row_index()
    group_ids = np.full(len(moves), -1)  # the index of the group's first move, or -1 for an ungrouped move
    for keys in (["from_flag", "to_flag"], ["to_flag"]):
        ungrouped = moves.filter(group_ids < 0).filter(pl.len().over(keys) >= options.group_size)
        for _, route in ungrouped.group_by(keys):
            indices, days = route["index"].to_numpy(), route["date"].to_physical().to_numpy()
            for window in _find_windows(days, route["hull"].to_list(), options.group_size, 7 * options.group_weeks):
                group_ids[indices[window]] = indices[window.start]
    moves = moves.with_columns(id=group_ids).with_columns(others=pl.len().over("to_flag") - pl.len().over("id"))
    members = moves.filter(pl.col("id") >= 0).unique(["id", "hull"], keep="first", maintain_order=True)
    has_several_origins = pl.col("from_flag").n_unique().over("id") > 1
    number = pl.struct(has_several_origins, -pl.len().over("id").cast(pl.Int64), -pl.col("id")).rank("dense")
    columns = ("hull", "date", "from_flag", "to_flag", "gear", "others")
    return members.select(number.alias("group"), *columns).sort("group", "date", "hull")


def _find_windows(days: Ints, hulls: list[str], min_size: int, max_days: int) -> list[slice]:
    """Return disjoint slices of the sorted `days` that have `min_size` hulls within `max_days`, largest first."""
    windows, stack = [], [(0, len(days))]
    while stack:
        low, high = stack.pop()
        if high - low < min_size:
            continue
        sizes = np.searchsorted(days[low:high], days[low:high] + max_days, "right") - np.arange(high - low)
        if sizes.max() >= min_size:
            start = low + int(sizes.argmax())
            stop = start + int(sizes.max())
            if len(set(hulls[start:stop])) >= min_size:
                windows.append(slice(start, stop))
            stack += [(low, start), (stop, high)]
    return windows


def summarise_groups(members: pl.DataFrame) -> pl.DataFrame:
    """Return one row per group, with the keys of `ReflaggedGroup`."""
    origin = pl.col("from_flag")
    return members.group_by("group", maintain_order=True).agg(
        hulls=pl.len(),
        from_flag=pl.when(origin.n_unique() == 1).then(origin.first()).otherwise(pl.lit("several flags")),
        to_flag=pl.col("to_flag").first(),
        first=pl.col("date").min().cast(pl.String),
        last=pl.col("date").max().cast(pl.String),
        gears=_join_distinct("gear"),
        others=pl.col("others").first(),
    )

"""Entity resolution: assigning identity records to hulls."""

from datetime import date

import polars as pl

from leadline.core.frames import add_missing_columns
from leadline.fleets.domain import identifiers
from leadline.fleets.domain.normalisation import map_distinct
from leadline.fleets.domain.schemas import IDENTITY_DTYPES

REISSUE_DAYS = 365  # after a longer gap, an MMSI and its call sign may have been reissued to another vessel
HANDOVER_DAYS = 31  # the maximum overlap or gap between an old and a new identity on one transponder
_MAX_IDENTITIES_PER_KEY = 50  # a key that more identities share links none of them
_KEY_COLUMNS = ["imo_key", "mmsi_key", "call_sign_key", "name_key"]


def resolve_hulls(records: pl.DataFrame) -> pl.DataFrame:
    """Add `hull`, `imo_status` and `linked_by`, the rule that linked the record to its hull.

    `records` has any of the string columns mmsi, imo, call_sign, name, flag and gear, and of the date columns
    first_seen and last_seen. Links are applied in order of reliability. No hull gets two valid IMO numbers, a name
    alone is no link, and the result does not depend on row order.
    """
    records = add_missing_columns(records, **IDENTITY_DTYPES, pair=pl.String)
    records = records.with_columns(imo=identifiers.extract_imo_digits(pl.col("imo")))
    imo_status = map_distinct(records["imo"], identifiers.classify_imo).fill_null("missing")
    records = records.with_columns(imo_status=imo_status).with_columns(
        imo_key=pl.when(imo_status="valid").then("imo"),
        # A factory default links nothing, but its check digit is correct, so it conflicts with other IMO numbers.
        checked_imo=pl.when(pl.col("imo_status").is_in(["valid", "placeholder"])).then("imo"),
        mmsi_key=identifiers.mask_zero_mmsi(pl.col("mmsi")),
        call_sign_key=map_distinct(records["call_sign"], identifiers.build_call_sign_key),
        name_key=map_distinct(records["name"], identifiers.build_name_key),
    )
    # Records with equal identifiers are one node. Records with only a name must be equal in every field.
    has_name_only = pl.all_horizontal(pl.col("imo_key", "mmsi_key", "call_sign_key").is_null())
    other_fields = (pl.when(has_name_only).then(name).alias(f"_{name}") for name in IDENTITY_DTYPES)
    node_key = pl.struct(*_KEY_COLUMNS, "checked_imo", "flag", *other_fields)
    records = records.with_columns(node=node_key.rank("dense").cast(pl.Int64) - 1)
    period = pl.col("first_seen").min(), pl.col("last_seen").max()
    nodes = records.group_by("node").agg(pl.col(*_KEY_COLUMNS, "checked_imo").first(), *period).sort("node")
    roots, rules = _merge_linked_nodes(nodes["checked_imo"].to_list(), _find_links(nodes, records))
    linked_by = pl.when(pl.col("imo_key").is_not_null()).then(pl.lit("IMO number")).otherwise(rules)
    nodes = nodes.with_columns(root=roots, linked_by=linked_by)
    nodes = nodes.join(_assign_hull_ids(nodes), on="root")
    resolved = records.join(nodes.select("node", "hull", "linked_by"), on="node")
    resolved = resolved.select("hull", *IDENTITY_DTYPES, "imo_status", "linked_by").unique()
    sort_columns = ["hull", "first_seen", "last_seen", "mmsi", "imo", "call_sign", "name", "flag", "gear"]
    return resolved.sort(sort_columns, nulls_last=True)


def _find_links(nodes: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Return candidate links (node, node_right, rule) in descending order of reliability."""

    def is_equal(key: str) -> pl.Expr:
        return (pl.col(key) == pl.col(f"{key}_right")).fill_null(False)

    def is_conflicting(key: str) -> pl.Expr:
        return (pl.col(key) != pl.col(f"{key}_right")).fill_null(False)

    def find_pairs(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        shared = frame.drop_nulls(keys).filter(pl.len().over(keys).is_between(2, _MAX_IDENTITIES_PER_KEY))
        pairs = shared.join(shared, on=keys).filter(pl.col("node") != pl.col("node_right"))
        return pairs.with_columns(gap=_compute_gap_days("first_seen_right", "last_seen_right"))

    gap = pl.col("gap")
    is_recent, is_handover = (gap <= REISSUE_DAYS).fill_null(True), (gap.abs() <= HANDOVER_DAYS).fill_null(False)
    is_compatible = ~is_conflicting("call_sign_key") & (~is_conflicting("name_key") & is_recent | is_handover)
    is_placeholder = identifiers.build_mmsi_key(pl.col("mmsi_key")).is_null()
    same_mmsi = find_pairs(nodes, "mmsi_key")
    same_imo = nodes.drop_nulls("imo_key").with_columns(node_right=pl.col("node").min().over("imo_key"))
    pairs_by_rule = {
        "IMO number": same_imo.with_columns(imo_key_right="imo_key", gap=0),
        "listed together": find_pairs(records.select("node", "pair").unique().join(nodes, on="node"), "pair"),
        "MMSI and name": same_mmsi.filter(is_equal("name_key")),
        "call sign and name": find_pairs(nodes, "call_sign_key", "name_key"),
        "MMSI and call sign": same_mmsi.filter(is_equal("call_sign_key") & is_recent),
        "MMSI and dates": same_mmsi.filter(is_compatible & ~is_placeholder),
    }
    clipped_gap = gap.clip(0).fill_null(0).cast(pl.Int64)
    links = pl.concat(
        pairs.select("node", "node_right", "imo_key", "imo_key_right", clipped_gap, rank=rank, rule=pl.lit(rule))
        for rank, (rule, pairs) in enumerate(pairs_by_rule.items())
    ).filter(pl.col("node") != pl.col("node_right"))
    # A node whose best links lead to two different IMO numbers is linked to neither.
    links_to_imo = links.filter(pl.col("imo_key").is_null() & pl.col("imo_key_right").is_not_null())
    best_links = links_to_imo.filter(pl.struct("rank", "gap").rank("min").over("node") == 1)
    ambiguous = best_links.filter(pl.col("imo_key_right").n_unique().over("node") > 1)["node"].implode()
    links = links.filter(~pl.col("node").is_in(ambiguous) & ~pl.col("node_right").is_in(ambiguous))
    return links.sort("rank", "gap", "node", "node_right").select("node", "node_right", "rule")


def _compute_gap_days(start: str, end: str) -> pl.Expr:
    """Return the days between the period `start` to `end` and the period `first_seen` to `last_seen`.

    The gap is negative if they overlap, and null if either has no dates. A single null bound is unbounded.
    """
    has_dates = pl.coalesce(start, end).is_not_null() & pl.coalesce("first_seen", "last_seen").is_not_null()
    latest_start = pl.max_horizontal(start, "first_seen").fill_null(date.min)
    earliest_end = pl.min_horizontal(end, "last_seen").fill_null(date.max)
    return pl.when(has_dates).then(latest_start.cast(pl.Int32) - earliest_end.cast(pl.Int32))


def _merge_linked_nodes(imos: list[str | None], links: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Apply `links` in order, skipping any that would merge two IMO numbers. Return each node's root and first rule."""
    from scipy.cluster.hierarchy import DisjointSet

    components = DisjointSet(pl.concat([links["node"], links["node_right"]]).unique())
    roots, rules = list(range(len(imos))), dict[int, str]()
    for left, right, rule in links.iter_rows():
        left_imo, right_imo = imos[components[left]], imos[components[right]]
        if len({left_imo, right_imo} - {None}) < 2 and components.merge(left, right):
            imos[components[left]] = left_imo or right_imo
            rules[left], rules[right] = rules.get(left, rule), rules.get(right, rule)
    for node in components:
        roots[node] = components[node]
    return pl.Series(roots, dtype=pl.Int64), pl.Series(list(map(rules.get, range(len(imos)))), dtype=pl.String)


def _assign_hull_ids(nodes: pl.DataFrame) -> pl.DataFrame:
    """Derive each hull id from its IMO number, or else its earliest MMSI, so that new records seldom change it."""
    by_root = nodes.sort("first_seen", "node", nulls_last=True).group_by("root", maintain_order=True)
    candidates = (pl.format(f"{key.removesuffix('_key').replace('_', '-')}-{{}}", key) for key in _KEY_COLUMNS)
    hulls = by_root.agg(pl.col(_KEY_COLUMNS).drop_nulls().first())
    hulls = hulls.select("root", hull=pl.coalesce(*candidates, pl.lit("unnamed")))
    is_first = pl.col("hull").is_first_distinct()
    suffixed_id = pl.format("{}-{}", "hull", pl.int_range(2, pl.len() + 2).over("hull"))
    return pl.concat([hulls.filter(is_first), hulls.filter(~is_first).with_columns(hull=suffixed_id)])


def match_hulls(hulls: pl.DataFrame, mmsi: pl.Series, first: pl.Series, last: pl.Series) -> pl.Series:
    """Return the hull whose use of each MMSI overlaps most with, or is nearest to, the dates `first` to `last`.

    The result is null if `hulls` lacks the MMSI, or if two hulls tie.
    """
    queries = pl.DataFrame({"mmsi": mmsi, "first": first, "last": last}).with_row_index()
    has_one_hull = pl.col("hull").n_unique().over("mmsi") == 1
    is_unshared = identifiers.mask_zero_mmsi(pl.col("mmsi")).is_not_null() & has_one_hull
    identifying = hulls.filter(identifiers.build_mmsi_key(pl.col("mmsi")).is_not_null() | is_unshared)
    candidates = queries.join(identifying.select("mmsi", "hull", "first_seen", "last_seen"), on="mmsi")
    candidates = candidates.with_columns(gap=_compute_gap_days("first", "last").fill_null(0))
    nearest = candidates.filter(pl.col("gap") == pl.col("gap").min().over("index")).unique(["index", "hull"])
    matches = nearest.filter(pl.col("index").is_unique()).select("index", "hull")
    return queries.join(matches, on="index", how="left", maintain_order="left")["hull"]


def match_hulls_by_year(hulls: pl.DataFrame, vessel_years: pl.DataFrame) -> pl.Series:
    """Return the hull that used each row's `mmsi` in its `year`."""
    return match_hulls(hulls, *vessel_years.select("mmsi", first=pl.date("year", 1, 1), last=pl.date("year", 12, 31)))

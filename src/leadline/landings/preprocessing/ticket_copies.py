"""Selection of each ticket's current copy. A copy is one version of a ticket in one source."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from leadline.core.errors import InputError
from leadline.core.tables import ROW
from leadline.core.typing import Bools
from leadline.landings.domain.codes import ExclusionReason
from leadline.landings.domain.dataset import Landings
from leadline.landings.domain.recipe import Fishery
from leadline.landings.domain.schemas import TOTAL
from leadline.landings.domain.ticket_sources import TicketSource, parse_name_order
from leadline.landings.preprocessing.ticket_aggregation import FILE, SET_ASIDE, sum_ticket_parts
from leadline.landings.preprocessing.ticket_identity import COPY, TICKET, assign_tickets
from leadline.landings.preprocessing.ticket_lines import REVISION_COLUMNS

_MIN_SPLIT_COUNT = 3  # of one source's copies that share no species with their predecessors
_COMPARED_COLUMNS = ("date", "vessel", "dealer", "port", "_fleet", "label", "revenue", TOTAL, SET_ASIDE)


def resolve_copies(copies: Landings, sources: Sequence[TicketSource], fishery: Fishery) -> Landings:
    """Add `TICKET`, and set aside all but one copy of each ticket as replaced. `FILE` indexes `sources`.
    The rows are sorted by it.

    Copies are ordered by `REVISION_COLUMNS` and then by source. The current copy takes its ticket's best identifiers,
    and the weights of any parts that are merged with it. The result depends only on the arguments.
    """
    tickets = copies.tickets.with_columns(pl.int_range(pl.len(), dtype=pl.UInt32).alias(TICKET))
    layers = tickets[FILE].cast(pl.Int64)
    if revision_columns := [name for name in REVISION_COLUMNS if tickets[name].n_unique() > 1]:
        revision_rank = pl.struct(revision_columns).rank("dense").over(FILE, pl.col("_given").str.to_uppercase())
        layers = layers * len(tickets) + tickets.select(revision_rank).to_series()
    if layers.n_unique() > 1:
        tickets = tickets.with_columns(assign_tickets(tickets, layers))
    ticket_index = tickets[TICKET].to_numpy()
    repeated = tickets.with_row_index(COPY).filter(np.bincount(ticket_index)[ticket_index] > 1)
    if repeated.is_empty():
        return replace(copies, tickets=tickets)

    ranked = _rank_copies(repeated, copies.catch, sources)
    _reject_split_tickets(ranked, copies.catch, sources)
    current = ranked.filter(pl.col(TICKET).ne_missing(pl.col(TICKET).shift(-1)))
    merged = ranked.filter(pl.col(TICKET).is_in(pl.col(TICKET).filter("is_merged").implode()))
    parts = _select_parts(merged, copies.catch)
    _reject_ties(ranked.filter(~pl.col(COPY).is_in(parts[COPY].implode())), current, sources)

    is_replaced = np.zeros(len(tickets), dtype=bool)
    is_replaced[repeated[COPY]], is_replaced[current[COPY]] = True, False
    tickets, catch = _unify_identifiers(tickets.with_row_index(COPY), is_replaced), copies.catch
    if len(parts):
        sums = sum_ticket_parts(parts.join(repeated, COPY, maintain_order="left"), "target", fishery)
        tickets = tickets.update(sums.rename({"target": COPY}), on=COPY, include_nulls=True)
        others = parts.filter(pl.col(COPY) != pl.col("target"))
        indices = others["target"].to_numpy(), others[COPY].to_numpy()
        catch = csr_array(catch + csr_array((np.ones(len(others)), indices), (len(tickets),) * 2) @ catch)
        catch.data = catch.data.round(6)
    reason = pl.when(pl.Series(is_replaced)).then(pl.lit(ExclusionReason.REPLACED.value)).otherwise(SET_ASIDE)
    return Landings(tickets.drop(COPY).with_columns(reason.alias(SET_ASIDE)), catch, copies.species)


def _rank_copies(copies: pl.DataFrame, catch: csr_array, sources: Sequence[TicketSource]) -> pl.DataFrame:
    """Sort each ticket's copies, the latest last. Omit a copy that is unchanged since its file's previous version."""
    source_columns = pl.DataFrame(
        [(x.series, x.sequence, x.position, x.repeated_tickets == "merge") for x in sources],
        ["series", "sequence", "position", "is_merged"],
        orient="row",
    )
    species_weights = np.random.default_rng(0).uniform(1, 2, catch.shape[1])
    checksums = pl.Series(catch[copies[COPY].to_numpy()].sorted_indices() @ species_weights)
    compared_columns = [name for name in _COMPARED_COLUMNS if name in copies.columns]
    digest = pl.struct(pl.lit(checksums), *compared_columns).hash()
    copies = copies.select(
        TICKET, COPY, FILE, ROW, TOTAL, "_given", "_is_first", "_is_last", *REVISION_COLUMNS, digest=digest
    )
    copies = copies.hstack(source_columns[copies[FILE]])
    if source_columns["series"].is_duplicated().any():
        keys = (TICKET, "series", *REVISION_COLUMNS)
        is_changed = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in (*keys, "digest"))
        copies = copies.sort(*keys, FILE).filter(is_changed).sort(FILE)
    # A source with no version or revision date is as recent as the copies that were imported before it or with it.
    for name in ("_version", "_revised"):
        if 0 < copies[name].null_count() < len(copies):
            copies = copies.with_columns(latest=pl.col(name).cum_max().forward_fill().over(TICKET))
            copies = copies.with_columns(
                pl.col(name).fill_null(pl.col("latest").max().over(TICKET, "sequence", "position"))
            )
    varying_columns = [name for name in REVISION_COLUMNS if copies[name].n_unique() > 1]
    return copies.sort(TICKET, *varying_columns, maintain_order=True)


def _reject_split_tickets(ranked: pl.DataFrame, catch: csr_array, sources: Sequence[TicketSource]) -> None:
    """Raise if the copies of a source share no species with their predecessors, as the parts of tickets would."""

    def is_unchanged(column: str) -> pl.Expr:
        return pl.col(column).eq_missing(pl.col(f"{column}_before"))

    names = (TICKET, COPY, FILE, TOTAL, "_is_last", "digest", *REVISION_COLUMNS)
    pairs = ranked.with_columns(pl.col(names).shift().name.suffix("_before"))
    is_same_version = is_unchanged("_version") | pl.col("_version_before").is_null()
    is_same_date = is_unchanged("_revised") | pl.col("_revised_before").is_null() | is_unchanged(FILE)
    tested_files = [index for index, source in enumerate(sources) if source.is_new and not source.repeated_tickets]
    pairs = pairs.filter(is_unchanged(TICKET), pl.col(FILE).is_in(tested_files))
    pairs = pairs.filter(is_same_version, is_same_date, is_unchanged("_is_current"))
    pairs = pairs.with_columns(pair_count=pl.len().over(FILE)).filter(~is_unchanged("digest"))
    later, earlier = (catch[pairs[name].to_numpy()] for name in (COPY, f"{COPY}_before"))
    is_disjoint = (later.multiply(earlier).sum(axis=1) == 0) & (later.sum(axis=1) > 0) & (earlier.sum(axis=1) > 0)
    disjoint = pl.col("is_disjoint")
    is_reweighed = disjoint & ~is_unchanged(TOTAL)  # a corrected species usually keeps its weight
    # One ticket suffices if it spans the boundary of two files, or if its lines have their own revision dates.
    is_evident = is_reweighed & ((pl.col("_is_first") & pl.col("_is_last_before")) | is_unchanged(FILE))
    is_common = (disjoint.sum() >= _MIN_SPLIT_COUNT) & (2 * disjoint.sum() >= pl.col("pair_count"))
    is_split = is_evident.any() | (is_reweighed.sum() >= _MIN_SPLIT_COUNT) | is_common
    split = pairs.with_columns(is_disjoint=is_disjoint).filter(disjoint & is_split.over(FILE)).sort(FILE, ROW)
    for row in split.head(1).iter_rows(named=True):
        problem = (
            f"tickets look split rather than revised: {(split[FILE] == row[FILE]).sum():,} of them, such as "
            f"{row['_given']}, share no species with their earlier copies in {sources[row[f'{FILE}_before']].name}"
        )
        remedy = "Set --repeated-tickets merge to add up their lines, or --repeated-tickets replace for corrections"
        raise InputError(problem, remedy, file=sources[row[FILE]].name, row=row[ROW])


def _reject_ties(ranked: pl.DataFrame, current: pl.DataFrame, sources: Sequence[TicketSource]) -> None:
    """Raise if only the file names could order a current copy and a different one, and they do not."""
    if len({(source.sequence, source.position) for source in sources}) == len(sources):
        return
    keys = [TICKET, *REVISION_COLUMNS, "sequence", "position"]
    rivals = current.join(ranked.select(*keys, FILE, "digest"), keys, nulls_equal=True, suffix="_rival")
    rivals = rivals.filter(pl.col("digest") != pl.col("digest_rival")).sort(FILE, ROW, f"{FILE}_rival")
    for row in rivals.unique([FILE, f"{FILE}_rival"], keep="first", maintain_order=True).iter_rows(named=True):
        source, rival = sources[row[FILE]], sources[row[f"{FILE}_rival"]]
        if not parse_name_order(source.relative_path).is_after(parse_name_order(rival.relative_path)):
            problem = f"ticket {row['_given']} differs from its copy in {rival.name}, and nothing shows which is later"
            remedy = "Add the later file to the end of the tickets setting (--tickets), or put dates in both file names"
            remedy = remedy if source.is_new else "Undo one of these two imports as well"
            raise InputError(problem, remedy, file=source.name, row=row[ROW])


def _select_parts(ranked: pl.DataFrame, catch: csr_array) -> pl.DataFrame:
    """Return the `COPY` of each part of the tickets that have several, and its `target`, the last part."""

    def get_species(copy: dict[str, Any]) -> set[int]:
        return set(catch.indices[catch.indptr[copy[COPY]] : catch.indptr[copy[COPY] + 1]])

    def is_kept(part: dict[str, Any], copy: dict[str, Any], is_part_revised: bool) -> bool:
        if part["_version"] not in (None, copy["_version"]) or not part["_is_current"]:
            return False
        if part["digest"] == copy["digest"]:
            return False
        if is_part_revised and part["series"] != copy["series"]:
            return True
        is_disjoint = bool(species := get_species(copy)) and species.isdisjoint(get_species(part))
        return bool(copy["is_merged"]) and (part["sequence"] == copy["sequence"] or is_disjoint)

    rows = []
    columns = (TICKET, COPY, "_version", "_is_current", "digest", "series", "sequence", "is_merged")
    for _, copies in groupby(ranked.select(columns).iter_rows(named=True), lambda copy: copy[TICKET]):
        parts: list[dict[str, Any]] = []
        for copy in copies:
            is_part_revised = any(part["series"] == copy["series"] for part in parts)
            parts = [*(part for part in parts if is_kept(part, copy, is_part_revised)), copy]
        rows += [(part[COPY], parts[-1][COPY]) for part in parts if len(parts) > 1]
    return pl.DataFrame(rows, {COPY: pl.UInt32, "target": pl.UInt32}, orient="row")


def _unify_identifiers(tickets: pl.DataFrame, is_replaced: Bools) -> pl.DataFrame:
    """Give all copies of a ticket its unique id, printed number and agency, if any copy has them."""
    names = [name for name in ("_given", "_key", "_unique", "_number", "_agency") if name in tickets.columns]
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).gather(TICKET)) for name in names)
    copies = tickets.select(COPY, TICKET, *names, is_current=~is_replaced)
    copies = copies.filter(pl.col(TICKET).is_in(pl.col(TICKET).filter(differs).implode()))
    if copies.is_empty():
        return tickets
    has_two_numbers = pl.col("_given") != pl.col("_number")

    def select_best(columns: Sequence[str], *preferences: pl.Expr) -> pl.DataFrame:
        return copies.sort(*preferences, "is_current", COPY).unique(TICKET, keep="last").select(TICKET, *columns)

    identifiers = copies[COPY, TICKET].join(select_best(["_number"], has_two_numbers), TICKET)
    id_columns = [name for name in names if name not in ("_number", "_agency")]
    identifiers = identifiers.join(select_best(id_columns, pl.col("_unique"), has_two_numbers), TICKET)
    if "_agency" in names:
        identifiers = identifiers.join(select_best(["_agency"], pl.col("_agency").is_not_null()), TICKET)
    return tickets.update(identifiers.drop(TICKET), on=COPY)

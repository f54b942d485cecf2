"""An in-memory copy of the tickets, so that filtering, sorting and aggregation take milliseconds on either database.

Each request checks the database for new runs and reviews, and reloads only what has changed.
"""

import threading
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import polars as pl
import shapely
from django.db.models import Count, Sum

from leadline.core.geo.geometry import Geometry
from leadline.landings.services import FINDINGS, VIOLATIONS, TicketScorer
from leadline.review.accounts.models import User
from leadline.review.bulk_sql import read_frame
from leadline.review.landings.models.reviews import OUTCOMES, Review, Silence
from leadline.review.landings.models.tickets import Run, Species
from leadline.review.landings.storage.catch_encoding import decode_catches
from leadline.review.landings.storage.model_versions import load_model_version
from leadline.review.landings.storage.ticket_cache import load_all_tickets, load_tickets_changed_since
from leadline.review.landings.ticket_facts import ROW_COLUMNS, TicketFacts

IDENTIFIER_DELIMITER = "\t"  # in `search_text`, surrounds each number, id and name of the ticket and its vessel
_IDS_PER_QUERY = 900


@dataclass(frozen=True)
class RunData:
    """The data written by all runs up to `run`, without tickets that are set aside and were never flagged."""

    run: Run | None
    scorer: TicketScorer | None
    tickets: pl.DataFrame
    catch: pl.DataFrame  # id, species, kg
    species_names: dict[str, str]
    flag_estimates: dict[object, pl.DataFrame] = field(default_factory=dict)  # a cache of `TicketQuery`

    @cached_property
    def ports(self) -> list[str]:
        return sorted(self.tickets["port"].unique().drop_nulls())

    @cached_property
    def state_waters(self) -> Geometry | None:
        return shapely.from_wkb(bytes(self.run.waters)) if self.run and self.run.waters else None


@dataclass(frozen=True)
class Snapshot:
    """`tickets` is `run_data.tickets` with `silenced_until`, and the `assignee`, `version` and `outcome` of `reviews`.

    If a closed ticket has changed materially, its `outcome` is null, and `outdated_outcome` has the value.
    """

    run_data: RunData
    tickets: pl.DataFrame
    reviews: pl.DataFrame
    review_state: object  # changes whenever those columns may have changed


_lock = threading.Lock()
_snapshot: Snapshot | None = None


def get_latest_run() -> Run | None:
    return Run.objects.only("time", "simulated", "health").order_by("id").last()


def get_snapshot() -> Snapshot:
    """Return the snapshot, first refreshing it if the database has changed."""
    global _snapshot
    with _lock:
        run_data = _refresh_run_data(_snapshot.run_data if _snapshot else None)
        review_state = Review.objects.aggregate(Count("pk"), Sum("version")), Silence.objects.count(), date.today()
        if not _snapshot or _snapshot.run_data is not run_data or _snapshot.review_state != review_state:
            reviews = _load_reviews(run_data, _snapshot)
            _snapshot = Snapshot(run_data, _add_review_columns(run_data.tickets, reviews), reviews, review_state)
        return _snapshot


def _refresh_run_data(cached: RunData | None) -> RunData:
    run_times = dict(Run.objects.values_list("id", "time"))
    if cached and cached.run and run_times.get(cached.run.id) != cached.run.time:
        cached = None  # the database was restored from a backup
    cached_run_id, latest_run_id = cached.run.id if cached and cached.run else 0, max(run_times, default=0)
    if cached and cached_run_id == latest_run_id:
        return cached
    run = Run.objects.filter(id=latest_run_id).first()
    changed = load_tickets_changed_since(cached_run_id) if cached_run_id else load_all_tickets()
    visible = changed.filter(pl.col("p_federal").is_not_null() | pl.col("was_flagged"))
    has_same_model = cached and cached.run and run and cached.run.scorer_id == run.scorer_id
    scorer = cached.scorer if cached and has_same_model else load_model_version(run.scorer) if run else None
    tickets, catch = _add_derived_columns(visible), decode_catches(visible)
    if cached and cached_run_id:
        is_unchanged = ~pl.col("id").is_in(changed["id"].implode())
        tickets = pl.concat([cached.tickets.filter(is_unchanged), tickets])
        catch = pl.concat([cached.catch.filter(is_unchanged), catch])
    return RunData(run, scorer, tickets.rechunk(), catch.rechunk(), dict(Species.objects.values_list()))


def _add_derived_columns(tickets: pl.DataFrame) -> pl.DataFrame:
    """`violation` ignores observers, as `landings score` does. `finding` and `is_violation` take them into account."""
    unobserved_finding = pl.col("finding").cast(pl.Enum(list(FINDINGS)))
    is_observed_inside = pl.col("observed").eq_missing("state") & unobserved_finding.is_not_null()
    finding = (
        pl.when(is_observed_inside).then(pl.lit("stayed_inside", pl.Enum(list(FINDINGS)))).otherwise(unobserved_finding)
    )
    vessel_ids = pl.col("vessel_ids").str.replace_all(" ", IDENTIFIER_DELIMITER, literal=True)
    identifiers = pl.lit(""), "number", "printed_number", "given_vessel", vessel_ids, "vessel_name"
    other_terms = pl.concat_str(pl.lit(""), "dealer", "port", separator=" ", ignore_nulls=True)
    search_text = pl.concat_str(*identifiers, other_terms, separator=IDENTIFIER_DELIMITER, ignore_nulls=True)
    return tickets.with_columns(
        pl.col("port", "vessel", "dealer").cast(pl.Categorical),
        pl.col("likely_federal", "paper_rule").fill_null(False),
        finding=finding,
        stored_finding=pl.when("likely_federal").then(unobserved_finding),
        violation=pl.when(pl.col("finding").is_in(VIOLATIONS)).then(unobserved_finding),
        is_violation=pl.col("finding").is_in(VIOLATIONS).fill_null(False) & ~is_observed_inside,
        is_classified=pl.col("p_federal").is_not_null() & pl.col("note").is_null(),
        p_difference=(pl.col("p_forest") - pl.col("p_boosting")).abs().round(6),
        month=pl.col("date").dt.month_start(),
        search_text=search_text.str.to_lowercase(),
    ).drop("note", "given_vessel", "vessel_ids", "observed")


def _load_reviews(run_data: RunData, cached: Snapshot | None) -> pl.DataFrame:
    """Return all reviews with `is_outdated`, which is reused from `cached` if the run and the version are the same."""
    reviews = read_frame(Review.objects.all(), ["ticket_id", "outcome", "assignee_id", "version"])
    if cached and cached.run_data is run_data:
        keys = ["ticket_id", "version"]
        reviews = reviews.join(cached.reviews.select(*keys, "is_outdated"), keys, "left")
    else:
        reviews = reviews.with_columns(is_outdated=pl.lit(None, pl.Boolean))
    closed_ids = reviews.filter(pl.col("is_outdated").is_null(), pl.col("outcome") != "")["ticket_id"]
    is_outdated = pl.col("ticket_id").is_in(_find_changed_tickets(run_data.tickets, closed_ids))
    return reviews.with_columns(pl.col("is_outdated").fill_null(is_outdated))


def _find_changed_tickets(tickets: pl.DataFrame, closed_ids: pl.Series) -> list[int]:
    """Return the `closed_ids` whose tickets differ materially from the facts on which they were closed."""
    closed = tickets.lazy().select("id", *ROW_COLUMNS).filter(pl.col("id").is_in(closed_ids.implode())).collect()
    changed_ids = []
    for batch in closed.iter_slices(_IDS_PER_QUERY):
        facts_by_id = dict(Review.objects.filter(pk__in=batch["id"].to_list()).values_list("pk", "closed_facts"))
        for row in batch.iter_rows(named=True):
            facts = facts_by_id[row["id"]]
            if facts and TicketFacts.from_row(row).differs_materially(TicketFacts(**facts)):
                changed_ids.append(row["id"])
    return changed_ids


def _add_review_columns(tickets: pl.DataFrame, reviews: pl.DataFrame) -> pl.DataFrame:
    usernames = dict(User.objects.values_list("id", "username"))
    outcome = pl.col("outcome").cast(pl.Enum(list(OUTCOMES)), strict=False)
    reviews = reviews.select(
        "version",
        id="ticket_id",
        outcome=pl.when(~pl.col("is_outdated")).then(outcome),
        outdated_outcome=pl.when("is_outdated").then(outcome),
        assignee=pl.col("assignee_id").replace_strict(usernames, return_dtype=pl.String).cast(pl.Categorical),
    )
    latest_silences = dict(Silence.objects.order_by("id").values_list("vessel", "until"))
    active = [(vessel, until) for vessel, until in latest_silences.items() if until and until >= date.today()]
    silences = pl.DataFrame(active, {"vessel": pl.Categorical, "silenced_until": pl.Date}, orient="row")
    columns = tickets["id", "vessel"].join(reviews, "id", "left", maintain_order="left")
    columns = columns.join(silences, "vessel", "left", maintain_order="left").drop("id", "vessel")
    return tickets.hstack(columns.with_columns(pl.col("version").fill_null(0)))

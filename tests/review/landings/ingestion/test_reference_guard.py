import polars as pl
import pytest
from review.helpers import connect_database, dump_sqlite_tables, sqlite_only

from leadline import InputError
from leadline.review.landings.models.tickets import Ticket


@sqlite_only
def test_run_missing_empty_or_truncated_table_raises_and_changes_nothing(database, run_job, fishery):
    original_tables, cases = dump_sqlite_tables(database), [("state_waters", ())]
    for name in ("permits", "vessels", "exemptions"):
        table = pl.read_csv(fishery / f"{name}.csv")
        cases += [(name, None), (name, table.clear()), *[(name, table.head(len(table) // 2))] * (len(table) > 9)]
    for name, value in cases:
        with pytest.raises(InputError, match=f"previous run.*--allow-removal {name}"):
            run_job(**{name: value})
    assert dump_sqlite_tables(database) == original_tables


@sqlite_only
def test_run_lost_permit_row_withdraws_flag_only_with_allow_removal(database, run_job, fishery):
    with connect_database(database):
        vessel = Ticket.objects.filter(flagged=True, finding="no_permit").earliest("id").vessel
    permits = pl.read_csv(fishery / "permits.csv")
    renewed = permits.with_columns(end=pl.when(pl.col("vessel") != vessel).then("end"))
    without_renewed_vessel = permits.filter(pl.col("vessel") != vessel)
    truncated = renewed.filter(pl.col("vessel") != without_renewed_vessel["vessel"][-1])
    other_years = permits.with_columns(pl.col("start", "end").str.replace("^202", "203"))
    for table in (truncated, other_years):
        with pytest.raises(InputError, match=r"lacks rows.*would withdraw"):
            run_job(permits=table)
    assert run_job(permits=truncated, allow_removal="permits").counts["withdrawn"] > 0
    assert not run_job(permits=truncated).changed
